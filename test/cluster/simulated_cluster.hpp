// A fixture: members of one cluster, in virtual time.
#pragma once

#include "members.hpp"

#include <isolates/testing.hpp>
#include <isolates/transport/testing/network.hpp>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace harness {

struct member_node {
    iso::node node;
    iso::cluster cluster;
};

struct simulated_cluster {
    explicit simulated_cluster(std::uint64_t seed = 0) : sim({.seed = seed, .step_limit = 0}) {}

    member_node& join(std::string const& name, iso::node_options options = {},
                      iso::cluster_options where = {}) {
        options.name = name;
        options.key = options.key.empty() ? test_key : options.key;
        where.servers = "nats://broker.invalid";

        member_node& added = nodes.emplace_back(member_node{iso::node(sim, options), {}});
        added.node.publish("greeter", sim.spawn_actor<greeter>(name));
        added.cluster = added.node.async_join_cluster(where, sim.use_pending()).get();
        sim.run_until_idle();
        return added;
    }

    template <class Port, class Message>
    auto ask(Port const& port, Message message) {
        return port.async_request(std::move(message), sim.use_pending());
    }

    /// Who owns each of `count` keys.
    std::vector<std::string> owners(iso::cluster const& cluster, int count) {
        std::vector<std::string> all;
        for (int i = 0; i < count; ++i) {
            auto const port = cluster.named_port<who_is_there>("greeter", std::to_string(i));
            all.push_back(ask(port, who_is_there{}).get());
        }
        return all;
    }

    std::uint64_t bytes_during(iso::duration length) {
        std::uint64_t const before = net.bytes_sent();
        sim.advance(length);
        return net.bytes_sent() - before;
    }

    bool has_reported(std::string_view text) const {
        return std::ranges::any_of(sim.report().link_troubles, [&](std::string const& each) {
            return each.find(text) != std::string::npos;
        });
    }

    iso::testing::simulation sim;
    iso::testing::network net{sim};
    std::deque<member_node> nodes;
};

}  // namespace harness
