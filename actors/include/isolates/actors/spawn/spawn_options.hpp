#pragma once

#include <isolates/actors/core/notices.hpp>
#include <isolates/actors/placement/group.hpp>
#include <isolates/actors/placement/runner.hpp>
#include <isolates/actors/ports/send_port.hpp>

#include <cstddef>
#include <string>

namespace isolates {

/// All of these are in force before the isolate's first event.
struct spawn_options {
    /// For diagnostics. It need not be unique.
    std::string name{};

    /// Whether it waits for `resume(*pause_capability())` before it runs its entry.
    bool paused = false;

    /// Whether an uncaught error ends it.
    bool errors_are_fatal = true;

    /// As for `isolate::add_exit_listener`.
    send_port<exit_notice> on_exit{};

    /// As for `isolate::add_error_listener`.
    send_port<error_notice> on_error{};

    /// By default, its spawner's.
    isolates::group group{};

    /// By default the pool, wherever its spawner runs.
    isolates::runner runner{};

    /// The most bytes that it may allocate from `this_isolate::memory()`. Zero means no limit.
    std::size_t memory_limit = 0;
};

}  // namespace isolates
