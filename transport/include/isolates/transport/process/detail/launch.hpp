// What a parent and its child agree on, besides the link protocol.
#pragma once

#include <isolates/transport/process/process_options.hpp>
#include <isolates/transport/wire.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace isolates::detail {

/// This variable is set, to the entry's name, for a child that has not reached `run_if_child` yet.
inline constexpr char const* child_variable = "ISOLATES_CHILD";
inline constexpr char const* child_argument = "--isolates-child";
inline constexpr int child_socket = 3;
inline constexpr int child_journal = 4;
inline constexpr int out_of_memory_status = 113;

inline constexpr char const* launch_name = "isolates.launch";
inline constexpr char const* stop_request_name = "isolates.wind_up";
inline constexpr char const* last_error_name = "isolates.last_error";  ///< The parent's.

struct launch_settings {
    std::string name{};
    std::uint64_t memory_limit = 0;
    std::vector<std::string> argument_names{};
};

/// The child spawns its entry's isolate paused, and replies with the handle.
template <class... Args>
struct launch_request {
    static constexpr std::string_view wire_name = "isolates.launch";
    using reply_type = isolate;

    launch_settings settings{};
    std::tuple<Args...> arguments{};
};

/// Has the child stop its entry's isolate, and then shut down.
struct stop_request {
    static constexpr std::string_view wire_name = "isolates.control.wind_up";
};

/// What tells two structs of the same shape apart. Others are told apart by the decoder.
template <class... Args>
std::vector<std::string> argument_names() {
    [[maybe_unused]] auto const name_of = []<class Arg>(std::type_identity<Arg>) {
        if constexpr (requires { Arg::wire_name; }) {
            return std::string(Arg::wire_name);
        } else {
            return std::string();
        }
    };
    return {name_of(std::type_identity<Args>{})...};
}

/// All that starting a process takes, each time.
struct process_plan {
    virtual ~process_plan() = default;

    /// Makes the request that launches the entry, and teaches `to` its type.
    virtual envelope_ptr write_launch(foreign_port& to) = 0;

    process_options options;
    responder spawner;                     ///< Waits for the first start.
    context_ref context{current_context};  ///< The spawner's values, which cover the entry.
};

}  // namespace isolates::detail

/// A `launch_request` is only ever encoded, so its arguments need not be sendable.
template <class... Args>
struct isolates::is_sendable<isolates::detail::launch_request<Args...>> : std::true_type {};
