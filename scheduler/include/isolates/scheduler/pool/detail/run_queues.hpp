// The strands that wait for one worker.
//
// There is a queue for each reason to wait, and the queues that have work share the worker's time
// equally. So no kind of work can starve another, and a short queue is served almost at once.
//
// A strand's `queue_place` names the worker that had it last, and the queue that it is in, if any.
// The latter changes only under that worker's lock. That lets `hurry` find a strand in constant
// time.
#pragma once

#include <isolates/scheduler/detail/spin.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <utility>

namespace isolates::detail {

/// Of queues that have had the same time, the first goes first.
enum class queue_kind : std::uint8_t {
    urgent,    ///< Has control to serve.
    outside,   ///< Woken by I/O, a timer or a plain thread.
    ready,     ///< Woken or spawned by a handler.
    children,  ///< Spawned in a `child`'s first turn. The newest go first: a tree runs depth first.
    backlog,   ///< Has used up two slices in a row.
    none,
};

class run_queues {
public:
    explicit run_queues(std::uint32_t worker_index) noexcept : home_(worker_index << kind_bits) {}

    /// The index of the worker that has or last had `strand`. Sequential: see `claim`.
    static std::size_t worker_of(runnable const& strand) noexcept {
        return strand.queue_place.load() >> kind_bits;
    }

    /// A hint, unless the caller is the worker. Relaxed: the lock orders the strands.
    std::uint32_t size() const noexcept { return size_.load(std::memory_order_relaxed); }

    void push(runnable& strand, queue_kind kind) noexcept {
        std::lock_guard const lock(lock_);
        link_back(strand, claim(strand, kind));
    }

    /// Puts `child` ahead of all older children, but behind its siblings.
    void push_child(runnable& child, bool is_first_sibling) noexcept {
        std::lock_guard const lock(lock_);
        if (claim(child, queue_kind::children) == queue_kind::urgent) {
            link_back(child, queue_kind::urgent);
            return;
        }
        if (is_first_sibling) {
            last_sibling_ = nullptr;
            ++families_;
        }
        if (last_sibling_ != nullptr) {
            link_before(child, queue_kind::children, last_sibling_->next);
        } else if (families_ % families_until_rotation == 0) {
            link_back(child, queue_kind::children);
        } else {
            link_front(child, queue_kind::children);
        }
        last_sibling_ = &child;
    }

    /// The first of that queue, or null.
    runnable* pop(queue_kind kind) noexcept {
        if (size() == 0) {
            return nullptr;
        }
        std::lock_guard const lock(lock_);
        return take(front(kind));
    }

    /// The first of the queue that has had the least time, or null. Sets `kind` to that queue.
    runnable* pop_fairly(queue_kind& kind) noexcept {
        if (size() == 0) {
            return nullptr;
        }
        std::lock_guard const lock(lock_);
        std::size_t best = kinds;
        for (std::size_t i = 0; i < kinds; ++i) {
            if (fronts_[i] != nullptr && (best == kinds || time_had_[i] < time_had_[best])) {
                best = i;
            }
        }
        if (best == kinds) {
            return nullptr;
        }
        // An empty queue saves up no time.
        ticks const least = time_had_[best];
        for (ticks& each : time_had_) {
            each = std::max(each - least, ticks{});
        }
        kind = static_cast<queue_kind>(best);
        return take(fronts_[best]);
    }

    /// The first of any queue, or null. Unlike the above, any thread may call it.
    runnable* pop_any() noexcept {
        std::lock_guard const lock(lock_);
        return take(next_to_steal());
    }

    /// Counts a slice against that queue.
    void charge(queue_kind kind, duration::ticks spent) noexcept {
        time_had_[index_of(kind)] += std::min<ticks>(spent, longest_charge);
    }

    /// Moves `strand` to the urgent queue, if it waits here.
    /// The caller has set its `is_urgent`, which the next turn may have cleared again.
    void hurry(runnable& strand) noexcept {
        std::lock_guard const lock(lock_);
        std::uint32_t const place = strand.queue_place.load(std::memory_order_relaxed);
        queue_kind const kind = kind_at(place);
        if ((place & ~kind_mask) == home_ && kind != queue_kind::none &&
            kind != queue_kind::urgent) {
            link_back(*take(&strand), queue_kind::urgent);
        }
    }

    /// Takes up to half of `victim`'s strands. They have waited already, so they go first here.
    bool steal_from(run_queues& victim) noexcept {
        std::array<std::pair<runnable*, queue_kind>, most_stolen> stolen;
        std::size_t count = 0;
        if (std::unique_lock const lock(victim.lock_, std::try_to_lock); lock) {
            std::uint32_t const half = std::min((victim.size() + 1) / 2, most_stolen);
            while (runnable* const strand = count < half ? victim.next_to_steal() : nullptr) {
                queue_kind const kind = kind_of(*strand);
                stolen[count++] = {victim.take(strand), kind};
            }
        }
        std::lock_guard const lock(lock_);
        for (std::size_t i = count; i-- > 0;) {
            auto const [strand, kind] = stolen[i];
            link_front(*strand, claim(*strand, kind));
        }
        return count != 0;
    }

private:
    using ticks = duration::ticks;

    // The victim waits for its lock meanwhile, and each strand is a cache miss.
    static constexpr std::uint32_t most_stolen = 32;
    // One family in so many goes behind all other children, or an endless line of descendants would
    // starve those. It is also the share of a tree that leaves the depth-first order.
    static constexpr std::uint32_t families_until_rotation = 256;
    // A queue whose handler has blocked for a second should not have to wait for a second.
    static constexpr std::chrono::milliseconds longest_charge{10};

    static constexpr std::size_t kinds = static_cast<std::size_t>(queue_kind::none);
    static constexpr std::uint32_t kind_bits = 3, kind_mask = 7;

    static std::size_t index_of(queue_kind kind) noexcept { return static_cast<std::size_t>(kind); }

    // A place counts the kinds backwards, so that zero is in no queue.
    static queue_kind kind_at(std::uint32_t place) noexcept {
        return static_cast<queue_kind>(kinds - (place & kind_mask));
    }

    // All below need the lock, which also orders the relaxed uses of a place.

    static queue_kind kind_of(runnable const& strand) noexcept {
        return kind_at(strand.queue_place.load(std::memory_order_relaxed));
    }

    void set_place(runnable& strand, queue_kind kind) const noexcept {
        auto const code = static_cast<std::uint32_t>(kinds - index_of(kind));
        strand.queue_place.store(home_ | code, std::memory_order_relaxed);
    }

    runnable*& front(queue_kind kind) noexcept { return fronts_[index_of(kind)]; }

    /// Makes `strand` this worker's, and returns the queue that it belongs in.
    ///
    /// A thread that hurries a strand sets the flag, reads the place, and takes that worker's lock.
    /// All are sequential, so either it comes for this lock, or the flag is seen here.
    queue_kind claim(runnable& strand, queue_kind usual) const noexcept {
        if (strand.queue_place.load(std::memory_order_relaxed) != home_) {
            strand.queue_place.store(home_);
        }
        return strand.is_urgent.load() ? queue_kind::urgent : usual;
    }

    /// Each queue is a ring. `successor` is null for an empty one.
    void link_before(runnable& strand, queue_kind kind, runnable* successor) noexcept {
        if (successor == nullptr) {
            front(kind) = strand.next = strand.previous = &strand;
        } else {
            strand.next = successor;
            strand.previous = std::exchange(successor->previous, &strand);
            strand.previous->next = &strand;
        }
        set_place(strand, kind);
        size_.store(size() + 1, std::memory_order_relaxed);
    }

    void link_back(runnable& strand, queue_kind kind) noexcept {
        link_before(strand, kind, front(kind));
    }

    void link_front(runnable& strand, queue_kind kind) noexcept {
        link_back(strand, kind);
        front(kind) = &strand;
    }

    /// Unlinks `strand`, unless it is null, and returns it.
    runnable* take(runnable* strand) noexcept {
        if (strand == nullptr) {
            return nullptr;
        }
        runnable*& first = front(kind_of(*strand));
        if (first == strand) {
            first = strand->next != strand ? strand->next : nullptr;
        }
        strand->previous->next = strand->next;
        strand->next->previous = strand->previous;
        if (last_sibling_ == strand) {
            last_sibling_ = nullptr;
        }
        set_place(*strand, queue_kind::none);
        size_.store(size() - 1, std::memory_order_relaxed);
        return strand;
    }

    /// Of the children it is the oldest, which is likely to have the most descendants.
    runnable* next_to_steal() noexcept {
        for (runnable* const first : fronts_) {
            if (first != nullptr) {
                return first == front(queue_kind::children) ? first->previous : first;
            }
        }
        return nullptr;
    }

    std::uint32_t const home_;
    std::atomic<std::uint32_t> size_{0};

    brief_lock lock_;  // Guards the three below.
    std::uint32_t families_ = 0;
    std::array<runnable*, kinds> fronts_{};
    runnable* last_sibling_ = nullptr;

    std::array<ticks, kinds> time_had_{};  // The worker's own.
};

}  // namespace isolates::detail
