// Lets the one busy thread of a process do without locked instructions. test/stress/solo.pml models
// it.
//
// A locked instruction costs as much as all the rest of a send, and is wasted while no other thread
// sends. So a thread that has been the only one to update `solo_atomic`s is granted a solo: its
// updates become a plain load and a plain store. The first other thread with an update ends that.
//
// Each update raises the thread's flag, and then reads its role. Whoever changes a role then reads
// the flag. One of the two must see the other's write, which takes a fence on both sides. The rare
// side pays for both, by having the system fence every running thread.
#pragma once

#include <isolates/scheduler/config.hpp>
#include <isolates/scheduler/detail/gauge.hpp>
#include <isolates/scheduler/detail/immortal.hpp>
#include <isolates/scheduler/detail/platform.hpp>
#include <isolates/scheduler/detail/spin.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

namespace isolates::detail::solo {

enum class role : std::uint8_t {
    soloist,   ///< Its updates are plain.
    ensemble,  ///< There is no soloist. Its updates are atomic.
    audience,  ///< There may be one. It must have the stage for an update.
};

struct alignas(64) performer {
    std::atomic<bool> is_updating{false};
    std::atomic<role> part{role::audience};
    gauge atomic_updates{};

    // Guarded by the stage.
    std::uint64_t updates_forgotten = 0;
    performer* next = nullptr;
};

/// Stands for every thread that is not on the stage's list.
ISOLATES_VISIBLE inline constinit performer outsider;

// It points to the heap, so that the list stays sound if a thread ends without its destructors.
ISOLATES_VISIBLE inline constinit thread_local performer* this_performer = &outsider;
ISOLATES_VISIBLE inline constinit thread_local bool has_left_stage = false;

/// The threads that have made an update.
class ISOLATES_VISIBLE stage {
public:
    /// Ends any solo. None begins until `unlock`.
    ISOLATES_COLD void lock() noexcept {
        performer* const entering = this_performer == &outsider ? prepare_entrance() : nullptr;
        mutex_.lock();
        if (entering != nullptr) {
            entering->next = std::exchange(first_, entering);
            this_performer = entering;
        }
        if (performer* const soloist = std::exchange(soloist_, nullptr)) {
            soloist->part.store(role::ensemble, std::memory_order_relaxed);
            if (!fence_all_threads()) {
                // A sandbox has begun to forbid it. No store stays unseen for this long.
                is_open_ = false;
                std::this_thread::sleep_for(std::chrono::milliseconds(10));
            }
            wait_until([soloist] { return !is_updating(*soloist); });
            cast_all_as(role::ensemble);
        }
        this_performer->atomic_updates.add(1);
    }

    void unlock() noexcept { mutex_.unlock(); }

    /// A thread's first update takes the loader's lock, whose holder may be sending. This does that
    /// ahead, for a thread whose first would come under a lock that senders need.
    ISOLATES_COLD void enter() noexcept { std::lock_guard const lock(*this); }

    /// Lets `review` grant solos, if the system can fence.
    ISOLATES_COLD void open() noexcept {
        bool const can_fence = allow_fencing_all_threads();
        std::lock_guard const lock(mutex_);
        is_open_ = can_fence;
    }

    /// Grants a solo if one thread has been busy for a while, and all others silent.
    void review() noexcept {
        std::lock_guard const lock(mutex_);
        performer* const candidate = is_open_ && soloist_ == nullptr ? only_busy_one() : nullptr;
        if (candidate == nullptr) {
            return;
        }

        for (performer* each = first_; each != nullptr; each = each->next) {
            if (each != candidate) {
                each->part.store(role::audience, std::memory_order_relaxed);
            }
        }
        bool is_clear = fence_all_threads();
        for (performer* each = first_; each != nullptr; each = each->next) {
            is_clear = is_clear && (each == candidate || !is_updating(*each));
        }

        if (is_clear) {
            soloist_ = candidate;
            candidate->part.store(role::soloist, std::memory_order_release);  // As in cast_all_as.
        } else {
            cast_all_as(role::ensemble);
        }
    }

private:
    // These take several times as long as it does to grant a solo and to end it.
    static constexpr std::uint64_t fewest_updates = 2000;

    // Acquire sees the update that has ended.
    static bool is_updating(performer const& thread) noexcept {
        return thread.is_updating.load(std::memory_order_acquire);
    }

    // Release passes on the updates that were seen to end.
    void cast_all_as(role part) noexcept {
        for (performer* each = first_; each != nullptr; each = each->next) {
            each->part.store(part, std::memory_order_release);
        }
    }

    /// The count begins again whenever two threads have been heard.
    performer* only_busy_one() noexcept {
        performer* busy = nullptr;
        unsigned heard = 0;
        for (performer* each = first_; each != nullptr; each = each->next) {
            std::uint64_t const recent = each->atomic_updates.get() - each->updates_forgotten;
            heard += recent != 0 ? 1 : 0;
            busy = recent >= fewest_updates ? each : busy;
        }
        if (heard <= 1) {
            return busy;
        }
        for (performer* each = first_; each != nullptr; each = each->next) {
            each->updates_forgotten = each->atomic_updates.get();
        }
        return nullptr;
    }

    /// Null if the thread is exiting or has no memory, and so stays an outsider. The guard takes
    /// the loader's lock, whose holder may be sending, so this must be outside the mutex.
    performer* prepare_entrance() noexcept {
        struct exit_guard {
            ~exit_guard() { entered.leave(); }

            stage& entered;
        };
        if (has_left_stage) {
            return nullptr;
        }
        thread_local exit_guard const at_exit{*this};
        return new (std::nothrow) performer{.part = role::ensemble};
    }

    /// The thread's remaining destructors update as an outsider.
    void leave() noexcept {
        has_left_stage = true;
        if (this_performer == &outsider) {
            return;
        }
        std::lock_guard const lock(*this);
        performer** link = &first_;
        while (*link != this_performer) {
            link = &(*link)->next;
        }
        *link = this_performer->next;
        delete std::exchange(this_performer, &outsider);
    }

    std::mutex mutex_;  // Guards all below, and every change of a role.
    performer* first_ = nullptr;
    performer* soloist_ = nullptr;
    bool is_open_ = false;
};

ISOLATES_VISIBLE inline stage& the_stage() noexcept {
    static immortal<stage> only;
    return *only;
}

/// Shows for its lifetime that this thread is in an update.
class updating {
public:
    ISOLATES_INLINE explicit updating(performer& thread) noexcept : thread_(thread) {
        // `fence_all_threads` makes a real fence of this one, when it matters.
        thread_.is_updating.store(true, std::memory_order_relaxed);
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }

    updating(updating const&) = delete;
    updating& operator=(updating const&) = delete;

    // Release publishes the update to whoever waits for its end.
    ISOLATES_INLINE ~updating() { thread_.is_updating.store(false, std::memory_order_release); }

private:
    performer& thread_;
};

template <class Atomic>
ISOLATES_COLD auto update_from_audience(Atomic atomic) noexcept {
    std::lock_guard const lock(the_stage());
    return atomic();
}

/// Makes one update: by `plain` if this thread is the soloist, and otherwise by `atomic`.
template <class Plain, class Atomic>
ISOLATES_INLINE auto update(Plain plain, Atomic atomic) noexcept {
    if constexpr (!may_fence_all_threads) {
        return atomic();
    }
    {
        performer& self = *this_performer;
        updating const shown(self);
        // Acquire sees the updates that were made before the role was given.
        role const part = self.part.load(std::memory_order_acquire);
        if (BOOST_LIKELY(part == role::soloist)) {
            return plain();
        }
        if (BOOST_LIKELY(part == role::ensemble)) {
            self.atomic_updates.add(1);
            return atomic();
        }
    }
    return update_from_audience(atomic);
}

}  // namespace isolates::detail::solo
