#pragma once

#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/actors/sockets/socket.hpp>

#include <string>
#include <utility>

namespace isolates::sockets {

/// Listens for TCP connections from its construction until it is closed or destroyed.
///
/// As a `socket`, it may be sent, runs in a simulation, and must not outlive its runtime.
class acceptor {
public:
    using executor_type = boost::asio::any_io_executor;
    using error_code = boost::system::error_code;

    /// An empty one, as after a move.
    acceptor() = default;

    /// Port zero takes any free one, which `local_endpoint` then tells. Throws `system_error`, with
    /// `address_in_use` for example. Connections of an earlier listener don't keep a port in use.
    explicit acceptor(endpoint const& at)
        : inside_(listen(detail::require_isolate("sockets::acceptor").runtime(), at)) {}

    acceptor(runtime& rt, endpoint const& at) : inside_(listen(*detail::access::inside(rt), at)) {}

    /// `address` is numeric: "127.0.0.1" serves this machine alone, and "0.0.0.0" everyone.
    acceptor(std::string const& address, boost::asio::ip::port_type port)
        : acceptor(endpoint(boost::asio::ip::make_address(address), port)) {}

    acceptor(runtime& rt, std::string const& address, boost::asio::ip::port_type port)
        : acceptor(rt, endpoint(boost::asio::ip::make_address(address), port)) {}

    /// The current isolate's executor. Outside any, that of the runtime's context.
    executor_type get_executor() const { return inside_.get_executor(); }

    bool is_open() const noexcept { return inside_.is_open(); }

    /// Completes with `void(error_code, socket)`. One that completes as cancelled has taken no
    /// connection.
    template <class Token = boost::asio::deferred_t>
    auto async_accept(Token&& token = {}) {
        return inside_.async<void(error_code, socket)>(std::forward<Token>(token), start_accept{});
    }

    /// Takes a connection that is waiting, or else fails with `would_block`.
    socket accept(error_code& failure) {
        return inside_.use_without_blocking(
            [&](auto& io) { return detail::access::make<socket>(io.accept(failure)); });
    }

    endpoint local_endpoint(error_code& failure) const {
        return inside_.use([&](auto& io) { return io.local_endpoint(failure); });
    }

    endpoint local_endpoint() const {
        return detail::or_throw("local_endpoint", [&](error_code& e) { return local_endpoint(e); });
    }

    /// Has the pending accepts fail with `operation_aborted`.
    void cancel(error_code& failure) { inside_.cancel(failure); }

    void cancel() {
        detail::or_throw("cancel", [&](error_code& e) { cancel(e); });
    }

    /// Cancels too, and resets the connections that nobody has accepted.
    void close(error_code& failure) { inside_.close(failure); }

    void close() {
        detail::or_throw("close", [&](error_code& e) { close(e); });
    }

private:
    using handle = detail::io_handle<detail::real_acceptor, detail::simulated_acceptor>;

    struct start_accept {
        template <class Handler>
        void operator()(detail::real_acceptor& io, Handler handler) const {
            auto const wrap = [](error_code failure, detail::real_socket accepted) {
                return boost::asio::deferred.values(
                    failure, detail::access::make<socket>(std::move(accepted)));
            };
            io.async_accept(boost::asio::deferred(wrap))(std::move(handler));
        }

        template <class Handler>
        void operator()(detail::simulated_acceptor& io, Handler handler) const {
            using unpack = detail::result_of_envelope<socket>;
            io.start_accept(detail::make_completion<unpack>(std::move(handler)));
        }
    };

    static handle listen(detail::runtime_state& runtime, endpoint const& at) {
        if (runtime.is_simulated()) {
            return handle(detail::simulated_tcp::of(runtime)->listen(at));
        }
        return handle(detail::real_acceptor(runtime.schedules->context().get_executor(), at));
    }

    handle inside_;
};

}  // namespace isolates::sockets

template <>
struct isolates::is_sendable<isolates::sockets::acceptor> : std::true_type {};
