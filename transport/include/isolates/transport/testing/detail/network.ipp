#pragma once

#include <isolates/transport/config.hpp>
#include <isolates/transport/testing/detail/simulated_network.hpp>
#include <isolates/transport/testing/network.hpp>

namespace isolates::testing {

ISOLATES_TRANSPORT_COMPILED network::network(simulation& sim)
    : runtime_(*detail::access::inside<runtime>(sim)),
      state_(static_cast<detail::simulated_network&>(
          *runtime_.services.use<detail::network_source, detail::simulated_network>())) {}

ISOLATES_TRANSPORT_COMPILED void network::partition(std::string const& a,
                                                    std::string const& b) const {
    state().partition(a, b);
}

ISOLATES_TRANSPORT_COMPILED void network::heal() const {
    state().heal();
}

ISOLATES_TRANSPORT_COMPILED void network::set_broker_running(bool is_running) const {
    state().server.set_running(is_running);
}

ISOLATES_TRANSPORT_COMPILED std::uint64_t network::bytes_sent() const {
    return state().bytes_sent();
}

}  // namespace isolates::testing
