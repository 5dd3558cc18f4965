// A look-up is an ordinary request to a name that every node has.
#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>
#include <isolates/transport/wire.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace isolates::detail {

inline constexpr std::string_view directory_name = "isolates.directory";

/// The asker reads the reply as a `send_port`, and the node writes it as a `port_offer`.
template <class Reply>
struct lookup_request {
    static constexpr std::string_view wire_name = "isolates.lookup";
    using reply_type = Reply;

    std::string name{};
    std::vector<std::string> types{};  ///< The port must take all of these.
};

template <class... Ms>
lookup_request<send_port<Ms...>> make_lookup(std::string name) {
    lookup_request<send_port<Ms...>> made{std::move(name)};
    for (message_codec const& each : codecs_of<Ms...>()) {
        if (each.write != nullptr) {
            made.types.emplace_back(each.name);
        }
    }
    return made;
}

/// Throws `usage_error` unless a port may be published as `name`.
inline void require_port_name(std::string const& name) {
    if (name.empty() || name.size() > longest_name || name.starts_with("isolates.")) {
        throw_usage_error("a published name",
                          "has 1 to 255 bytes, and does not begin with \"isolates.\"");
    }
}

}  // namespace isolates::detail
