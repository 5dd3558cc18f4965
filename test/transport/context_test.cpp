// Context values across links, in virtual time.

#include "support.hpp"

#include <isolates/testing.hpp>
#include <isolates/transport/testing/network.hpp>

#include <string>

namespace context_test {

using namespace harness;
using namespace iso::testing;

struct tenant {
    std::string name;
    int tier = 0;
};

constexpr iso::context_key<std::string> text{"test.text"};
constexpr iso::context_key<long> number{"test.number"};
constexpr iso::context_key<tenant> owner{"test.owner"};
constexpr iso::context_key<int> local;

struct look {
    static constexpr std::string_view wire_name = "test.look";
    using reply_type = std::string;
};

struct looker {
    using messages = iso::messages<look>;

    std::string operator()(look) const {
        journal const seen;
        seen.add(text.get() != nullptr ? *text.get() : "-");
        seen.add(number.get() != nullptr ? std::to_string(*number.get()) : "-");
        seen.add(owner.get() != nullptr ? owner.get()->name : "-");
        seen.add(local.get() != nullptr ? "local" : "-");
        return seen.text();
    }
};

/// Sets one key, and asks the next.
struct amender {
    using messages = iso::messages<look>;

    asio::awaitable<std::string> operator()(look asked) const {
        auto const guard = number.scoped(2);
        co_return co_await next.async_request(asked);
    }

    iso::send_port<look> next;
};

/// The client reaches a `looker` on the server through the relay.
struct three_nodes {
    three_nodes() {
        server.publish("looker", sim.spawn_actor<looker>());
        iso::send_port<look> const looked = find(connect(relay, server), "looker");
        relay.publish("forwarded", looked);
        relay.publish("amended", sim.spawn_actor<amender>(looked));
        to_relay = connect(client, relay);
    }

    iso::link connect(iso::node& from, iso::node& to) {
        std::string const url = "tls://" + to.name() + ":1";
        to.async_listen(url, sim.use_pending()).get();
        return from.async_connect(url, sim.use_pending()).get();
    }

    iso::send_port<look> find(iso::link const& through, std::string const& name) {
        return through.async_lookup<look>(name, sim.use_pending()).get();
    }

    pending<std::string> ask(iso::send_port<look> const& port) {
        return port.async_request(look{}, sim.use_pending());
    }

    simulation sim;
    network net{sim};
    iso::node server{sim, {.name = "server", .key = test_key}};
    iso::node relay{sim, {.name = "relay", .key = test_key}};
    iso::node client{sim, {.name = "client", .key = test_key}};
    iso::link to_relay;
};

TEST_CASE_FIXTURE(three_nodes, "named context values cross links, and only with their message") {
    auto const forwarded = find(to_relay, "forwarded");
    auto const amended = find(to_relay, "amended");
    {
        std::string const bytes("any\0\xff", 5);
        auto const first = text.scoped(bytes);
        auto const second = number.scoped(-1);
        auto const third = owner.scoped({"acme", 3});
        auto const fourth = local.scoped(1);
        CHECK(ask(forwarded).get() == bytes + " -1 acme -");
        CHECK(ask(amended).get() == bytes + " 2 acme -");
    }
    CHECK(ask(forwarded).get() == "- - - -");
}

TEST_CASE("a link does not keep the context values that it was made with") {
    auto const guard = text.scoped("set-up");
    three_nodes nodes;
    auto const forwarded = nodes.find(nodes.to_relay, "forwarded");

    auto const none = iso::context_values().scoped();
    CHECK(nodes.ask(forwarded).get() == "- - - -");
}

TEST_CASE_FIXTURE(three_nodes, "a context value of another type is null, and reported once") {
    static constexpr iso::context_key<std::string> number_as_text{"test.number"};

    auto const forwarded = find(to_relay, "forwarded");
    auto const guard = number_as_text.scoped("12 apples");
    CHECK(ask(forwarded).get() == "- - - -");

    auto const troubles = sim.report().link_troubles;
    REQUIRE(troubles.size() == 1);
    CHECK(troubles.front().find("\"test.number\"") != std::string::npos);
}

TEST_CASE_FIXTURE(three_nodes, "context values past their limit fail the message, not the link") {
    auto const forwarded = find(to_relay, "forwarded");
    {
        auto const guard = text.scoped(std::string(20'000, 'x'));
        CHECK(ask(forwarded).error() == iso::error::too_large);
    }
    auto const guard = text.scoped(std::string(16'000, 'x'));
    CHECK(ask(forwarded).get().size() > 16'000);
}

}  // namespace context_test
