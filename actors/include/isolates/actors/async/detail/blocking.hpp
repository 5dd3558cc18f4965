#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/scheduler/detail/spin.hpp>

#include <boost/system/system_error.hpp>

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace isolates::detail {

/// Lets a plain thread wait for one completion.
class blocking_wait {
public:
    completion_ptr make_completion() { return completion_ptr(new wake_up(*this)); }

    /// Returns the result, or throws the error as coming from `caller`.
    letter_ptr get(char const* caller) {
        // Relaxed: the mutex orders the rest.
        auto const is_done = [this] { return done_.load(std::memory_order_relaxed); };
        spin_until(is_done);
        std::unique_lock lock(mutex_);
        finished_.wait(lock, is_done);
        if (error_) {
            throw boost::system::system_error(error_, caller);
        }
        return std::move(result_);
    }

private:
    struct wake_up final : completion {
        explicit wake_up(blocking_wait& waiting) noexcept : wait(waiting) {
            where = venue::anywhere;
        }

        void call() override {
            completion_ptr const self(this);
            // Notifying under the lock keeps the waiter from destroying `wait` too early.
            std::lock_guard const lock(wait.mutex_);
            wait.error_ = error;
            wait.result_ = std::move(result);
            wait.done_.store(true, std::memory_order_relaxed);
            wait.finished_.notify_one();
        }

        blocking_wait& wait;
    };

    std::mutex mutex_;  // Guards all below.
    std::condition_variable finished_;
    error_code error_;
    letter_ptr result_;
    std::atomic<bool> done_{false};
};

/// Runs the operation that `start(completion_ptr)` begins, and blocks until it completes.
template <class Start>
letter_ptr block_on(char const* caller, Start start) {
    blocking_wait wait;
    start(wait.make_completion());
    return wait.get(caller);
}

[[noreturn]] ISOLATES_COLD void throw_would_deadlock(char const* caller) {
    throw boost::system::system_error(error::would_deadlock, caller);
}

}  // namespace isolates::detail
