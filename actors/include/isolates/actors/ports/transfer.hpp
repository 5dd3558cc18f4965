#pragma once

#include <isolates/actors/async/executor.hpp>
#include <isolates/scheduler/detail/platform.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <optional>
#include <type_traits>
#include <utility>

namespace isolates {

/// An open socket or acceptor that belongs to no executor, and so may be sent. If it is destroyed
/// unopened, it closes.
template <class Socket>
class transferred {
public:
    transferred() = default;

    /// Cancels the socket's pending operations and takes its descriptor. Throws
    /// `boost::system::system_error` if it is not open.
    explicit transferred(Socket&& socket)
        : protocol_(socket.local_endpoint().protocol()), handle_(socket.release()) {}

    transferred(transferred&& other) noexcept
        : protocol_(std::exchange(other.protocol_, std::nullopt)), handle_(other.handle_) {}

    transferred& operator=(transferred other) noexcept {
        std::swap(protocol_, other.protocol_);
        std::swap(handle_, other.handle_);
        return *this;
    }

    ~transferred() {
        if (protocol_) {
            detail::close_socket(handle_);
        }
    }

    /// Whether there is a socket to open.
    explicit operator bool() const noexcept { return protocol_.has_value(); }

    /// Rebuilds the socket on the current isolate's executor. Throws `usage_error` the second time.
    Socket open() {
        if (!protocol_) {
            detail::throw_usage_error("transferred::open", "was called with no socket left in it");
        }
        Socket socket(isolate_executor(detail::require_isolate("transferred::open")), *protocol_,
                      handle_);
        protocol_.reset();
        return socket;
    }

private:
    std::optional<typename Socket::protocol_type> protocol_;  // Empty if there is no socket.
    typename Socket::native_handle_type handle_ = 0;
};

template <class Socket>
struct is_sendable<transferred<Socket>> : std::true_type {};

/// Makes a socket fit to be sent. One that was only moved would go on calling back in the sender.
template <class Socket>
auto transfer(Socket&& socket) {
    static_assert(
        !std::is_reference_v<Socket>,
        "isolates: transfer takes the socket away; write iso::transfer(std::move(socket))");
    using portable = typename std::remove_reference_t<Socket>::template rebind_executor<
        boost::asio::any_io_executor>::other;
    return transferred<portable>(portable(std::forward<Socket>(socket)));
}

}  // namespace isolates
