#pragma once

#include <isolates/scheduler/detail/block_cache.hpp>
#include <isolates/scheduler/detail/solo.hpp>
#include <isolates/scheduler/pool/detail/alarm_clock.hpp>
#include <isolates/scheduler/pool/detail/pool_size.hpp>
#include <isolates/scheduler/pool/detail/width_trial.hpp>
#include <isolates/scheduler/pool/detail/worker_group.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace isolates::detail {

/// Samples the workers every millisecond while any is running. It ends their slices, feeds their
/// meters, wakes a thief for stranded work, reports how many are stuck, and finds out how many are
/// of use. When all is quiet it stops ringing.
class monitor final : public alarm, public activity_listener {
public:
    monitor(alarm_clock& clock, worker_group& group, pool_size& size) noexcept
        : clock_(clock), group_(group), size_(size) {}

    void on_activity() noexcept override { clock_.arm(*this, time_point::clock::now() + interval); }

    void ring() noexcept override {
        if (sample()) {
            solo::the_stage().review();
            quiet_samples_ = 0;
        } else if (++quiet_samples_ >= samples_until_rest && group_.report_quiet()) {
            quiet_samples_ = 0;
            blocks::release_spare_memory();
            return;
        }
        on_activity();
    }

private:
    static constexpr std::chrono::milliseconds interval{1};
    // A worker that is stuck this long counts as lost to the pool.
    static constexpr unsigned samples_until_blocked = 2;
    // A handler that only sends is making progress, but may not keep the others waiting for ever.
    static constexpr unsigned longest_flood = 8;
    // Resting at once would cost each short burst of work a system call to wake the monitor.
    static constexpr unsigned samples_until_rest = 8;

    /// Returns whether any worker is running.
    bool sample() noexcept {
        bool any_running = false;
        bool work_waits = group_.has_shared_work();
        std::size_t blocked = 0;
        time_point const now = time_point::clock::now();

        for (auto const& each : group_.workers()) {
            bool const running = each->running.load(std::memory_order_relaxed);
            if (running) {
                each->slice.meter.add_sample(now, now - deadline + interval);
            }
            // A slice that was ended by the last sample and still goes on is in one long handler.
            bool const stuck = running && each->slice.end();
            each->stuck.store(stuck, std::memory_order_relaxed);
            each->stuck_samples = stuck ? each->stuck_samples + 1 : 0;

            any_running |= running;
            work_waits |= each->has_surplus() || (stuck && each->ready.has_latest());
            if (each->stuck_samples >= samples_until_blocked) {
                ++blocked;
                // It has finished no event, so any steps are sends to a long backlog.
                group_.relieve(*each, each->slice.meter.steps.get() != each->steps_sampled);
            }
        }

        size_.on_blocked(blocked);
        review_width(now - deadline + interval);
        if (work_waits) {
            group_.wake_one();
        }
        return any_running;
    }

    void review_width(std::chrono::nanoseconds elapsed) noexcept {
        width_trial::sample seen;
        for (auto const& each : group_.workers()) {
            std::uint64_t const total = each->slice.meter.steps.get();
            std::uint64_t const steps = total - std::exchange(each->steps_sampled, total);
            seen.workers += steps != 0 || each->running.load(std::memory_order_relaxed) ? 1 : 0;
            seen.rate += steps * 1'000'000 /
                         static_cast<std::uint64_t>(std::max<std::int64_t>(elapsed.count(), 1));
            seen.any_blocked |=
                each->stuck_samples >= (steps == 0 ? samples_until_blocked : longest_flood);
        }
        bool const narrow = width_.wants_one_worker(seen);
        if (narrow != std::exchange(is_narrow_, narrow)) {
            group_.set_narrow(narrow);
        }
    }

    alarm_clock& clock_;
    worker_group& group_;
    pool_size& size_;
    width_trial width_;
    bool is_narrow_ = false;
    unsigned quiet_samples_ = 0;
};

}  // namespace isolates::detail
