#pragma once

#include <isolates/actors/testing/simulation.hpp>
#include <isolates/actors/testing/tcp_network.hpp>
#include <isolates/transport/node/node.hpp>

#include <cstdint>
#include <string>

namespace isolates::detail {
class simulated_network;
}  // namespace isolates::detail

namespace isolates::testing {

/// What the nodes of a simulation talk over, in place of sockets and TLS. They are ordinary nodes,
/// with their ordinary addresses, and run the same link protocol in virtual time.
///
/// A node is on the machine where it was made: see `host`. A machine's name or address leads to
/// its nodes alone, and any other host name to whichever node listens there. Two nodes trust each
/// other if they have a key in common, or name the same authority; no file is read. Any NATS
/// address leads to its one broker. Make it before the first node.
class network : public tcp_network {
public:
    /// A simulation has one network, which all of these refer to.
    explicit network(simulation& sim);

    using tcp_network::partition;

    void partition(node const& a, node const& b) const { partition(a.name(), b.name()); }

    /// Disconnects every cluster from the broker, until `start_broker`.
    void stop_broker() const { set_broker_running(false); }

    void start_broker() const { set_broker_running(true); }

    /// By all nodes so far, heartbeats included. A broker's message counts once for each receiver.
    std::uint64_t bytes_sent() const;

private:
    void set_broker_running(bool is_running) const;

    detail::simulated_network& state() const {
        prepare_change();
        return state_;
    }

    detail::simulated_network& state_;  // The runtime owns it.
};

}  // namespace isolates::testing

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/testing/detail/network.ipp>
#endif
