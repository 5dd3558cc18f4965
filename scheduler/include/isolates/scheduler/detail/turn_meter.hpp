// Times handlers without a clock read for each.
//
// A long event that lies between two readings of its worker's clock is timed exactly. The others
// are sampled: the monitor leaves a sample in the meter of each running worker and asks for a
// reading, and the isolate whose event ends next takes the sample as its own.
#pragma once

#include <isolates/scheduler/detail/gauge.hpp>
#include <isolates/scheduler/time.hpp>

#include <atomic>
#include <cstdint>

namespace isolates::detail {

/// What one worker is doing. Times are in ticks of the steady clock. Relaxed throughout, as a
/// `gauge` is; a sample that races with the end of an event goes to the next one, or is lost.
class turn_meter {
public:
    struct reading {
        std::uint64_t busy = 0;      ///< The event's share of the worker's time.
        std::uint64_t measured = 0;  ///< From when the event was first seen, to its end.
    };

    static std::uint64_t ticks_of(time_point moment) noexcept {
        return static_cast<std::uint64_t>(moment.time_since_epoch().count());
    }

    /// For the monitor. The sample stands for `elapsed` of the worker's time.
    void add_sample(time_point now, duration::ticks elapsed) noexcept {
        if (since.get() == 0) {
            since.set(ticks_of(now));
        }
        sampled_.fetch_add(static_cast<std::uint64_t>(elapsed.count()), std::memory_order_relaxed);
    }

    /// The next event begins `now`, and the clock will be read at its end.
    void time_next_event(time_point now) noexcept {
        since.set(ticks_of(now));
        sampled_.store(0, std::memory_order_relaxed);
        is_exact_ = true;
    }

    /// The next events are only sampled.
    void reset() noexcept {
        since.set(0);
        sampled_.store(0, std::memory_order_relaxed);
        is_exact_ = false;
    }

    /// For an event that has ended `now`. The result is zero unless a sample has hit the event, or
    /// it was timed and took at least `long_event`.
    reading take(time_point now, duration::ticks long_event) noexcept {
        std::uint64_t const first = since.get();
        if (first == 0) {
            return {};
        }
        std::uint64_t const end = ticks_of(now);
        std::uint64_t const measured = end > first ? end - first : 0;

        std::uint64_t share = measured;
        if (!is_exact_ || measured < static_cast<std::uint64_t>(long_event.count())) {
            // A sample may reach back into time that has been charged already.
            share = sampled_.load(std::memory_order_relaxed);
            share = share < end - charged_until_ ? share : end - charged_until_;
            if (share == 0) {
                return {};
            }
            share = share > measured ? share : measured;
        }
        charged_until_ = end;
        busy.add(share);
        return {share, measured};
    }

    void show(void const* turn) noexcept { in_turn_.store(turn, std::memory_order_relaxed); }

    /// The address of the `runnable` that has the worker, or null. It may be gone already.
    void const* in_turn() const noexcept { return in_turn_.load(std::memory_order_relaxed); }

    gauge since;  ///< When the running event was first seen, or zero.
    gauge busy;   ///< The sum of the readings.
    gauge steals;

private:
    std::atomic<void const*> in_turn_{nullptr};
    std::atomic<std::uint64_t> sampled_{0};
    std::uint64_t charged_until_ = 0;
    bool is_exact_ = false;
};

}  // namespace isolates::detail
