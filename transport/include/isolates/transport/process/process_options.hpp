#pragma once

#include <isolates/actors/spawn/spawn_options.hpp>
#include <isolates/transport/link_limits.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <string>

namespace isolates {

struct process_options {
    /// Which of the entries that the program gives `run_if_child` it runs.
    std::string entry{};

    /// A path, or a name to look for in `PATH`. By default, this very program. It may be a script
    /// that starts the real program, and needs no `setsid`: the child leads a process group of its
    /// own, unless the parent has a terminal. What the script itself starts is killed with the
    /// child only if it is in that group.
    std::string program{};

    // These five are as in `spawn_options`, for the isolate that runs the entry.
    std::string name{};
    bool paused = false;
    bool errors_are_fatal = true;
    send_port<exit_notice> on_exit{};
    send_port<error_notice> on_error{};

    /// The most bytes that the process may allocate from its entry on, in any way. Past that it is
    /// ended. Zero means no limit. It counts all private memory, including the stacks of further
    /// threads, and does not work under a sanitizer. The exit notice names the limit if `new`
    /// fails; `malloc` just returns null.
    std::size_t memory_limit = 0;

    /// When its supervisor starts it again. A crash is an error.
    isolates::restart restart = isolates::restart::on_error;

    /// Of the link between the two, in both directions.
    link_limits limits{};

    /// Changes to the environment that the process inherits: a value sets a variable, and
    /// `std::nullopt` removes it. `.program` is still looked for in the parent's `PATH`.
    std::map<std::string, std::optional<std::string>> environment{};

    /// By default the parent's, which a relative path here or in `.program` also starts from.
    std::string working_directory{};
};

}  // namespace isolates
