// Topics within one process.

#include "both.hpp"

#include <isolates/patterns.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace topic_test {

using namespace harness;
using iso::testing::probe;
using iso::testing::simulation;

namespace {

using tokens = std::vector<std::string>;

/// The rules, as plainly as they can be written.
bool matches(tokens const& pattern, tokens const& topic) {
    for (std::size_t i = 0; i < pattern.size(); ++i) {
        if (i == topic.size()) {
            return false;
        }
        if (pattern[i] == ">") {
            return true;
        }
        if (pattern[i] != "*" && pattern[i] != topic[i]) {
            return false;
        }
    }
    return pattern.size() == topic.size();
}

std::string joined(tokens const& all) {
    std::string text;
    for (std::string const& each : all) {
        text += (text.empty() ? "" : ".") + each;
    }
    return text;
}

tokens random_tokens(std::mt19937& random, bool has_wildcards) {
    constexpr std::array words{"a", "b", "a*", ">b", "*"};
    tokens made(1 + random() % 4);
    std::ranges::generate(made, [&] { return words.at(random() % (has_wildcards ? 5 : 4)); });
    if (has_wildcards && random() % 3 == 0) {
        made.back() = ">";
    }
    return made;
}

struct sink {
    using messages = iso::messages<int>;

    void operator()(int) const {}
};

struct numbered {
    std::size_t publisher = 0;
    int number = 0;
};

/// Copying it publishes, so a publication begins inside another.
struct echoing {
    echoing() = default;
    echoing(echoing&&) = default;
    echoing& operator=(echoing&&) = default;
    echoing& operator=(echoing const&) = delete;

    echoing(echoing const& other) : depth(other.depth), bus(other.bus) {
        if (depth > 0) {
            bus->publish("x", echoing(depth - 1, bus));
        }
    }

    echoing(int levels, iso::topics<echoing> const* to) : depth(levels), bus(to) {}

    int depth = 0;
    iso::topics<echoing> const* bus = nullptr;
};

}  // namespace

}  // namespace topic_test

template <>
struct isolates::is_sendable<topic_test::echoing> : std::true_type {};

namespace topic_test {

TEST_CASE("a publication reaches each matching subscriber once, until it unsubscribes") {
    on_both([]() -> coroutine {
        iso::topics<std::string> const bus;
        iso::receive_port<std::string> east;
        iso::receive_port<std::string> all;
        CHECK(bus.subscribe("time.*.east", east.sender()));
        CHECK(bus.subscribe("time.>", all.sender()));
        CHECK(bus.subscribe("time.us.east", all.sender()));
        CHECK_FALSE(bus.subscribe("time.>", all.sender()));

        CHECK(bus.publish("time.us.east", long_text).sent == 2);
        CHECK(bus.publish("time.us.east.atlanta", "deeper").sent == 1);
        CHECK(bus.publish("time", "too short").sent == 0);
        CHECK(bus.publish("Time.us.east", "another case").sent == 0);
        CHECK(co_await next(east) == long_text);
        CHECK(co_await next(all) == long_text);
        CHECK(co_await next(all) == "deeper");

        CHECK_FALSE(bus.unsubscribe("time.us.east", east.sender()));
        CHECK(bus.unsubscribe("time.*.east", east.sender()));
        CHECK(bus.unsubscribe(all.sender()));
        CHECK(bus.publish("time.us.east", "nobody").sent == 0);
        co_await bus.async_flush();
    });
}

TEST_CASE("matching agrees with a model, while subscriptions come and go") {
    for (std::uint32_t seed = 0; seed < 20; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        simulation sim;
        std::deque<probe<int>> ports;
        while (ports.size() < 5) {
            ports.emplace_back(sim);
        }
        std::vector<std::set<tokens>> model(ports.size());
        iso::topics<int> const bus;

        for (int step = 0; step < 300; ++step) {
            std::size_t const who = random() % ports.size();
            tokens pattern = random_tokens(random, true);
            if (auto const choice = random() % 8; choice < 2) {
                REQUIRE(bus.subscribe(joined(pattern), ports[who].sender()) ==
                        model[who].insert(pattern).second);
            } else if (choice == 2) {
                pattern = model[who].empty() || step % 2 == 0 ? pattern : *model[who].begin();
                REQUIRE(bus.unsubscribe(joined(pattern), ports[who].sender()) ==
                        (model[who].erase(pattern) == 1));
            }

            tokens const topic = random_tokens(random, false);
            bus.publish(joined(topic), step);
            sim.run_until_idle();
            for (std::size_t i = 0; i < ports.size(); ++i) {
                auto const is_match = [&](tokens const& each) { return matches(each, topic); };
                if (std::ranges::any_of(model[i], is_match)) {
                    REQUIRE(ports[i].expect<int>(0s) == step);
                }
                REQUIRE_FALSE(ports[i].has_message());
            }
        }
    }
}

TEST_CASE("a bad topic or pattern is refused with its fault") {
    using doctest::Contains;
    simulation sim;
    probe<int> const port(sim);
    iso::topics<int> const bus;
    for (char const* const text : {"", ".", ".a", "a.", "a..b"}) {
        CHECK_THROWS_WITH(bus.publish(text, 0), Contains("empty token"));
        CHECK_THROWS_WITH(bus.subscribe(text, port.sender()), Contains("empty token"));
    }
    CHECK_THROWS_WITH(bus.publish("a.*", 0), Contains("the topic \"a.*\" has a wildcard"));
    CHECK_THROWS_WITH(bus.publish(">", 0), Contains("wildcard"));
    CHECK_THROWS_WITH(bus.publish("a\nb", 0), Contains("white space"));
    CHECK_THROWS_WITH(bus.publish(std::string(1025, 'a'), 0), Contains("longer"));
    CHECK_THROWS_WITH(bus.subscribe("a.>.b", port.sender()), Contains("not its last"));
    CHECK_THROWS_WITH(bus.unsubscribe("a b", port.sender()), Contains("white space"));
    CHECK_THROWS_WITH(bus.subscribe("a", {}), Contains("empty port"));

    std::string const deepest = joined(tokens(512, "a"));
    bus.subscribe(deepest, port.sender());
    CHECK(bus.publish(deepest, 0).sent == 1);
    CHECK_THROWS_WITH(bus.publish("", 0), Contains("empty token"));
}

TEST_CASE_FIXTURE(world, "a full subscriber slows nobody, and each of its misses is reported") {
    run([]() -> coroutine {
        iso::topics<int> const bus;
        iso::receive_port<int> slow(2);
        iso::receive_port<int> quick;
        bus.subscribe("x", slow.sender());
        bus.subscribe("x", quick.sender());
        for (int i = 0; i < 5; ++i) {
            iso::publish_result<int> const result = bus.publish("x", i);
            CHECK(result.sent == (i < 2 ? 2 : 1));
            CHECK(result.missed == (i < 2 ? 0 : 1));
            CHECK(result.missed_by == std::vector(result.missed, slow.sender()));
            CHECK(co_await next(quick) == i);
        }
        CHECK(co_await next(slow) == 0);
        CHECK(co_await next(slow) == 1);
        CHECK(bus.publish("x", 5).sent == 2);
        CHECK(co_await next(slow) == 5);
        co_await next(quick);
    });
    CHECK(dead_letters.text() == "other other other");
}

TEST_CASE("closed subscribers are forgotten, whether or not anything is published to them") {
    simulation sim;
    iso::topics<int> const bus;
    std::vector<iso::actor_ref<sink>> gone;
    for (int i = 0; i < 200; ++i) {
        gone.push_back(sim.spawn_actor<sink>());
        bus.subscribe("client." + std::to_string(i), gone.back());
        gone.back().stop();
        sim.run_until_idle();
    }
    CHECK(gone.back().is_closed());
    CHECK_FALSE(bus.subscribe("late", gone.back()));

    auto const result = bus.publish("client.199", 0);
    CHECK(result.sent + result.missed == 0);
    CHECK_FALSE(bus.unsubscribe(gone.back()));
    CHECK(std::ranges::count_if(gone, [&](auto const& each) { return bus.unsubscribe(each); }) <
          20);
    CHECK(sim.report().dead_letters.empty());
}

TEST_CASE("a subscription keeps its actor alive, and no longer than it lasts") {
    on_both([]() -> coroutine {
        iso::topics<int> const bus;
        auto actor = iso::spawn_actor<sink>();
        iso::isolate const subscriber = actor.isolate();
        bus.subscribe("x", actor);
        CHECK(bus.publish("x", 1).sent == 1);
        bus.unsubscribe("x", std::exchange(actor, {}));
        CHECK(co_await end_of(subscriber) == iso::exit_reason::normal);
    });
}

TEST_CASE("publishers on several threads keep their order, while others subscribe") {
    on_both([]() -> coroutine {
        constexpr int count = 2000;
        iso::topics<numbered> const bus;
        iso::receive_port<numbered> all;
        bus.subscribe(">", all.sender());

        std::vector<iso::isolate> publishers;
        publishers.reserve(4);
        for (std::size_t i = 0; i < 4; ++i) {
            publishers.push_back(iso::spawn(
                [](iso::topics<numbered> to, std::size_t self) -> coroutine {
                    for (int number = 0; number < count; ++number) {
                        std::string const topic =
                            std::to_string(self) + '.' + std::to_string(number % 3);
                        iso::receive_port<numbered> own;
                        bool const listens = number % 10 == 0 && to.subscribe(topic, own.sender());
                        to.publish(topic, {self, number});
                        if (listens) {
                            numbered const heard = co_await next(own);
                            REQUIRE(heard.number == number);
                        }
                    }
                },
                bus, i));
        }
        std::array<int, 4> expected{};
        for (int i = 0; i < 4 * count; ++i) {
            numbered const got = co_await next(all);
            REQUIRE(got.number == expected.at(got.publisher)++);
        }
        for (iso::isolate const& each : publishers) {
            CHECK(co_await end_of(each) == iso::exit_reason::normal);
        }
    });
}

TEST_CASE("a publication may begin inside another, at any depth") {
    simulation sim;
    probe<echoing> const first(sim);
    probe<echoing> second(sim);
    iso::topics<echoing> const bus;
    bus.subscribe("x", first.sender());
    bus.subscribe("x", second.sender());
    CHECK(bus.publish("x", echoing(50, &bus)).sent == 2);
    for (int depth = 0; depth <= 50; ++depth) {
        REQUIRE(second.expect<echoing>().depth == depth);
    }
}

TEST_CASE("what is sent before a subscription arrives before any publication, in every schedule") {
    for (std::uint64_t seed = 1; seed <= 50; ++seed) {
        simulation sim{{.seed = seed}};
        probe<int> heard(sim);
        iso::topics<int> const bus;
        sim.spawn(
            [](iso::topics<int> to, iso::send_port<int> port) {
                port.send(1);
                to.subscribe("x", port);
            },
            bus, heard.sender());
        sim.spawn([](iso::topics<int> to) { to.publish("x", 2); }, bus);
        REQUIRE(heard.expect<int>() == 1);
    }
}

}  // namespace topic_test
