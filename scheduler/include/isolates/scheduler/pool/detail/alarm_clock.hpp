#pragma once

#include <isolates/scheduler/detail/deadline_queue.hpp>
#include <isolates/scheduler/detail/platform.hpp>
#include <isolates/scheduler/detail/solo.hpp>
#include <isolates/scheduler/scheduler.hpp>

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

    void arm(alarm& bell, time_point deadline) noexcept {
        std::lock_guard const lock(mutex_);
        if (closed_) {
            return;
        }
        alarms_.erase(bell);
        alarms_.insert(bell, deadline);
        if (deadline < sleeping_until_) {
            sleeping_until_ = deadline;
            earlier_alarm_.notify_one();
        }
    }

    void disarm(alarm& bell) noexcept {
        std::unique_lock lock(mutex_);
        if (ringer_ != std::this_thread::get_id()) {
            rung_.wait(lock, [&] { return ringing_ != &bell; });
        }
        alarms_.erase(bell);
    }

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
        solo::the_stage().enter();
        std::unique_lock lock(mutex_);
        ringer_ = std::this_thread::get_id();

        while (!closed_) {
            ring_due(lock, time_point::clock::now());
            if (!closed_) {
                sleep(lock);
            }
        }
        ring_due(lock, time_point::max());
    }

    void ring_due(std::unique_lock<std::mutex>& lock, time_point limit) noexcept {
        while (alarm* const bell = alarms_.pop_due(limit)) {
            ringing_ = bell;
            lock.unlock();
            bell->ring();
            lock.lock();
            ringing_ = nullptr;
            rung_.notify_all();
        }
    }

    void sleep(std::unique_lock<std::mutex>& lock) noexcept {
        time_point const deadline = sleeping_until_ = alarms_.earliest();
        if (deadline == time_point::max()) {
            earlier_alarm_.wait(lock);
        } else {
            earlier_alarm_.wait_until(lock, deadline);
        }
        sleeping_until_ = time_point::min();
    }

    std::mutex mutex_;  // Guards all below but thread_.
    std::condition_variable earlier_alarm_;
    std::condition_variable rung_;
    deadline_queue<alarm> alarms_;
    time_point sleeping_until_ = time_point::min();  // The minimum while awake.
    alarm* ringing_ = nullptr;
    std::thread::id ringer_;
    bool closed_ = false;
    std::thread thread_;
};

}  // namespace isolates::detail
