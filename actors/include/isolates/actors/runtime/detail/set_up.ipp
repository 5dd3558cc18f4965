#pragma once

#include <isolates/actors/runtime/detail/set_up.hpp>
#include <isolates/scheduler/pool/default_threads.hpp>
#include <isolates/scheduler/pool/thread_pool.hpp>

#include <algorithm>
#include <memory>
#include <utility>

namespace isolates::detail {

std::shared_ptr<scheduler> start_pool(std::size_t threads, std::size_t most, thread_hooks hooks) {
    if (checked_thread_count(threads) == 0) {
        threads = std::min(default_thread_count(), most != 0 ? most : thread_limit);
    }
    if (checked_thread_count(most) == 0) {
        most = threads + default_extra_threads;
    }
    if (most < threads) {
        throw_usage_error("runtime_options::max_threads", "is less than threads");
    }
    return thread_pool::start(threads, most, std::move(hooks));
}

ref<runtime_state> make_runtime_state(runtime_options& options,
                                      scheduler_factory const& make_scheduler) {
    auto state = adopt(
        new runtime_state(std::move(options.on_diagnostic), std::move(options.on_dead_letter)));
    state->hooks = {std::move(options.on_thread_start), std::move(options.on_thread_exit),
                    [owner = state.get()](std::exception_ptr const& thrown) {
                        owner->report_stray_exception(thrown);
                    }};
    scheduler& main = state->all_schedulers.add([&] { return make_scheduler(*state); });
    try {
        state->open(main);
    } catch (std::bad_alloc const&) {
        state->close();
        throw;
    }
    return state;
}

scheduler& background_scheduler(runtime_state& runtime) {
    if (!runtime.borrows_threads) {
        return *runtime.schedules;
    }
    return runtime.all_schedulers.background([&] { return start_pool(0, 0, runtime.hooks); });
}

}  // namespace isolates::detail
