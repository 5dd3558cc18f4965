#pragma once

#include <boost/asio/ip/tcp.hpp>

#include <cstddef>
#include <list>
#include <memory>

namespace isolates::detail::observing {

/// Bounds the open connections, by closing the one whose last request is longest ago. Those that
/// have not shown the token are counted apart, so they can only displace each other.
class connection_limit {
public:
    using socket_ptr = std::shared_ptr<boost::asio::ip::tcp::socket>;

    void add(socket_ptr const& accepted) { push(anonymous_, accepted); }

    /// A request with the token has arrived on `socket`.
    void note_request(socket_ptr const& socket) {
        remove(socket);
        push(authorized_, socket);
    }

private:
    // The oldest is first. A socket belongs to the coroutine that serves it.
    using socket_list = std::list<socket_ptr::weak_type>;

    static constexpr std::size_t most_of_each = 64;

    void remove(socket_ptr const& socket) {
        auto const is_it = [&](auto const& each) { return each.lock() == socket; };
        anonymous_.remove_if(is_it);
        authorized_.remove_if(is_it);
    }

    static void push(socket_list& sockets, socket_ptr const& added) {
        sockets.remove_if([](auto const& each) { return each.expired(); });
        if (sockets.size() == most_of_each) {
            boost::system::error_code ignored;
            // NOLINTNEXTLINE(bugprone-unused-return-value): only the deprecated form returns one.
            sockets.front().lock()->close(ignored);
            sockets.pop_front();
        }
        sockets.push_back(added);
    }

    socket_list anonymous_;
    socket_list authorized_;
};

}  // namespace isolates::detail::observing
