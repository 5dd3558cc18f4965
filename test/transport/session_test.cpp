// What a link must neither lose nor confuse: between programs of different ages, through a third
// node, and under load.

#include "frames.hpp"
#include "support.hpp"

#include <isolates/testing.hpp>
#include <isolates/transport/testing/network.hpp>

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>
#include <boost/serialization/version.hpp>

#include <atomic>
#include <optional>
#include <variant>
#include <vector>

namespace session_test {

using namespace harness;
using namespace iso::testing;

using iso::error;

template <unsigned Version>
struct customer {
    static constexpr std::string_view wire_name = "test.customer";

    template <class Archive>
    void serialize(Archive& archive, unsigned version) {
        archive & name;
        if (version >= 2) {
            archive & country;
        }
        version_seen = version;
    }

    std::string name{};
    std::string country = "NO";
    unsigned version_seen = 0;
};

}  // namespace session_test

BOOST_CLASS_VERSION(session_test::customer<1>, 1)
BOOST_CLASS_VERSION(session_test::customer<2>, 2)

namespace session_test {

namespace before {

struct receipt {
    long amount = 0;
};

struct payment {
    static constexpr std::string_view wire_name = "test.payment";
    using reply_type = receipt;

    std::variant<long> amount{};
    iso::send_port<long> progress{};
    iso::isolate payer{};
};

}  // namespace before

namespace after {

struct receipt {
    long amount = 0;
    std::string currency = "EUR";
    iso::send_port<numbered> complaints{};
};

struct payment {
    static constexpr std::string_view wire_name = "test.payment";
    using reply_type = receipt;

    std::variant<long, double> amount{};
    iso::send_port<long> progress{};
    iso::isolate payer{};
    std::string currency = "EUR";
    iso::send_port<doubling> bank{};
    iso::isolate auditor{};
};

}  // namespace after

/// The same as `after::payment` to a link, but it asks more of the port.
struct greedy_payment {
    static constexpr std::string_view wire_name = "test.payment";
    using reply_type = after::receipt;

    std::variant<long> amount{};
    iso::send_port<long, numbered> progress{};
};

struct fetch {
    static constexpr std::string_view wire_name = "test.fetch";
    using reply_type = std::string;
};

constexpr std::size_t fetched_size = 10'000;
constexpr iso::link_limits small_limits{.waiting = 1'000'000};

/// It answers its requests in bursts, each larger than `small_limits`.
struct store {
    using messages = iso::messages<fetch>;

    static constexpr std::size_t burst = 150;

    void operator()(iso::request<fetch> asked) {
        kept.push_back(std::move(asked));
        if (kept.size() == burst) {
            for (iso::request<fetch>& each : std::exchange(kept, {})) {
                each.reply(std::string(fetched_size, 'x'));
            }
        }
    }

    std::vector<iso::request<fetch>> kept;
};

/// A node that listens under its name.
struct host : iso::node {
    host(simulation& given, std::string const& name, iso::link_limits limits = {})
        : iso::node(given, {.name = name, .key = test_key, .limits = limits}), sim(given) {
        async_listen("tls://" + name + ":1", sim.use_pending()).get();
    }

    iso::link call(host const& other) {
        return async_connect("tls://" + other.name() + ":1", sim.use_pending()).get();
    }

    simulation& sim;
};

struct pair_of_nodes {
    explicit pair_of_nodes(iso::link_limits limits = {})
        : server(std::in_place, sim, "server", limits), client(sim, "client", limits) {}

    simulation sim;
    network net{sim};
    std::optional<host> server;
    host client;
    iso::link link = client.call(*server);
};

/// The payer reaches the shop through a node that has the older types.
struct through_old_node {
    through_old_node() { relay.publish("shop", to_shop.named_port<before::payment>("shop")); }

    simulation sim;
    network net{sim};
    host shop{sim, "shop"};
    host relay{sim, "relay"};
    host payer{sim, "payer"};
    iso::link to_shop = relay.call(shop);
    iso::link to_relay = payer.call(relay);
    iso::send_port<after::payment> pay_to = to_relay.named_port<after::payment>("shop");
};

template <class Port>
long count_accepted(Port make_port) {
    long accepted = 0;
    while (accepted < 1'000 && !make_port().try_send(numbered{accepted + 1})) {
        ++accepted;
    }
    return accepted;
}

TEST_CASE_FIXTURE(pair_of_nodes, "a class crosses a link at the lower of its two versions") {
    probe<customer<1>> old_service{sim};
    probe<customer<2>> new_service{sim};
    server->publish("old", old_service.sender());
    server->publish("new", new_service.sender());

    link.named_port<customer<2>>("old").send(customer<2>{"Ada", "GB"});
    auto const downgraded = old_service.expect<customer<1>>();
    CHECK((downgraded.name == "Ada" && downgraded.country == "NO" && downgraded.version_seen == 1));

    link.named_port<customer<1>>("new").send(customer<1>{"Bob", "SE"});
    auto const upgraded = new_service.expect<customer<2>>();
    CHECK((upgraded.name == "Bob" && upgraded.country == "NO" && upgraded.version_seen == 1));

    link.named_port<customer<2>>("new").send(customer<2>{"Eva", "DK"});
    CHECK(new_service.expect<customer<2>>().country == "DK");
}

TEST_CASE_FIXTURE(pair_of_nodes, "an exit listener hears once of a restart within a heartbeat") {
    probe<iso::isolate> handles{sim};
    client.publish("handles", handles.sender());
    server->call(client).named_port<iso::isolate>("handles").send(sim.spawn(stay_alive));
    auto const far = handles.expect<iso::isolate>();

    probe<iso::send_port<iso::isolate>> ways_back{sim};
    server->publish("ways back", ways_back.sender());
    link.named_port<iso::send_port<iso::isolate>>("ways back").send(handles.sender());
    ways_back.expect<iso::send_port<iso::isolate>>().send(sim.spawn(stay_alive));
    auto const other = handles.expect<iso::isolate>();

    // One has come over a link that the server has dialled, and one over the client's own.
    probe<iso::exit_notice> exits{sim};
    far.add_exit_listener(exits.sender());
    other.add_exit_listener(exits.sender());
    sim.run_until_idle();

    SUBCASE("with a goodbye") {}
    SUBCASE("after a crash") {
        net.partition(client, *server);
    }
    server.reset();
    sim.advance(100ms);
    server.emplace(sim, "server");
    net.heal();

    auto const first = exits.expect<iso::exit_notice>(7s);
    auto const second = exits.expect<iso::exit_notice>(7s);
    CHECK(first.reason == iso::exit_reason::disconnected);
    CHECK(second.reason == iso::exit_reason::disconnected);
    CHECK(std::minmax(first.id, second.id) == std::minmax<iso::isolate_id>(far.id(), other.id()));
    CHECK(exits.silent_for(1min));

    // The handle does not come to mean an isolate of the new node.
    CHECK(other.async_join(sim.use_pending()).get().reason == iso::exit_reason::disconnected);
}

TEST_CASE_FIXTURE(pair_of_nodes, "two views of a port keep apart the types that have one name") {
    probe<customer<1>, customer<2>> service{sim};
    server->publish("first", iso::send_port<customer<1>>(service.sender()));
    server->publish("second", iso::send_port<customer<2>>(service.sender()));
    auto const first = link.async_lookup<customer<1>>("first", sim.use_pending()).get();
    auto second = link.async_lookup<customer<2>>("second", sim.use_pending()).get();

    second.send(customer<2>{"Ada"});
    CHECK(service.expect<customer<2>>().name == "Ada");
    second = {};
    sim.run_until_idle();
    first.send(customer<1>{"Bob"});
    CHECK(service.expect<customer<1>>().name == "Bob");
}

TEST_CASE_FIXTURE(through_old_node, "a request and its reply keep what an old node does not know") {
    probe<after::payment> till{sim};
    shop.publish("shop", till.sender());
    probe<long> progress{sim};
    probe<numbered> complaints{sim};

    auto paid = pay_to.async_request(after::payment{.amount = 100L,
                                                    .progress = progress.sender(),
                                                    .currency = "JPY",
                                                    .bank = sim.spawn_actor<recorder>()},
                                     sim.use_pending());
    auto asked = till.expect<after::payment>();
    CHECK(asked.message().currency == "JPY");
    CHECK(asked.message().bank.blocking_request(doubling{21}) == 42);
    asked.message().progress.send(1);
    CHECK(progress.expect<long>() == 1);

    asked.reply({100, "JPY", complaints.sender()});
    after::receipt const got = paid.get();
    CHECK(got.currency == "JPY");
    got.complaints.send(numbered{7});
    CHECK(complaints.expect<numbered>().number == 7);

    pay_to.send(after::payment{.amount = 0.5});
    CHECK(std::get<double>(till.expect<after::payment>().message().amount) == 0.5);
    CHECK(sim.report().dead_letters.empty());
}

TEST_CASE_FIXTURE(through_old_node, "a reply keeps its fields if an old handler has passed it on") {
    probe<after::payment> till{sim};
    probe<before::payment> front{sim};
    shop.publish("shop", till.sender());
    relay.publish("front", front.sender());

    auto paid = to_relay.named_port<after::payment>("front").async_request(after::payment{},
                                                                           sim.use_pending());
    to_shop.named_port<before::payment>("shop").send(front.expect<before::payment>());
    till.expect<after::payment>().reply({100, "JPY"});
    CHECK(paid.get().currency == "JPY");
}

TEST_CASE_FIXTURE(through_old_node, "handles work through an old node, also in an unknown field") {
    probe<after::payment> till{sim};
    shop.publish("shop", till.sender());
    iso::isolate const known = sim.spawn(stay_alive);
    iso::isolate const unknown = sim.spawn(stay_alive);

    pay_to.send(after::payment{.payer = known, .auditor = unknown});
    after::payment const got = till.expect<after::payment>().message();
    for (iso::isolate const& far : {got.payer, got.auditor}) {
        probe<long> pongs{sim};
        far.ping(pongs.sender(), 1L);
        pongs.expect<long>();

        auto joined = far.async_join(sim.use_pending());
        far.kill();
        CHECK(joined.get().reason == iso::exit_reason::killed);
    }
}

TEST_CASE_FIXTURE(through_old_node, "a port that is passed on comes back, and is released") {
    probe<after::payment> till{sim};
    shop.publish("shop", till.sender());
    probe<iso::exit_notice> exits{sim};
    {
        auto const bank = sim.spawn_actor<recorder>({.on_exit = exits.sender()});
        pay_to.send(after::payment{.bank = bank});
        auto const far = till.expect<after::payment>().message().bank;

        probe<after::payment> refunds{sim};
        payer.publish("refunds", refunds.sender());
        probe<iso::send_port<before::payment>> at_relay{sim};
        probe<iso::send_port<after::payment>> at_shop{sim};
        relay.publish("ports", at_relay.sender());
        shop.publish("ports", at_shop.sender());
        to_relay.named_port<iso::send_port<after::payment>>("ports").send(refunds.sender());
        to_shop.named_port<iso::send_port<before::payment>>("ports").send(
            at_relay.expect<iso::send_port<before::payment>>());

        at_shop.expect<iso::send_port<after::payment>>().send(after::payment{.bank = far});
        CHECK(refunds.expect<after::payment>().message().bank == bank.port());
    }
    exits.expect<iso::exit_notice>();
}

TEST_CASE_FIXTURE(through_old_node, "a port that is passed on takes only the types that it had") {
    probe<greedy_payment> till{sim};
    shop.publish("shop", till.sender());
    probe<long, numbered> wide{sim};
    probe<iso::send_port<long, numbered>> at_relay{sim};
    relay.publish("ports", at_relay.sender());
    to_relay.named_port<iso::send_port<long, numbered>>("ports").send(wide.sender());

    pay_to.send(after::payment{.progress = wide.sender()});
    auto const progress = till.expect<greedy_payment>().message().progress;
    progress.send(numbered{});
    progress.send(1L);
    CHECK(wide.expect<long>() == 1);
    CHECK(sim.report().dead_letters.size() == 1);
}

TEST_CASE_FIXTURE(through_old_node, "a request that can't be passed on fails with the reason") {
    CHECK(pay_to.async_request(after::payment{}, sim.use_pending()).error() == error::unknown_name);

    net.partition(relay, shop);
    sim.advance(10s);
    CHECK(pay_to.async_request(after::payment{}, sim.use_pending()).error() == error::disconnected);
    CHECK(sim.report().dead_letters.back().find("payment") != std::string::npos);
}

TEST_CASE("replies that outrun their link all arrive, and the requests behind them don't start") {
    pair_of_nodes both(small_limits);
    simulation& sim = both.sim;
    auto const actor = sim.spawn_actor<store>();
    both.server->publish("store", actor);
    auto const port = both.link.named_port<fetch>("store");

    // The second round finds the link as good as new.
    for (int round = 0; round < 2; ++round) {
        auto const paused = actor.isolate().pause();
        std::vector<decltype(port.async_request(fetch{}, sim.use_pending()))> replies;
        while (replies.size() < 3 * store::burst) {
            replies.push_back(port.async_request(fetch{}, sim.use_pending()));
        }
        sim.run_until_idle();
        actor.isolate().resume(paused);

        for (std::size_t i = 0; i < replies.size(); ++i) {
            CAPTURE(i);
            REQUIRE((i < store::burst ? replies[i].get().size() == fetched_size
                                      : replies[i].error() == error::full));
        }
    }
}

struct front {
    using messages = iso::messages<fetch>;

    explicit front(iso::send_port<fetch> given) : back(std::move(given)) {}

    void operator()(iso::request<fetch> asked) const { back.send(std::move(asked)); }

    iso::send_port<fetch> back;
};

TEST_CASE("a request that has been passed on is not refused for the replies that are ahead of it") {
    pair_of_nodes both(small_limits);
    simulation& sim = both.sim;
    auto const back = sim.spawn_actor<store>({.paused = true});
    both.server->publish("store", sim.spawn_actor<front>(back.port()));
    auto const port = both.link.named_port<fetch>("store");

    std::vector<decltype(port.async_request(fetch{}, sim.use_pending()))> replies;
    while (replies.size() < 3 * store::burst) {
        replies.push_back(port.async_request(fetch{}, sim.use_pending()));
    }
    sim.run_until_idle();
    back.isolate().resume(*back.isolate().pause_capability());

    for (auto& each : replies) {
        REQUIRE(each.get().size() == fetched_size);
    }
}

TEST_CASE("requests that were kept can all be answered at once, far past the link's limit") {
    pair_of_nodes both(small_limits);
    simulation& sim = both.sim;
    probe<fetch> service{sim};
    both.server->publish("store", service.sender());
    auto const port = both.link.named_port<fetch>("store");

    std::vector<decltype(port.async_request(fetch{}, sim.use_pending()))> replies;
    std::vector<iso::request<fetch>> kept;
    while (kept.size() < 500) {
        replies.push_back(port.async_request(fetch{}, sim.use_pending()));
        kept.push_back(service.expect<fetch>());
    }
    for (iso::request<fetch>& each : kept) {
        each.reply(std::string(fetched_size, 'x'));
    }
    for (auto& each : replies) {
        REQUIRE(each.get().size() == fetched_size);
    }
}

// A simulated stream takes all that it is given, so this needs a socket.
TEST_CASE("a peer that does not read its replies is refused more, and in the end cut off") {
    std::string const path =
        std::filesystem::temp_directory_path() / ("isolates-unread-" + std::to_string(::getpid()));
    auto const request = [](std::size_t call) {
        std::string const payload = frames::values(std::tuple(1, fetch{}));
        return frames::frame(33, frames::little_endian(payload.size(), 4) + payload +
                                     frames::values(1, 3, call, frames::id{}, std::string("store"),
                                                    fetch::wire_name));
    };
    std::atomic<error> refusal{};
    auto const note_refusal = [&](iso::dead_letter const& lost) { refusal = lost.reason; };

    iso::run({.threads = 2,
              .on_diagnostic = [](iso::diagnostic const&) {},
              .on_dead_letter = note_refusal},
             [&]() -> coroutine {
                 iso::node server(
                     {.patience = 60s, .limits = {.message_size = 50'000, .waiting = 200'000}});
                 iso::receive_port<fetch> store;
                 iso::receive_port<iso::link_notice> states;
                 server.publish("store", store.sender());
                 server.add_state_listener(states.sender());
                 co_await server.async_listen("unix://" + path);

                 asio::local::stream_protocol::socket mock(iso::this_isolate::executor());
                 mock.connect(path);
                 asio::write(mock, asio::buffer(frames::hello()));
                 std::vector<iso::request<fetch>> kept;
                 while (kept.size() < 100) {
                     asio::write(mock, asio::buffer(request(kept.size() + 1)));
                     kept.push_back(co_await store.async_receive());
                 }
                 for (iso::request<fetch>& each : kept) {
                     each.reply(std::string(40'000, 'x'));
                 }

                 iso::receive_port<numbered> marks;
                 server.publish("marks", marks.sender());
                 asio::write(mock,
                             asio::buffer(request(kept.size() + 1) +
                                          frames::message({std::byte{1}}, "marks", numbered{})));
                 co_await marks.async_receive();
                 CHECK(refusal == error::full);

                 if (::faults::scaled(10) ==
                     10) {  // It takes five seconds, so only the stress run waits.
                     co_await states.async_receive();
                     CHECK((co_await states.async_receive()).cause ==
                           iso::transport_error::peer_is_not_reading);
                 }
                 mock.close();
             });
}

TEST_CASE_FIXTURE(pair_of_nodes, "a named port is full at the capacity of an actor that is stuck") {
    auto const spawn_stuck = [this] {
        return sim.spawn_actor<recorder>({.paused = true, .capacity = 10});
    };
    auto port = link.named_port<numbered>("stuck");
    auto const same_port = [&] { return port; };

    SUBCASE("before its first message") {
        server->publish("early", spawn_stuck());
        auto early = link.named_port<numbered>("early");
        sim.run_until_idle();
        CHECK(count_accepted([&] { return early; }) == 10);
    }
    SUBCASE("that is published later") {
        sim.run_until_idle();
        server->publish("stuck", spawn_stuck());
        port.send(numbered{});
        sim.advance(20ms);
        CHECK(count_accepted(same_port) == 9);
    }
    SUBCASE("after a restart of its node") {
        server.reset();
        sim.run_until_idle();
        server.emplace(sim, "server");
        server->publish("stuck", spawn_stuck());
        sim.advance(2s);
        CHECK(count_accepted(same_port) == 10);
    }
    SUBCASE("that is asked for anew for each message") {
        server->publish("anew", spawn_stuck());
        auto const new_port = [this] { return link.named_port<numbered>("anew"); };
        new_port().send(numbered{});
        sim.run_until_idle();
        CHECK(count_accepted(new_port) == 9);
    }
}

}  // namespace session_test
