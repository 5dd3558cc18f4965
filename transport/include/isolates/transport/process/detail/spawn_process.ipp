#pragma once

#include <isolates/transport/config.hpp>
#include <isolates/transport/process/detail/process_cell.hpp>
#include <isolates/transport/process/spawn_process.hpp>

#include <cstdlib>

namespace isolates::detail {

ISOLATES_TRANSPORT_COMPILED void
process_spawner<void>::require_real_parent(runtime_state const& runtime) {
    if (runtime.is_simulated()) {
        throw_usage_error("async_spawn_process", "can't be simulated; spawn the entry instead");
    }
    // Otherwise a program that forgets the call would start copies of itself without end.
    if (std::getenv(child_variable) != nullptr) {
        throw_usage_error("async_spawn_process", "was called in a child process whose main has "
                                                 "not called run_if_child first");
    }
}

ISOLATES_TRANSPORT_COMPILED void
process_spawner<void>::require_workable(process_options const& options) {
    detail::require_workable(options.limits);
    if (options.memory_limit != 0 && options.memory_limit < 1'000'000) {
        throw_usage_error("process_options::memory_limit",
                          "counts bytes, and must be at least 1,000,000");
    }
    for (auto const& [name, value] : options.environment) {
        if (name.empty() || name.find('=') != std::string::npos || name == child_variable ||
            (name + value.value_or("")).find('\0') != std::string::npos) {
            throw_usage_error("process_options::environment",
                              "takes no empty name, no name with '=', no null character, and "
                              "not ISOLATES_CHILD");
        }
    }
}

/// The listeners and the pause wait until the process has started.
inline spawn_options options_of_cell(process_plan const& plan) {
    return {.name = plan.options.name, .restart = plan.options.restart};
}

ISOLATES_TRANSPORT_COMPILED void
process_spawner<void>::spawn_under(ref<runtime_state> const& parent,
                                   std::unique_ptr<process_plan> plan) {
    event_ptr first = make_event<event_kind::duty>(&process_cell::begin);
    spawn_setup setup(*parent, options_of_cell(*plan));
    setup.basics.features.find_or(process_cell::make_feature());
    auto& cell = *new process_cell(setup.basics);
    cell.follow(std::move(plan));
    setup.start(cell, std::move(first));
}

ISOLATES_TRANSPORT_COMPILED void
process_spawner<void>::spawn_under(supervisor const& parent, std::unique_ptr<process_plan> plan) {
    try {
        parent.spawn_child<process_cell>(options_of_cell(*plan), &process_cell::begin,
                                         process_cell::make_feature(), [&](process_cell& spawned) {
                                             spawned.follow(std::move(plan));
                                             return &spawned;
                                         });
    } catch (boost::system::system_error const& failed) {
        plan->spawner.fail(failed.code());
    }
}

}  // namespace isolates::detail
