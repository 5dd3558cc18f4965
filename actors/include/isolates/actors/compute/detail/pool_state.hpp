// A pool's workers and its queue of jobs.
//
// The jobs that have unclaimed items take turns: a worker claims a chunk of the first, and moves it
// to the back. After a chunk the worker comes back through its own event loop. A worker is asked to
// yield the rest of its chunk when another has nothing to do or a new job arrives.
//
// A job ends once: by its last item, an exception, the death of a worker, its caller's
// cancellation, or the pool's end. Workers that are still on the job are then killed. A worker is
// spawned only when work is waiting, so one that a shutdown has stopped is not replaced at once.
//
// One mutex guards the queue and the workers. User code could call the pool and deadlock, so none
// runs under that mutex. That includes answering a job and destroying it.
#pragma once

#include <isolates/actors/compute/detail/outcome.hpp>
#include <isolates/actors/compute/detail/pool_job.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/runtime/detail/set_up.hpp>
#include <isolates/actors/spawn/detail/spawn_setup.hpp>
#include <isolates/scheduler/pool/default_threads.hpp>

#include <boost/intrusive/list.hpp>

#include <atomic>
#include <mutex>
#include <utility>

namespace isolates::detail {

/// A template only so that programs without a pool don't compile it.
template <class Mutex = std::mutex>
class basic_pool_state final : public ref_counted<basic_pool_state<Mutex>> {
public:
    basic_pool_state(runtime_state& runtime, std::size_t size, group workers_group)
        : runtime_(&runtime),
          schedules_(background_scheduler(runtime)),
          size_(size != 0 ? size : default_size(runtime)),
          group_(std::move(workers_group)) {}

    std::size_t size() const noexcept { return size_; }

    void submit(ref<pool_job> const& job, map_options options, completion_ptr waiting) {
        waiting->attachment = make_owned<abort_guard>(*this, job);
        if (options.on_progress) {
            job->reports = adopt(new progress(require_isolate("map_options::on_progress"),
                                              std::move(options), job->plan.total()));
        }
        job->reply = open_reply(*runtime_, std::move(waiting));

        lock held(mutex_);
        if (is_closed_ || sender_is_muted()) {
            abort(held, *job);
        } else if (job->plan.is_done()) {
            end(held, *job, nullptr);
        } else {
            waiting_.push_back(*job);
            request_yield_from_all();
            wake_workers(held);
        }
    }

    /// Fails every job, and lets the workers exit.
    void close() noexcept {
        lock held(mutex_);
        is_closed_ = true;
        while (pool_job* const job = any_job()) {
            abort(held, *job);
        }
        for (worker& each : workers_) {
            each.stop();
        }
    }

private:
    /// A simulation must take the same steps on every machine.
    static std::size_t default_size(runtime_state const& runtime) {
        return runtime.is_simulated() ? 4 : default_thread_count();
    }

    using lock = std::unique_lock<Mutex>;

    /// Attached to the caller's completion. It keeps the job alive, and aborts the job if the
    /// completion is destroyed first.
    class abort_guard final : public event {
    public:
        abort_guard(basic_pool_state& pool, ref<pool_job> job) noexcept
            : pool_(&pool), job_(std::move(job)) {}

        ~abort_guard() override {
            lock held(pool_->mutex_);
            pool_->abort(held, *job_);
            held.unlock();
            if (job_->reports) {
                job_->reports->close();
            }
        }

        void run() override {}

    private:
        ref<basic_pool_state> pool_;
        ref<pool_job> job_;
    };

    class worker final : public computing_feature,
                         public worker_context,
                         public boost::intrusive::list_base_hook<> {
    public:
        explicit worker(basic_pool_state& pool) noexcept : pool_(&pool) {}

        // Under the mutex

        bool is_idle() const noexcept { return state_ == state::idle; }
        bool is_waking() const noexcept { return state_ == state::waking; }
        pool_job* job() const noexcept { return job_.get(); }

        void start(spawn_setup& setup) {
            event_ptr entry = make_event<event_kind::duty>([this] { take_work(); });
            cell_ = new isolate_cell(setup.basics);
            cell_->work_started();
            setup.start(*cell_, std::move(entry));
        }

        void wake() noexcept {
            state_ = state::waking;
            cell_->post(take_work_);
        }

        // Relaxed: see `advance`.
        void request_yield() noexcept { should_yield_.store(true, std::memory_order_relaxed); }

        void kill() noexcept {
            request_yield();
            if (std::exchange(state_, state::exiting) != state::exiting) {
                cell_->post_control(*kill_.release());
            }
        }

        void stop() noexcept {
            if (std::exchange(state_, state::exiting) != state::exiting) {
                stop_event::post(*cell_, std::move(stop_));
            }
        }

        // Inside the worker

        void finish(std::exception_ptr thrown) noexcept override {
            auto const time = pool_->schedules_.now() - began_;
            ref<pool_job> finished;
            lock held(pool_->mutex_);
            finished.swap(job_);
            if (state_ == state::busy) {
                wake();
            }
            pool_->record(held, *finished, items.first - first_, time, items, std::move(thrown));
        }

        void on_exit(exit_notice const& notice) noexcept override {
            cell_->work_finished();
            lock held(pool_->mutex_);
            pool_->workers_.erase(pool_->workers_.iterator_to(*this));
            if (job_) {
                pool_->end(held, *job_, early_exit_error(notice));
            } else if (!has_worked_ && state_ != state::exiting && !pool_->waiting_.empty()) {
                // A worker that never started, perhaps because the group's on_start threw, fails a
                // job. Otherwise the pool could spawn failing workers for ever.
                pool_->end(held, pool_->waiting_.front(), early_exit_error(notice));
            }
            pool_->wake_workers(held);
        }

        /// `on_exit` is too early to release the job: a coroutine that still waits for an Asio
        /// operation may refer to it.
        void on_abandoned() noexcept override { job_.reset(); }

    private:
        enum class state { idle, waking, busy, exiting };

        struct take_work_event final : embedded_event {
            explicit take_work_event(worker& of) noexcept : owner(of) {}

            void run() override { owner.take_work(); }
            event_kind kind() const noexcept override { return event_kind::duty; }

            worker& owner;
        };

        bool is_awaited() noexcept override {
            lock const held(pool_->mutex_);
            return job_ && !job_->has_ended;
        }

        void take_work() {
            lock held(pool_->mutex_);
            has_worked_ = true;
            if (state_ == state::exiting) {
                return;
            }
            job_ = pool_->claim(items);
            if (!job_) {
                state_ = state::idle;
                pool_->request_yield_from_all();
                return;
            }
            state_ = state::busy;
            should_yield_.store(false, std::memory_order_relaxed);  // Ordered by the mutex.
            pool_->wake_workers(held);
            held.unlock();

            first_ = items.first;
            began_ = pool_->schedules_.now();
            context_scope const values(job_->context);
            job_->run(*this);
        }

        ref<basic_pool_state> const pool_;
        isolate_cell* cell_ = nullptr;  // Owns this.
        take_work_event take_work_{*this};
        event_ptr kill_ = make_kill(priority::immediate);
        owner_ptr<stop_event> stop_ = make_stop();

        state state_ = state::waking;  // Guarded by the pool's mutex.
        ref<pool_job> job_;            // Written by the worker under that mutex.

        std::size_t first_ = 0;
        time_point began_;
        bool has_worked_ = false;
    };

    // All below is called under the mutex. A function that is given `held` may unlock it meanwhile.

    pool_job* claim(chunk& items) noexcept {
        if (waiting_.empty()) {
            return nullptr;
        }
        pool_job& job = waiting_.front();
        waiting_.pop_front();
        items = job.plan.claim(size_);
        if (job.plan.has_unclaimed()) {
            waiting_.push_back(job);
        }
        return &job;
    }

    void record(lock& held, pool_job& job, std::size_t count, std::chrono::nanoseconds time,
                chunk rest, std::exception_ptr thrown) noexcept {
        if (!thrown && !job.has_ended) {
            try {
                job.plan.record(count, time, rest);
            } catch (...) {
                thrown = std::current_exception();
            }
        }
        if (thrown || job.has_ended) {
            end(held, job, std::move(thrown));
            return;
        }
        if (job.reports) {
            job.reports->report(job.plan.done());
        }
        if (job.plan.is_done()) {
            end(held, job, nullptr);
        } else if (job.plan.has_unclaimed() && !job.is_linked()) {
            waiting_.push_back(job);
        }
    }

    /// Wakes or spawns a worker for each unclaimed item, up to `size_` workers.
    void wake_workers(lock& held) noexcept {
        try {
            std::size_t wanted = 0;
            for (auto job = waiting_.begin(); job != waiting_.end() && wanted < size_; ++job) {
                wanted += job->plan.unclaimed();
            }
            for (worker const& each : workers_) {
                wanted -= wanted != 0 && each.is_waking() ? 1U : 0U;
            }
            while (wanted != 0 && wake_or_spawn_worker()) {
                --wanted;
            }
        } catch (...) {
            while (workers_.empty() && !waiting_.empty()) {
                end(held, waiting_.front(), std::current_exception());
            }
        }
    }

    /// Returns false if the pool is full and no worker is idle.
    bool wake_or_spawn_worker() {
        for (worker& each : workers_) {
            if (each.is_idle()) {
                each.wake();
                return true;
            }
        }
        if (workers_.size() >= size_) {
            return false;
        }
        spawn_worker();
        return true;
    }

    void spawn_worker() {
        current_scope const outside(nullptr);  // Or the worker would inherit from its first user.
        spawn_setup setup(*runtime_, spawn_options{.name = "pool worker", .group = group_});
        setup.basics.place_on(schedules_);
        worker& added = setup.basics.features.find_or(make_owned<worker>(*this));
        added.start(setup);
        workers_.push_back(added);
    }

    void request_yield_from_all() noexcept {
        for (worker& each : workers_) {
            each.request_yield();
        }
    }

    pool_job* any_job() noexcept {
        for (worker const& each : workers_) {
            if (each.job() != nullptr && !each.job()->has_ended) {
                return each.job();
            }
        }
        return waiting_.empty() ? nullptr : &waiting_.front();
    }

    /// Takes the job off the queue and the workers, and calls `tell(reply)` without the lock.
    /// Only the first call for a job counts.
    template <class Tell>
    void remove_job(lock& held, pool_job& job, Tell tell) noexcept {
        if (std::exchange(job.has_ended, true)) {
            return;
        }
        if (job.is_linked()) {
            waiting_.erase(waiting_.iterator_to(job));
        }
        for (worker& each : workers_) {
            if (each.job() == &job) {
                each.kill();
            }
        }

        ref<pool_job> kept(&job);
        held.unlock();
        tell(std::move(job.reply));
        kept.reset();
        held.lock();
    }

    void abort(lock& held, pool_job& job) noexcept {
        remove_job(held, job,
                   [](responder reply) { reply.fail(boost::asio::error::operation_aborted); });
    }

    void end(lock& held, pool_job& job, std::exception_ptr thrown) noexcept {
        remove_job(held, job, [&](responder reply) {
            envelope_ptr result;
            try {
                result = thrown ? nullptr : job.take_result();
            } catch (...) {
                thrown = std::current_exception();
            }
            answer(std::move(reply), std::move(thrown), std::move(result));
        });
    }

    ref<runtime_state> const runtime_;
    scheduler& schedules_;
    std::size_t const size_;
    group const group_;

    Mutex mutex_;  // Guards all below. Taken before the runtime's and the scheduler's.
    boost::intrusive::list<pool_job> waiting_;  // The jobs with unclaimed items.
    boost::intrusive::list<worker> workers_;    // Each stays until its exit.
    bool is_closed_ = false;
};

}  // namespace isolates::detail
