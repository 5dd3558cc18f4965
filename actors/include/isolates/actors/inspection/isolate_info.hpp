#pragma once

#include <isolates/actors/core/notices.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace isolates {

/// What an isolate is doing. The first that applies is its state.
enum class isolate_state : std::uint8_t {
    stuck,       ///< One handler has been running for `inspect_options::stuck_after`.
    restarting,  ///< It has ended, and its supervisor is about to start it again.
    ending,      ///< It has ended, and its coroutines or its state are being destroyed.
    running,     ///< It has a thread.
    paused,      ///< At least one pause is in force.
    ready,       ///< It waits for a thread.
    waiting,     ///< A handler is suspended, or it has messages that are stashed or not received.
    idle,        ///< It has nothing to do, and something keeps it alive.
};

inline constexpr std::array<std::string_view, 8> isolate_state_names = {
    "stuck", "restarting", "ending", "running", "paused", "ready", "waiting", "idle"};

constexpr std::string_view to_string(isolate_state state) noexcept {
    return isolate_state_names[static_cast<std::size_t>(state)];
}

/// The figures of one isolate. Counts and times run on through its restarts.
///
/// Times are wall time. On the pool they come from a sample every millisecond: `busy` is an
/// estimate that improves as it grows, and the others leave out up to a millisecond. In a
/// simulation they are zero.
struct isolate_figures {
    isolate_id id = 0;
    isolate_id supervisor = 0;  ///< Zero if it has none.
    bool is_supervisor = false;
    isolate_state state = isolate_state::idle;

    /// Messages that no handler has taken: queued, buffered in a `receive_port`, or stashed.
    std::uint64_t mailbox = 0;

    /// Up to 10,000 messages are counted one by one, which a busy isolate does itself between two
    /// events. Otherwise `mailbox` is the load of its ports, which is sampled for large capacities.
    bool mailbox_is_exact = true;

    std::uint64_t handled = 0;  ///< Messages that it has taken. Replies and timers don't count.
    std::chrono::nanoseconds busy{};
    std::chrono::nanoseconds longest_handler{};  ///< Without a suspension, the running one too.
    std::chrono::nanoseconds running_for{};      ///< The handler that is running now.

    std::uint64_t heap = 0;    ///< The bytes in use of `this_isolate::memory()`.
    std::uint64_t pauses = 0;  ///< How many are in force.
    std::uint64_t restarts = 0;
};

/// All that an inspection tells of one isolate. Its texts are as the application gave them.
struct isolate_info : isolate_figures {
    std::string name{};
    std::string type{};          ///< An actor's class; `process`, `link` and so on; or empty.
    std::string actor_state{};   ///< The class of the one of its `states` that it is in, or empty.
    std::string group{};         ///< Its group's name.
    std::uint64_t capacity = 0;  ///< Of an actor's mailbox; otherwise zero.

    /// Whether it is one of the library's own: a link, a listener or a cluster.
    bool is_internal = false;

    /// Why it has not exited, in phrases for people, such as "a timer (3)".
    std::vector<std::string> held_by{};

    /// The first few isolates whose reply, exit or room it waits for.
    std::vector<isolate_id> waits_for{};
};

}  // namespace isolates
