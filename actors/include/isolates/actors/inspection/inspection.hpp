#pragma once

#include <isolates/actors/core/diagnostics.hpp>
#include <isolates/actors/inspection/isolate_info.hpp>
#include <isolates/actors/runtime/runtime_metrics.hpp>
#include <isolates/scheduler/time.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace isolates {

/// Figures sort from the largest, states from `stuck`, and the others from the first. Ties go by
/// id.
enum class sort_by {
    id,
    name,
    group,
    supervisor_id,
    state,
    mailbox,
    handled,
    busy,
    longest_handler,
    heap,
    pauses,
    restarts,
};

/// Which isolates an inspection lists. One must meet all the conditions that are set.
struct inspect_options {
    /// A part of its name, its type or its group, in any case; or its id, as `7` or `#7`.
    std::string search{};
    std::optional<isolate_id> id{};
    std::optional<isolate_state> state{};
    std::optional<isolate_id> supervisor{};
    std::optional<bool> is_supervisor{};
    std::optional<bool> is_supervised{};

    sort_by sort = sort_by::id;
    bool reversed = false;

    /// The part of that order to list. Memory is needed for `offset + limit` isolates only.
    std::size_t offset = 0;
    std::size_t limit = std::numeric_limits<std::size_t>::max();

    duration stuck_after = std::chrono::seconds(1);

    /// How long to wait for busy isolates to count their mail and say what holds them, which they
    /// do between two events. Those that are stuck are not waited for.
    duration patience = std::chrono::milliseconds(20);
};

/// Sums over all of a runtime's isolates, listed or not.
struct isolate_totals {
    std::uint64_t in(isolate_state state) const noexcept {
        return by_state[static_cast<std::size_t>(state)];
    }

    // Now
    std::array<std::uint64_t, isolate_state_names.size()> by_state{};
    std::uint64_t mailbox = 0;
    std::uint64_t heap = 0;

    // Since the runtime began. They never fall.
    std::uint64_t spawned = 0;
    std::uint64_t handled = 0;
    std::chrono::nanoseconds busy{};
};

/// An uncaught error, heard by a listener or not, or another diagnostic such as a deadlock.
struct recent_error {
    std::chrono::system_clock::time_point when{};
    diagnostic_kind kind{};
    isolate_id id = 0;   ///< Zero if it concerns no isolate.
    std::string name{};  ///< The isolate's, for an uncaught error.
    std::string what{};  ///< Like the name and the stack, it is cut at 4,096 bytes.
    std::string stack{};
};

/// Dead letters of one type, for one isolate and one reason.
struct recent_dead_letter {
    std::chrono::system_clock::time_point when{};  ///< Of the latest.
    dead_letter letter{};
    std::uint64_t count = 0;
};

/// What `runtime::inspect` saw. Isolates go on meanwhile, so it is not all of one instant.
struct inspection {
    runtime_metrics metrics{};
    isolate_totals totals{};

    std::vector<isolate_info> isolates{};
    std::size_t matching = 0;  ///< How many there were before `offset` and `limit`.

    /// The latest 50 of each, newest first, since the runtime was first inspected, recorded or
    /// given an observatory.
    std::vector<recent_error> errors{};
    std::vector<recent_dead_letter> dead_letters{};
};

}  // namespace isolates
