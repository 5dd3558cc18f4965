#pragma once

#include <isolates/actors/async/executor.hpp>
#include <isolates/actors/async/timer.hpp>
#include <isolates/transport/node/detail/network.hpp>
#include <isolates/transport/streams/detail/tcp_stream.hpp>

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>

#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <utility>

namespace isolates::detail {

/// Throws `system_error`, also for a path that is too long.
inline descriptor connect_to_path(std::string const& path) {
    boost::asio::local::stream_protocol::endpoint const address(path);
    descriptor socket = open_socket(AF_UNIX);
    checked_call(::connect(socket.get(), address.data(), static_cast<socklen_t>(address.size())),
                 "connect");
    return socket;
}

/// A listening socket, which belongs to the current isolate.
class socket_acceptor final : public acceptor {
public:
    using handler = std::function<void(descriptor, std::string const& from)>;

    socket_acceptor(node_address at, handler on_caller)
        : address_(std::move(at)),
          on_caller_(std::move(on_caller)),
          socket_(this_isolate::executor()) {
        if (!address_.is_unix()) {
            lookup_.emplace(address_.host, [this] { ready->notify(); });
        }
    }

    ~socket_acceptor() override {
        // Another node may have taken the path over.
        if (struct stat now{}; address_.is_unix() && ::lstat(address_.path.c_str(), &now) == 0 &&
                               now.st_dev == file_.st_dev && now.st_ino == file_.st_ino) {
            ::unlink(address_.path.c_str());
        }
    }

    std::optional<std::string> open() override {
        auto const found = lookup_ ? lookup_->outcome() : nullptr;
        if (lookup_ && !found) {
            return std::nullopt;
        }
        descriptor bound = found ? bind_to_port(*found) : bind_to_path();
        checked_call(::listen(bound.get(), longest_backlog), "listen");
        socket_.assign(bound.get());
        bound.release();
        await_caller();
        return address_.url();
    }

private:
    using tcp = boost::asio::ip::tcp;

    /// The system lowers it to its own limit, which may be above the `SOMAXCONN` of its headers.
    static constexpr int longest_backlog = std::numeric_limits<std::uint16_t>::max();

    /// A caller hears nothing until it is accepted, and the next turn comes only after all who have
    /// been accepted have had theirs. So a burst is taken at once; the limit is for a flood.
    static constexpr int callers_per_turn = 1024;

    static void bind_to(descriptor const& socket, auto const& address) {
        checked_call(::bind(socket.get(), address.data(), static_cast<socklen_t>(address.size())),
                     "bind");
    }

    descriptor bind_to_port(host_lookup::result const& host) {
        if (host.failure) {
            throw boost::system::system_error(host.failure);
        }
        tcp::endpoint address(host.addresses.front(), address_.port);

        descriptor socket = open_socket(address.protocol().family());
        int const on = 1;
        ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        bind_to(socket, address);

        auto length = static_cast<socklen_t>(address.capacity());
        checked_call(::getsockname(socket.get(), address.data(), &length), "getsockname");
        address_.port = address.port();
        return socket;
    }

    descriptor bind_to_path() {
        boost::asio::local::stream_protocol::endpoint const address(address_.path);
        if (is_left_over(address_.path)) {
            ::unlink(address_.path.c_str());
        }
        descriptor socket = open_socket(AF_UNIX);
        ::fchmod(socket.get(), S_IRUSR | S_IWUSR);  // The file is made with these rights.
        bind_to(socket, address);
        ::lstat(address_.path.c_str(), &file_);
        return socket;
    }

    /// Whether `path` is the socket of a process that has died.
    static bool is_left_over(std::string const& path) {
        struct stat file{};
        try {
            return ::lstat(path.c_str(), &file) == 0 && S_ISSOCK(file.st_mode) &&
                   !connect_to_path(path);
        } catch (boost::system::system_error const& failed) {
            return failed.code() == boost::asio::error::connection_refused;
        }
    }

    /// The isolate destroys the handlers unrun before it destroys this.
    void await_caller() {
        socket_.async_wait(socket_type::wait_read, [this](auto const&) { accept_callers(); });
    }

    void accept_callers() {
        for (int i = 0; i < callers_per_turn; ++i) {
            tcp::endpoint from;
            auto length = static_cast<socklen_t>(from.capacity());
            descriptor caller(
                ::accept4(socket_.native_handle(), from.data(), &length, socket_flags));
            if (caller) {
                hand_over(std::move(caller), from);
            } else if (errno == EAGAIN) {
                break;
            } else if (errno != ECONNABORTED) {
                // Descriptors or memory have run out. The caller waits in the backlog meanwhile.
                after(std::chrono::milliseconds(100), [this] { await_caller(); });
                return;
            }
        }
        await_caller();
    }

    void hand_over(descriptor caller, tcp::endpoint const& from) {
        try {
            on_caller_(std::move(caller), address_.is_unix() ? address_.url()
                                                             : from.address().to_string() + ':' +
                                                                   std::to_string(from.port()));
        } catch (...) {
            await_caller();
            throw;
        }
    }

    using socket_type = boost::asio::posix::basic_stream_descriptor<isolate_executor>;

    node_address address_;
    handler on_caller_;
    std::optional<host_lookup> lookup_;
    socket_type socket_;
    struct stat file_{};
};

}  // namespace isolates::detail
