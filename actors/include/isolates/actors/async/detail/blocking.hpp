#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/scheduler/detail/spin.hpp>

#include <boost/system/system_error.hpp>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace isolates::detail {

/// Lets a plain thread wait for one completion.
class blocking_wait {
public:
    blocking_wait() = default;
    blocking_wait(blocking_wait const&) = delete;
    blocking_wait& operator=(blocking_wait const&) = delete;

    /// Only a simulation, which has one thread, gives up on a completion that still exists.
    ~blocking_wait() {
        if (pending_ != nullptr) {
            pending_->wait = nullptr;
        }
    }

    ISOLATES_COMPILED completion_ptr make_completion();

    /// Returns whether it has completed.
    ISOLATES_COMPILED bool wait_for(std::chrono::milliseconds longest);

    /// Returns the result, or throws the error as coming from `caller`.
    ISOLATES_COMPILED envelope_ptr get(runtime_state const& runtime, char const* caller,
                                       lending lends);

private:
    struct wake_up final : completion {
        explicit wake_up(blocking_wait& waiting) noexcept : wait(&waiting) {
            where = runs_in::anywhere;
        }

        /// Notifying under the lock keeps the waiter from destroying `wait` too early.
        ~wake_up() override {
            if (wait != nullptr) {
                std::lock_guard const lock(wait->mutex_);
                wait->error_ = error;
                wait->result_ = std::move(result);
                wait->pending_ = nullptr;
                wait->done_.store(true, std::memory_order_relaxed);
                wait->finished_.notify_one();
            }
        }

        void call() override { delete this; }

        blocking_wait* wait;
    };

    // Relaxed: the mutex orders the rest.
    bool is_done() const noexcept { return done_.load(std::memory_order_relaxed); }

    spinning_mutex mutex_;  // Guards all below.
    std::condition_variable finished_;
    wake_up* pending_ = nullptr;
    error_code error_;
    envelope_ptr result_;
    std::atomic<bool> done_{false};
};

/// Runs the operation that `start(completion_ptr)` begins, and blocks until it completes.
template <class Start>
envelope_ptr block_on(runtime_state const& runtime, char const* caller, Start start,
                      lending lends = lending::no) {
    blocking_wait wait;
    start(wait.make_completion());
    return wait.get(runtime, caller, lends);
}

[[noreturn]] ISOLATES_COLD void throw_would_deadlock(char const* caller) {
    throw boost::system::system_error(error::would_deadlock, caller);
}

/// Throws unless the calling thread can wait for `awaited` without holding an isolate up.
inline void require_blockable(isolate_cell const& awaited, char const* caller) {
    if (current_cell != nullptr || awaited.schedules().needs_this_thread()) {
        throw_would_deadlock(caller);
    }
}

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/async/detail/blocking.ipp>
#endif
