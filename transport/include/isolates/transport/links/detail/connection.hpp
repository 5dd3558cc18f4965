#pragma once

#include <isolates/transport/protocol/detail/inbox.hpp>
#include <isolates/transport/streams/detail/byte_stream.hpp>
#include <isolates/transport/streams/detail/unsent_bytes.hpp>

#include <atomic>
#include <mutex>
#include <utility>

namespace isolates::detail {

/// A stream, and the frames on their way to and from it.
///
/// Heartbeats are sent by an alarm, so they go out while every worker is stuck. All else is called
/// inside the link.
class connection final : alarm {
public:
    connection(stream_ptr stream, scheduler& schedules, std::size_t largest_body) noexcept
        : frames(largest_body), scheduler_(schedules), stream_(std::move(stream)) {}

    ~connection() {
        scheduler_.disarm(*this);
        report_to(nullptr);
    }

    /// `driver` is requested whenever there may be something to do.
    void report_to(pump* driver) noexcept { stream_->ready->connect(driver); }

    /// Reads once into `frames`. Returns why the stream has ended, if it has.
    boost::system::error_code read() {
        if (!stream_->ready->take() && !may_have_input_) {
            return {};
        }
        boost::system::error_code outcome;
        std::lock_guard const lock(mutex_);
        std::size_t const count = stream_->read(frames.room(), outcome);
        frames.commit(count);
        has_input_ = has_input_ || count != 0;
        may_have_input_ = !outcome;
        return outcome != boost::asio::error::would_block ? outcome : boost::system::error_code();
    }

    bool may_have_input() const noexcept { return may_have_input_; }

    /// Calls `fill(buffer, room)` for more frames, where `room` is zero if the stream is backed up,
    /// and writes what it can. Returns whether everything has left.
    template <class Fill>
    bool write(Fill fill) {
        constexpr std::size_t batch = 131'072;
        std::lock_guard const lock(mutex_);
        fill(unsent_.buffer(), flush_locked() ? batch : 0);
        return flush_locked();
    }

    /// Writes one small frame, whose body is `values` in a row.
    void write_frame(frame_kind kind, auto const&... values) {
        wire::buffer body;
        append_values(body, values...);
        write([&](wire::buffer& out, std::size_t) { append_frame(out, kind, body.bytes()); });
    }

    /// Nothing more is written, not even heartbeats.
    void close_output() noexcept {
        std::lock_guard const lock(mutex_);
        if (!std::exchange(is_output_closed_, true)) {
            stream_->close_output();
        }
    }

    void close_input() noexcept {
        std::lock_guard const lock(mutex_);
        stream_->close_input();
    }

    bool authenticates(std::string const& name) {
        std::lock_guard const lock(mutex_);
        return stream_->authenticates(name);
    }

    /// Whether the stream's own handshake has moved on since the last call.
    bool take_progress() noexcept {
        std::lock_guard const lock(mutex_);
        int const step = stream_->handshake_step();
        return std::exchange(handshake_step_, step) != step;
    }

    std::string failure_details() {
        std::lock_guard const lock(mutex_);
        return stream_->failure_details();
    }

    void beat_every(duration interval) noexcept {
        interval_ = interval;
        scheduler_.arm(*this, interval.after(scheduler_.now()));
    }

    /// Whether an interval has passed since the last call. Several count as one, so a link whose
    /// own process was held up does not drop the peer. Relaxed: `ready` orders it.
    bool take_beat() noexcept {
        return has_beaten_.load(std::memory_order_relaxed) &&
               has_beaten_.exchange(false, std::memory_order_relaxed);
    }

    /// Whether any byte has come since the last call.
    bool take_has_input() noexcept { return std::exchange(has_input_, false); }

    inbox frames;

private:
    void ring() noexcept override {
        // Whoever has the lock is moving bytes, and an alarm must not wait.
        if (std::unique_lock const lock(mutex_, std::try_to_lock); lock && !is_output_closed_) {
            try {
                if (flush_locked()) {
                    append_frame(unsent_.buffer(), frame_kind::heartbeat);
                    flush_locked();
                }
            } catch (std::bad_alloc const&) {  // One heartbeat may be missed.
            }
        }
        has_beaten_.store(true, std::memory_order_relaxed);
        stream_->ready->notify();
        scheduler_.arm(*this, interval_.after(scheduler_.now()));
    }

    bool flush_locked() {
        if (is_output_closed_) {
            unsent_.clear();
            return true;
        }
        return unsent_.flush_to(*stream_);
    }

    scheduler& scheduler_;
    duration interval_;
    std::atomic<bool> has_beaten_{false};
    bool may_have_input_ = true;
    bool has_input_ = false;
    int handshake_step_ = 0;

    std::mutex mutex_;  // Guards all below, but for the stream's `ready`.
    stream_ptr const stream_;
    unsent_bytes unsent_;  // Whole frames.
    bool is_output_closed_ = false;
};

}  // namespace isolates::detail
