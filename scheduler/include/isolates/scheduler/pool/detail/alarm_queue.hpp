#pragma once

#include <isolates/scheduler/detail/deadline_queue.hpp>
#include <isolates/scheduler/detail/spin.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <atomic>
#include <mutex>
#include <thread>

namespace isolates::detail {

/// Alarms that any thread may add, remove and ring. They ring one at a time, without the lock.
class alarm_queue {
public:
    /// `time_point::max()` if there is none. Sequential, as is each change to an earlier time:
    /// either a thread that is going to sleep sees that, or the inserter sees the thread.
    time_point earliest() const noexcept { return earliest_.load(); }

    /// Replaces any deadline that `due` has here.
    void insert(alarm& due, time_point deadline) noexcept {
        std::lock_guard const lock(lock_);
        alarms_.erase(due);
        alarms_.insert(due, deadline);
        publish_earliest();
    }

    /// On return `due` is neither here nor ringing, unless the call comes from its own `ring`.
    void erase(alarm& due) noexcept {
        if (!try_erase(due)) {
            wait_until([&] { return try_erase(due); });
        }
    }

    /// Rings those that are due by `limit`, unless another thread is doing so.
    void ring_due(time_point limit) noexcept {
        if (earliest() <= limit) {
            ring_each(limit);
        }
    }

private:
    bool try_erase(alarm& due) noexcept {
        std::lock_guard const lock(lock_);
        if (ringing_ == &due && ringer_ != std::this_thread::get_id()) {
            return false;
        }
        alarms_.erase(due);
        publish_earliest();
        return true;
    }

    BOOST_NOINLINE void ring_each(time_point limit) noexcept {
        std::unique_lock lock(lock_);
        if (ringing_ != nullptr) {
            return;
        }
        ringer_ = std::this_thread::get_id();
        while (alarm* const due = ringing_ = alarms_.pop_due(limit)) {
            publish_earliest();
            lock.unlock();
            due->ring();
            lock.lock();
        }
    }

    void publish_earliest() noexcept {
        if (time_point const first = alarms_.earliest(); first != earliest()) {
            earliest_.store(first);
        }
    }

    std::atomic<time_point> earliest_{time_point::max()};

    brief_lock lock_;  // Guards all below.
    deadline_queue<alarm> alarms_;
    alarm* ringing_ = nullptr;
    std::thread::id ringer_;
};

}  // namespace isolates::detail
