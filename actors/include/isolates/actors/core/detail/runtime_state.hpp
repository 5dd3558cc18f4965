#pragma once

#include <isolates/actors/core/detail/context_guard.hpp>
#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/actors/core/detail/registry.hpp>
#include <isolates/actors/core/detail/reporter.hpp>
#include <isolates/actors/core/detail/runtime_services.hpp>
#include <isolates/actors/core/detail/scheduler_set.hpp>
#include <isolates/actors/core/detail/simulation_hooks.hpp>
#include <isolates/scheduler/scheduler.hpp>
#include <isolates/scheduler/thread_hooks.hpp>

#include <atomic>

namespace isolates::detail {

/// Its address tells this library's state from that of a plug-in which has a copy of its own.
ISOLATES_VISIBLE inline constinit char library_mark = 0;

/// What a runtime's isolates share. Handles keep it beyond the `runtime` itself, by when its
/// scheduler and reporter are closed; it owns no piece of the context.
class runtime_state {
public:
    ISOLATES_COMPILED_COLD
    runtime_state(std::function<void(diagnostic const&)> on_diagnostic,
                  std::function<void(dead_letter const&)> on_dead_letter) noexcept;

    /// Two copies of the library's state would race, so a caller with another is refused.
    ISOLATES_INLINE void require_same_library() const {
        if (library_ != &library_mark) [[unlikely]] {
            throw_usage_error(
                "a shared library",
                "has its own copy of the state of isolates; link the program with "
                "-Wl,--export-dynamic-symbol='*8isolates*', and don't hide those symbols");
        }
    }

    void add_ref() noexcept { refs_.add(); }

    void release() noexcept {
        if (refs_.drop()) {
            delete this;
        }
    }

    /// Gives it its main scheduler. Called once, before the first isolate.
    ISOLATES_COMPILED_COLD void open(scheduler& main);

    /// Counts a new cell in the calling thread's shard, until `detach`. Returns the shard's index.
    ///
    /// A shard has one reference for all its cells. The orders are those of a `ref_count`.
    std::size_t attach() noexcept {
        std::size_t const index = live.shard_of_this_thread();
        if (live.shards()[index].cells.fetch_add(1, std::memory_order_relaxed) == 0) {
            add_ref();
        }
        return index;
    }

    void detach(std::size_t index) noexcept {
        if (live.shards()[index].cells.fetch_sub(1, std::memory_order_acq_rel) == 1) {
            release();
        }
    }

    /// Lets go of all that could refer back to this, or to the application.
    /// The caller has a reference, so this outlives the call.
    ISOLATES_COMPILED_COLD void close() noexcept;

    /// Whether the `runtime` is gone. Relaxed: no caller may race with its destruction.
    bool is_closed() const noexcept { return is_closed_.load(std::memory_order_relaxed); }

    /// For an isolate's error that had no listener, or whose listener did not take the notice.
    ISOLATES_COMPILED_COLD void report_unheard(error_notice const& error,
                                               std::string_view name) noexcept;

    /// For a handler that ran on the runtime's threads, but in no isolate.
    ISOLATES_COMPILED_COLD void report_stray_exception(std::exception_ptr const& thrown) noexcept;

    bool is_simulated() const noexcept { return simulation != &no_simulation_; }

    // These four are set once, before the first isolate.
    scheduler* schedules = nullptr;  ///< The main one.
    bool borrows_threads = false;
    simulation_hooks* simulation = &no_simulation_;
    thread_hooks hooks;

    registry live;
    scheduler_set all_schedulers;
    reporter reports;
    context_guard context_use;
    runtime_services services;

    /// How long an ending isolate waits for its Asio operations. Relaxed: any value will do.
    std::atomic<duration> cancellation_timeout{std::chrono::seconds(1)};

private:
    ISOLATES_COMPILED_COLD ~runtime_state();

    char const* const library_ = &library_mark;
    ref_count refs_;
    std::atomic<bool> is_closed_{false};

    simulation_hooks no_simulation_;
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/core/detail/runtime_state.ipp>
#endif
