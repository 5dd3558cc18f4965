#pragma once

#include <isolates/scheduler/detail/turn_meter.hpp>
#include <isolates/scheduler/time.hpp>

#include <atomic>
#include <cstdint>
#include <limits>
#include <utility>

namespace isolates {

/// How long a thread may go on with one turn, or with one chain of turns. A new one is never over.
///
/// Reading the clock costs as much as a short event. So the stride, the number of events between
/// two readings, doubles while they prove short, and falls back to one when they don't.
class time_slice {
public:
    using ticks = duration::ticks;

    /// Makes it last for `length` from `now`.
    void begin(time_point now, ticks length) noexcept {
        end_ = now + length;
        length_ = length;
        is_timed_ = true;
        is_over_ = false;
        count_from(now, 1);
    }

    /// Has `finish` call `chore`, in place of any earlier one. Returns false, and does not, if the
    /// slice was never begun.
    [[nodiscard]] bool defer(void (*chore)() noexcept) noexcept {
        chore_ = is_timed_ ? chore : nullptr;
        return is_timed_;
    }

    /// Whoever calls `begin` calls this after the last turn, on the same thread.
    void finish() noexcept {
        if (chore_ != nullptr) [[unlikely]] {
            std::exchange(chore_, nullptr)();
        }
    }

    /// Makes it over after every event, without reading any clock.
    void end_after_each_event() noexcept {
        is_over_ = true;
        stride_.store(1, std::memory_order_relaxed);
    }

    /// A turn calls this after each event. If it returns true, the turn calls `read_clock`.
    [[nodiscard]] ISOLATES_INLINE bool count_event() noexcept {
        return ++events_ >= stride_.load(std::memory_order_relaxed);
    }

    /// Updates `is_over`, and returns what the last event is to be charged with.
    BOOST_NOINLINE detail::turn_meter::reading read_clock() noexcept {
        if (!is_timed_) {
            events_ = 0;
            return {};
        }
        time_point const now = time_point::clock::now();
        auto const charge = meter.take(now, length_);
        is_over_ = now >= end_;

        bool const were_short = !is_over_ && now - last_reading() < length_ / readings_per_slice;
        std::uint32_t const doubled = 2 * events_ < longest_stride ? 2 * events_ : longest_stride;
        count_from(now, were_short ? doubled : 1);
        return charge;
    }

    /// As of the last reading.
    bool is_over() const noexcept { return is_over_; }

    std::uint32_t events_since_reading() const noexcept { return events_; }

    /// Any thread may ask.
    time_point last_reading() const noexcept {
        return last_reading_.load(std::memory_order_relaxed);
    }

    /// Has the clock read after the running event, whatever the stride. Any thread may call it.
    void request_reading() noexcept { stride_.store(1, std::memory_order_relaxed); }

    detail::turn_meter meter;

private:
    // At this stride the readings take a twentieth of the time of the shortest events. A longer one
    // would let more slow events pass unnoticed after a run of short ones.
    static constexpr std::uint32_t longest_stride = 16;
    // So that doubling the stride overruns the slice by a quarter at most.
    static constexpr int readings_per_slice = 8;

    void count_from(time_point now, std::uint32_t stride) noexcept {
        events_ = 0;
        stride_.store(stride, std::memory_order_relaxed);
        last_reading_.store(now, std::memory_order_relaxed);
        stride == 1 ? meter.time_next_event(now) : meter.reset();
    }

    // The atomics are relaxed throughout: they are advice, and publish nothing.
    std::uint32_t events_ = 0;
    std::atomic<std::uint32_t> stride_{std::numeric_limits<std::uint32_t>::max()};
    bool is_timed_ = false;
    bool is_over_ = false;
    std::atomic<time_point> last_reading_{};
    time_point end_;
    ticks length_{};
    void (*chore_)() noexcept = nullptr;
};

}  // namespace isolates
