#pragma once

#include <isolates/actors/core/diagnostics.hpp>
#include <isolates/scheduler/time.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>

namespace isolates {

/// The diagnostic and dead-letter handlers are called one at a time, on any thread, outside any
/// isolate, and never after the runtime's destructor has returned. They may send, but must not wait
/// for an isolate.
struct runtime_options {
    /// How many threads run isolates. Zero means `default_thread_count()`. For a borrowed context,
    /// it is how many threads the application runs that on, and zero means one.
    std::size_t threads = 0;

    /// How far an owned pool may grow. It adds a thread when a handler has been blocked for 10 ms
    /// and no thread is idle, or when every thread has been in one handler for that long. A
    /// callback that is posted to the `io_context` itself does not make it grow. Zero means
    /// `threads` and 256 more. It is at most 32,768.
    std::size_t max_threads = 0;

    /// How long a shutdown may take before it kills.
    duration grace = std::chrono::seconds(5);

    /// By default, diagnostics are written to standard error.
    std::function<void(diagnostic const&)> on_diagnostic{};

    /// By default, dead letters are summarized in a diagnostic.
    std::function<void(dead_letter const&)> on_dead_letter{};

    /// Called first and last on each thread that the runtime starts to run isolates on, with the
    /// name that a debugger shows: `iso-worker-N`, or a runner's. Calls may overlap. Linux shows
    /// only the first 15 bytes of a thread's name.
    std::function<void(std::string const& name)> on_thread_start{};
    std::function<void(std::string const& name)> on_thread_exit{};
};

}  // namespace isolates
