// Members that leave gracefully, in virtual time and in many orders.

#include "simulated_cluster.hpp"

#include <cstdint>
#include <string>

namespace leaving_test {

using namespace harness;
using iso::testing::probe;

namespace {

using greeter_port = iso::send_port<who_is_there>;

/// Takes its time over each of two calls to another port, and answers as the second does.
class middleman {
public:
    using messages = iso::messages<who_is_there>;

    explicit middleman(greeter_port next) : next_(std::move(next)) {}

    asio::awaitable<std::string> operator()(who_is_there) {
        std::string answer;
        for (int i = 0; i < 2; ++i) {
            co_await iso::async_sleep(400ms);
            auto const [failure, name] = co_await next_.async_request(who_is_there{}, no_throw);
            answer = failure ? failure.message() : name;
        }
        co_return answer;
    }

private:
    greeter_port next_;
};

struct slow_greeter {
    using messages = iso::messages<who_is_there>;

    asio::awaitable<std::string> operator()(who_is_there) const {
        co_await iso::async_sleep(10ms);
        co_return "slow";
    }
};

/// Asks `count` times, or until the first failure, which it notes.
coroutine ask_often(greeter_port port, journal failures, long count) {
    for (; count > 0; --count) {
        if (auto const [failure, name] = co_await port.async_request(who_is_there{}, no_throw);
            failure) {
            failures.add(failure.message());
            co_return;
        }
    }
}

std::uint64_t const seeds = static_cast<std::uint64_t>(faults::scaled(1000, 40));

}  // namespace

TEST_CASE("no request fails that crosses a member's leaving, or its unpublishing") {
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        CAPTURE(seed);
        simulated_cluster world(seed);
        member_node& steady = world.join("steady");
        member_node& leaver = world.join("leaver");
        if (seed % 2 == 0) {
            world.owners(steady.cluster, 8);  // Otherwise the links are still to be made.
        }

        journal const failures;
        for (int i = 0; i < 4; ++i) {
            world.sim.spawn(ask_often, steady.cluster.named_port<who_is_there>("greeter"), failures,
                            10L);
            world.sim.spawn(ask_often,
                            steady.cluster.named_port<who_is_there>("greeter", std::to_string(i)),
                            failures, 10L);
        }
        world.ask(steady.cluster.named_port<who_is_there>("greeter"), who_is_there{});
        world.ask(steady.cluster.named_port<who_is_there>("greeter"), who_is_there{});
        if (seed % 3 != 0) {
            leaver.node.unpublish("greeter");
        }
        if (seed % 3 != 1) {
            CHECK_FALSE(leaver.node.async_shutdown(5s, world.sim.use_pending()).error());
        }
        world.sim.run_until_idle();

        CHECK(world.sim.now().time_since_epoch() < 1s);
        CHECK(failures.text() == "");
        CHECK(world.sim.report().dead_letters.empty());
        CHECK(world.sim.report().link_troubles.empty());
    }
}

TEST_CASE("no message is lost that crosses a member's leaving") {
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        CAPTURE(seed);
        simulated_cluster world(seed);
        member_node& steady = world.join("steady");
        member_node& leaver = world.join("leaver");
        auto const counter = world.sim.spawn_actor<recorder>();
        steady.node.publish("counter", counter);
        leaver.node.publish("counter", counter);
        world.sim.run_until_idle();

        world.sim.spawn(
            [](iso::send_port<numbered> port) -> coroutine {
                for (int i = 0; i < 50; ++i) {
                    port.send(numbered{});
                    co_await settle();
                }
            },
            steady.cluster.named_port<numbered>("counter"));
        CHECK_FALSE(leaver.node.async_shutdown(5s, world.sim.use_pending()).error());
        world.sim.run_until_idle();
        CHECK(counter.blocking_request(tally{}).count == 50);
    }
}

TEST_CASE_FIXTURE(simulated_cluster, "a request under way can still make calls, by any route") {
    member_node& caller = join("caller");
    member_node& middle = join("middle");
    member_node& third = join("third");
    auto const inner = sim.spawn_actor<greeter>("inner");
    auto next = middle.cluster.named_port<who_is_there>("inner");
    auto outer = caller.cluster.named_port<who_is_there>("outer");
    auto const look_up = [&] {
        sim.run_until_idle();
        return middle.cluster.async_lookup<who_is_there>("inner", sim.use_pending()).get();
    };
    auto const connect = [&](member_node& from, member_node& to) {
        std::string const url = to.node.async_listen("tls://host:0", sim.use_pending()).get();
        return from.node.async_connect(url, sim.use_pending()).get();
    };

    SUBCASE("to a third member") {
        third.node.publish("inner", inner);
    }
    SUBCASE("to a port of a third member") {
        third.node.publish("inner", inner);
        next = look_up();
    }
    SUBCASE("to the caller") {
        caller.node.publish("inner", inner);
    }
    SUBCASE("to a name that only its own node has") {
        middle.node.publish("inner", inner);
    }
    SUBCASE("to a port of its own node") {
        middle.node.publish("inner", inner);
        next = look_up();
    }
    SUBCASE("to a name that another member has taken over") {
        middle.node.publish("inner", sim.spawn_actor<greeter>("the one that leaves"));
        third.node.publish("inner", inner);
    }
    SUBCASE("for a request of its own node") {
        third.node.publish("inner", inner);
        outer = middle.cluster.named_port<who_is_there>("outer");
    }
    SUBCASE("over a link of its own") {
        third.node.publish("inner", inner);
        next = connect(middle, third).named_port<who_is_there>("inner");
    }
    SUBCASE("for a request over a link of its own") {
        third.node.publish("inner", inner);
        outer = connect(caller, middle).named_port<who_is_there>("outer");
    }
    middle.node.publish("outer", sim.spawn_actor<middleman>(next));
    sim.run_until_idle();

    auto under_way = ask(outer, who_is_there{});
    sim.advance(10ms);
    auto shutdown = middle.node.async_shutdown(5s, sim.use_pending());
    sim.run_until_idle();
    CHECK(names_in(third.cluster) == "caller third");
    CHECK(under_way.get() == "inner");
    CHECK_FALSE(shutdown.error());
    CHECK(sim.report().link_troubles.empty());
}

TEST_CASE_FIXTURE(simulated_cluster, "a shutdown that cuts a nested call off says so") {
    member_node& caller = join("caller");
    member_node& middle = join("middle");
    middle.node.publish(
        "outer", sim.spawn_actor<middleman>(middle.cluster.named_port<who_is_there>("greeter")));
    sim.run_until_idle();

    auto under_way = ask(caller.cluster.named_port<who_is_there>("outer"), who_is_there{});
    auto const start = sim.now();
    CHECK(middle.node.async_shutdown(500ms, sim.use_pending()).error() == iso::error::timed_out);
    CHECK(sim.now() - start == 500ms);
    CHECK(under_way.error() == iso::error::disconnected);
}

TEST_CASE_FIXTURE(simulated_cluster, "a steady load does not keep a member from leaving") {
    member_node& steady = join("steady");
    member_node& leaver = join("leaver");
    greeter_port port = leaver.cluster.named_port<who_is_there>("slow");
    SUBCASE("its own, on another member") {
        steady.node.publish("slow", sim.spawn_actor<slow_greeter>());
    }
    SUBCASE("its own, on itself") {
        leaver.node.publish("slow", sim.spawn_actor<slow_greeter>());
    }
    SUBCASE("another's, on a port that it has looked up") {
        leaver.node.publish("slow", sim.spawn_actor<slow_greeter>());
        sim.run_until_idle();
        port = steady.cluster.async_lookup<who_is_there>("slow", sim.use_pending()).get();
    }
    sim.run_until_idle();

    journal const failures;
    for (int i = 0; i < 2; ++i) {
        sim.spawn(ask_often, port, failures, 1'000'000L);
        sim.advance(15ms);
    }
    auto const start = sim.now();
    CHECK_FALSE(leaver.node.async_shutdown(5s, sim.use_pending()).error());
    CHECK(sim.now() - start < 200ms);

    sim.run_until_idle();
    std::string const closed = error_code(iso::error::closed).message();
    CHECK(failures.text() == closed + ' ' + closed);
}

TEST_CASE_FIXTURE(simulated_cluster, "members that leave together don't wait for each other") {
    member_node& a = join("a");
    member_node& b = join("b");
    member_node& c = join("c");
    for (member_node const& each : nodes) {
        owners(each.cluster, 10);
    }

    auto const start = sim.now();
    CHECK_FALSE(c.node.async_shutdown(0s, sim.use_pending()).error());
    auto first = a.node.async_shutdown(5s, sim.use_pending());
    CHECK_FALSE(b.node.async_shutdown(5s, sim.use_pending()).error());
    CHECK_FALSE(first.error());
    CHECK(sim.now() == start);
}

TEST_CASE_FIXTURE(simulated_cluster, "a crashed member holds a leave up for half of its grace") {
    member_node& a = join("a");
    net.partition(a.node, join("crashed").node);
    auto const start = sim.now();

    SUBCASE("or until it is lost") {
        CHECK_FALSE(a.node.async_shutdown(1h, sim.use_pending()).error());
        CHECK(sim.now() - start <= 6s);
    }
    SUBCASE("at most") {
        CHECK_FALSE(a.node.async_shutdown(2s, sim.use_pending()).error());
        CHECK(sim.now() - start == 1s);
    }
    SUBCASE("unless the node is destroyed") {
        auto shutdown = a.node.async_shutdown(1h, sim.use_pending());
        sim.advance(1s);
        iso::node(std::move(a.node)).name();
        CHECK_FALSE(shutdown.error());
        CHECK(sim.now() - start == 1s);
    }
}

TEST_CASE_FIXTURE(simulated_cluster, "an unpublished port is kept for the patience, no longer") {
    member_node& a = join("a");
    probe<iso::exit_notice> exits(sim);
    a.node.publish("job", sim.spawn_actor<recorder>({.on_exit = exits.sender()}));
    std::string const url = a.node.async_listen("tls://a:1", sim.use_pending()).get();
    iso::link const direct = join("b").node.async_connect(url, sim.use_pending()).get();

    CHECK(a.node.unpublish("job"));
    CHECK(ask(direct.named_port<tally>("job"), tally{}).error() == iso::error::unknown_name);
    CHECK(exits.silent_for(4s));
    exits.expect<iso::exit_notice>(2s);
}

}  // namespace leaving_test
