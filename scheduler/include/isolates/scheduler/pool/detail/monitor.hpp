#pragma once

#include <isolates/scheduler/detail/block_cache.hpp>
#include <isolates/scheduler/pool/detail/alarm_clock.hpp>
#include <isolates/scheduler/pool/detail/pool_size.hpp>
#include <isolates/scheduler/pool/detail/worker_group.hpp>

#include <chrono>

namespace isolates::detail {

/// Samples the workers every millisecond while any is running. It ends their slices, feeds their
/// meters, wakes a thief for stranded work, and reports how many are stuck. When all is quiet it
/// stops ringing.
class monitor final : public alarm, public activity_listener {
public:
    monitor(alarm_clock& clock, worker_group& group, pool_size& size) noexcept
        : clock_(clock), group_(group), size_(size) {}

    void on_activity() noexcept override { clock_.arm(*this, time_point::clock::now() + interval); }

    void ring() noexcept override {
        if (sample()) {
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
            work_waits |= !each->ready.ring_is_empty() || (stuck && each->ready.has_latest());
            blocked += each->stuck_samples >= samples_until_blocked ? 1 : 0;
        }

        size_.on_blocked(blocked);
        if (work_waits) {
            group_.wake_one();
        }
        return any_running;
    }

    alarm_clock& clock_;
    worker_group& group_;
    pool_size& size_;
    unsigned quiet_samples_ = 0;
};

}  // namespace isolates::detail
