// What the hosts of one set of entities send each other, besides the entities' own mail.
#pragma once

#include <isolates/transport/cluster/detail/cluster_service.hpp>
#include <isolates/transport/cluster/detail/rendezvous.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace isolates::detail {

/// The names of one member's ports for a set. A node may be in several clusters.
struct entity_port_names {
    entity_port_names(std::string const& set, std::string const& cluster,
                      std::string const& member) {
        std::string const tail = set + '.' + std::to_string(portable_hash(cluster + '\0' + member));
        router = "isolates.router." + tail;
        control = "isolates.entities." + tail;
    }

    std::string router;
    std::string control;  ///< Takes the two messages below. Whoever publishes it has the set.
};

/// How far one member has come. See handover.hpp.
struct handover_status {
    static constexpr std::string_view wire_name = "isolates.control.handover";

    enum class step : std::uint8_t { begun, flushed, released };

    std::string member{};
    bool is_leaving = false;
    std::uint64_t view = 0;  ///< The digest of the view that it is changing to, or has.
    step reached = step::begun;
    std::uint64_t settled_view = 0;  ///< That of the view which it routes by. Zero for none.

    /// The sorted hashes of the keys that it has released, and whose entities have yet to retire.
    std::vector<std::uint64_t> busy_keys{};

    bool asks_back = false;  ///< The receiver is to send its own.

    bool operator==(handover_status const&) const = default;
};

/// A tell has been committed for the key.
struct entity_wake_up {
    static constexpr std::string_view wire_name = "isolates.control.wake_up";

    std::string key{};
};

}  // namespace isolates::detail
