// How fast `explore` runs a whole service.
//
//   isolates-bench-explored_cluster explored_cluster THREADS [SCALE]
//
// In each run, three nodes join a cluster, and each sends deposits to the members that own their
// keys. Then one node is cut off until the others have lost it, and comes back. An operation is one
// run; the checksum is the sum of all deposits.
#include "../bench.hpp"

#include <isolates/testing.hpp>
#include <isolates/transport.hpp>
#include <isolates/transport/cluster.hpp>
#include <isolates/transport/testing/network.hpp>

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace {

namespace iso = isolates;
using namespace std::chrono_literals;
using bench::i64;

constexpr i64 members = 3;
constexpr i64 deposits_each = 4;

std::atomic<i64> deposited{0};

struct deposit {
    static constexpr std::string_view wire_name = "bench.deposit";
    using reply_type = i64;

    i64 cents = 0;
};

struct bank {
    using messages = iso::messages<deposit>;

    i64 operator()(deposit paid) const { return paid.cents; }
};

struct member {
    iso::node node;
    iso::cluster cluster;
};

void three_nodes(iso::testing::simulation& sim) {
    iso::testing::network const net{sim};
    iso::cluster_options where;
    where.servers = "nats://broker.invalid";

    std::vector<member> all;
    for (char const* const name : {"a", "b", "c"}) {
        iso::node node(sim, {.name = name, .key = "a key that is long enough for a cluster"});
        node.publish("bank", sim.spawn_actor<bank>());
        iso::cluster cluster = node.async_join_cluster(where, sim.use_pending()).get();
        all.push_back({std::move(node), std::move(cluster)});
    }
    sim.advance(1s);

    for (member const& each : all) {
        for (i64 cents = 1; cents <= deposits_each; ++cents) {
            auto const owner = each.cluster.named_port<deposit>("bank", std::to_string(cents));
            deposited += owner.async_request(deposit{cents}, sim.use_pending()).get();
        }
    }

    net.partition("a", "c");
    net.partition("b", "c");
    sim.advance(15s);
    ISOLATES_REQUIRE(all[0].cluster.members().size() == members - 1);
    net.heal();
    sim.advance(15s);
    ISOLATES_REQUIRE(all[0].cluster.members().size() == members);
}

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("isolates", argc, argv);
    if (bench::workload != "explored_cluster") {
        bench::unsupported();
    }
    bench::set_size(1000);
    bench::expect(bench::n, bench::n * members * bench::triangle(deposits_each));

    iso::testing::explore_options options{.runs = static_cast<std::size_t>(bench::n)};
    options.threads = static_cast<std::size_t>(bench::threads);

    bench::start();
    auto const result = iso::testing::explore(options, three_nodes);
    if (result.failed()) {
        bench::fail(1, result.error);
    }
    bench::done(deposited);
}
