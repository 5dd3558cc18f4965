#pragma once

#include <cstdint>
#include <string>

namespace isolates {

/// Names an isolate within its process. It is never zero and never used twice.
using isolate_id = std::uint64_t;

enum class exit_reason : std::uint8_t {
    normal,        ///< It ran out of work, was stopped, or called `this_isolate::exit`.
    error,         ///< An uncaught error was fatal.
    killed,        ///< It was killed.
    disconnected,  ///< It lives in another process, and the link to it was lost.
};

/// What an exit listener is sent.
struct exit_notice {
    isolate_id id = 0;
    exit_reason reason = exit_reason::normal;
    std::string detail{};  ///< The text of the fatal error, if there was one.

    bool operator==(exit_notice const&) const = default;
};

/// What a restart listener is sent.
struct restart_notice {
    isolate_id id = 0;
    std::uint32_t count = 0;  ///< One for its first restart.
    exit_notice cause{};      ///< How the last incarnation ended: `killed` if for a sibling's sake.

    bool operator==(restart_notice const&) const = default;
};

/// What a close listener is sent.
struct close_notice {};

/// What an error listener is sent.
struct error_notice {
    isolate_id id = 0;
    std::string what{};
    /// Where the exception was thrown. Empty unless the program links `isolates::stacktrace`
    /// with Boost 1.85 or newer.
    std::string stack{};
    /// The name of the type of message whose handler it left. Empty if it left no handler.
    std::string message_type{};

    /// `message_type` does not count: its spelling depends on the compiler.
    bool operator==(error_notice const& other) const noexcept {
        return id == other.id && what == other.what && stack == other.stack;
    }
};

}  // namespace isolates
