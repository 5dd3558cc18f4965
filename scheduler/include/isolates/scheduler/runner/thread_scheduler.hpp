#pragma once

#include <isolates/scheduler/runner/serial_scheduler.hpp>
#include <isolates/scheduler/thread_hooks.hpp>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace isolates {

/// A `serial_scheduler` whose loop is a thread of its own. It must be closed before it is
/// destroyed.
class thread_scheduler final : public serial_scheduler {
public:
    thread_scheduler(scheduler& base, std::string name, thread_hooks hooks)
        : serial_scheduler(
              base, [this](std::function<void()> task) { hand_over(std::move(task)); },
              hooks.on_error),
          thread_([this, name = std::move(name), hooks = std::move(hooks)] {
              detail::run_thread(name, hooks, [this] { loop(); });
          }),
          thread_id_(thread_.get_id()) {}

    bool help(bool) noexcept override { return false; }

    bool needs_this_thread() noexcept override { return thread_id_ == std::this_thread::get_id(); }

    void close() noexcept override {
        {
            std::lock_guard const lock(task_mutex_);
            closing_ = true;
            has_task_.notify_one();
        }
        thread_.join();
        serial_scheduler::close();
        task_ = nullptr;
    }

private:
    void hand_over(std::function<void()> task) noexcept {
        std::lock_guard const lock(task_mutex_);
        task_ = std::move(task);
        has_task_.notify_one();
    }

    void loop() noexcept {
        std::unique_lock lock(task_mutex_);
        for (;;) {
            has_task_.wait(lock, [this] { return task_ || closing_; });
            if (!task_) {
                return;
            }
            std::function<void()> const task = std::exchange(task_, nullptr);
            lock.unlock();
            task();
            lock.lock();
        }
    }

    std::mutex task_mutex_;  // Guards the task and closing_.
    std::condition_variable has_task_;
    std::function<void()> task_;  // There is never more than one.
    bool closing_ = false;
    std::thread thread_;
    std::thread::id const thread_id_;
};

}  // namespace isolates
