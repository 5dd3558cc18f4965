#pragma once

#include <isolates/scheduler/pool/detail/alarm_clock.hpp>
#include <isolates/scheduler/pool/detail/monitor.hpp>
#include <isolates/scheduler/pool/detail/pool_size.hpp>
#include <isolates/scheduler/pool/detail/worker_group.hpp>
#include <isolates/scheduler/scheduler.hpp>
#include <isolates/scheduler/thread_hooks.hpp>

#include <boost/asio/io_context.hpp>

#include <memory>
#include <optional>

namespace isolates {

/// The scheduler of real threads and real time: work-stealing workers on one `io_context`.
///
/// It must be closed, and may be kept for any time afterwards.
class thread_pool final : public scheduler {
    struct private_key {};

public:
    /// Runs a context of its own on `threads` new threads, and on up to `max_threads` while some
    /// are blocked. Closing the pool destroys that context.
    ISOLATES_COLD static std::shared_ptr<thread_pool>
    start(std::size_t threads, std::size_t max_threads, thread_hooks hooks) {
        auto pool = make(nullptr, threads, max_threads);
        pool->size_.start(pool->context_, std::move(hooks));
        return pool;
    }

    /// Uses a context that the application runs on `threads` threads, and destroys after the pool
    /// has been closed.
    static std::shared_ptr<thread_pool> borrow(boost::asio::io_context& context,
                                               std::size_t threads) {
        return make(&context, threads, threads);
    }

    ISOLATES_COLD thread_pool(private_key, boost::asio::io_context* borrowed, std::size_t threads,
                              std::size_t max_threads)
        : is_borrowed_(borrowed != nullptr),
          context_(is_borrowed_ ? *borrowed : own_context_.emplace()),
          group_(context_, !is_borrowed_, max_threads, clock_, monitor_),
          size_(clock_, group_, threads, max_threads),
          monitor_(clock_, group_, size_) {
        group_.set_limit(threads);
    }

    ISOLATES_COLD void close() noexcept override {
        clock_.close();
        group_.close();
        // The last isolate may have woken the closer before it got round to its release.
        for (; outstanding_work_ != 0; --outstanding_work_) {
            context_.get_executor().on_work_finished();
        }
        size_.stop();
        // A worker may have been moving strands to its own queue while the group was closed.
        group_.run_all_here();
        own_context_.reset();
        detail::blocks::release_spare_memory();
    }

    bool help(bool) noexcept override { return is_borrowed_ && group_.run_one_here(); }

    ISOLATES_HOT void schedule(runnable& ready) noexcept override { group_.schedule(ready); }

    ISOLATES_HOT void schedule_new(runnable& spawned) noexcept override {
        group_.schedule_new(spawned);
    }

    void hurry(runnable& urgent) noexcept override { group_.hurry(urgent); }

    time_point now() const noexcept override { return time_point::clock::now(); }

    time_point deadline_for(duration timeout) const noexcept override {
        return timeout.after(timeout.as_ticks() >= std::chrono::seconds(1) ? detail::soon()
                                                                           : now());
    }

    void arm(alarm& due, time_point deadline) noexcept override { clock_.arm(due, deadline); }

    /// A timer belongs to the worker that has armed it last.
    void arm_timer(alarm& due, time_point deadline) noexcept override {
        detail::worker* const self = group_.own_worker();
        detail::alarm_queue& queue = self != nullptr ? self->timers : clock_.alarms();
        if (due.timer_queue != nullptr && due.timer_queue != &queue) {
            due.timer_queue->erase(due);
        }
        due.timer_queue = &queue;
        self != nullptr ? group_.arm(*self, due, deadline) : clock_.arm(due, deadline);
    }

    void disarm(alarm& due) noexcept override {
        (due.timer_queue != nullptr ? *due.timer_queue : clock_.alarms()).erase(due);
    }

    boost::asio::io_context& context() noexcept override { return context_; }

    void work_started() noexcept override {
        group_.if_open([this](executor const& context) {
            if (outstanding_work_++ == 0 && is_borrowed_) {
                group_.enable_wake_timer(true);
            }
            context.on_work_started();
        });
    }

    void work_finished() noexcept override {
        group_.if_open([this](executor const& context) {
            if (--outstanding_work_ == 0 && is_borrowed_) {
                group_.enable_wake_timer(false);
            }
            context.on_work_finished();
        });
    }

    bool needs_this_thread() noexcept override {
        bool needed = false;
        group_.if_open([&](executor const& context) { needed = context.running_in_this_thread(); });
        return needed;
    }

    std::size_t thread_count() const noexcept override { return size_.get(); }

    detail::turn_meter const* meter(std::size_t worker) const noexcept override {
        auto const workers = group_.workers();
        return worker < workers.size() ? &workers[worker]->slice.meter : nullptr;
    }

private:
    using executor = boost::asio::io_context::executor_type;

    static std::shared_ptr<thread_pool> make(boost::asio::io_context* borrowed, std::size_t threads,
                                             std::size_t max_threads) {
        auto pool = std::make_shared<thread_pool>(private_key{}, borrowed, threads, max_threads);
        pool->group_.set_owner(pool);
        return pool;
    }

    bool const is_borrowed_;
    std::optional<boost::asio::io_context> own_context_;
    boost::asio::io_context& context_;
    std::size_t outstanding_work_ = 0;  // Guarded by the group's mutex until that is closed.
    detail::alarm_clock clock_;
    detail::worker_group group_;
    detail::pool_size size_;
    detail::monitor monitor_;
};

}  // namespace isolates
