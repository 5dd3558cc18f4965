#pragma once

#include <isolates/scheduler/detail/platform.hpp>
#include <isolates/scheduler/pool/detail/alarm_queue.hpp>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace isolates::detail {

/// The monitor thread: it sleeps until the earliest alarm and rings it.
///
/// It is outside the context, so alarms are on time even when every worker is stuck.
class alarm_clock {
public:
    alarm_clock() : thread_([this] { run(); }) {}

    ~alarm_clock() { close(); }

    void arm(alarm& due, time_point deadline) noexcept {
        std::lock_guard const lock(mutex_);
        if (closed_) {
            return;
        }
        alarms_.insert(due, deadline);
        if (deadline < sleeping_until_) {
            sleeping_until_ = deadline;
            earlier_alarm_.notify_one();
        }
    }

    /// For removing alarms. Only `arm` may add one.
    alarm_queue& alarms() noexcept { return alarms_; }

    /// Rings the remaining alarms early, so that nobody waits for ever, and ends the thread.
    ISOLATES_COLD void close() noexcept {
        {
            std::lock_guard const lock(mutex_);
            closed_ = true;
            earlier_alarm_.notify_one();
        }
        if (thread_.joinable()) {
            thread_.join();
        }
    }

private:
    void run() noexcept {
        name_this_thread("iso-monitor");
        while (sleep()) {
            alarms_.ring_due(time_point::clock::now());
        }
        alarms_.ring_due(time_point::max());
    }

    /// Returns false once it is closed.
    bool sleep() noexcept {
        std::unique_lock lock(mutex_);
        if (closed_) {
            return false;
        }
        time_point const deadline = sleeping_until_ = alarms_.earliest();
        if (deadline == time_point::max()) {
            earlier_alarm_.wait(lock);
        } else if (deadline > time_point::clock::now()) {
            earlier_alarm_.wait_until(lock, deadline);
        }
        sleeping_until_ = time_point::min();
        return true;
    }

    alarm_queue alarms_;

    std::mutex mutex_;  // Guards the two below, and is taken before the queue's lock.
    time_point sleeping_until_ = time_point::min();  // The minimum while awake.
    bool closed_ = false;

    std::condition_variable earlier_alarm_;
    std::thread thread_;
};

}  // namespace isolates::detail
