#pragma once

#include <isolates/actors/testing/detail/network/machines.hpp>

#include <cstdint>
#include <string>

namespace isolates::detail {

/// Where a simulated node is: on a machine, between two of its crashes.
struct node_location {
    /// Stands for a node of `host` that does not answer.
    static node_location unreachable(machine const& host) { return {{}, &host, host.crashes - 1}; }

    bool has_crashed() const noexcept { return host->crashes != crashes_before; }

    /// Whether the machine of `other` gets what this node's machine sends.
    bool has_route_to(node_location const& other, machine_table const& machines) const {
        return machines.can_reach(*host, *other.host) && !machines.is_partitioned(node, other.node);
    }

    /// Alarms send the heartbeats, and go on while a machine is frozen. So this holds those back.
    bool can_send_to(node_location const& other, machine_table const& machines) const {
        return host->is(machine::state::running) && !has_crashed() && !other.has_crashed() &&
               has_route_to(other, machines);
    }

    std::string node{};
    machine const* host = nullptr;
    std::uint32_t crashes_before = 0;
};

}  // namespace isolates::detail
