// The beginning and the end of a runtime.
#pragma once

#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/scheduler/pool/thread_pool.hpp>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace isolates {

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
        inside_->patience.store(std::chrono::milliseconds(50), std::memory_order_relaxed);
    }
    for (killed_isolate const& victim : end_all(!is_borrowed() ? grace_ : duration{}).killed) {
        inside_->reports.report(diagnostic_kind::discarded_work, victim.id,
                                [&] { return detail::describe_kill(victim); });
    }
    inside_->close();
}

void runtime::join() {
    require_own_context("runtime::join");
    detail::blocking_wait wait;
    join_start{inside_}(wait.make_completion());

    // A runner's loop stands still while its thread is here.
    if (inside_->all_schedulers.need_this_thread()) {
        do {
            while (inside_->all_schedulers.help(false)) {
            }
        } while (!wait.wait_for(std::chrono::milliseconds(1)));
    }
    wait.get(*inside_, "runtime::join", detail::lending::no);
}

shutdown_report runtime::end_all(duration grace) {
    using namespace std::chrono_literals;
    scheduler const& clock = *inside_->schedules;
    time_point const deadline = grace.after(clock.now());
    if (inside_->live.is_empty() && !shutdown_.is_under_way()) {
        return {};
    }
    detail::shutdown_sequence::blocked_thread result;
    shutdown_.begin(grace, result);
    if (inside_->tap != nullptr) {
        inside_->tap->drive_shutdown([&result] { return result.is_told; });
    }
    do {
        while (inside_->all_schedulers.help(clock.now() >= deadline)) {
        }
    } while (!shutdown_.wait_for(result, 1ms));
    return std::move(result.report);
}

}  // namespace isolates
