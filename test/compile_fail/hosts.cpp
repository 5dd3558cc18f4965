#include <isolates/actors/testing/tcp_network.hpp>

#include <memory>

namespace iso = isolates;

void add_host(iso::testing::tcp_network const& net) {
#if defined(CASE_move_only_argument)
    // error: a host starts again from copies of its arguments
    net.host("a", [](std::unique_ptr<int>) {}, std::make_unique<int>());
#else
    net.host("a", [](int) {}, 1);
#endif
}
