#pragma once

#include <isolates/scheduler/detail/job_queue.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace isolates {

/// Gives turns one at a time, in tasks on somebody else's loop. Time and the context are those of
/// another scheduler.
///
/// At most one task is queued or running. It returns after about a millisecond, so that the loop's
/// own work goes on.
class serial_scheduler : public scheduler,
                         public std::enable_shared_from_this<serial_scheduler>,
                         alarm {
public:
    /// Queues a task on the loop, from any thread. It must not run the task inside the call.
    using post_function = std::function<void(std::function<void()>)>;

    /// If `post` throws, `on_error` is told, and it is tried again a little later.
    serial_scheduler(scheduler& base, post_function post,
                     std::function<void(std::exception_ptr const&)> on_error) noexcept
        : base_(base), on_error_(std::move(on_error)), post_(std::move(post)) {}

    void schedule(runnable& ready) noexcept override {
        std::unique_lock lock(mutex_);
        ready_.push_back(ready);
        if (post_ == nullptr) {
            run_ready(lock, time_point::max());
        } else {
            post_locked();
        }
    }

    /// The loop may have ended for good, as a GUI's has by the time that `main` returns. So its own
    /// thread may always help, and any other when it is overdue.
    bool help(bool overdue) noexcept override {
        std::unique_lock lock(mutex_);
        bool const may_help = overdue || loop_thread_ == std::this_thread::get_id();
        if (!may_help || running_ || ready_.empty()) {
            return false;
        }
        run_ready(lock, time_point::clock::now() + task_length);
        return true;
    }

    void close() noexcept override {
        std::unique_lock lock(mutex_);
        post_ = nullptr;
        run_ready(lock, time_point::max());
        lock.unlock();
        base_.disarm(*this);
        report_failure();
    }

    bool needs_this_thread() noexcept override {
        std::lock_guard const lock(mutex_);
        return post_ != nullptr && loop_thread_ == std::this_thread::get_id();
    }

    time_point now() const noexcept override { return base_.now(); }
    time_point deadline_for(duration timeout) const noexcept override {
        return base_.deadline_for(timeout);
    }
    void arm(alarm& entry, time_point due) noexcept override { base_.arm(entry, due); }
    void disarm(alarm& entry) noexcept override { base_.disarm(entry); }
    boost::asio::io_context& context() noexcept override { return base_.context(); }
    void work_started() noexcept override { base_.work_started(); }
    void work_finished() noexcept override { base_.work_finished(); }
    std::size_t thread_count() const noexcept override { return 1; }

    detail::turn_meter const* meter(std::size_t worker) const noexcept override {
        return worker == 0 ? &one_step_.meter : nullptr;
    }

private:
    static constexpr std::chrono::milliseconds task_length{1};
    static constexpr std::chrono::milliseconds retry_time{10};

    /// Posting under the lock keeps `close` from returning while a thread is inside the loop's
    /// code.
    void post_locked() noexcept {
        if (posted_ || running_ || ready_.empty() || post_ == nullptr) {
            return;
        }
        try {
            post_([self = shared_from_this()] { self->run_task(); });
            posted_ = true;
            is_failing_ = false;
        } catch (...) {
            if (!std::exchange(is_failing_, true)) {
                unreported_ = std::current_exception();
            }
            base_.arm(*this, base_.now() + retry_time);
        }
    }

    /// The report comes first, so that whoever waits for the delayed turns finds it made.
    void ring() noexcept override {
        report_failure();
        std::lock_guard const lock(mutex_);
        post_locked();
    }

    void report_failure() noexcept {
        std::unique_lock lock(mutex_);
        std::exception_ptr const thrown = std::exchange(unreported_, nullptr);
        lock.unlock();
        if (thrown) {
            on_error_(thrown);
        }
    }

    void run_task() noexcept {
        std::unique_lock lock(mutex_);
        posted_ = false;
        loop_thread_ = std::this_thread::get_id();
        run_ready(lock, time_point::clock::now() + task_length);
    }

    /// Does nothing if a turn is running, on another thread or in a nested loop of this one.
    void run_ready(std::unique_lock<std::mutex>& lock, time_point until) noexcept {
        if (std::exchange(running_, true)) {
            return;
        }
        time_point now = time_point::clock::now();
        while (runnable* const ready = ready_.pop()) {
            lock.unlock();
            bool finished = false;
            bool in_time = true;
            while (!finished && in_time) {
                finished = step(*ready, now) == turn_result::finished;
                in_time = now < until;
            }
            lock.lock();
            if (!finished) {
                ready_.push_back(*ready);
            }
            if (!in_time && post_ != nullptr) {
                break;
            }
        }
        running_ = false;
        post_locked();
    }

    /// Runs and times one event from `now`, and moves that on.
    turn_result step(runnable& ready, time_point& now) noexcept {
        one_step_.begin(now, {});
        one_step_.meter.show(&ready);
        turn_result const result = ready.run_turn(one_step_);
        one_step_.meter.show(nullptr);
        now = one_step_.is_over() ? one_step_.last_reading() : time_point::clock::now();
        return result;
    }

    scheduler& base_;
    time_slice one_step_;  // Of the thread that has set running_.
    std::function<void(std::exception_ptr const&)> on_error_;

    std::mutex mutex_;    // Guards all below.
    post_function post_;  // Null once closed.
    detail::job_queue<runnable> ready_;
    std::thread::id loop_thread_;  // The one that last ran a task, if any has.
    std::exception_ptr unreported_;
    bool is_failing_ = false;
    bool posted_ = false;
    bool running_ = false;
};

}  // namespace isolates
