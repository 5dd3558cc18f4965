// What the members send each other about one set of topics.
#pragma once

#include <isolates/serialization/wire.hpp>
#include <isolates/transport/cluster/detail/rendezvous.hpp>
#include <isolates/transport/wire/detail/random_id.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace isolates::detail {

/// The name of one member's port for the topics `name`. A node may be in several clusters.
inline std::string topics_port_name(std::string const& name, std::string const& cluster_name,
                                    std::string const& member_name) {
    std::string const owner = cluster_name + '\0' + member_name;
    return "isolates.topics." + name + '.' + std::to_string(portable_hash(owner));
}

/// All the patterns that have a subscriber at one member. The reply is the other member's.
struct topic_patterns {
    std::string member{};
    random_id incarnation{};
    std::uint64_t revision = 0;  ///< Grows within an incarnation.
    std::vector<std::string> patterns{};
};

struct topic_exchange {
    /// A link makes no dead letter of a control message, and the sender repeats this one.
    static constexpr std::string_view wire_name = "isolates.control.topics";
    using reply_type = topic_patterns;

    topic_patterns own{};
};

template <class M>
inline constexpr auto publication_name = [] {
    constexpr std::string_view prefix = "isolates.topic:";
    std::array<char, prefix.size() + wire::name_of<M>.size()> joined{};
    std::ranges::copy(wire::name_of<M>, std::ranges::copy(prefix, joined.begin()).out);
    return joined;
}();

/// Its name includes that of `M`, so a member that expects another type refuses it.
template <class M>
struct publication {
    static constexpr std::string_view wire_name{publication_name<M>.data(),
                                                publication_name<M>.size()};

    std::string topic{};
    M message{};
};

}  // namespace isolates::detail
