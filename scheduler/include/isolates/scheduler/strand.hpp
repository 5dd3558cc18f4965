// The strand's protocol, which test/stress/strand.pml models.
//
// One word holds the newest job of the ordinary lane and three flags:
//
//   owned      Somebody has the strand: it is waiting for a turn, or in one. Whoever turns this on
//              must see to it that the strand gets that turn.
//   signalled  Something happened that the ordinary lane does not show. The owner can't park
//              until it has cleared the flag and looked again.
//   suspended  The strand is parked, and ordinary jobs are not to wake it.
//
// The control lane is a second word. A control job is pushed first and signalled afterwards, so an
// owner that missed the job can't miss the signal.
//
// An inspection borrows a parked strand, to read what only an owner may. To everyone else that is
// a turn which does nothing.
#pragma once

#include <isolates/scheduler/detail/job_queue.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <boost/assert.hpp>

#include <atomic>
#include <cstdint>

namespace isolates {

/// What the caller of a strand's `push` or `signal` must do next.
enum class wake {
    nothing,
    schedule,  ///< The caller now owns the strand, and must get it a turn.
};

/// Two lanes of jobs whose turns never overlap: an ordinary one, first in first out, and a control
/// lane that overtakes it and can hold it back.
///
/// `Job` has a member `Job* next`. The derived class implements `run_turn`, and is the owner while
/// that runs. A new strand is owned by its creator.
///
/// `Base` is a `runnable`, whose members come before the word that senders write, while the owner's
/// come after it. So a base of the right size puts those two on different cache lines.
template <class Job, class Base = runnable>
class strand : public Base {
public:
    /// Appends to the ordinary lane. Any thread.
    [[nodiscard]] wake push(Job& job) noexcept {
        std::uintptr_t word = word_.load(std::memory_order_relaxed);

        // An idle strand's new owner can queue the job privately, which saves the turn an exchange.
        // Acquire sees the previous turn's writes, from the release in try_park.
        if (word == 0 && try_change(word, owned)) {
            collected_.push_back(job);
            return wake::schedule;
        }

        // Release publishes the job to the acquire in collect. Acquire is as above.
        std::uintptr_t pushed = 0;
        do {
            job.next = newest(word);
            pushed = reinterpret_cast<std::uintptr_t>(&job) | (word == 0 ? owned : word & flags);
        } while (!try_change(word, pushed));
        return word == 0 ? wake::schedule : wake::nothing;
    }

    /// Appends to the control lane. Any thread.
    [[nodiscard]] wake push_control(Job& job) noexcept {
        // Release publishes the job to the acquire in take_control.
        job.next = control_.load(std::memory_order_relaxed);
        while (!control_.compare_exchange_weak(job.next, &job, std::memory_order_release,
                                               std::memory_order_relaxed)) {
        }
        return signal();
    }

    /// Makes the owner look again before it parks, even if the strand is suspended. Any thread.
    [[nodiscard]] wake signal() noexcept {
        // Release publishes the cause to the acquire in clear_signal. Acquire is as in push.
        auto const before = word_.fetch_or(owned | signalled, std::memory_order_acq_rel);
        return (before & owned) != 0 ? wake::nothing : wake::schedule;
    }

    /// What another thread can see of a strand.
    enum class activity { parked, suspended_with_new_jobs, owned };

    activity observe() const noexcept {
        // Acquire sees what the last owner wrote before it parked.
        auto const word = word_.load(std::memory_order_acquire);
        if ((word & owned) != 0) {
            return activity::owned;
        }
        return newest(word) != nullptr ? activity::suspended_with_new_jobs : activity::parked;
    }

protected:
    strand() = default;
    ~strand() = default;

    /// The ordinary jobs that the owner has collected, oldest first.
    detail::job_queue<Job>& collected() noexcept { return collected_; }

    /// `push` for the owner. With nothing to queue behind, it takes no atomic write.
    void push_own(Job& job) noexcept {
        if (newest(word_.load(std::memory_order_relaxed)) == nullptr) {
            collected_.push_back(job);
        } else {
            static_cast<void>(push(job));
        }
    }

    /// Moves newly pushed jobs to `collected()`. Returns whether there were any. Control that was
    /// pushed before one of them is visible to `has_control` from then on.
    bool collect() noexcept {
        if (newest(word_.load(std::memory_order_relaxed)) == nullptr) {
            return false;
        }
        // Acquire pairs with the releases in push and signal.
        auto const word = word_.exchange(owned, std::memory_order_acq_rel);
        collected_.append(detail::job_queue<Job>::from_stack(newest(word)));
        return true;
    }

    /// Whether any ordinary job matches, collected or not.
    template <class Predicate>
    bool any_job(Predicate matches) const {
        // Acquire as in collect. A pushed job does not change until the owner collects it.
        for (Job const* job = newest(word_.load(std::memory_order_acquire)); job; job = job->next) {
            if (matches(*job)) {
                return true;
            }
        }
        return collected_.any_of(matches);
    }

    // Relaxed: control that this misses is signalled, and so is seen before the strand parks.
    bool has_control() const noexcept { return control_.load(std::memory_order_relaxed); }

    detail::job_queue<Job> take_control() noexcept {
        return detail::job_queue<Job>::from_stack(
            control_.exchange(nullptr, std::memory_order_acquire));
    }

    /// Gives the strand up, unless a job or a signal has arrived. On success the caller must not
    /// touch it again.
    /// @pre `collected()` is empty.
    [[nodiscard]] bool try_park() noexcept {
        BOOST_ASSERT(collected_.empty());
        // Release publishes this turn's writes to the next owner.
        std::uintptr_t word = owned;
        if (try_change(word, 0)) {
            return true;
        }
        clear_signal();
        return false;
    }

    /// Like `try_park`, but keeps the ordinary lane waiting until the next signal.
    [[nodiscard]] bool try_park_until_control() noexcept {
        std::uintptr_t word = word_.load(std::memory_order_relaxed);
        while ((word & signalled) == 0) {
            // Release as in try_park.
            if (try_change(word, (word & ~flags) | suspended)) {
                return true;
            }
        }
        clear_signal();
        return false;
    }

    /// Makes the caller the owner of a parked strand, until `give_back`. It must change nothing.
    [[nodiscard]] bool try_borrow() noexcept {
        // Acquire sees the previous turn's writes, as in push.
        std::uintptr_t word = word_.load(std::memory_order_relaxed);
        while ((word & owned) == 0) {
            if (try_change(word, word | owned)) {
                return true;
            }
        }
        return false;
    }

    /// Parks the strand as it was, unless something has arrived that would have woken it.
    [[nodiscard]] wake give_back() noexcept {
        // Release puts the borrower's reads before the next owner's writes.
        std::uintptr_t word = word_.load(std::memory_order_relaxed);
        while (word == owned || (word & flags) == (owned | suspended)) {
            if (try_change(word, word & ~owned)) {
                return wake::nothing;
            }
        }
        return wake::schedule;
    }

private:
    static constexpr std::uintptr_t owned = 1, signalled = 2, suspended = 4, flags = 7;

    static Job* newest(std::uintptr_t word) noexcept {
        static_assert(alignof(Job) > flags, "the flags live in a job's address");
        return reinterpret_cast<Job*>(word & ~flags);  // NOLINT(performance-no-int-to-ptr)
    }

    /// Each caller says what it acquires or releases.
    ISOLATES_INLINE bool try_change(std::uintptr_t& expected, std::uintptr_t desired) noexcept {
        return word_.compare_exchange_strong(expected, desired, std::memory_order_acq_rel,
                                             std::memory_order_relaxed);
    }

    // Acquire sees whatever was signalled.
    void clear_signal() noexcept {
        word_.fetch_and(~(signalled | suspended), std::memory_order_acq_rel);
    }

    std::atomic<std::uintptr_t> word_{owned};
    std::atomic<Job*> control_{nullptr};
    detail::job_queue<Job> collected_;  // The owner's.
};

}  // namespace isolates
