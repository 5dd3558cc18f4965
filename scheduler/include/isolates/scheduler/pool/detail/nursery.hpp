#pragma once

#include <isolates/scheduler/detail/job_queue.hpp>
#include <isolates/scheduler/detail/solo_atomic.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <atomic>
#include <mutex>

namespace isolates::detail {

/// One worker's strands that wait for their first turn. Only that worker adds; anybody may take.
///
/// Siblings start in order, but their own children start before the next of them. So a tree of
/// spawns is run depth first, and only one path of it is in memory.
class nursery {
public:
    ISOLATES_HOT void add(runnable& newborn) noexcept {
        std::lock_guard const lock(lock_);
        siblings_.push_back(newborn);
        update_hint();
    }

    /// A hint, unless the caller is the worker.
    bool is_empty() const noexcept { return !has_any_.load(std::memory_order_relaxed); }

    ISOLATES_HOT runnable* take_next() noexcept {
        if (is_empty()) {
            return nullptr;
        }
        std::lock_guard const lock(lock_);
        runnable* const next = next_in_line().pop();
        update_hint();
        return next;
    }

    /// Sends the line of descendants that has been running to the back. Calling this now and then
    /// keeps an endless one from starving anybody.
    ISOLATES_OUT_OF_LINE void rotate() noexcept {
        if (!is_empty()) {
            std::lock_guard const lock(lock_);
            youngest_.prepend(std::move(siblings_));
            passed_over_.append(std::move(youngest_));
        }
    }

    /// Takes every other one of the first few, which halves each level of a tree.
    job_queue<runnable> take_some() noexcept {
        job_queue<runnable> taken;
        if (is_empty()) {
            return taken;
        }
        std::lock_guard const lock(lock_);
        job_queue<runnable>& line = passed_over_.empty() ? next_in_line() : passed_over_;
        job_queue<runnable> left;
        for (unsigned seen = 0; seen < 2 * most_taken && !line.empty(); ++seen) {
            (seen % 2 == 0 ? taken : left).push_back(*line.pop());
        }
        line.prepend(std::move(left));
        update_hint();
        return taken;
    }

    job_queue<runnable> take_all() noexcept {
        std::lock_guard const lock(lock_);
        job_queue<runnable> all = std::move(next_in_line());
        all.append(std::move(passed_over_));
        update_hint();
        return all;
    }

private:
    static constexpr unsigned most_taken = 64;

    job_queue<runnable>& next_in_line() noexcept {
        youngest_.prepend(std::move(siblings_));
        return youngest_.empty() ? passed_over_ : youngest_;
    }

    void update_hint() noexcept {
        has_any_.store(!siblings_.empty() || !youngest_.empty() || !passed_over_.empty(),
                       std::memory_order_relaxed);
    }

    std::atomic<bool> has_any_{false};  // Relaxed: the lock orders the strands.
    brief_lock lock_;                   // Guards all below.
    job_queue<runnable> siblings_;      // Added since the last one was taken.
    job_queue<runnable> youngest_;
    job_queue<runnable> passed_over_;
};

}  // namespace isolates::detail
