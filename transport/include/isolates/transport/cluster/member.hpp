#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace isolates {

/// A node of a cluster.
struct member {
    std::string name{};
    std::vector<std::string> published{};  ///< The names of its ports, sorted.

    bool operator==(member const&) const = default;
};

enum class member_state : std::uint8_t {
    joined,   ///< It is new, has restarted, or can be heard again.
    changed,  ///< It has published or unpublished a name.
    left,     ///< It has said goodbye.
    lost,  ///< It has fallen silent, or another node has taken its name. It may still be running.
};

/// What a cluster's member listener is sent.
struct member_notice {
    static constexpr std::string_view wire_name = "isolates.member_notice";

    member who{};
    member_state state = member_state::joined;

    bool operator==(member_notice const&) const = default;
};

}  // namespace isolates
