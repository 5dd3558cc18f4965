// Turns a runtime's options into its state and its main scheduler.
#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/runtime/runtime_options.hpp>
#include <isolates/actors/shutdown/detail/population.hpp>
#include <isolates/scheduler/thread_hooks.hpp>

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

/// `make_scheduler(state)` gives the main scheduler.
template <class Make>
ISOLATES_COLD ref<runtime_state> make_runtime_state(runtime_options& options, Make make_scheduler) {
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

/// Where a computation runs: the runtime's pool, or if that is borrowed, one that starts now.
inline scheduler& background_scheduler(runtime_state& runtime) {
    if (!runtime.borrows_threads) {
        return *runtime.schedules;
    }
    return runtime.all_schedulers.background([&] { return start_pool(0, 0, runtime.hooks); });
}

class all_isolates final : public population {
public:
    explicit all_isolates(runtime_state& runtime) noexcept : runtime_(runtime) {}

    void for_each_isolate(std::function<void(isolate_cell&)> const& visit) override {
        runtime_.live.for_each(
            [&](registry_entry& entry) { visit(static_cast<isolate_cell&>(entry)); });
    }

    bool includes(isolate_cell const&) const noexcept override { return true; }

    surveyor surveyed_by() const noexcept override { return surveyor::runtime; }

    std::uint64_t change_count() noexcept override { return runtime_.live.change_count(); }

private:
    runtime_state& runtime_;
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/runtime/detail/set_up.ipp>
#endif
