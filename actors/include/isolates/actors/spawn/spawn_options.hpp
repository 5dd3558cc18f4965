#pragma once

#include <isolates/actors/core/notices.hpp>
#include <isolates/actors/placement/group.hpp>
#include <isolates/actors/placement/runner.hpp>
#include <isolates/actors/ports/send_port.hpp>

#include <cstddef>
#include <string>

namespace isolates {

enum class restart {
    on_error,  ///< After a fatal error. A kill, a stop or an exit ends it for good.
    always,    ///< However it ends, until its supervisor stops.
    never,     ///< Not even along with a sibling: that ends it for good.
};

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

    /// How many unhandled messages its mailbox, and each of its ports, may hold. Control, replies,
    /// timers and notices don't count, and its own `send`s need no room. Zero means ten million
    /// messages, or about a gigabyte of them if that is less. Up to a million it is exact; above,
    /// it holds to within a few percent.
    std::size_t capacity = 0;

    /// By default, its spawner's.
    isolates::group group{};

    /// By default the pool, wherever its spawner runs.
    isolates::runner runner{};

    /// The most bytes that it may allocate from `this_isolate::memory()`. Zero means no limit.
    std::size_t memory_limit = 0;

    /// When its supervisor starts it again. Without one, `always` throws `usage_error`.
    isolates::restart restart = isolates::restart::on_error;
};

}  // namespace isolates
