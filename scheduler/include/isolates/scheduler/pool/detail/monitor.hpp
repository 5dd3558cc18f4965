#pragma once

#include <isolates/scheduler/detail/block_cache.hpp>
#include <isolates/scheduler/pool/detail/alarm_clock.hpp>
#include <isolates/scheduler/pool/detail/pool_size.hpp>
#include <isolates/scheduler/pool/detail/worker_group.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>

namespace isolates::detail {

/// Looks at the workers from outside, for a worker can't tell that it is blocked in a handler. It
/// also feeds their meters. When no worker has been active for a while, it stops ringing.
class monitor final : public alarm, public activity_listener {
public:
    monitor(alarm_clock& clock, worker_group& group, pool_size& size) noexcept
        : clock_(clock), group_(group), size_(size) {}

    void on_activity() noexcept override { look_again_in(slow_interval); }

    void on_load() noexcept override {
        if (!is_fast_.load(std::memory_order_relaxed)) {
            look_again_in(fast_interval);
        }
    }

    void ring() noexcept override {
        if (sample()) {
            look_again_in(fast_interval);
        } else if (is_fast_.load(std::memory_order_relaxed) || !group_.report_quiet()) {
            look_again_in(slow_interval);
        } else {
            blocks::release_spare_memory();
        }
    }

private:
    // Under load the looks take about 1% of a processor.
    static constexpr std::chrono::milliseconds fast_interval{1};
    // Each look costs as much as a message in sparse traffic, so there it must be far rarer.
    static constexpr std::chrono::milliseconds slow_interval{32};
    // A shorter wait, as for a mutex or a page, is not worth a thread.
    static constexpr std::chrono::milliseconds stuck_time{10};

    void look_again_in(std::chrono::milliseconds interval) noexcept {
        is_fast_.store(interval == fast_interval, std::memory_order_relaxed);
        clock_.arm(*this, time_point::clock::now() + interval);
    }

    /// Returns whether any worker is in a turn.
    bool sample() noexcept {
        time_point const now = time_point::clock::now();
        auto const elapsed = std::min<duration::ticks>(now - last_sample_, 2 * fast_interval);
        last_sample_ = now;

        bool any_in_turn = false;
        std::size_t stuck = 0;
        for (auto const& each : group_.workers()) {
            if (each->is_in_turn()) {
                any_in_turn = true;
                stuck += is_stuck(*each, now) ? 1 : 0;
                each->slice.meter.add_sample(now, elapsed);
                each->slice.request_reading();
            }
        }

        if (size_.lacks_threads(stuck) && !group_.has_idle_worker() &&
            (stuck >= size_.get() || size_.lacks_threads(count_blocked(now)))) {
            size_.grow();
        }
        size_.note_stuck(stuck);
        group_.watch_timers();
        group_.wake_for_waiting_work();
        return any_in_turn;
    }

    static bool is_stuck(worker const& seen, time_point now) noexcept {
        return seen.is_in_turn() && now - seen.slice.last_reading() >= stuck_time;
    }

    /// Replacing a thread that computes, or waits for a processor, would only crowd the machine. So
    /// that is done only when every thread is stuck.
    std::size_t count_blocked(time_point now) const noexcept {
        std::size_t blocked = 0;
        for (auto const& each : group_.workers()) {
            blocked += is_stuck(*each, now) && !is_runnable(each->thread.get()) ? 1 : 0;
        }
        return blocked;
    }

    alarm_clock& clock_;
    worker_group& group_;
    pool_size& size_;
    time_point last_sample_;
    std::atomic<bool> is_fast_{false};  // Relaxed: if it is wrong, one look comes early or late.
};

}  // namespace isolates::detail
