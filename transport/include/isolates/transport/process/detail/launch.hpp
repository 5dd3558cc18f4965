// What a parent and its child agree on, besides the link protocol.
#pragma once

#include <isolates/transport/links/detail/link_host.hpp>
#include <isolates/transport/wire.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace isolates::detail {

/// It is set, to the entry's name, for a child that has not reached `run_if_child` yet.
inline constexpr char const* child_variable = "ISOLATES_CHILD";
inline constexpr char const* child_argument = "--isolates-child";
inline constexpr int child_socket = 3;
inline constexpr int child_journal = 4;
inline constexpr int out_of_memory_status = 113;

inline constexpr char const* launch_name = "isolates.launch";
inline constexpr char const* wind_up_name = "isolates.wind_up";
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
struct wind_up {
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

/// The two need no heartbeats: each sees the other's death in its socket.
inline link_settings settings_for_process(link_limits const& limits) {
    require_workable(limits);
    link_settings made;
    made.own = {.node = make_random_id(), .limits = limits};
    made.patience = std::chrono::seconds(30);
    return made;
}

}  // namespace isolates::detail

/// It is only ever encoded.
template <class... Args>
struct isolates::is_sendable<isolates::detail::launch_request<Args...>> : std::true_type {};
