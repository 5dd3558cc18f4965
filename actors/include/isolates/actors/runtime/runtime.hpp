#pragma once

#include <isolates/actors/async/detail/blocking.hpp>
#include <isolates/actors/placement/detail/make_runner.hpp>
#include <isolates/actors/runtime/detail/root.hpp>
#include <isolates/actors/runtime/detail/set_up.hpp>
#include <isolates/actors/runtime/runtime_metrics.hpp>
#include <isolates/actors/runtime/runtime_options.hpp>
#include <isolates/actors/shutdown/shutdown_report.hpp>
#include <isolates/actors/spawn/spawn.hpp>
#include <isolates/actors/spawn/spawn_actor.hpp>
#include <isolates/scheduler/pool/default_threads.hpp>

#include <boost/asio/io_context.hpp>

#include <string>
#include <utility>

namespace isolates {

struct inspect_options;

/// The threads and the `io_context` that isolates run on. Several may coexist and exchange
/// messages.
///
/// Its members may be called from any thread, but not during its destruction. The blocking ones
/// throw `boost::system::system_error` with `would_deadlock` on a thread that runs its isolates.
class runtime {
public:
    /// Owns a context, and a pool that runs it. Throws `usage_error` for impossible thread counts.
    ISOLATES_COMPILED explicit runtime(runtime_options options = {});

    /// Borrows `context`, which the application runs and destroys afterwards. The runtime has work
    /// outstanding on it only while isolates live. `run` and `join` throw `usage_error`.
    ISOLATES_COMPILED explicit runtime(boost::asio::io_context& context,
                                       runtime_options options = {});

    runtime(runtime const&) = delete;
    runtime& operator=(runtime const&) = delete;

    /// Shuts down, and names any discarded work in the diagnostics. With a borrowed context it
    /// gives no grace, and ends the isolates on the calling thread. No isolate of its own may call
    /// it.
    ISOLATES_COMPILED_COLD ~runtime();

    /// Runs `entry(args...)` as an isolate, and blocks until that exits. Others go on.
    ///
    /// Returns the entry's result, awaited if it is a coroutine, or rethrows the isolate's fatal
    /// error. Throws `system_error` with `died` if it was killed, or exited without a result. Since
    /// the caller waits, this entry may have captures.
    template <class Entry, class... Args>
    auto run(Entry entry, Args&&... args) {
        require_own_context("runtime::run");
        return detail::run_root(*inside_, std::move(entry), std::forward<Args>(args)...);
    }

    /// See `iso::spawn`.
    template <class Entry, class... Args>
    isolate spawn(spawn_options options, Entry entry, Args&&... args) {
        return detail::spawn_in(*inside_, std::move(options), entry, std::forward<Args>(args)...);
    }

    template <class Entry, class... Args>
        requires(!detail::starts_with_options<Entry>)
    isolate spawn(Entry entry, Args&&... args) {
        return detail::spawn_in(*inside_, detail::no_options{}, entry, std::forward<Args>(args)...);
    }

    /// See `iso::spawn_actor`.
    template <class A, class... Args>
    actor_ref<A> spawn_actor(spawn_options options, Args&&... args) {
        return detail::spawn_actor_in<A>(*inside_, std::move(options), std::forward<Args>(args)...);
    }

    template <class A, class... Args>
        requires(!detail::starts_with_options<Args...>)
    actor_ref<A> spawn_actor(Args&&... args) {
        return detail::spawn_actor_in<A>(*inside_, detail::no_options{},
                                         std::forward<Args>(args)...);
    }

    /// Starts a thread called `name`, for the isolates that are spawned with the result as their
    /// `.runner`. They take turns on it, so one that blocks holds up the others there, and no more.
    template <class Void = void>
    runner add_runner(std::string name) {
        return detail::runners<Void>::on_own_thread(*inside_, std::move(name));
    }

    /// The same, on a loop of the application's: any Asio executor, an `asio::strand` too, or a
    /// function that queues a `std::function<void()>` on a GUI's loop, from any thread.
    ///
    /// A task runs isolates for about a millisecond, and never two at once. An executor has work
    /// outstanding while isolates live on it. The loop must outlive the runtime, but need not be
    /// running at its end: a blocking shutdown runs the isolates itself, at once if it is called on
    /// the thread that last ran them, and otherwise after the grace period.
    template <class Loop>
    runner add_runner(std::string name, Loop loop) {
        return detail::make_runner(*inside_, std::move(name), std::move(loop));
    }

    /// Blocks until every isolate has exited by itself, and its backlog is destroyed. On the thread
    /// that last ran a runner's isolates, it runs those meanwhile.
    ISOLATES_COMPILED void join();

    /// Completes with `(error_code)` when `join` would return. An isolate of this runtime would
    /// wait for itself, and gets `would_deadlock`.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_join(Token&& token = {}) {
        return detail::async_operation<detail::result_of_envelope<void>>(
            [state = inside_](detail::completion_ptr waiting) {
                start_join(*state, std::move(waiting));
            },
            std::forward<Token>(token));
    }

    /// Lets the isolates finish their work, and stops them, each ahead of those that it may send
    /// to. Kills those that are left after `grace`. The report names all who have lost work.
    ///
    /// It waits for the work for half of `grace` at most, and has asked every isolate to stop well
    /// before the end. It returns when all have exited, and the runtime can then be used again.
    /// With a borrowed context, the calling thread helps to run the isolates.
    ///
    /// Each batch of stops waits for the one before it, for as long as the remaining batches will
    /// fit into `grace`. Otherwise the batches double in size, youngest isolates first, and the
    /// oldest still stop last, one by one. Many actors of one type that don't send to each other
    /// also stop in growing batches. Time for which the process was frozen does not count against
    /// `grace`.
    ///
    /// After its `on_stop`, an isolate still finishes its waiting `async_send`s, the coroutine
    /// handlers of its ports, and the requests that it made while `on_stop` was suspended.
    shutdown_report shutdown(duration grace) {
        require_free_thread("runtime::shutdown");
        return end_all(grace);
    }

    shutdown_report shutdown() { return shutdown(grace_); }

    /// Like `shutdown`, and completes with `(error_code, shutdown_report)`. An isolate that calls
    /// it is spared. Cancelling abandons the wait, not the shutdown.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_shutdown(duration grace, Token&& token = {}) {
        return detail::async_operation<detail::result_of_envelope<shutdown_report>>(
            [this, grace](detail::completion_ptr waiting) {
                start_shutdown(grace, std::move(waiting));
            },
            std::forward<Token>(token));
    }

    template <class Token = boost::asio::deferred_t>
        requires(!std::is_convertible_v<Token, duration>)
    [[nodiscard]] auto async_shutdown(Token&& token = {}) {
        return async_shutdown(grace_, std::forward<Token>(token));
    }

    /// Its cost does not grow with the number of isolates.
    runtime_metrics metrics() const noexcept { return detail::metrics_of(*inside_); }

    /// Gives an `inspection`: what each isolate is doing. It needs <isolates/inspection.hpp>.
    ///
    /// It runs on the calling thread, inside an isolate or not, and also while every worker is
    /// stuck. It wakes no isolate, and waits for busy ones no longer than `options.patience`.
    template <class Options = inspect_options>
    auto inspect(Options const& options = {}) const {
        return take_inspection(*inside_, options);
    }

protected:
    ISOLATES_COMPILED_COLD runtime(runtime_options&& options,
                                   detail::scheduler_factory const& make_scheduler);

private:
    struct shutdown_state;

    friend detail::access;

    bool is_borrowed() const noexcept { return inside_->borrows_threads; }

    bool is_inside() const noexcept {
        return detail::current_cell != nullptr && &detail::current_cell->runtime() == inside_;
    }

    ISOLATES_COLD void require_free_thread(char const* caller) const {
        if (is_inside() || inside_->schedules->needs_this_thread()) {
            detail::throw_would_deadlock(caller);
        }
    }

    ISOLATES_COLD void require_own_context(char const* caller) const {
        if (is_borrowed()) {
            detail::throw_usage_error(caller,
                                      "would block, and nothing may be running the borrowed "
                                      "context; use spawn and async_join");
        }
        require_free_thread(caller);
    }

    ISOLATES_COMPILED static void start_join(detail::runtime_state& state,
                                             detail::completion_ptr waiting);
    ISOLATES_COMPILED void start_shutdown(duration grace, detail::completion_ptr waiting);
    ISOLATES_COMPILED_COLD shutdown_report end_all(duration grace);

    duration grace_;
    detail::ref<detail::runtime_state> inside_;
    detail::owner_ptr<shutdown_state> shutdown_;
};

/// Makes a runtime, runs `entry(args...)` as its root isolate, and shuts it down.
///
/// Returns and throws as `runtime::run` does. Throws `shutdown_error` if the shutdown lost work.
template <class Entry, class... Args>
auto run(runtime_options options, Entry entry, Args&&... args) {
    runtime rt(std::move(options));
    auto const shut_down = [&rt] {
        if (shutdown_report report = rt.shutdown(); !report.killed.empty()) {
            throw shutdown_error(std::move(report));
        }
    };
    if constexpr (std::is_void_v<decltype(rt.run(std::move(entry), std::forward<Args>(args)...))>) {
        rt.run(std::move(entry), std::forward<Args>(args)...);
        shut_down();
    } else {
        auto result = rt.run(std::move(entry), std::forward<Args>(args)...);
        shut_down();
        return result;
    }
}

template <class Entry, class... Args>
    requires(!std::is_same_v<Entry, runtime_options>)
auto run(Entry entry, Args&&... args) {
    return isolates::run(runtime_options{}, std::move(entry), std::forward<Args>(args)...);
}

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/runtime/detail/runtime.ipp>
#endif
