#pragma once

#include <isolates/actors/core/diagnostics.hpp>
#include <isolates/scheduler/config.hpp>

#include <atomic>
#include <cstdint>

namespace isolates::detail {

class event;
class isolate_cell;

/// Hears what goes on in a runtime, from the time that somebody first looks at it. Any thread may
/// call it. See inspection/.
class observer {
public:
    virtual ~observer() = default;

    virtual void on_error(isolate_cell const& cell, error_notice const& error) noexcept = 0;
    virtual void on_diagnostic(diagnostic const& said) noexcept = 0;
    virtual void on_dead_letter(dead_letter const& lost) noexcept = 0;

    // These three are called only while `is_recording()`.

    /// Called before `posted` is in the ordinary lane.
    virtual void on_post(event& posted) noexcept = 0;

    /// Returns a ticket for `on_event_end`.
    virtual std::uint64_t on_event_begin(isolate_cell const& cell, event& begun) noexcept = 0;
    virtual void on_event_end(std::uint64_t ticket) noexcept = 0;
};

/// How many traces and profiles this process is recording. It is no runtime's, so that asking takes
/// one load.
ISOLATES_VISIBLE inline constinit std::atomic<unsigned> recordings{0};

inline bool is_recording() noexcept {
    return recordings.load(std::memory_order_relaxed) != 0;  // Relaxed: a recorder has a mutex.
}

}  // namespace isolates::detail
