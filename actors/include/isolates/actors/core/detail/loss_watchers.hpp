#pragma once

#include <isolates/actors/core/diagnostics.hpp>
#include <isolates/scheduler/config.hpp>

#include <boost/intrusive/list.hpp>

#include <atomic>
#include <mutex>

namespace isolates::detail {

class isolate_cell;

/// Hears of all that may lose work in a runtime. Its calls come one at a time, from any thread, and
/// must not report anything themselves.
class loss_watcher : public boost::intrusive::list_base_hook<> {
public:
    /// Called inside `cell`, while it still has what it is about to lose. `was_running` says that a
    /// handler had not returned when its time was up. The same end may be told twice.
    virtual void on_ending(isolate_cell& cell, bool was_running) noexcept = 0;

    /// Called inside `cell`.
    virtual void on_error(isolate_cell& cell, error_notice const& error) noexcept = 0;

    virtual void on_dead_letter(dead_letter const& lost) noexcept = 0;

protected:
    loss_watcher() = default;
    ~loss_watcher() = default;
};

/// Costs one load while it is empty.
class loss_watchers {
public:
    template <class Tell>
    void tell(Tell call) noexcept {
        if (is_watched_.load(std::memory_order_relaxed)) [[unlikely]] {
            tell_each(call);
        }
    }

    void add(loss_watcher& added) noexcept {
        std::lock_guard const lock(mutex_);
        watchers_.push_back(added);
        is_watched_.store(true, std::memory_order_relaxed);
    }

    /// On return it is not being called, and won't be.
    void remove(loss_watcher& removed) noexcept {
        std::lock_guard const lock(mutex_);
        watchers_.erase(watchers_.iterator_to(removed));
        is_watched_.store(!watchers_.empty(), std::memory_order_relaxed);
    }

private:
    template <class Tell>
    ISOLATES_COLD void tell_each(Tell call) noexcept {
        std::lock_guard const lock(mutex_);
        for (loss_watcher& each : watchers_) {
            call(each);
        }
    }

    // Relaxed: whatever a watcher's owner causes reaches the isolates through their lanes.
    std::atomic<bool> is_watched_{false};

    std::mutex mutex_;  // Guards watchers_. No other lock is taken under it.
    boost::intrusive::list<loss_watcher> watchers_;
};

}  // namespace isolates::detail
