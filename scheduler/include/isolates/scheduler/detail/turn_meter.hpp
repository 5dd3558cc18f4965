// Times handlers without a clock read for each.
//
// The monitor leaves a sample in the meter of each running worker when it ends that worker's slice.
// An isolate looks at the slice after every event anyway, and takes the samples that it finds there
// as its own. So only an event that a sample has hit costs anything.
#pragma once

#include <isolates/scheduler/detail/gauge.hpp>
#include <isolates/scheduler/time.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace isolates::detail {

/// What one worker is doing. Times are in ticks of the steady clock. Relaxed throughout, as a
/// `gauge` is; a sample that races with the end of an event goes to the next one, or is lost.
class turn_meter {
public:
    struct reading {
        std::uint64_t busy = 0;      ///< The event's share of the worker's time.
        std::uint64_t measured = 0;  ///< From its first sample to its end.
    };

    static std::uint64_t ticks_of(time_point moment) noexcept {
        return static_cast<std::uint64_t>(moment.time_since_epoch().count());
    }

    /// For the monitor. `elapsed` is the time since its last sample.
    void add_sample(time_point now, duration elapsed) noexcept {
        if (since.get() == 0) {
            since.set(ticks_of(now));
        }
        sampled_.fetch_add(static_cast<std::uint64_t>(elapsed.as_ticks().count()),
                           std::memory_order_relaxed);
    }

    /// For the isolate, when an event has ended. It is zero if the event was not timed.
    reading take() noexcept {
        std::uint64_t const first = since.get();
        if (first == 0) {
            return {};
        }
        std::uint64_t const last_reading = ticks_of(taken_at);
        taken_at = time_point::clock::now();
        std::uint64_t const now = ticks_of(taken_at);

        // A sample may reach back into time that the last reading has covered.
        std::uint64_t const sampled =
            std::min(sampled_.load(std::memory_order_relaxed), now - last_reading);
        reading const taken{std::max(sampled, now - first), now - first};
        busy.add(taken.busy);
        reset();
        return taken;
    }

    void reset() noexcept {
        since.set(0);
        sampled_.store(0, std::memory_order_relaxed);
    }

    void show(void const* turn) noexcept { in_turn_.store(turn, std::memory_order_relaxed); }

    /// The address of the `runnable` that has the worker, or null. It may be gone already.
    void const* in_turn() const noexcept { return in_turn_.load(std::memory_order_relaxed); }

    gauge since;  ///< When the running event was first seen, or zero.
    gauge busy;   ///< The sum of the readings.
    gauge steps;  ///< Events, and the jobs that they have added to long backlogs.
    gauge steals;
    time_point taken_at;  ///< The worker's own.

private:
    std::atomic<void const*> in_turn_{nullptr};
    std::atomic<std::uint64_t> sampled_{0};
};

}  // namespace isolates::detail
