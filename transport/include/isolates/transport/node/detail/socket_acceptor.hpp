#pragma once

#include <isolates/actors/async/executor.hpp>
#include <isolates/actors/async/timer.hpp>
#include <isolates/transport/node/detail/network.hpp>
#include <isolates/transport/streams/detail/tcp_stream.hpp>

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>

#include <sys/stat.h>

#include <chrono>
#include <functional>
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
        descriptor bound = address_.is_unix() ? bind_to_path() : bind_to_port();
        checked_call(::listen(bound.get(), SOMAXCONN), "listen");
        socket_.assign(bound.get());
        bound.release();
        await_caller();
    }

    ~socket_acceptor() override {
        // Another node may have taken the path over.
        if (struct stat now{}; address_.is_unix() && ::lstat(address_.path.c_str(), &now) == 0 &&
                               now.st_dev == file_.st_dev && now.st_ino == file_.st_ino) {
            ::unlink(address_.path.c_str());
        }
    }

    std::string url() const override { return address_.url(); }

private:
    using tcp = boost::asio::ip::tcp;

    static void bind_to(descriptor const& socket, auto const& address) {
        checked_call(::bind(socket.get(), address.data(), static_cast<socklen_t>(address.size())),
                     "bind");
    }

    descriptor bind_to_port() {
        tcp::resolver resolver(this_isolate::executor());
        tcp::endpoint address =
            *resolver.resolve(address_.host, address_.port, tcp::resolver::passive).begin();

        descriptor socket = open_socket(address.protocol().family());
        int const on = 1;
        ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        bind_to(socket, address);

        auto length = static_cast<socklen_t>(address.capacity());
        checked_call(::getsockname(socket.get(), address.data(), &length), "getsockname");
        address_.port = std::to_string(address.port());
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
        socket_.async_wait(socket_type::wait_read, [this](auto const&) { accept(); });
    }

    void accept() {
        tcp::endpoint from;
        auto length = static_cast<socklen_t>(from.capacity());
        descriptor caller = accept_socket(socket_.native_handle(), from.data(), &length);
        if (!caller && errno != EAGAIN && errno != ECONNABORTED) {
            // Descriptors or memory have run out. The caller waits in the backlog meanwhile.
            after(std::chrono::milliseconds(100), [this] { await_caller(); });
            return;
        }

        await_caller();
        if (caller) {
            on_caller_(std::move(caller), address_.is_unix() ? url()
                                                             : from.address().to_string() + ':' +
                                                                   std::to_string(from.port()));
        }
    }

    using socket_type = boost::asio::posix::basic_stream_descriptor<isolate_executor>;

    node_address address_;
    handler on_caller_;
    socket_type socket_;
    struct stat file_{};
};

}  // namespace isolates::detail
