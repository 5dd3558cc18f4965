// Who runs which strand. test/stress/workers.pml models the waking and parking.
//
// A worker is idle, or active: queued on the context or running. A strand that becomes ready on a
// worker's thread goes to that worker's own queue, and wakes nobody; the monitor wakes a thief if
// it stays there. Any other goes to a shared queue.
//
// No wake-up is lost, because a worker becomes idle only under the mutex and with the shared queues
// empty, and whoever fills them wakes an idle worker under that same mutex.
//
// Asio signals after unlocking, so a thread that wakes a worker may still be inside the context
// when that worker has already finished everything. `close` waits for such threads.
#pragma once

#include <isolates/scheduler/detail/job_queue.hpp>
#include <isolates/scheduler/detail/owner_ptr.hpp>
#include <isolates/scheduler/detail/spin.hpp>
#include <isolates/scheduler/pool/detail/worker.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <boost/asio/io_context.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

namespace isolates::detail {

/// Told when workers start running after the group was reported quiet.
class activity_listener {
public:
    virtual void on_activity() noexcept = 0;

protected:
    ~activity_listener() = default;
};

class worker_group {
public:
    /// `private_context` says that only Asio's own code runs between the workers' slices.
    worker_group(boost::asio::io_context& context, bool private_context, std::size_t most_workers,
                 activity_listener& listener)
        : context_(context),
          private_context_(private_context),
          listener_(listener),
          workers_(most_workers) {}

    /// A worker that is queued on the context keeps `owner` alive.
    void set_owner(std::weak_ptr<void> owner) noexcept { owner_ = std::move(owner); }

    /// Lets `limit` workers be active at once. Throws if a new one can't be allocated.
    ISOLATES_COLD void set_limit(std::size_t limit) {
        std::unique_lock lock(mutex_);
        for (auto count = worker_count_.load(std::memory_order_relaxed); count < limit; ++count) {
            workers_[count] = make_owned<worker>(*this);
            idle_.push_back(*workers_[count]);
            // Release publishes the worker to the acquire in `workers`.
            worker_count_.store(count + 1, std::memory_order_release);
        }
        limit_ = limit;
    }

    std::span<owner_ptr<worker> const> workers() const noexcept {
        return {workers_.data(), worker_count_.load(std::memory_order_acquire)};
    }

    void schedule(runnable& ready) noexcept {
        worker* const self = this_thread_worker;
        if (self == nullptr || &self->group != this ||
            self->stuck.load(std::memory_order_relaxed)) {
            share(woken_, ready);
        } else if (runnable* const displaced = self->ready.swap_latest(ready)) {
            push_or_overflow(*self, *displaced);
        }
    }

    /// Moves the strand that the calling worker would run next to the shared queue.
    void share_latest() noexcept {
        worker* const self = this_thread_worker;
        if (self != nullptr && &self->group == this) {
            if (runnable* const latest = self->ready.take_latest()) {
                share(woken_, *latest);
            }
        }
    }

    /// Turns the queue of yielded strands until `urgent` is first, if it is near enough to find
    /// quickly, and cuts the running slices short.
    void hurry(runnable const& urgent) noexcept {
        std::lock_guard const lock(mutex_);
        runnable const* reached = nullptr;
        unsigned looks_left = farthest_hurry;
        yielded_.strands.any_of([&](runnable const& each) {
            reached = &each;
            return reached == &urgent || --looks_left == 0;
        });
        while (reached == &urgent && yielded_.strands.front() != &urgent) {
            yielded_.strands.push_back(*yielded_.strands.pop());
        }
        for (auto const& each : workers()) {
            each->slice.end();
        }
    }

    /// Activates an idle worker, if there is one and none is already on its way.
    void wake_one() noexcept {
        std::unique_lock lock(mutex_);
        wake_one_and_unlock(lock);
    }

    bool has_shared_work() const noexcept { return woken_.has_work() || yielded_.has_work(); }

    /// Returns whether no worker is running; if so, the listener is told when one next does.
    bool report_quiet() noexcept {
        std::lock_guard const lock(mutex_);
        reported_quiet_ = running_ == 0;
        return reported_quiet_;
    }

    /// Gives one turn on the calling thread, which is no worker. False if nothing was ready.
    ISOLATES_COLD bool run_one_here() noexcept {
        runnable* ready = take_shared(woken_);
        for (auto const& each : workers()) {
            ready = ready != nullptr ? ready : each->ready.take_oldest();
            ready = ready != nullptr ? ready : each->ready.take_latest();
        }
        ready = ready != nullptr ? ready : take_shared(yielded_);
        if (ready == nullptr) {
            return false;
        }
        time_slice one_step;
        one_step.end();
        if (ready->run_turn(one_step) != turn_result::finished) {
            share(yielded_, *ready);
        }
        return true;
    }

    /// The same until nothing is ready.
    void run_all_here() noexcept {
        while (run_one_here()) {
        }
    }

    /// Calls `use` with the context's executor, unless the group is closed.
    template <class Use>
    void if_open(Use use) noexcept {
        std::lock_guard const lock(mutex_);
        if (!closed_) {
            use(context_.get_executor());
        }
    }

    /// Stops all use of the context from outside it, and runs what is still ready.
    ISOLATES_COLD void close() noexcept {
        {
            std::lock_guard const lock(mutex_);
            closed_ = true;
        }
        // Acquire: the wakers' use of the context comes before its destruction.
        while (wakers_.load(std::memory_order_acquire) != 0) {
            std::this_thread::yield();
        }
        run_all_here();
    }

private:
    // How long a worker keeps the thread from I/O, if the monitor doesn't end the slice first.
    static constexpr unsigned turns_per_slice = 2048;
    // How often in a row the strand woken last may go ahead of older ones.
    static constexpr unsigned longest_streak = 16;
    // How often a busy worker looks at the strands woken from outside.
    static constexpr unsigned turns_per_shared_look = 32;
    // How many of those a worker with nothing to do takes at once.
    static constexpr unsigned strands_per_refill = 16;

    // How far down the yielded strands one with urgent control is looked for.
    static constexpr unsigned farthest_hurry = 64;

    struct shared_queue {
        // Relaxed: a hint that saves taking the mutex. Parking reads the queue itself.
        bool has_work() const noexcept { return filled.load(std::memory_order_relaxed); }

        void update_hint() noexcept { filled.store(!strands.empty(), std::memory_order_relaxed); }

        job_queue<runnable> strands;  // Guarded by mutex_.
        std::atomic<bool> filled{false};
    };

    struct slice_handler {
        void operator()() { self->group.run_slice(*self, std::move(owner)); }

        worker* self;
        std::shared_ptr<void> owner;
    };

    // Queueing

    ISOLATES_OUT_OF_LINE void share(shared_queue& queue, runnable& ready) noexcept {
        job_queue<runnable> one;
        one.push_back(ready);
        share(queue, std::move(one));
    }

    void share(shared_queue& queue, job_queue<runnable> strands) noexcept {
        std::unique_lock lock(mutex_);
        if (closed_) {
            lock.unlock();
            while (runnable* const ready = strands.pop()) {
                while (ready->run_turn(time_slice{}) != turn_result::finished) {
                }
            }
            return;
        }
        queue.strands.append(std::move(strands));
        queue.update_hint();
        if (this_thread_worker == nullptr && !context_.get_executor().running_in_this_thread()) {
            auto const now = time_point::clock::now();
            visitors_are_frequent_ = now - std::exchange(last_visit_, now) < 2 * spin_time;
        }
        // A worker that yields a strand is free to take it again, so it need not wake another.
        if (&queue == &woken_ || this_thread_worker == nullptr) {
            wake_one_and_unlock(lock);
        }
    }

    void push_or_overflow(worker& self, runnable& ready) noexcept {
        while (!self.ready.try_push(ready)) {
            share(woken_, self.ready.take_half());
        }
    }

    // Waking and parking

    void wake_one_and_unlock(std::unique_lock<std::mutex>& lock) noexcept {
        if (closed_ || waking_ || active_ >= limit_) {
            return;
        }
        worker& woken = *idle_.pop();
        ++active_;
        waking_ = woken.is_new = true;
        // Relaxed: the mutex orders this before close's wait.
        wakers_.fetch_add(1, std::memory_order_relaxed);
        lock.unlock();

        // An I/O completion is about to return to the context, which can run the worker next.
        bool const continues =
            private_context_ && this_thread_worker == nullptr && is_completing_io;
        queue_on_context(woken, owner_.lock(), continues);
        wakers_.fetch_sub(1, std::memory_order_release);
    }

    void queue_on_context(worker& self, std::shared_ptr<void> owner, bool continues) noexcept {
        namespace execution = boost::asio::execution;
        auto const executor =
            boost::asio::require(context_.get_executor(), execution::blocking.never,
                                 execution::allocator(handler_room_allocator<void>(self.room)));
        (continues ? boost::asio::require(executor, execution::relationship.continuation)
                   : executor)
            .execute(slice_handler{&self, std::move(owner)});
    }

    void begin_slice(worker& self) noexcept {
        std::unique_lock lock(mutex_);
        ++running_;
        if (std::exchange(self.is_new, false)) {
            waking_ = false;
        }
        bool const was_quiet = std::exchange(reported_quiet_, false);
        lock.unlock();

        self.slice.meter.reset();
        self.slice.renew();
        self.running.store(true, std::memory_order_relaxed);
        if (was_quiet) {
            listener_.on_activity();
        }
    }

    /// Returns whether the worker stays active.
    bool end_slice(worker& self, bool out_of_work) noexcept {
        self.slice.meter.show(nullptr);
        self.running.store(false, std::memory_order_relaxed);
        self.stuck.store(false, std::memory_order_relaxed);

        std::unique_lock lock(mutex_);
        --running_;
        if (!out_of_work || has_shared_work()) {
            return true;
        }
        // A plain thread that has been sending in quick succession is likely to send again. The
        // worker counts as just woken, so that the thread need not wake one.
        if (std::exchange(visitors_are_frequent_, false) && !waking_) {
            waking_ = self.is_new = true;
            lock.unlock();
            spin_until([this] { return has_shared_work(); });
            return true;
        }
        --active_;
        idle_.push_front(self);
        return false;
    }

    // Running

    void run_slice(worker& self, std::shared_ptr<void> owner) noexcept {
        begin_slice(self);
        worker* const outer = std::exchange(this_thread_worker, &self);

        runnable* ready = nullptr;
        for (unsigned left = turns_per_slice; left > 0 && (ready = pick(self)) != nullptr; --left) {
            self.slice.meter.show(ready);
            turn_result const result = ready->run_turn(self.slice);
            if (result != turn_result::finished) {
                share(yielded_, *ready);
            }
            if (self.slice.is_over() || result == turn_result::polling) {
                // Strands with a backlog and freshly woken ones take slices in turn, so that a
                // short message never waits for all the backlogs, nor a backlog for all messages.
                self.favours_yielded = !self.favours_yielded;
                break;
            }
        }

        this_thread_worker = outer;
        if (end_slice(self, ready == nullptr)) {
            queue_on_context(self, std::move(owner), true);
        }
    }

    runnable* pick(worker& self) noexcept {
        if (++self.turns % turns_per_shared_look == 0) {
            if (runnable* const woken = take_shared(woken_)) {
                return woken;
            }
        }
        if (runnable* const latest = self.ready.take_latest()) {
            if (++self.latest_streak < longest_streak) {
                return latest;
            }
            push_or_overflow(self, *latest);
        }
        self.latest_streak = 0;

        runnable* ready = self.favours_yielded ? take_shared(yielded_) : nullptr;
        ready = ready != nullptr ? ready : self.ready.take_oldest();
        return ready != nullptr ? ready : find_elsewhere(self);
    }

    ISOLATES_OUT_OF_LINE runnable* find_elsewhere(worker& self) noexcept {
        runnable* ready = keep_all_but_first(self, take_shared(woken_, strands_per_refill));
        if (ready == nullptr) {
            ready = steal(self);
            self.slice.meter.steals.add(ready != nullptr ? 1 : 0);
        }
        ready = ready != nullptr ? ready : take_shared(yielded_);

        // Where there was work for this worker there may be some for the next.
        if (ready != nullptr && (has_shared_work() || !self.ready.ring_is_empty())) {
            wake_one();
        }
        return ready;
    }

    runnable* take_shared(shared_queue& queue) noexcept {
        return queue.has_work() ? take_shared(queue, 1).pop() : nullptr;
    }

    job_queue<runnable> take_shared(shared_queue& queue, unsigned most) noexcept {
        job_queue<runnable> taken;
        if (queue.has_work()) {
            std::lock_guard const lock(mutex_);
            for (; most > 0 && !queue.strands.empty(); --most) {
                taken.push_back(*queue.strands.pop());
            }
            queue.update_hint();
        }
        return taken;
    }

    runnable* keep_all_but_first(worker& self, job_queue<runnable> strands) noexcept {
        runnable* const first = strands.pop();
        while (runnable* const rest = strands.pop()) {
            push_or_overflow(self, *rest);
        }
        return first;
    }

    runnable* steal(worker& self) noexcept {
        auto const all = workers();
        for (std::size_t i = 0; i < all.size(); ++i) {
            worker& victim = *all[(self.turns + i) % all.size()];
            if (runnable* const first = keep_all_but_first(self, victim.ready.take_half())) {
                return first;
            }
            // A worker that keeps moving is about to take this one itself, with a warm cache.
            bool const moving = victim.running.load(std::memory_order_relaxed) &&
                                !victim.stuck.load(std::memory_order_relaxed);
            if (runnable* const latest = moving ? nullptr : victim.ready.take_latest()) {
                return latest;
            }
        }
        return nullptr;
    }

    boost::asio::io_context& context_;
    bool const private_context_;
    activity_listener& listener_;
    std::weak_ptr<void> owner_;
    std::vector<owner_ptr<worker>> workers_;  // Never resized; filled up to worker_count_.
    std::atomic<std::size_t> worker_count_{0};
    std::atomic<std::size_t> wakers_{0};  // Threads that are queueing a worker on the context.

    alignas(64) std::mutex mutex_;  // Guards all below.
    shared_queue woken_;            // Woken from outside the workers, or overflowed.
    shared_queue yielded_;          // Out of time with work left.
    job_queue<worker> idle_;
    std::size_t limit_ = 0;
    std::size_t active_ = 0;
    std::size_t running_ = 0;
    time_point last_visit_;  // When a thread outside the context last made a strand ready.
    bool visitors_are_frequent_ = false;
    bool waking_ = false;  // A worker is on its way to look for work.
    bool reported_quiet_ = true;
    bool closed_ = false;
};

}  // namespace isolates::detail
