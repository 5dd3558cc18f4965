// The beginning and the end of a runtime.
#pragma once

#include <isolates/actors/runtime/detail/context_end.hpp>
#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/actors/shutdown/detail/shutdown_sequence.hpp>
#include <isolates/scheduler/pool/thread_pool.hpp>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace isolates {

namespace detail {

/// Isolates that linger when their context is destroyed are leaked, and that is reported.
ISOLATES_COLD void guard_end_of_context(runtime_state& runtime) noexcept {
    if (runtime.context_use.lingering.load(std::memory_order_relaxed) == 0) {
        return;
    }
    auto const at_end = [state = ref<runtime_state>(&runtime)] {
        state->context_use.close();
        if (state->context_use.lingering.load(std::memory_order_relaxed) == 0) {
            return;
        }
        char const* const text = "an operation of an isolate has outlasted the io_context, so "
                                 "whatever it refers to is leaked";
        if (state->borrows_threads) {
            std::fprintf(stderr, "isolates: %s\n", text);  // The runtime's handler is gone.
        } else {
            state->reports.report(diagnostic_kind::left_pending, 0,
                                  [text] { return std::string(text); });
        }
    };
    try {
        context_end::listen(runtime.schedules->context(), at_end);
    } catch (std::bad_alloc const&) {
        at_end();
    }
}

class all_isolates final : public isolate_set {
public:
    explicit all_isolates(runtime_state& runtime) noexcept : runtime_(runtime) {}

    void for_each_isolate(std::function<void(isolate_cell&)> const& visit) override {
        runtime_.live.for_each(
            [&](registry_entry& entry) { visit(static_cast<isolate_cell&>(entry)); });
    }

    bool includes(isolate_cell const&) const noexcept override { return true; }

    shutdown_kind kind_of_shutdown() const noexcept override { return shutdown_kind::runtime; }

    std::uint64_t change_count() noexcept override { return runtime_.live.change_count(); }

private:
    runtime_state& runtime_;
};

}  // namespace detail

struct runtime::shutdown_state {
    explicit shutdown_state(detail::runtime_state& runtime) noexcept
        : everyone(runtime), sequence(runtime, everyone) {}

    detail::all_isolates everyone;
    detail::shutdown_sequence sequence;
};

runtime::runtime(runtime_options&& options, detail::scheduler_factory const& make_scheduler)
    : grace_(options.grace), inside_(detail::make_runtime_state(options, make_scheduler)) {
    try {
        shutdown_ = detail::make_owned<shutdown_state>(*inside_);
    } catch (std::bad_alloc const&) {
        inside_->close();
        throw;
    }
}

runtime::runtime(runtime_options options)
    : runtime(std::move(options), [threads = options.threads,
                                   most = options.max_threads](detail::runtime_state& state) {
          return detail::start_pool(threads, most, state.hooks);
      }) {}

runtime::runtime(boost::asio::io_context& context, runtime_options options)
    : runtime(std::move(options),
              [threads = options.threads, &context](detail::runtime_state& state) {
                  state.borrows_threads = true;
                  detail::checked_thread_count(threads);
                  return thread_pool::borrow(context, std::max<std::size_t>(threads, 1));
              }) {}

runtime::~runtime() {
    if (is_inside() || (!is_borrowed() && inside_->schedules->needs_this_thread())) {
        std::fputs("isolates: a runtime can't be destroyed by one of its own isolates\n", stderr);
        std::terminate();
    }
    if (is_borrowed()) {
        // Cancelled I/O comes back only if the context is running, which we can't count on.
        inside_->cancellation_timeout.store(std::chrono::milliseconds(50),
                                            std::memory_order_relaxed);
    }
    for (killed_isolate const& victim : end_all(!is_borrowed() ? grace_ : duration{}).killed) {
        inside_->reports.report(diagnostic_kind::discarded_work, victim.id,
                                [&] { return detail::describe_kill(victim); });
    }
    detail::guard_end_of_context(*inside_);
    inside_->close();
}

void runtime::join() {
    require_own_context("runtime::join");
    detail::blocking_wait wait;
    start_join(*inside_, wait.make_completion());

    // A runner's loop stands still while its thread is here.
    if (inside_->all_schedulers.need_this_thread()) {
        do {
            inside_->all_schedulers.run_ready_turns(false);
        } while (!wait.wait_for(std::chrono::milliseconds(1)));
    }
    wait.get(*inside_, "runtime::join", detail::lending::no);
}

void runtime::start_join(detail::runtime_state& state, detail::completion_ptr waiting) {
    detail::responder reply = detail::open_reply(state, std::move(waiting));
    if (detail::current_cell != nullptr && &detail::current_cell->runtime() == &state) {
        reply.fail(error::would_deadlock);
        return;
    }
    state.live.when_empty(detail::make_owned<detail::replying_joiner>(std::move(reply)));
}

void runtime::start_shutdown(duration grace, detail::completion_ptr waiting) {
    shutdown_->sequence.begin(grace, std::move(waiting));
}

shutdown_report runtime::end_all(duration grace) {
    using namespace std::chrono_literals;
    scheduler const& clock = *inside_->schedules;
    time_point const deadline = grace.after(clock.now());
    if (inside_->live.is_empty() && !shutdown_->sequence.is_under_way()) {
        return {};
    }
    detail::shutdown_sequence::blocked_thread result;
    shutdown_->sequence.begin(grace, result);
    inside_->simulation->drive_shutdown([&result] { return result.is_told; });
    do {
        inside_->all_schedulers.run_ready_turns(clock.now() >= deadline);
    } while (!shutdown_->sequence.wait_for(result, 1ms));
    return std::move(result.report);
}

}  // namespace isolates
