// Who runs which strand, and who wakes whom. test/stress/workers.pml models the waking.
//
// A worker is idle, searching or busy. In the last two states it is a handler of the context,
// either running or queued there. A strand that a worker makes ready stays with that worker, in its
// slot or its queues. One from any other thread goes to the inbox, which the next worker to look
// empties.
//
// Whoever adds work wakes an idle worker, unless one is searching already. So a searcher that
// stops, because it has found work or has given up, first leaves the count of searchers and then
// looks for work once more, and wakes another for what it sees.
//
// For the inbox both sides are sequential, and no wake-up can be lost. A worker that adds to its
// own queues spares itself the fence, and can miss a searcher that stops in the same instant. It
// then runs the strand itself, and if it blocks first, the monitor wakes another worker.
//
// Asio signals after unlocking, so a thread that wakes a worker may still be inside the context
// when that worker has already finished everything. `close` waits for such threads.
#pragma once

#include <isolates/scheduler/detail/job_queue.hpp>
#include <isolates/scheduler/detail/owner_ptr.hpp>
#include <isolates/scheduler/detail/spin.hpp>
#include <isolates/scheduler/pool/detail/wake_timer.hpp>
#include <isolates/scheduler/pool/detail/worker.hpp>
#include <isolates/scheduler/pool/detail/worker_counts.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <boost/asio/io_context.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

namespace isolates::detail {

/// Long enough that what a worker does between two slices costs about 1%, and short enough that a
/// socket or a timer waits little longer than it would for a thread to wake.
inline constexpr std::chrono::microseconds slice_length{50};

/// What the workers tell the monitor.
class activity_listener {
public:
    /// A worker has been woken after `report_quiet` returned true.
    virtual void on_activity() noexcept = 0;

    /// A worker has used up a slice, and has more to do.
    virtual void on_load() noexcept = 0;

protected:
    ~activity_listener() = default;
};

class worker_group final : alarm {
public:
    /// `private_context` says that only Asio's own code runs between the workers' slices.
    worker_group(boost::asio::io_context& context, bool private_context, std::size_t most_workers,
                 alarm_clock& clock, activity_listener& listener)
        : context_(context),
          private_context_(private_context),
          listener_(listener),
          workers_(most_workers),
          wake_timer_(context, clock, *this) {}

    /// Whatever is queued on the context keeps `owner` alive.
    void set_owner(std::weak_ptr<void> owner) noexcept { owner_ = std::move(owner); }

    /// Lets `limit` workers be active at once. Throws if a new one can't be allocated.
    ISOLATES_COLD void set_limit(std::size_t limit) {
        std::lock_guard const lock(mutex_);
        for (auto count = worker_count_.load(std::memory_order_relaxed); count < limit; ++count) {
            workers_[count] = make_owned<worker>(*this, static_cast<std::uint32_t>(count));
            idle_.push_back(*workers_[count]);
            // Release publishes the worker to the acquire in `workers`.
            worker_count_.store(count + 1, std::memory_order_release);
        }
        auto const wanted = static_cast<std::int64_t>(limit);
        counts_.add_idle(wanted - limit_.exchange(wanted, std::memory_order_relaxed));
    }

    std::span<owner_ptr<worker> const> workers() const noexcept {
        return {workers_.data(), worker_count_.load(std::memory_order_acquire)};
    }

    /// The calling thread's worker, if it is one of ours.
    worker* own_worker() const noexcept {
        worker* const self = this_thread_worker;
        return self != nullptr && &self->group == this ? self : nullptr;
    }

    ISOLATES_INLINE void schedule(runnable& ready) noexcept {
        worker* const self = own_worker();
        if (self == nullptr) [[unlikely]] {
            schedule_from_outside(ready);
        } else if (self->slot.is_filled() || self->is_ringing) {
            enqueue(*self, ready);
        } else {
            self->slot.fill(ready);
            if (counts_.lacks_watcher()) [[unlikely]] {
                wake_one();
            }
        }
    }

    /// Only grandchildren go depth first, so that a service does not wait for its sibling's tree.
    void schedule_new(runnable& spawned) noexcept {
        worker* const self = own_worker();
        wait_reason const spawner = self != nullptr ? self->turn_reason : wait_reason::woken;
        bool const is_child = spawner == wait_reason::spawned || spawner == wait_reason::child;
        spawned.waits_because = is_child ? wait_reason::child : wait_reason::spawned;

        bool const has_siblings = self != nullptr && std::exchange(self->has_spawned, true);
        if (spawner == wait_reason::child) {
            self->queues.push_child(spawned, !has_siblings);
            offer_work();
        } else {
            schedule(spawned);
        }
    }

    /// Sequential: see `run_queues::claim`.
    void hurry(runnable& urgent) noexcept {
        urgent.is_urgent.store(true);
        workers_[run_queues::worker_of(urgent)]->queues.hurry(urgent);
    }

    /// While a worker is idle the wake timer watches all timers, for `self` may enter a long
    /// handler.
    void arm(worker& self, alarm& entry, time_point due) noexcept {
        self.timers.insert(entry, due);
        if (counts_.has_idle()) {
            wake_timer_.set(due, owner_);
        }
    }

    /// While it is off, the context has no work but the workers that are active.
    /// Called only while no isolate lives, and so no worker has a timer.
    void enable_wake_timer(bool is_on) noexcept {
        wake_timer_.enable(is_on);
        counts_.end_watch();
    }

    bool has_idle_worker() const noexcept { return counts_.has_idle(); }

    // worker_waking.ipp

    /// Wakes a worker if work waits, and nobody is searching for it.
    void wake_for_waiting_work() noexcept;

    /// Has the wake timer watch all timers, unless every worker is active and so rings its own.
    void watch_timers() noexcept;

    /// Returns whether no worker has been active since the last call. If so, the listener is told
    /// when one next is.
    bool report_quiet() noexcept;

    /// Calls `use` with the context's executor, unless the group is closed.
    template <class Use>
    void if_open(Use use) noexcept {
        std::lock_guard const lock(mutex_);
        if (!is_closed_.load()) {
            use(context_.get_executor());
        }
    }

    /// Stops all use of the context from outside it, and runs what is still ready.
    void close() noexcept;

    // worker_loop.ipp

    /// Runs one event on the calling thread, in place of a worker. False if nothing was ready.
    bool run_one_here() noexcept;

    /// The same until nothing is ready.
    void run_all_here() noexcept;

private:
    struct worker_handler {
        void operator()() { self->group.run(*self, std::move(owner)); }

        worker* self;
        std::shared_ptr<void> owner;
    };

    ISOLATES_OUT_OF_LINE void enqueue(worker& self, runnable& ready) noexcept {
        self.queues.push(ready, self.is_ringing ? queue_kind::outside : queue_kind::ready);
        // A worker that is ringing is between slices, and offers what it does not take itself.
        if (!self.is_ringing) {
            offer_work();
        }
    }

    void offer_work() noexcept {
        if (counts_.lacks_searcher()) {
            wake_one();
        }
    }

    // Relaxed: only the figure of a moment, for a guess.
    std::int64_t active_workers() const noexcept {
        return limit_.load(std::memory_order_relaxed) - counts_.idle();
    }

    // worker_waking.ipp
    void schedule_from_outside(runnable& ready) noexcept;
    void wake_one(bool is_from_own_handler = false) noexcept;
    void queue_on_context(worker& self, std::shared_ptr<void> owner, bool continues) noexcept;
    void stop_searching(worker& self) noexcept;
    void go_idle(worker& self, time_point now) noexcept;
    void ring() noexcept override;
    time_point earliest_timer() const noexcept;

    // worker_loop.ipp
    void run(worker& self, std::shared_ptr<void> owner) noexcept;
    void gather(worker& self, time_point now) noexcept;
    void empty_inbox(worker& into, queue_kind kind) noexcept;
    static void ring_timers(worker& self, worker& owner, time_point now) noexcept;
    void run_slice(worker& self, runnable* ready, queue_kind kind, time_point& now) noexcept;
    static void clear_urgency(runnable& ready) noexcept;
    static bool give_turn(worker& self, runnable& ready) noexcept;
    bool search(worker& self, time_point& now) noexcept;
    bool steal(worker& self) noexcept;
    static bool steal_from(worker& self, worker& victim) noexcept;
    bool claim_poll(time_point now, duration::ticks interval) noexcept;

    boost::asio::io_context& context_;
    bool const private_context_;
    activity_listener& listener_;
    std::weak_ptr<void> owner_;
    std::vector<owner_ptr<worker>> workers_;  // Never resized; filled up to worker_count_.
    std::atomic<std::size_t> worker_count_{0};
    std::atomic<std::int64_t> limit_{0};
    // Set under the mutex. Sequential: either `close` sees a strand in the inbox, or its sender
    // sees this.
    std::atomic<bool> is_closed_{false};

    alignas(64) worker_counts counts_;
    alignas(64) std::atomic<runnable*> inbox_{nullptr};  // The newest; they are linked by `next`.
    alignas(64) std::atomic<time_point> last_poll_{};
    alignas(64) wake_timer wake_timer_;

    std::atomic<std::size_t> wakers_{0};  // Threads that are queueing a worker on the context.
    spinning_mutex mutex_;                // Guards all below.
    job_queue<worker> idle_;              // The one that has worked last goes first.
    bool has_woken_ = false;              // Since the last `report_quiet`.
    bool reported_quiet_ = true;
};

}  // namespace isolates::detail

#include <isolates/scheduler/pool/detail/worker_loop.ipp>
#include <isolates/scheduler/pool/detail/worker_waking.ipp>
