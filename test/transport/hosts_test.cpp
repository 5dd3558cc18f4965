// Nodes on simulated machines that crash and freeze.

#include "support.hpp"

#include <isolates/testing.hpp>
#include <isolates/transport/testing/network.hpp>

#include <string>

namespace hosts_test {
namespace {

using namespace harness;
using namespace iso::testing;

struct doubler {
    using messages = iso::messages<doubling>;

    long operator()(doubling asked) const { return 2 * asked.number; }
};

coroutine serve(std::string name) {
    iso::node_options const options{.name = std::move(name), .key = test_key};
    iso::node node(options);
    node.publish("doubler", iso::spawn_actor<doubler>());
    co_await node.async_listen("tls://0.0.0.0:7000");
    co_await iso::async_sleep(iso::duration::max());
}

/// A server on the host "a", and a link to it from the test.
struct linked_to_host {
    linked_to_host() {
        net.host("a", serve, "node a");
        sim.run_until_idle();
        client.add_state_listener(notices.sender());
        link = connect("a").get();
        CHECK(notices.expect<iso::link_notice>().state == iso::link_state::connected);
    }

    pending<iso::link> connect(std::string const& host) {
        return client.async_connect("tls://" + host + ":7000", sim.use_pending());
    }

    pending<long> ask() {
        return link.named_port<doubling>("doubler").async_request(doubling{21}, sim.use_pending());
    }

    simulation sim;
    network net{sim};
    probe<iso::link_notice> notices{sim};
    iso::node client{sim, {.name = "client", .key = test_key}};
    iso::link link;
};

TEST_CASE_FIXTURE(linked_to_host, "each host has its own nodes at the same port") {
    net.host("b", serve, "node b");
    sim.run_until_idle();
    CHECK(link.peer() == "node a");
    CHECK(connect("b").get().peer() == "node b");
    CHECK(connect(net.address_of("b").to_string()).get().peer() == "node b");
    CHECK(connect("localhost").error() == asio::error::connection_refused);
}

TEST_CASE_FIXTURE(linked_to_host, "a link learns of a crash by the silence, and comes back") {
    CHECK(ask().get() == 42);
    net.crash("a");
    CHECK(notices.silent_for(3s));
    CHECK(notices.expect<iso::link_notice>().state == iso::link_state::disconnected);
    for (live_isolate const& each : sim.report().isolates) {
        CHECK_FALSE(each.name.starts_with("a/"));
    }

    sim.advance(1min);
    net.restart("a");
    CHECK(notices.expect<iso::link_notice>(30s).state == iso::link_state::connected);
    CHECK(ask().get() == 42);
    CHECK(sim.report() == clean);
}

TEST_CASE_FIXTURE(linked_to_host, "a quick restart resets a link at its next write") {
    net.restart("a");
    sim.run_until_idle();
    auto const restarted_at = sim.now();
    CHECK(ask().error());
    CHECK(notices.expect<iso::link_notice>().state == iso::link_state::disconnected);
    CHECK(sim.now() == restarted_at);
    CHECK(notices.expect<iso::link_notice>().state == iso::link_state::connected);
    CHECK(ask().get() == 42);
}

TEST_CASE_FIXTURE(linked_to_host, "a link outlasts a short freeze or partition, but no long one") {
    net.freeze("a", 2s);
    auto answer = ask();
    sim.advance(1s);
    CHECK_FALSE(answer.ready());
    CHECK(answer.get() == 42);

    net.freeze("a", 1min);
    CHECK(notices.expect<iso::link_notice>().state == iso::link_state::disconnected);
    CHECK(notices.expect<iso::link_notice>(90s).state == iso::link_state::connected);

    net.partition("test", "a");
    CHECK(notices.expect<iso::link_notice>().state == iso::link_state::disconnected);
    net.heal();
    CHECK(notices.expect<iso::link_notice>(30s).state == iso::link_state::connected);
    CHECK(ask().get() == 42);
}

}  // namespace
}  // namespace hosts_test
