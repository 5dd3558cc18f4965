#pragma once

#include <isolates/actors/core/detail/runtime_state.hpp>

#include <cstdint>

namespace isolates {

/// Counts since the runtime began, and its size at the moment.
struct runtime_metrics {
    std::uint64_t isolates = 0;
    std::uint64_t threads = 0;       ///< Of its pool.
    std::uint64_t dead_letters = 0;  ///< Late replies included.
    std::uint64_t refused_control = 0;
    std::uint64_t uncaught_errors = 0;
    std::uint64_t steals = 0;  ///< How often a worker took isolates from another's queue.
    std::uint64_t links = 0;   ///< Connections to other processes that are open now.
    std::uint64_t links_lost = 0;
};

namespace detail {

/// A runtime service, which links keep up to date. Relaxed: the counts are read for people.
struct link_counts {
    static constexpr feature_key key = "link counts";

    std::atomic<std::uint64_t> open{0};
    std::atomic<std::uint64_t> lost{0};
};

inline runtime_metrics metrics_of(runtime_state& runtime) noexcept {
    runtime_metrics now{
        .isolates = runtime.live.size(),
        .threads = runtime.schedules->thread_count(),
        .dead_letters = runtime.reports.dead_letters.get(),
        .refused_control = runtime.reports.refused_control.get(),
        .uncaught_errors = runtime.reports.uncaught_errors.get(),
    };
    if (auto const links = runtime.services.find<link_counts>()) {
        now.links = links->open.load(std::memory_order_relaxed);
        now.links_lost = links->lost.load(std::memory_order_relaxed);
    }
    runtime.all_schedulers.for_each_meter(
        [&now](turn_meter const& meter) { now.steals += meter.steals.get(); });
    return now;
}

}  // namespace detail

}  // namespace isolates
