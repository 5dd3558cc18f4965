// Members of a cluster on simulated machines that crash and freeze.

#include <isolates/testing.hpp>
#include <isolates/transport/cluster.hpp>
#include <isolates/transport/testing/network.hpp>

#include <doctest/doctest.h>

#include <string>

namespace crashing_members_test {
namespace {

namespace iso = isolates;
using namespace std::chrono_literals;
using namespace iso::testing;

using coroutine = boost::asio::awaitable<void>;

constexpr char const* test_key = "a key of thirty-two bytes or more, for the tests";

struct doubling {
    static constexpr std::string_view wire_name = "crashing.doubling";
    using reply_type = long;

    long number = 0;
};

struct doubler {
    using messages = iso::messages<doubling>;

    long operator()(doubling asked) const { return 2 * asked.number; }
};

coroutine be_member(std::string name) {
    iso::node_options const options{.name = std::move(name), .key = test_key};
    iso::node node(options);
    node.publish("doubler", iso::spawn_actor<doubler>());
    iso::cluster const joined = co_await node.async_join_cluster("nats://broker.invalid");
    co_await iso::async_sleep(iso::duration::max());
}

TEST_CASE("a member that crashes or freezes is lost, and has not left") {
    simulation sim;
    network const net{sim};
    iso::node watcher{sim, {.name = "watcher", .key = test_key}};
    auto const cluster =
        watcher.async_join_cluster("nats://broker.invalid", sim.use_pending()).get();
    probe<iso::member_notice> notices{sim};
    cluster.add_member_listener(notices.sender());
    auto const next_state = [&] {
        for (;;) {
            if (auto const told = notices.expect<iso::member_notice>(1min); told.who.name == "a") {
                return told.state;
            }
        }
    };
    auto const port = cluster.named_port<doubling>("doubler");

    net.host("a", be_member, "a");
    CHECK(next_state() == iso::member_state::joined);
    sim.advance(2s);
    CHECK(port.blocking_request(doubling{1}) == 2);

    net.freeze("a", 20s);
    CHECK(next_state() == iso::member_state::lost);
    CHECK(next_state() == iso::member_state::joined);

    net.restart("a", 20s);
    CHECK(notices.silent_for(3s));
    CHECK(next_state() == iso::member_state::lost);
    for (live_isolate const& each : sim.report().isolates) {
        CHECK_FALSE(each.name.starts_with("a/"));
    }
    CHECK(next_state() == iso::member_state::joined);
    sim.advance(2s);
    CHECK(port.blocking_request(doubling{2}) == 4);
    CHECK(sim.report() == clean);
}

TEST_CASE("a member may crash after any step, and leaves nothing behind") {
    std::size_t crashes = 0;
    auto const found = explore({.runs = 40}, [&](simulation& sim) {
        network const net{sim};
        net.host("a", be_member, "a");
        net.host("b", be_member, "b");
        fault_window window = sim.faults().allow("a restarts", 2, [&] { net.restart("a"); });
        sim.advance(2s);
        window.close();
        crashes += window.calls();

        net.crash("a");
        net.crash("b");
        sim.run_until_idle();
        ISOLATES_REQUIRE(sim.report() == clean);
        ISOLATES_REQUIRE(sim.report().isolates.empty());
    });
    CHECK(found == passed);
    CHECK(crashes > 0);
}

}  // namespace
}  // namespace crashing_members_test
