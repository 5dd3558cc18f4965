// Where one member takes the keys of a set of entities to be, at one time.
#pragma once

#include <isolates/actors/entities/entity_placement.hpp>
#include <isolates/actors/ports/send_port.hpp>
#include <isolates/transport/cluster/detail/entity_messages.hpp>

#include <algorithm>
#include <any>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace isolates::detail {

/// A member that has the set. The ports are empty if that is this member.
struct key_host {
    bool is_self() const noexcept { return !router.has_value(); }

    std::string name;
    std::any router{};
    send_port<handover_status, entity_wake_up> control{};
    std::uint64_t hash = portable_hash(name);
};

using key_host_ptr = std::shared_ptr<key_host const>;

/// The members that share the keys.
struct host_view {
    /// Null if there are no hosts. Ties go to the first name.
    key_host const* owner_of(std::uint64_t key) const noexcept {
        auto const best = std::ranges::max_element(hosts, {}, [key](key_host_ptr const& each) {
            return rendezvous_score(key, each->hash);
        });
        return best != hosts.end() ? best->get() : nullptr;
    }

    std::vector<key_host_ptr> hosts{};  ///< By name.
    std::uint64_t digest = 0;           ///< Equal on the members that agree on the hosts.
};

struct key_routes {
    entity_location locate(std::uint64_t key) const {
        using kind = entity_location::kind;
        key_host const* const owner = used.front().owner_of(key);
        if (owner == nullptr || std::ranges::binary_search(busy_keys, key)) {
            return {kind::undecided};
        }
        auto const keeps_owner = [&](host_view const& view) {
            return view.digest == used.front().digest || view.owner_of(key)->name == owner->name;
        };
        bool const is_unmoved = std::ranges::all_of(used, keeps_owner);
        if (!owner->is_self()) {
            return is_unmoved && keeps_owner(target)
                       ? entity_location{kind::elsewhere, owner->router}
                       : entity_location{kind::undecided};
        }
        if (is_unmoved) {
            return {kind::here};
        }
        return {is_releasing && !keeps_owner(target) ? kind::departing : kind::undecided};
    }

    /// The view that this member has settled on, which has no hosts at first, and then those that
    /// it has released its keys for since. Another member may have settled on any of them.
    std::vector<host_view> used{host_view{}};

    host_view target{};
    bool is_releasing = false;

    /// Sorted. Their entities are still on a former host.
    std::vector<std::uint64_t> busy_keys{};
};

}  // namespace isolates::detail
