// Topics across a cluster: in virtual time, and once on a real NATS server.

#include "nats_process.hpp"
#include "simulated_cluster.hpp"
#include "site.hpp"

#include <isolates/patterns.hpp>

#include <algorithm>
#include <cstdint>
#include <future>
#include <numeric>
#include <string>
#include <vector>

namespace topics_test {

using namespace harness;
using iso::testing::probe;

namespace {

struct news {
    static constexpr std::string_view wire_name = "test.news";

    int number = 0;
};

struct gossip {
    static constexpr std::string_view wire_name = "test.gossip";

    int number = 0;
};

/// Is answered when so many have come.
struct await_news {
    using reply_type = std::vector<int>;

    std::size_t count = 0;
};

struct reader {
    using messages = iso::messages<news, await_news>;

    void operator()(news m) {
        seen.push_back(m.number);
        iso::unstash();
    }

    void operator()(iso::request<await_news> asked) const {
        seen.size() >= asked.message().count ? asked.reply(seen) : iso::stash(std::move(asked));
    }

    std::vector<int> seen;
};

struct newsroom : simulated_cluster {
    using simulated_cluster::simulated_cluster;

    static iso::topics<news> desk_of(member_node const& at) {
        return at.cluster.topics<news>("desk");
    }

    void flush(iso::topics<news> const& desk) {
        REQUIRE_FALSE(desk.async_flush(sim.use_pending()).error());
    }

    long dead_letters(std::string_view text) const {
        return std::ranges::count_if(sim.report().dead_letters, [&](std::string const& each) {
            return each.find(text) != std::string::npos;
        });
    }
};

}  // namespace

TEST_CASE_FIXTURE(newsroom, "a publication reaches the subscribers of all members, once each") {
    member_node const& a = join("a");
    member_node const& b = join("b");
    member_node const& c = join("c");
    probe<news> at_a(sim);
    probe<news> at_b(sim);
    probe<news> at_c(sim);
    desk_of(a).subscribe(">", at_a.sender());
    desk_of(b).subscribe("sport.*", at_b.sender());
    desk_of(b).subscribe("*.chess", at_b.sender());
    desk_of(c).subscribe("weather.>", at_c.sender());
    sim.run_until_idle();

    CHECK(desk_of(a) == desk_of(a));
    CHECK(desk_of(a).publish("sport.chess", {1}).sent == 2);
    CHECK(at_a.expect<news>().number == 1);
    CHECK(at_b.expect<news>().number == 1);
    CHECK(desk_of(b).publish("weather.oslo.rain", {2}).sent == 2);
    CHECK(at_a.expect<news>().number == 2);
    CHECK(at_c.expect<news>().number == 2);
    CHECK(a.cluster.topics<news>("other desk").publish("sport.chess", {3}).sent == 0);

    CHECK((at_a.silent_for(10min) && at_b.silent_for(0s) && at_c.silent_for(0s)));
    desk_of(a).publish("sport.golf", {4});  // The idle links have closed.
    CHECK(at_b.expect<news>().number == 4);
    CHECK(sim.report().dead_letters.empty());
    CHECK(sim.report().link_troubles.empty());
    CHECK(sim.shutdown().killed.empty());
}

TEST_CASE_FIXTURE(newsroom, "a publication's context values reach other members' subscribers") {
    static iso::context_key<std::string> const author{"test.author"};
    struct crediting_reader {
        using messages = iso::messages<news>;

        void operator()(news) const { to.send(author.get() != nullptr ? *author.get() : "none"); }

        iso::send_port<std::string> to;
    };

    auto const a = desk_of(join("a"));
    auto const b = desk_of(join("b"));
    probe<std::string> credits(sim);
    b.subscribe(">", sim.spawn_actor<crediting_reader>(credits.sender()));
    flush(a);
    {
        auto const guard = author.scoped("ann");
        a.publish("sport", {1});
    }
    a.publish("sport", {2});
    CHECK(credits.expect<std::string>() == "ann");
    CHECK(credits.expect<std::string>() == "none");
}

TEST_CASE_FIXTURE(newsroom, "a member is sent only what it has a subscriber for") {
    auto const a = desk_of(join("a"));
    auto const b = desk_of(join("b"));
    probe<news> heard(sim);
    b.subscribe("sport.*", heard.sender());
    sim.run_until_idle();

    std::uint64_t const before = net.bytes_sent();
    CHECK(a.publish("weather.oslo", {1}).sent == 0);
    sim.run_until_idle();
    CHECK(net.bytes_sent() == before);

    CHECK(a.publish("sport.golf", {2}).sent == 1);
    CHECK(heard.expect<news>().number == 2);
    b.unsubscribe("sport.*", heard.sender());
    flush(b);
    CHECK(a.publish("sport.golf", {3}).sent == 0);
}

TEST_CASE("after a flush every publication arrives, in order, whatever the schedule") {
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
        CAPTURE(seed);
        newsroom room(seed);
        auto const a = newsroom::desk_of(room.join("a"));
        auto const b = newsroom::desk_of(room.join("b"));
        room.sim.run_until_idle();

        probe<news> heard(room.sim);
        for (int round = 0; round < 5; ++round) {
            std::string const topic = "round." + std::to_string(round);
            b.subscribe(topic, heard.sender());
            room.flush(round % 2 == 0 ? a : b);
            a.publish(topic, {1});
            a.publish("round.0", {2});
            REQUIRE(heard.expect<news>().number == 1);
            REQUIRE(heard.expect<news>().number == 2);
        }
        CHECK(room.sim.shutdown().killed.empty());
        CHECK(room.sim.report().dead_letters.empty());
    }
}

TEST_CASE_FIXTURE(newsroom, "topics follow members that join later, leave and restart") {
    auto const a = desk_of(join("a"));
    probe<news> at_a(sim);
    a.subscribe("to.a", at_a.sender());
    sim.advance(1min);

    for (int life = 0; life < 3; ++life) {
        member_node& b = join("b");  // The last one replaces a member that is still running.
        CHECK(a.publish("to.b", {0}).sent == 0);

        probe<news> at_b(sim);
        desk_of(b).subscribe("to.b", at_b.sender());
        flush(desk_of(b));
        desk_of(b).publish("to.a", {life});
        CHECK(at_a.expect<news>().number == life);
        sim.run_until_idle();
        a.publish("to.b", {life});
        CHECK(at_b.expect<news>().number == life);

        if (life == 0) {
            CHECK_FALSE(b.node.async_shutdown(1s, sim.use_pending()).error());
            auto const result = a.publish("to.b", {0});
            CHECK(result.sent + result.missed == 0);
            CHECK(desk_of(b).publish("to.a", {0}).sent == 0);
            CHECK(desk_of(b).async_flush(sim.use_pending()).error());
        }
    }
    CHECK(sim.report().dead_letters.empty());
}

TEST_CASE_FIXTURE(newsroom, "what a partition loses is reported, and topics heal with it") {
    auto const a = desk_of(join("a"));
    auto const b = desk_of(join("b"));
    probe<news> heard(sim);
    b.subscribe("old", heard.sender());
    sim.run_until_idle();

    net.partition("a", "b");
    a.publish("old", {1});
    sim.advance(20s);
    CHECK(has_reported("\"b\""));
    CHECK(a.publish("old", {2}).missed == 1);
    CHECK(dead_letters("news") == 1);

    b.subscribe("new", heard.sender());
    SUBCASE("soon") {}
    SUBCASE("after the member has been forgotten") {
        sim.advance(2min);
        CHECK(a.publish("old", {2}).missed == 0);
    }
    net.heal();
    sim.advance(10s);
    a.publish("old", {3});
    a.publish("new", {4});
    CHECK(heard.expect<news>().number == 3);
    CHECK(heard.expect<news>().number == 4);
}

TEST_CASE_FIXTURE(newsroom, "a full subscriber of another member slows nobody, and is reported") {
    auto const a = desk_of(join("a"));
    auto const b = desk_of(join("b"));
    probe<news> quick(sim);
    b.subscribe("x", sim.spawn_actor<reader>({.paused = true, .capacity = 2}));
    b.subscribe("x", quick.sender());
    sim.run_until_idle();

    for (int i = 0; i < 10; ++i) {
        a.publish("x", {i});
        CHECK(quick.expect<news>(0s).number == i);
    }
    CHECK(dead_letters("full") == 8);
}

TEST_CASE_FIXTURE(newsroom, "a member that does not use the topics is sent nothing") {
    member_node const& a = join("a");
    member_node const& plain = join("plain");
    std::uint64_t const heartbeats = bytes_during(10s);

    probe<news> heard(sim);
    desk_of(a).subscribe(">", heard.sender());
    flush(desk_of(a));
    CHECK(desk_of(a).publish("x", {1}).sent == 1);
    sim.run_until_idle();
    CHECK(bytes_during(10s) < heartbeats * 11 / 10);
    CHECK(std::ranges::none_of(sim.report().isolates, [](auto const& each) {
        return each.name.find("link") != std::string::npos;
    }));
    CHECK(ask(plain.cluster.named_port<who_is_there>("greeter"), who_is_there{}).get() != "");
}

TEST_CASE_FIXTURE(newsroom, "topics with a bad name or another type are refused") {
    member_node const& a = join("a");
    member_node const& b = join("b");
    CHECK_THROWS_AS(a.cluster.topics<news>(""), iso::usage_error);
    CHECK_THROWS_AS(a.cluster.topics<news>(std::string(201, 'x')), iso::usage_error);
    CHECK_THROWS_AS(desk_of(a).publish("a..b", {}), iso::usage_error);
    CHECK_THROWS_WITH(a.cluster.topics<gossip>("desk"), doctest::Contains("another type"));

    probe<gossip> heard(sim);
    b.cluster.topics<gossip>("desk").subscribe(">", heard.sender());
    sim.run_until_idle();
    desk_of(a).publish("x", {1});
    CHECK(heard.silent_for(1s));
    CHECK(dead_letters("test.news") == 1);
}

TEST_CASE("topics cross a real NATS server, in order") {
    nats_process const server;
    iso::cluster_options const where{.servers = server.url()};
    site a(named("a"), where);
    site b(named("b"), where);
    auto const from = a.cluster.topics<news>("desk");
    auto const to = b.cluster.topics<news>("desk");
    auto const subscriber = b.rt.spawn_actor<reader>();
    to.subscribe("count.*", subscriber);

    // Names are announced in order, so whoever has heard of this one has heard of the topics.
    b.node.publish("ready", subscriber);
    a.await("ready");
    REQUIRE_FALSE(std::get<0>(outcome_of(from.async_flush())));

    std::vector<int> numbers(1000);
    std::iota(numbers.begin(), numbers.end(), 0);
    for (int const each : numbers) {
        REQUIRE(from.publish("count." + std::to_string(each % 7), {each}).sent == 1);
    }
    CHECK(subscriber.blocking_request(await_news{numbers.size()}) == numbers);
}

}  // namespace topics_test
