// Who runs which strand. test/stress/workers.pml models the waking and parking.
//
// A worker is idle, or active: queued on the context or running. A strand that becomes ready on a
// worker's thread goes to that worker's own queue, and wakes nobody; the monitor wakes a thief if
// it stays there. Any other goes to a shared queue.
//
// No wake-up is lost, because the last worker becomes idle only under the mutex and with the shared
// queues empty, and whoever fills them wakes an idle worker under that same mutex.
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

#include <algorithm>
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
        worker* const self = own_worker();
        if (self == nullptr) [[unlikely]] {
            share_urgently(ready);
            return;
        }
        if (runnable* const displaced = self->ready.swap_latest(ready)) {
            push_or_overflow(*self, *displaced);
        }
        if (self->stuck.load(std::memory_order_relaxed)) [[unlikely]] {
            wake_one();
        }
    }

    void schedule_new(runnable& newborn) noexcept {
        worker* const self = own_worker();
        if (self != nullptr && self->ready.has_latest()) {
            self->add_newborn(newborn);
        } else {
            schedule(newborn);
        }
    }

    /// Has all workers but one go idle at the end of their slices, or lets them be woken again.
    void set_narrow(bool narrow) noexcept {
        std::lock_guard const lock(mutex_);
        is_narrow_ = narrow;
    }

    /// Moves the strand that the calling worker would run next to the shared queue.
    void share_latest() noexcept {
        if (worker* const self = own_worker()) {
            if (runnable* const latest = self->ready.take_latest()) {
                share(woken_, *latest);
            }
        }
    }

    /// Ends the calling worker's slice, if the next would go to strands that have yielded.
    void on_flooding(unsigned jobs) noexcept {
        if (worker* const self = own_worker()) {
            self->slice.meter.steps.add(jobs);
            if (!self->favours_yielded && yielded_.has_work()) {
                self->flood += jobs;
                self->slice.end();
            }
        }
    }

    /// Takes over the strands of a worker that is blocked. Busy workers would never steal them.
    ///
    /// The one that it has woken last goes last, or a chain of long handlers would always be first.
    /// But one that it `floods` can't wait.
    void relieve(worker& blocked, bool floods) noexcept {
        if (blocked.has_surplus() || blocked.ready.has_latest()) {
            std::unique_lock lock(mutex_);
            if (runnable* const latest = floods ? nullptr : blocked.ready.take_latest()) {
                woken_.strands.push_back(*latest);
            }
            take_over(blocked);
            wake_one_and_unlock(lock);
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
        about_to_yield_ = reached != &urgent ? &urgent : nullptr;
        for (auto const& each : workers()) {
            each->slice.end();
        }
    }

    /// Activates an idle worker, if there is one and none is already on its way.
    ISOLATES_OUT_OF_LINE void wake_one() noexcept {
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
            ready = ready != nullptr ? ready : each->newborns.take_next();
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
    // How far down the yielded strands one with urgent control is looked for.
    static constexpr unsigned farthest_hurry = 64;

    enum class place { front, back };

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

    /// The calling thread's worker, if it is one of ours.
    worker* own_worker() const noexcept {
        worker* const self = this_thread_worker;
        return self != nullptr && &self->group == this ? self : nullptr;
    }

    /// With no worker to spare it interrupts one, or `ready` would wait for the end of a slice.
    ISOLATES_OUT_OF_LINE void share_urgently(runnable& ready) noexcept {
        std::unique_lock lock(mutex_);
        if (woken_.strands.empty() && !can_wake() && running_ == active_) {
            auto const all = workers();
            for (std::size_t i = 0; i < all.size(); ++i) {
                worker& other = *all[++interruptions_ % all.size()];
                if (other.is_moving()) {
                    other.slice.interrupt();
                    break;
                }
            }
        }
        share(lock, woken_, job_queue(ready));
    }

    ISOLATES_OUT_OF_LINE void share(shared_queue& queue, runnable& ready) noexcept {
        share(queue, job_queue(ready));
    }

    void share(shared_queue& queue, job_queue<runnable> strands) noexcept {
        std::unique_lock lock(mutex_);
        share(lock, queue, std::move(strands));
    }

    void share(std::unique_lock<spinning_mutex>& lock, shared_queue& queue,
               job_queue<runnable> strands, place where = place::back) noexcept {
        if (closed_) {
            lock.unlock();
            while (runnable* const ready = strands.pop()) {
                while (ready->run_turn(time_slice{}) != turn_result::finished) {
                }
            }
            return;
        }
        if (where == place::front) {
            queue.strands.prepend(std::move(strands));
        } else {
            queue.strands.append(std::move(strands));
        }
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

    /// Its strands have been waiting already, so they go first. The caller has the mutex.
    void take_over(worker& from) noexcept {
        woken_.strands.prepend(from.take_all());
        woken_.update_hint();
    }

    void push_or_overflow(worker& self, runnable& ready) noexcept {
        if (!self.ready.try_push(ready)) {
            overflow(self, ready);
        }
    }

    ISOLATES_OUT_OF_LINE void overflow(worker& self, runnable& ready) noexcept {
        do {
            share(woken_, self.ready.take_half());
        } while (!self.ready.try_push(ready));
    }

    // worker_waking.ipp
    bool can_wake() const noexcept;
    void wake_one_and_unlock(std::unique_lock<spinning_mutex>& lock) noexcept;
    void queue_on_context(worker& self, std::shared_ptr<void> owner, bool continues) noexcept;
    void begin_slice(worker& self) noexcept;
    bool end_slice(worker& self, bool out_of_work) noexcept;
    bool go_idle(worker& self) noexcept;

    // worker_running.ipp
    void run_slice(worker& self, std::shared_ptr<void> owner) noexcept;
    void requeue(worker& self, runnable& unfinished, turn_result result) noexcept;
    runnable* take_backlog(worker& self) noexcept;
    static bool resume(worker& self) noexcept;
    void change_favours(worker& self) noexcept;
    runnable* pick(worker& self) noexcept;
    runnable* find_elsewhere(worker& self) noexcept;
    runnable* take_shared(shared_queue& queue) noexcept;
    job_queue<runnable> take_shared(shared_queue& queue, unsigned most) noexcept;
    runnable* keep_all_but_first(worker& self, job_queue<runnable> strands) noexcept;
    runnable* steal(worker& self) noexcept;

    boost::asio::io_context& context_;
    bool const private_context_;
    activity_listener& listener_;
    std::weak_ptr<void> owner_;
    std::vector<owner_ptr<worker>> workers_;  // Never resized; filled up to worker_count_.
    std::atomic<std::size_t> worker_count_{0};
    std::atomic<std::size_t> wakers_{0};  // Threads that are queueing a worker on the context.

    alignas(64) spinning_mutex mutex_;          // Guards all below.
    shared_queue woken_;                        // Woken from outside the workers, or overflowed.
    shared_queue yielded_;                      // Out of time with work left.
    runnable const* about_to_yield_ = nullptr;  // Hurried, and not found. It may be gone.
    job_queue<worker> idle_;
    std::size_t limit_ = 0;
    std::size_t active_ = 0;
    std::size_t running_ = 0;
    std::size_t interruptions_ = 0;
    time_point last_visit_;  // When a thread outside the context last made a strand ready.
    bool visitors_are_frequent_ = false;
    bool waking_ = false;  // A worker is on its way to look for work.
    bool reported_quiet_ = true;
    bool is_narrow_ = false;
    bool closed_ = false;
};

}  // namespace isolates::detail

#include <isolates/scheduler/pool/detail/worker_running.ipp>
#include <isolates/scheduler/pool/detail/worker_waking.ipp>
