#pragma once

#include <isolates/scheduler/pool/detail/nursery.hpp>
#include <isolates/scheduler/pool/detail/ready_queue.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace isolates::detail {

class worker_group;

/// Room for the one handler by which a worker is queued on the context, so that waking a worker
/// can't fail for lack of memory.
struct handler_room {
    alignas(std::max_align_t) std::byte bytes[128];
};

template <class T>
struct handler_room_allocator {
    using value_type = T;

    explicit handler_room_allocator(handler_room& place) noexcept : room(&place) {}

    template <class U>
    handler_room_allocator(handler_room_allocator<U> const& other) noexcept : room(other.room) {}

    T* allocate(std::size_t) const noexcept {
        static_assert(sizeof(T) <= sizeof(handler_room));
        return reinterpret_cast<T*>(room->bytes);
    }

    void deallocate(T*, std::size_t) const noexcept {}

    bool operator==(handler_room_allocator const&) const = default;

    handler_room* room;
};

/// A handler of the context that gives turns to strands. It is tied to no thread.
struct alignas(64) worker {
    explicit worker(worker_group& owner) noexcept : group(owner) {}

    /// Whether it has more ready than it will run next. A hint, unless the caller is the worker.
    bool has_surplus() const noexcept { return !ready.ring_is_empty() || !newborns.is_empty(); }

    bool is_moving() const noexcept {
        return running.load(std::memory_order_relaxed) && !stuck.load(std::memory_order_relaxed);
    }

    void add_newborn(runnable& newborn) noexcept {
        if (newborns.is_empty()) {
            newborns_owed = owed_at_ring_turn = 0;
        }
        newborns_owed += newborn_went_last ? 0 : 1;
        newborns.add(newborn);
    }

    /// The oldest in the ring and the next newborn, by turns. What the ring's turn has spawned goes
    /// in between as well, or it would pile up; but the ring gets a turn in each slice, as long as
    /// that debt shrinks.
    runnable* take_waiting() noexcept {
        if (!newborns.is_empty()) [[unlikely]] {
            bool const debt_shrinks = owed_at_ring_turn == 0 || newborns_owed < owed_at_ring_turn;
            bool const ring_is_due =
                newborn_went_last && (newborns_owed == 0 || (ring_has_waited && debt_shrinks));
            if (runnable* const newborn =
                    ring_is_due && !ready.ring_is_empty() ? nullptr : newborns.take_next()) {
                newborns_owed -= newborn_went_last && newborns_owed != 0 ? 1 : 0;
                newborn_went_last = true;
                return newborn;
            }
            owed_at_ring_turn = newborns_owed;
        }
        newborn_went_last = ring_has_waited = false;
        return ready.take_oldest();
    }

    /// Gives up all that it has ready, the next first.
    job_queue<runnable> take_all() noexcept {
        job_queue<runnable> all;
        if (runnable* const latest = ready.take_latest()) {
            all.push_back(*latest);
        }
        while (!ready.ring_is_empty()) {
            all.append(ready.take_half());
        }
        all.append(newborns.take_all());
        return all;
    }

    worker_group& group;
    ready_queue ready;
    nursery newborns;
    time_slice slice;

    // Both relaxed: they only steer the monitor and thieves.
    std::atomic<bool> running{false};  // On a thread right now.
    std::atomic<bool> stuck{false};    // In one handler for more than a whole sample.

    // Only the thread that runs the worker touches these.
    bool favours_yielded = false;
    bool favours_outside = false;
    bool backlog_is_due = false;  // Ahead of the strand that was woken last.
    bool newborn_went_last = false;
    bool ring_has_waited = false;  // Since the end of a slice.
    unsigned newborns_owed = 0;
    unsigned owed_at_ring_turn = 0;
    unsigned latest_streak = 0;
    unsigned turns_since_look = 0;  // At the strands that were woken from outside.
    unsigned slices = 0;
    std::size_t flood = 0;  // Jobs added to long backlogs, which have not had slices for them yet.
    // Both may be gone, and are only compared.
    runnable const* last_backlog = nullptr;  // The yielded strand that it took last.
    runnable const* let_in_front =
        nullptr;  // Of the yielded strands, until another has had a turn.

    // The monitor's.
    unsigned stuck_samples = 0;
    std::uint64_t steps_sampled = 0;

    worker* next = nullptr;  // Guarded by the group's mutex: the list of idle workers.
    bool is_new = false;     // Likewise: woken, and not yet run.
    handler_room room{};
};

ISOLATES_VISIBLE inline constinit thread_local worker* this_thread_worker = nullptr;

}  // namespace isolates::detail
