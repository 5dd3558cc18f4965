#pragma once

#include <isolates/scheduler/detail/gauge.hpp>
#include <isolates/scheduler/pool/detail/alarm_queue.hpp>
#include <isolates/scheduler/pool/detail/run_queues.hpp>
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

/// Holds the strand that a worker will run next. Only that worker fills it; anybody may empty it.
class next_slot {
public:
    // Relaxed: a hint, unless the worker finds it empty.
    bool is_filled() const noexcept { return strand_.load(std::memory_order_relaxed) != nullptr; }

    /// Release publishes the strand to the acquire in `take`.
    /// @pre `!is_filled()`
    void fill(runnable& strand) noexcept {
        BOOST_ASSERT(!is_filled());
        strand_.store(&strand, std::memory_order_release);
    }

    runnable* take() noexcept {
        return is_filled() ? strand_.exchange(nullptr, std::memory_order_acquire) : nullptr;
    }

private:
    std::atomic<runnable*> strand_{nullptr};
};

/// A handler of the context that gives turns to strands. It is tied to no thread.
///
/// Its members lie on cache lines by who reads them, so that a searcher slows it down little.
struct alignas(64) worker {
    worker(worker_group& owner, std::uint32_t number) noexcept
        : group(owner), index(number), queues(number) {}

    bool has_work() const noexcept { return queues.size() != 0 || slot.is_filled(); }

    bool is_in_turn() const noexcept { return slice.meter.in_turn() != nullptr; }

    /// Whether its queues hold a strand that it is not about to start itself.
    bool has_surplus() const noexcept {
        std::uint32_t const waiting = queues.size();
        return waiting > 1 || (waiting == 1 && is_in_turn());
    }

    worker_group& group;
    std::uint32_t const index;

    // Only the thread that has the worker touches these.
    wait_reason turn_reason = wait_reason::woken;  // Of the strand that is running.
    bool has_spawned = false;                      // In this turn.
    bool is_ringing = false;
    bool is_searching = false;
    bool is_fresh = false;      // Woken, and has not looked for work yet.
    bool expects_work = false;  // The last time that it ran out, more came within a search.
    bool polls_again = false;
    std::uint32_t slices = index;
    time_point out_of_work_since;
    worker* next = nullptr;  // In the list of idle workers.

    time_slice slice;
    gauge thread;  // The `system_thread_id` of the last slice.

    alignas(64) next_slot slot;
    gauge turns;

    alignas(64) run_queues queues;
    alignas(64) alarm_queue timers;

    alignas(64) gauge turns_at_last_search;  // The searchers'.
    handler_room room{};
};

ISOLATES_VISIBLE inline constinit thread_local worker* this_thread_worker = nullptr;

}  // namespace isolates::detail
