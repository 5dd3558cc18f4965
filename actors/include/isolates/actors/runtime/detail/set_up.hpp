// Turns a runtime's options into its state and its main scheduler.
#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/runtime/runtime_options.hpp>
#include <isolates/scheduler/thread_hooks.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace isolates::detail {

inline constexpr std::size_t thread_limit = 32'768;
inline constexpr std::size_t default_extra_threads = 256;

inline std::size_t checked_thread_count(std::size_t threads) {
    if (threads > thread_limit) {
        throw_usage_error("a runtime", "can have at most 32768 threads");
    }
    return threads;
}

/// Zero stands for the default, in both counts.
ISOLATES_COMPILED_COLD std::shared_ptr<scheduler> start_pool(std::size_t threads, std::size_t most,
                                                             thread_hooks hooks);

using scheduler_factory = std::function<std::shared_ptr<scheduler>(runtime_state&)>;

/// `make_scheduler` gives the main scheduler.
ISOLATES_COMPILED_COLD ref<runtime_state>
make_runtime_state(runtime_options& options, scheduler_factory const& make_scheduler);

/// Where a computation runs: the runtime's pool, or if that is borrowed, one that starts now.
ISOLATES_COMPILED scheduler& background_scheduler(runtime_state& runtime);

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/runtime/detail/set_up.ipp>
#endif
