#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>
#include <isolates/transport/protocol/detail/pump.hpp>

#include <boost/asio/error.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string>

namespace isolates::detail {

/// How a stream says, from any thread, that it is worth trying again.
class ready_signal {
public:
    void notify() noexcept {
        is_set_.store(true, std::memory_order_relaxed);  // Relaxed: the request orders it.
        std::lock_guard const lock(mutex_);
        if (listener_ != nullptr) {
            listener_->request();
        }
    }

    /// With null, the last listener is not called any more once this has returned.
    void connect(pump* listener) noexcept {
        std::lock_guard const lock(mutex_);
        listener_ = listener;
    }

    /// Whether `notify` has been called since the last call.
    bool take() noexcept {
        return is_set_.load(std::memory_order_relaxed) &&
               is_set_.exchange(false, std::memory_order_relaxed);
    }

private:
    std::atomic<bool> is_set_{true};
    std::mutex mutex_;  // Guards listener_.
    pump* listener_ = nullptr;
};

/// Bytes in order, both ways, that never block. Members are called on any thread, one at a time.
/// Destroy a stream inside an isolate, or its socket could outlast the runtime's context.
class byte_stream {
public:
    explicit byte_stream(
        std::shared_ptr<ready_signal> signal = std::make_shared<ready_signal>()) noexcept
        : ready(std::move(signal)) {}

    byte_stream(byte_stream const&) = delete;
    byte_stream& operator=(byte_stream const&) = delete;
    virtual ~byte_stream() = default;

    /// Returns how many bytes were put into `room`. Apart from that, `outcome` is clear if there
    /// may be more, `would_block` if `ready` will say when there is, or else why the stream has
    /// ended.
    virtual std::size_t read(std::span<std::byte> room, boost::system::error_code& outcome) = 0;

    /// Returns how many bytes were taken. If not all, `ready` is notified later. A failure is left
    /// for `read` to report, after all that the peer has said.
    virtual std::size_t write(byte_span bytes) = 0;

    /// Returns whether all that was taken has been passed on. If not, `ready` is notified later.
    virtual bool flush() { return true; }

    /// The peer reads the end after what has been flushed.
    virtual void close_output() noexcept = 0;

    /// Has `read` report the end after what has already arrived.
    virtual void close_input() noexcept {}

    /// Whether the peer's credentials allow it to call itself `name`.
    virtual bool authenticates(std::string const& /*name*/) { return true; }

    /// Changes with each step of the stream's own handshake, which has only a few.
    virtual int handshake_step() noexcept { return 0; }

    /// Why the stream has ended, if there is more to say than `read` has.
    virtual std::string failure_details() const { return {}; }

    std::shared_ptr<ready_signal> const ready;
};

using stream_ptr = std::unique_ptr<byte_stream>;

}  // namespace isolates::detail
