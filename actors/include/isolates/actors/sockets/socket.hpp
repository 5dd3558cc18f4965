#pragma once

#include <isolates/actors/sockets/detail/io_handle.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <boost/asio/deferred.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <cstddef>
#include <utility>

namespace isolates::sockets {

using endpoint = boost::asio::ip::tcp::endpoint;

/// One end of a TCP connection, from an `acceptor` or `async_connect`: Asio's socket on a real
/// runtime, and a pipe in virtual time in a simulation.
///
/// It is a stream as Asio defines those, so `asio::async_read`, Beast and `asio::ssl::stream` run
/// on it. Its members mean what those of `asio::ip::tcp::socket` do, with these differences:
///
/// - It may be sent, while no operation is pending. A handler without an executor of its own runs
///   in the isolate that has begun the operation. Wrap it in another stream after sending it.
/// - An isolate that ends cancels the operations that it has begun, and destroys their handlers.
///   So the socket closes then, even if only those handlers own it.
/// - No member blocks: `read_some` and `write_some` fail with `would_block`.
///
/// One isolate or thread uses it at a time, and it must not outlive its runtime.
class socket : public boost::asio::socket_base {
public:
    using executor_type = boost::asio::any_io_executor;
    using protocol_type = boost::asio::ip::tcp;
    using endpoint_type = endpoint;
    using lowest_layer_type = socket;
    using error_code = boost::system::error_code;

    /// An empty one, as after a move. It is not open, `close` and `cancel` do nothing, and what
    /// would need a connection throws `usage_error`.
    socket() = default;

    /// The current isolate's executor. Outside any, that of the runtime's context.
    executor_type get_executor() const { return inside_.get_executor(); }

    socket& lowest_layer() noexcept { return *this; }
    socket const& lowest_layer() const noexcept { return *this; }

    bool is_open() const noexcept { return inside_.is_open(); }

    /// Completes with `void(error_code, std::size_t)` once some bytes are read. The peer's close is
    /// `asio::error::eof`. A read that completes as cancelled has taken nothing.
    template <class Buffers, class Token = boost::asio::deferred_t>
    auto async_read_some(Buffers const& buffers, Token&& token = {}) {
        return inside_.async<void(error_code, std::size_t)>(
            std::forward<Token>(token),
            [buffers](auto& io, auto handler) { io.async_read_some(buffers, std::move(handler)); });
    }

    /// Completes with `void(error_code, std::size_t)` once some bytes are written, which may be
    /// fewer than all. It waits while the peer is too far behind with its reading.
    template <class Buffers, class Token = boost::asio::deferred_t>
    auto async_write_some(Buffers const& buffers, Token&& token = {}) {
        return inside_.async<void(error_code, std::size_t)>(
            std::forward<Token>(token), [buffers](auto& io, auto handler) {
                io.async_write_some(buffers, std::move(handler));
            });
    }

    template <class Buffers>
    std::size_t read_some(Buffers const& buffers, error_code& failure) {
        return inside_.use_without_blocking(
            [&](auto& io) { return io.read_some(buffers, failure); });
    }

    template <class Buffers>
    std::size_t read_some(Buffers const& buffers) {
        return detail::or_throw("read_some", [&](error_code& e) { return read_some(buffers, e); });
    }

    template <class Buffers>
    std::size_t write_some(Buffers const& buffers, error_code& failure) {
        return inside_.use_without_blocking(
            [&](auto& io) { return io.write_some(buffers, failure); });
    }

    template <class Buffers>
    std::size_t write_some(Buffers const& buffers) {
        return detail::or_throw("write_some",
                                [&](error_code& e) { return write_some(buffers, e); });
    }

    /// How many bytes can be read without waiting.
    std::size_t available(error_code& failure) const {
        return inside_.use([&](auto& io) { return io.available(failure); });
    }

    std::size_t available() const {
        return detail::or_throw("available", [&](error_code& e) { return available(e); });
    }

    endpoint local_endpoint(error_code& failure) const {
        return inside_.use([&](auto& io) { return io.local_endpoint(failure); });
    }

    endpoint local_endpoint() const {
        return detail::or_throw("local_endpoint", [&](error_code& e) { return local_endpoint(e); });
    }

    endpoint remote_endpoint(error_code& failure) const {
        return inside_.use([&](auto& io) { return io.remote_endpoint(failure); });
    }

    endpoint remote_endpoint() const {
        return detail::or_throw("remote_endpoint",
                                [&](error_code& e) { return remote_endpoint(e); });
    }

    /// Takes any of Asio's options. A simulation heeds `send_buffer_size`, which there bounds all
    /// that is written and unread, and a `linger` of zero, with which closing resets.
    template <class Option>
    void set_option(Option const& option, error_code& failure) {
        inside_.use([&](auto& io) { static_cast<void>(io.set_option(option, failure)); });
    }

    template <class Option>
    void set_option(Option const& option) {
        detail::or_throw("set_option", [&](error_code& e) { set_option(option, e); });
    }

    /// After `shutdown_send` the peer reads the end, and may still answer.
    void shutdown(shutdown_type what, error_code& failure) {
        inside_.use([&](auto& io) { static_cast<void>(io.shutdown(what, failure)); });
    }

    void shutdown(shutdown_type what) {
        detail::or_throw("shutdown", [&](error_code& e) { shutdown(what, e); });
    }

    /// Has the pending operations fail with `operation_aborted`.
    void cancel(error_code& failure) { inside_.cancel(failure); }

    void cancel() {
        detail::or_throw("cancel", [&](error_code& e) { cancel(e); });
    }

    /// Cancels too. With bytes unread it resets the connection. The destructor does the same.
    void close(error_code& failure) { inside_.close(failure); }

    void close() {
        detail::or_throw("close", [&](error_code& e) { close(e); });
    }

private:
    friend detail::access;

    explicit socket(detail::real_socket io) : inside_(std::move(io)) {}

    explicit socket(std::unique_ptr<detail::simulated_socket> io) : inside_(std::move(io)) {}

    detail::io_handle<detail::real_socket, detail::simulated_socket> inside_;
};

}  // namespace isolates::sockets

template <>
struct isolates::is_sendable<isolates::sockets::socket> : std::true_type {};
