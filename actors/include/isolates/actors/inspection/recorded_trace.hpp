#pragma once

#include <isolates/actors/core/notices.hpp>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace isolates {

/// When a message or a reply was sent, and by whom.
struct recorded_send {
    isolate_id sender = 0;  ///< Zero for code outside any isolate.
    std::chrono::nanoseconds at{};
};

/// One event of an isolate: a handler, up to its end or its next suspension.
struct recorded_event {
    isolate_id id = 0;
    std::string what{};  ///< A message's type, or a phrase such as "reply".
    std::chrono::nanoseconds begin{};
    std::chrono::nanoseconds end{};
    bool has_ended = false;  ///< If not, `end` is that of the recording.

    /// Empty unless it is a message or a reply that was sent during the recording.
    std::optional<recorded_send> sent{};

    std::string actor_state{};  ///< The one of its actor's `states` that it began in, or empty.
};

/// What a `trace_recorder` gives. Times count from its start, and no two are equal: in a
/// simulation, what happens at one virtual instant is spaced a microsecond apart.
struct recorded_trace {
    std::vector<recorded_event> events{};  ///< In the order that they began.

    /// Of each isolate that ran or sent: its name, or else its actor's class. They are cut at 200
    /// bytes, and may be empty.
    std::map<isolate_id, std::string> names{};

    std::chrono::nanoseconds length{};
    bool is_truncated = false;  ///< It ended early, at its limit or for lack of memory.
};

}  // namespace isolates
