// How Beast ends a connection on a `socket`. It finds these by argument-dependent lookup.
#pragma once

#include <isolates/actors/sockets/socket.hpp>

#include <boost/asio/compose.hpp>
#include <boost/beast/core/role.hpp>

#include <array>
#include <memory>
#include <utility>

namespace isolates {

namespace detail {

class teardown_operation {
public:
    teardown_operation(boost::beast::role_type role, sockets::socket& closing)
        : role_(role), socket_(closing) {}

    template <class Self>
    void operator()(Self& self) {
        if (error_code ignored; role_ == boost::beast::role_type::server) {
            socket_.shutdown(sockets::socket::shutdown_send, ignored);
        }
        (*this)(self, {}, 0);
    }

    template <class Self>
    void operator()(Self& self, error_code failure, std::size_t /*size*/) {
        if (!failure) {
            socket_.async_read_some(boost::asio::buffer(*discarded_), std::move(self));
            return;
        }
        error_code ignored;
        socket_.close(ignored);
        self.complete(failure == boost::asio::error::eof ? error_code() : failure);
    }

private:
    using scratch = std::array<char, 2048>;

    boost::beast::role_type role_;
    sockets::socket& socket_;
    std::unique_ptr<scratch> discarded_ = std::make_unique<scratch>();  // The operation moves.
};

}  // namespace detail

namespace sockets {

/// Ends a WebSocket's connection as RFC 6455 asks: the server hangs up first, and each side reads
/// to the end before it closes.
template <class Handler>
void async_teardown(boost::beast::role_type role, socket& closing, Handler&& handler) {
    boost::asio::async_compose<Handler, void(boost::system::error_code)>(
        detail::teardown_operation(role, closing), handler, closing);
}

/// Closes it when a WebSocket times out.
inline void beast_close_socket(socket& closing) {
    boost::system::error_code ignored;
    closing.close(ignored);
}

}  // namespace sockets

}  // namespace isolates
