#pragma once

#include <isolates/transport/config.hpp>
#include <isolates/transport/testing/detail/simulated_network.hpp>
#include <isolates/transport/testing/network.hpp>

namespace isolates::testing {

ISOLATES_TRANSPORT_COMPILED network::network(simulation& sim)
    : tcp_network(sim), state_(detail::simulated_network::of(state_of(sim))) {}

ISOLATES_TRANSPORT_COMPILED void network::set_broker_running(bool is_running) const {
    state().server.set_running(is_running);
}

ISOLATES_TRANSPORT_COMPILED std::uint64_t network::bytes_sent() const {
    return state().bytes_sent();
}

}  // namespace isolates::testing
