// What ports, requests and control do over a link, in virtual time.

#include "support.hpp"

#include <isolates/testing.hpp>
#include <isolates/transport/cluster/member.hpp>
#include <isolates/transport/testing/network.hpp>

#include <optional>
#include <random>
#include <vector>

namespace {

using namespace harness;
using namespace iso::testing;

using iso::error;
using iso::link_state;
using number_port = iso::send_port<long>;

iso::node_options options_for(std::string name, iso::link_limits limits = {}) {
    return {.name = std::move(name), .key = test_key, .limits = limits};
}

/// The node "client" with a link to the node "server".
struct two_nodes {
    explicit two_nodes(simulation& given, iso::link_limits limits = {})
        : sim(given), client(sim, options_for("client", limits)) {
        start_server(limits);
        link = client.async_connect("tls://server:1", sim.use_pending()).get();
    }

    void start_server(iso::link_limits limits = {}) {
        server.emplace(sim, options_for("server", limits));
        server->async_listen("tls://server:1", sim.use_pending()).get();
    }

    /// The client's port for one of the server's.
    template <class... Ms>
    iso::send_port<Ms...> share(iso::send_port<Ms...> const& port) {
        std::string const name = std::to_string(++names);
        server->publish(name, port);
        auto found = link.async_lookup<Ms...>(name, sim.use_pending()).get();
        server->unpublish(name);
        return found;
    }

    /// What arrives at the client when the server sends it `message`.
    template <class M>
    M carry(M message) {
        probe<M> at_client{sim};
        probe<iso::send_port<M>> at_server{sim};
        share(at_server.sender()).send(at_client.sender());
        at_server.template expect<iso::send_port<M>>().send(std::move(message));
        return at_client.template expect<M>();
    }

    void cut_for(iso::duration length) {
        net.partition("client", "server");
        sim.advance(length);
        net.heal();
        sim.advance(7s);
    }

    bool has_lost(std::string_view text) const {
        return std::ranges::any_of(sim.report().dead_letters, [&](std::string const& each) {
            return each.find(text) != std::string::npos;
        });
    }

    simulation& sim;
    network net{sim};
    std::optional<iso::node> server;
    iso::node client;
    iso::link link;
    int names = 0;
};

struct own_simulation {
    simulation own;
};

struct linked : own_simulation, two_nodes {
    explicit linked(iso::link_limits limits = {}) : two_nodes(own, limits) {}
};

struct local_only {
    int number = 0;
};

struct big_reply {
    static constexpr std::string_view wire_name = "test.big_reply";
    using reply_type = std::string;
};

struct chore {
    static constexpr std::string_view wire_name = "test.chore";
    using reply_type = void;
};

struct errand {
    static constexpr std::string_view wire_name = "test.errand";

    iso::request<doubling> asked{};
};

namespace older {
struct order {
    static constexpr std::string_view wire_name = "test.order";

    long amount = 0;
};
}  // namespace older

namespace newer {
struct order {
    static constexpr std::string_view wire_name = "test.order";

    long amount = 0;
    std::string currency = "EUR";
    iso::actor_ref<recorder> audit{};
};
}  // namespace newer

namespace clashing {
struct doubling {
    static constexpr std::string_view wire_name = "test.doubling";
    using reply_type = long;

    std::string number{};
};
}  // namespace clashing

namespace other_reply {
struct doubling {
    static constexpr std::string_view wire_name = "test.doubling";
    using reply_type = std::string;

    long number = 0;
};
}  // namespace other_reply

struct unwritable {
    static constexpr std::string_view wire_name = "test.unwritable";

    template <class Archive>
    void serialize(Archive& /*archive*/, unsigned /*version*/) {
        throw 1;  // Not even a std::exception.
    }
};

struct fragile {
    using messages = iso::messages<long>;

    void operator()(long) const { throw std::runtime_error("thrown"); }
};

TEST_CASE("a port of an interface crosses a link as one of its types does") {
    using api = iso::messages<long, iso::messages<std::string, long>>;
    simulation sim;
    two_nodes nodes(sim);
    probe<bool, api> target{sim};

    iso::send_port<api> const shared = nodes.share(iso::send_port<api>(target.sender()));
    shared.send("there");
    CHECK(target.expect<std::string>() == "there");

    probe<iso::send_port<std::string, long>> spelled{sim};
    nodes.server->publish("spelled", spelled.sender());
    nodes.link.named_port<iso::send_port<api>>("spelled").send(shared);
    spelled.expect<iso::send_port<std::string, long>>().send(1L);
    CHECK(target.expect<long>() == 1);

    nodes.carry(shared).send(2L);
    CHECK(target.expect<long>() == 2);
}

}  // namespace

TEST_CASE_FIXTURE(linked, "a request over a link gets its reply, or the reason why not") {
    probe<doubling, chore> service{sim};
    auto const port = share(service.sender());
    CHECK(link.peer() == "server");

    auto answered = port.async_request(doubling{21}, sim.use_pending());
    service.expect<doubling>().reply(42);
    CHECK(answered.get() == 42);

    auto done = port.async_request(chore{}, sim.use_pending());
    service.expect<chore>().reply();
    CHECK(done.error() == error_code());

    auto failed = port.async_request(doubling{}, sim.use_pending());
    service.expect<doubling>().fail(asio::error::access_denied);
    CHECK(failed.error() == asio::error::access_denied);

    auto dropped = port.async_request(doubling{}, sim.use_pending());
    service.expect<doubling>();
    CHECK(dropped.error() == error::dropped);
}

TEST_CASE_FIXTURE(linked, "a look-up names what is missing") {
    probe<long> service{sim};
    server->publish("numbers", service.sender());
    CHECK_THROWS_AS(server->publish("numbers", service.sender()), boost::system::system_error);
    CHECK_THROWS_AS(server->publish("isolates.directory", service.sender()), iso::usage_error);

    CHECK(link.async_lookup<long>("letters", sim.use_pending()).error() == error::unknown_name);
    CHECK(link.async_lookup<long, chore>("numbers", sim.use_pending()).error() ==
          error::unknown_message);
    CHECK(link.named_port<chore>("letters").async_request(chore{}, sim.use_pending()).error() ==
          error::unknown_name);
}

TEST_CASE_FIXTURE(linked, "ports, capabilities and handles keep their identity") {
    probe<long, chore> service{sim};
    number_port const original = service.sender();
    number_port const far = carry(original);
    CHECK(far != original);
    CHECK(far == carry(original));
    CHECK(far == share(service.sender()));
    CHECK_FALSE(carry(number_port()));

    probe<number_port, iso::isolate> returns{sim};
    auto const back = share(returns.sender());
    back.send(far);
    number_port const returned = returns.expect<number_port>();
    CHECK(returned == original);
    returned.send(7);
    CHECK(service.expect<long>() == 7);

    iso::capability const token;
    CHECK(carry(token) == token);

    probe<iso::value> values{sim};
    iso::value const carried = carry(iso::value::list_of(token, values.sender()));
    CHECK(carried[0].as<iso::capability>() == token);
    carried[1].as<iso::send_port<iso::value>>().send(iso::value("hello"));
    CHECK(values.expect<iso::value>() == iso::value("hello"));

    iso::isolate const subject = sim.spawn({.name = "subject"}, stay_alive);
    iso::isolate const far_subject = carry(subject);
    CHECK(far_subject.name() == "subject");
    CHECK(far_subject == carry(subject));
    back.send(far_subject);
    CHECK(returns.expect<iso::isolate>() == subject);
}

TEST_CASE("a capability can't be forged from another") {
    iso::capability const first;
    iso::capability const second;
    auto const bytes = iso::wire::encode(first);
    CHECK(iso::wire::decode<iso::capability>(bytes).value() == first);

    for (std::size_t i = 0; i < bytes.size(); ++i) {
        for (unsigned other = 1; other < 256; ++other) {
            auto changed = bytes;
            changed[i] ^= std::byte(other);
            auto const forged = iso::wire::decode<iso::capability>(changed);
            REQUIRE((!forged || *forged != second));
        }
    }
}

TEST_CASE_FIXTURE(linked, "an actor_ref crosses as its port alone, which keeps the actor alive") {
    probe<iso::exit_notice> exits{sim};
    auto far = carry(sim.spawn_actor<recorder>({.on_exit = exits.sender()}));
    CHECK(far.blocking_request(doubling{4}) == 8);
    CHECK_THROWS_AS(far.stop(), iso::usage_error);
    CHECK(exits.silent_for(1h));

    far = {};
    CHECK(exits.expect<iso::exit_notice>().reason == iso::exit_reason::normal);
}

TEST_CASE_FIXTURE(linked, "a port that closes is closed for the peer too") {
    auto const actor = sim.spawn_actor<recorder>();
    auto const far = share(actor.port());
    probe<iso::close_notice> closings{sim};
    far.add_close_listener(closings.sender());

    actor.stop();
    auto late = far.async_request(doubling{}, sim.use_pending());
    CHECK(late.error() == error::closed);
    closings.expect<iso::close_notice>();
    CHECK(far.try_send(numbered{}) == error::closed);
}

TEST_CASE("what can't cross is refused at the send, and the link stays up") {
    linked both({.message_size = 2'000});
    probe<local_only, numbered, big_reply> service{both.sim};
    auto const port = both.share(service.sender());

    CHECK(port.try_send(local_only{}) == error::not_serializable);
    CHECK_THROWS_AS(port.send(local_only{}), boost::system::system_error);
    CHECK(port.try_send(numbered{1, std::string(3'000, 'x')}) == error::too_large);
    CHECK(port.async_send(numbered{1, std::string(3'000, 'x')}, both.sim.use_pending()).error() ==
          error::too_large);

    auto asked = port.async_request(big_reply{}, both.sim.use_pending());
    service.expect<big_reply>().reply(std::string(3'000, 'x'));
    CHECK(asked.error() == error::too_large);

    port.send(numbered{2});
    CHECK(service.expect<numbered>().number == 2);
}

TEST_CASE_FIXTURE(linked, "an unknown and an undecodable message are named, and the next arrives") {
    server->publish("recorder", sim.spawn_actor<recorder>());
    auto const port = link.named_port<chore, clashing::doubling, tally>("recorder");

    CHECK(port.async_request(chore{}, sim.use_pending()).error() == error::unknown_message);
    CHECK(port.async_request(clashing::doubling{"two"}, sim.use_pending()).error() ==
          error::undecodable);
    CHECK(port.blocking_request(tally{}).count == 0);
    CHECK(has_lost("test.chore from \"client\""));
    CHECK(has_lost("test.doubling from \"client\""));
}

TEST_CASE_FIXTURE(linked, "appended fields work both ways, and a skipped port is released") {
    probe<older::order> old_service{sim};
    probe<newer::order> new_service{sim};
    server->publish("old", old_service.sender());
    server->publish("new", new_service.sender());

    probe<iso::exit_notice> exits{sim};
    link.named_port<newer::order>("old").send(
        newer::order{5, "USD", sim.spawn_actor<recorder>({.on_exit = exits.sender()})});
    CHECK(old_service.expect<older::order>().amount == 5);
    exits.expect<iso::exit_notice>();

    link.named_port<older::order>("new").send(older::order{6});
    newer::order const got = new_service.expect<newer::order>();
    CHECK(got.amount == 6);
    CHECK(got.currency == "EUR");
}

TEST_CASE_FIXTURE(linked,
                  "a reply that can't be decoded, or a serialize that throws, fails alone") {
    server->publish("recorder", sim.spawn_actor<recorder>());
    auto const port = link.named_port<other_reply::doubling, unwritable>("recorder");

    CHECK(port.async_request(other_reply::doubling{2}, sim.use_pending()).error() ==
          error::undecodable);
    CHECK(port.try_send(unwritable{}) == error::not_serializable);
    CHECK(link.named_port<doubling>("recorder").blocking_request(doubling{2}) == 4);
}

TEST_CASE_FIXTURE(linked, "a node that is assigned to closes, and one that is moved from refuses") {
    probe<iso::link_notice> states{sim};
    link.add_state_listener(states.sender());
    auto const spare = std::make_unique<iso::node>(sim, options_for("spare"));

    client = std::move(*spare);

    CHECK(client.name() == "spare");
    CHECK(states.expect<iso::link_notice>().state != link_state::connected);
    CHECK_THROWS_AS(spare->name(), iso::usage_error);
}

TEST_CASE_FIXTURE(linked, "a state listener that is removed hears no more, and the others do") {
    probe<iso::link_notice> removed{sim};
    probe<iso::link_notice> kept{sim};
    SUBCASE("of a link") {
        link.add_state_listener(removed.sender());
        link.add_state_listener(kept.sender());
        link.remove_state_listener(removed.sender());
        link.remove_state_listener(number_port());
    }
    SUBCASE("of a node") {
        client.add_state_listener(removed.sender());
        client.add_state_listener(kept.sender());
        client.remove_state_listener(removed.sender());
        client.remove_state_listener(number_port());
    }

    net.partition(client, *server);
    CHECK(kept.expect<iso::link_notice>(7s).state == link_state::disconnected);
    CHECK(removed.silent_for(1s));
}

TEST_CASE_FIXTURE(linked, "a close listener that is removed is not told, and the others are") {
    probe<iso::close_notice> removed{sim};
    probe<iso::close_notice> kept{sim};
    auto const actor = sim.spawn_actor<recorder>();
    iso::send_port<numbered> watched = actor;
    SUBCASE("of a local port") {}
    SUBCASE("of a remote port") {
        watched = share(watched);
    }

    watched.remove_close_listener(removed.sender());  // There are no listeners yet.
    watched.add_close_listener(removed.sender());
    watched.add_close_listener(kept.sender());
    watched.remove_close_listener(removed.sender());
    sim.run_until_idle();
    actor.stop();

    kept.expect<iso::close_notice>();
    CHECK(removed.silent_for(1s));
}

TEST_CASE_FIXTURE(linked, "empty handles, impossible options and a taken address are refused") {
    using iso::usage_error;
    CHECK_THROWS_AS(iso::link().peer(), usage_error);
    CHECK_THROWS_AS(client.publish("empty", number_port()), usage_error);
    CHECK_THROWS_AS(iso::node(sim, options_for(std::string(256, 'x'))), usage_error);
    CHECK_THROWS_AS(iso::node(sim, options_for("", {.message_size = 4096, .waiting = 8192})),
                    usage_error);
    CHECK_THROWS_AS(iso::async_spawn_process(sim, {.entry = "greet"}, sim.use_pending()).get(),
                    usage_error);
    CHECK(client.async_listen("tls://server:1", sim.use_pending()).error() ==
          asio::error::address_in_use);
}

TEST_CASE_FIXTURE(linked, "ports and requests can be passed on to a third node") {
    iso::node third(sim, options_for("third"));
    iso::link const to_client = [&] {
        client.async_listen("unix://client", sim.use_pending()).get();
        return third.async_connect("unix://client", sim.use_pending()).get();
    }();
    auto const actor = sim.spawn_actor<recorder>({.capacity = 4});
    client.publish("passed", share(actor.port()));

    auto const port = to_client.async_lookup<numbered, tally>("passed", sim.use_pending()).get();
    auto const paused = actor.isolate().pause();
    for (long number = 1; number <= 100; ++number) {
        port.send(numbered{number});
    }
    sim.run_until_idle();
    actor.isolate().resume(paused);
    record const seen = port.blocking_request(tally{});
    CHECK(seen.count == 100);
    CHECK(seen.faults == 0);

    probe<doubling> front{sim};
    probe<errand> back{sim};
    auto const errands = share(back.sender());
    auto answered = front.sender().async_request(doubling{3}, sim.use_pending());
    errands.send(errand{front.expect<doubling>()});
    back.expect<errand>().asked.reply(6);
    CHECK(answered.get() == 6);
}

TEST_CASE_FIXTURE(linked, "a port's capacity holds over a link, and async_send waits for room") {
    auto const actor = sim.spawn_actor<recorder>({.capacity = 10});
    auto const port = share(actor.port());
    auto const paused = actor.isolate().pause();

    long number = 0;
    while (!port.try_send(numbered{number + 1})) {
        ++number;
    }
    CHECK(number == 10);
    auto waiting = port.async_send(numbered{11}, sim.use_pending());
    sim.advance(1min);
    CHECK_FALSE(waiting.ready());

    // What is unhandled still counts after a cut.
    cut_for(10s);
    CHECK(waiting.error() == error::disconnected);
    CHECK(port.try_send(numbered{11}) == error::full);

    waiting = port.async_send(numbered{11}, sim.use_pending());
    actor.isolate().resume(paused);
    CHECK(waiting.error() == error_code());
    sim.run_until_idle();
    CHECK(port.blocking_request(tally{}).count == 11);
}

/// Stashes each number until it is told to take them. `Result` makes its handler a coroutine.
template <class Result>
struct postponer {
    using messages = iso::messages<numbered, bool, tally>;

    Result operator()(numbered message) {
        if constexpr (std::is_void_v<Result>) {
            take(message);
        } else {
            return take_later(message);
        }
    }

    void operator()(bool wanted) {
        is_taking = wanted;
        iso::unstash();
    }

    auto operator()(tally asked) { return taken(asked); }

    void take(numbered message) { is_taking ? taken(message) : iso::stash(message); }

    asio::awaitable<void> take_later(numbered message) {
        co_await iso::async_sleep(1ms);
        take(message);
    }

    recorder taken;
    bool is_taking = false;
};

TEST_CASE_TEMPLATE("a port's capacity bounds its stash of mail from a link", Result, void,
                   asio::awaitable<void>) {
    linked both;
    auto const actor = both.sim.spawn_actor<postponer<Result>>({.capacity = 10});
    auto const port = both.share(iso::send_port<numbered>(actor.port()));

    long sent = 0;
    for (int round = 0; round < 100; ++round) {
        sent += port.try_send(numbered{sent + 1}) ? 0 : 1;
        both.sim.advance(1s);
        if (round % 7 == 0) {
            actor.send(iso::urgent(false));  // All are stashed anew.
        }
    }
    CHECK(sent == 11);

    actor.send(iso::urgent(true));
    both.sim.advance(1min);
    for (int each = 0; each < 10; ++each) {
        CHECK_FALSE(port.try_send(numbered{++sent}));
    }
    both.sim.advance(1min);
    CHECK(actor.blocking_request(tally{}).count == 21);
}

TEST_CASE("a paused isolate takes no more than the limit, and blocks no neighbour") {
    linked both({.message_size = 10'000, .waiting = 1'000'000});
    auto const stuck = both.sim.spawn_actor<recorder>({.paused = true});
    auto const port = both.share(stuck.port());
    auto const neighbour = both.share(both.sim.spawn_actor<recorder>().port());
    iso::isolate const control = both.carry(stuck.isolate());

    long accepted = 0;
    while (!port.try_send(numbered{0, std::string(1'000, 'x')})) {
        ++accepted;
    }
    CHECK(accepted > 500);
    CHECK(accepted < 1'000);
    CHECK(neighbour.blocking_request(doubling{1}) == 2);

    control.kill(iso::priority::immediate);
    CHECK(control.async_join(both.sim.use_pending()).get().reason == iso::exit_reason::killed);
}

TEST_CASE_FIXTURE(linked, "a request that has timed out never starts") {
    auto const actor = sim.spawn_actor<recorder>({.paused = true});
    auto late = share(actor.port()).async_request(doubling{}, 1s, sim.use_pending());
    CHECK(late.error() == error::timed_out);
    sim.run_until_idle();

    actor.isolate().resume(*actor.isolate().pause_capability());
    sim.run_until_idle();
    CHECK(has_lost("doubling for recorder"));
    CHECK(sim.report().dead_letters.size() == 1);
}

TEST_CASE_FIXTURE(linked, "remote control is checked as local control is") {
    auto const actor = sim.spawn_actor<recorder>();
    auto const port = share(actor.port());
    iso::isolate const full = carry(actor.isolate());
    iso::isolate const weak = carry(iso::isolate(actor.isolate().control_port()));
    iso::isolate const forged(full.control_port(), iso::capability(), full.pause_capability());

    for (iso::isolate const& each : {weak, forged}) {
        each.pause();
        each.kill(iso::priority::immediate);
        each.stop();
        each.set_errors_fatal(false);
    }
    CHECK(port.blocking_request(doubling{1}) == 2);
    CHECK(sim.metrics().refused_control == 8);

    auto const paused = full.pause();
    auto held = port.async_request(doubling{2}, sim.use_pending());
    probe<local_only> pongs{sim};
    weak.ping(pongs.sender(), local_only{1});
    pongs.expect<local_only>();
    CHECK_FALSE(held.ready());
    full.resume(paused);
    CHECK(held.get() == 4);

    port.send(numbered{1});
    full.stop();
    CHECK(weak.async_join(sim.use_pending()).get() ==
          iso::exit_notice{full.id(), iso::exit_reason::normal});
    CHECK(full.async_join(sim.use_pending()).get().reason == iso::exit_reason::normal);
    CHECK(sim.report().dead_letters.empty());
}

TEST_CASE_FIXTURE(linked, "listeners hear of a remote isolate's errors, restarts and exit") {
    iso::supervisor const keeper = iso::spawn_supervisor(sim);
    auto const actor = keeper.spawn_actor<fragile>();
    auto const port = share(actor.port());
    probe<iso::error_notice, iso::restart_notice, iso::exit_notice> heard{sim};

    iso::isolate_id id = 0;
    {
        iso::isolate const far = carry(actor.isolate());
        id = far.id();
        far.add_error_listener(heard.sender());
        far.add_error_listener(heard.sender());
        far.add_restart_listener(heard.sender());
        far.add_exit_listener(heard.sender());
    }
    port.send(1);
    auto const failure = heard.expect<iso::error_notice>();
    CHECK(failure == iso::error_notice{id, "thrown"});
    CHECK(failure.message_type == "long");
    CHECK(heard.expect<iso::restart_notice>().id == id);
    actor.isolate().kill();
    CHECK(heard.expect<iso::exit_notice>() == iso::exit_notice{id, iso::exit_reason::killed});
}

TEST_CASE_FIXTURE(linked, "silence gives one notice, fails what is pending, and heals") {
    probe<iso::link_notice> states{sim};
    link.add_state_listener(states.sender());
    probe<doubling, long> service{sim};
    auto const port = share(service.sender());
    iso::isolate const far = carry(sim.spawn(stay_alive));
    auto joined = far.async_join(sim.use_pending());

    // A short one loses nothing.
    net.partition(client, *server);
    port.send(1);
    sim.advance(3s);
    net.heal();
    CHECK(service.expect<long>() == 1);
    CHECK(states.silent_for(1min));

    net.partition(client, *server);
    auto pending = port.async_request(doubling{}, 1h, sim.use_pending());
    CHECK(
        states.expect<iso::link_notice>(7s) ==
        iso::link_notice{"server", link_state::disconnected, iso::transport_error::peer_is_silent});
    CHECK(pending.error() == error::disconnected);
    CHECK(joined.get().reason == iso::exit_reason::disconnected);
    CHECK(port.try_send(2) == error::disconnected);
    CHECK(states.silent_for(30s));

    net.heal();
    CHECK(states.expect<iso::link_notice>(7s) == iso::link_notice{"server", link_state::connected});
    port.send(3);
    CHECK(service.expect<long>() == 3);
    far.kill();
    CHECK(far.async_join(sim.use_pending()).get().reason == iso::exit_reason::killed);
}

TEST_CASE_FIXTURE(linked, "a port that is dropped during a cut is released after it") {
    probe<iso::exit_notice> exits{sim};
    auto far = share(sim.spawn_actor<recorder>({.on_exit = exits.sender()}).port());
    auto const kept = share(sim.spawn_actor<recorder>().port());

    net.partition("client", "server");
    far = {};
    CHECK(exits.silent_for(20s));
    net.heal();
    exits.expect<iso::exit_notice>(7s);
    CHECK(kept.blocking_request(doubling{1}) == 2);
}

TEST_CASE_FIXTURE(linked, "a caller that stays away is forgotten") {
    probe<iso::exit_notice> exits{sim};
    auto const far = share(sim.spawn_actor<recorder>({.on_exit = exits.sender()}).port());
    cut_for(2min);
    exits.expect<iso::exit_notice>();
    CHECK(far.try_send(numbered{}) == error::closed);
}

TEST_CASE_FIXTURE(linked, "ports never reach a new incarnation, and a name does") {
    probe<long> before{sim};
    server->publish("numbers", before.sender());
    auto const looked_up = link.async_lookup<long>("numbers", sim.use_pending()).get();
    auto const named = link.named_port<long>("numbers");
    probe<iso::link_notice> states{sim};
    link.add_state_listener(states.sender());

    bool says_goodbye = true;
    SUBCASE("after a goodbye") {}
    SUBCASE("after a crash") {
        says_goodbye = false;
        net.partition("client", "server");
    }
    server.reset();
    sim.advance(says_goodbye ? 0s : 8s);
    net.heal();
    start_server();
    probe<long> after{sim};
    server->publish("numbers", after.sender());

    CHECK(states.expect<iso::link_notice>().state == link_state::disconnected);
    CHECK(states.expect<iso::link_notice>(7s) ==
          iso::link_notice{"server", link_state::connected, {}, true});
    CHECK(looked_up.try_send(1) == error::closed);
    named.send(2);
    CHECK(after.expect<long>() == 2);
    CHECK(before.silent_for(1min));
}

TEST_CASE_FIXTURE(linked, "a close sends what was accepted, and ends both sides") {
    probe<long> service{sim};
    auto const port = share(service.sender());
    probe<iso::link_notice> states{sim};
    probe<iso::link_notice> servers_states{sim};
    link.add_state_listener(states.sender());
    server->add_state_listener(servers_states.sender());

    port.send(1);
    link.close();
    CHECK(service.expect<long>() == 1);
    CHECK(states.expect<iso::link_notice>().state == link_state::closed);
    CHECK(servers_states.expect<iso::link_notice>() ==
          iso::link_notice{"client", link_state::disconnected});
    CHECK(servers_states.expect<iso::link_notice>().state == link_state::closed);
    CHECK(port.try_send(2) == error::closed);
    CHECK(link.async_lookup<long>("any", sim.use_pending()).error() == error::closed);

    server.reset();
    sim.join();
}

TEST_CASE_FIXTURE(linked, "a node's shutdown waits for answers, but only for its grace") {
    probe<doubling> service{sim};
    auto answered = share(service.sender()).async_request(doubling{}, sim.use_pending());
    auto asked = service.expect<doubling>();
    auto shutdown = server->async_shutdown(10s, sim.use_pending());
    sim.advance(5s);
    CHECK_FALSE(shutdown.ready());

    SUBCASE("answered") {
        asked.reply(1);
        CHECK(answered.get() == 1);
        CHECK(shutdown.error() == error_code());
    }
    SUBCASE("unanswered") {
        CHECK(shutdown.error() == error::timed_out);
        CHECK(answered.error() == error::disconnected);
    }
    CHECK(server->async_listen("tls://server:2", sim.use_pending()).error() ==
          iso::transport_error::node_closed);
}

TEST_CASE_FIXTURE(linked, "a node that shuts down takes new requests only while it has its own") {
    probe<doubling> service{sim};
    probe<doubling> clients_service{sim};
    auto const port = share(service.sender());
    probe<iso::send_port<doubling>> ports{sim};
    share(ports.sender()).send(clients_service.sender());
    auto const back = ports.expect<iso::send_port<doubling>>();
    auto first = port.async_request(doubling{}, sim.use_pending());
    auto asked = service.expect<doubling>();
    auto callback = back.async_request(doubling{}, sim.use_pending());
    auto shutdown = server->async_shutdown(10s, sim.use_pending());
    sim.run_until_idle();

    auto needed = port.async_request(doubling{}, sim.use_pending());
    service.expect<doubling>().reply(2);
    CHECK(needed.get() == 2);
    clients_service.expect<doubling>().reply(3);
    CHECK(callback.get() == 3);

    CHECK(port.async_request(doubling{}, sim.use_pending()).error() == error::closed);
    CHECK(link.async_lookup<long>("any", sim.use_pending()).error() == error::unknown_name);
    asked.reply(1);
    CHECK(first.get() == 1);
    CHECK(shutdown.error() == error_code());
}

TEST_CASE_FIXTURE(linked, "a node's shutdown tells of a request that the peer has cut off") {
    probe<doubling> service{sim};
    auto answered = share(service.sender()).async_request(doubling{}, sim.use_pending());
    auto const asked = service.expect<doubling>();
    auto shutdown = client.async_shutdown(10s, sim.use_pending());
    sim.run_until_idle();

    server.reset();
    CHECK(answered.error() == error::disconnected);
    CHECK(shutdown.error() == error::timed_out);
}

TEST_CASE_FIXTURE(linked, "a silent peer does not make a shutdown run out of its default grace") {
    sim.advance(1100ms);
    net.partition("client", "server");
    CHECK(sim.shutdown().killed.empty());
}

TEST_CASE_FIXTURE(linked, "a runtime's shutdown closes links after the last on_stop") {
    probe<long> service{sim};
    sim.spawn(
        [](number_port out) {
            stay_alive();
            iso::this_isolate::on_stop([out] { out.send(1); });
        },
        share(service.sender()));
    CHECK(sim.shutdown().killed.empty());
    CHECK(service.expect<long>() == 1);
}

TEST_CASE("in any order, messages to one isolate keep theirs across its ports") {
    auto const scenario = [](simulation& sim) {
        two_nodes both(sim);
        auto const actor = sim.spawn_actor<recorder>();
        both.server->publish("recorder", actor);
        auto const by_id = both.share(actor.port());
        auto const by_name = both.link.named_port<numbered>("recorder");
        for (long number = 1; number <= 6; number += 2) {
            by_id.send(numbered{number});
            by_name.send(numbered{number + 1});
        }
        record const seen = by_id.blocking_request(tally{});
        ISOLATES_REQUIRE(seen.count == 6 && seen.faults == 0);
    };
    CHECK(explore({.runs = static_cast<std::size_t>(::faults::scaled(500))}, scenario) == passed);
}

TEST_CASE("under random partitions, no gap goes untold and no export is left over") {
    for (long seed = 1; seed <= ::faults::scaled(100); ++seed) {
        CAPTURE(seed);
        std::mt19937 random(static_cast<unsigned>(seed));
        simulation sim({.seed = static_cast<std::uint64_t>(seed)});
        two_nodes both(sim);
        auto const actor = sim.spawn_actor<recorder>();
        both.server->add_state_listener(actor);
        auto const port = both.share(actor.port());
        probe<number_port> sink{sim};
        auto const ports = both.share(sink.sender());
        std::vector<number_port> passed_on;

        iso::group const passengers{{}};
        for (long number = 1; number <= 100; ++number) {
            port.send(numbered{number, std::string(random() % 20 == 0 ? 70'000 : 0, 'x')});
            passed_on.resize(random() % 3 + 1, sim.spawn_actor<fragile>({.group = passengers}));
            ports.send(passed_on.back());
            if (random() % 10 == 0) {
                random() % 2 == 0 ? both.net.partition("client", "server") : both.net.heal();
            }
            sim.advance(std::chrono::milliseconds(random() % 800));
        }
        both.cut_for(0s);

        passed_on.clear();
        while (sink.has_message()) {
            sink.expect<number_port>();
        }
        sim.run_until_idle();
        CHECK(actor.blocking_request(tally{}).faults == 0);
        CHECK(passengers.size() == 0);
    }
}

TEST_CASE("a node in a simulation needs a network, and the same key") {
    simulation sim;
    CHECK_THROWS_AS(iso::node(sim, options_for("early")), iso::usage_error);

    two_nodes const both(sim);
    iso::node stranger(sim, {.key = "another key, which is long enough"});
    CHECK(stranger.async_connect("tls://server:1", sim.use_pending()).error() ==
          iso::transport_error::not_authenticated);
    CHECK(stranger.async_connect("tls://server:2", sim.use_pending()).error() ==
          asio::error::connection_refused);
}

TEST_CASE("what gets past the limit waits at the sender, and control still arrives") {
    linked both({.waiting = 100'000});
    auto const stuck = both.sim.spawn_actor<recorder>({.paused = true});
    auto const port = both.share(stuck.port());
    iso::isolate const handle = both.carry(stuck.isolate());
    CHECK(port.try_send(numbered{1, std::string(30'000, 'x')}) == error::too_large);

    // A response is a notice, and so needs no room.
    iso::isolate const local = both.sim.spawn(stay_alive);
    for (long number = 1; number <= 10; ++number) {
        local.ping(port, numbered{number, std::string(20'000, 'x')});
    }
    both.sim.advance(1min);

    handle.resume(*handle.pause_capability());
    both.sim.advance(1s);
    CHECK(stuck.blocking_request(tally{}, 1s).count == 10);
}

TEST_CASE_FIXTURE(linked, "large and small messages arrive whole behind a backlog") {
    probe<numbered> service{sim};
    auto const port = share(service.sender());
    auto const padding_of = [](long number) {
        auto const size = static_cast<std::size_t>(number % 5 == 0 ? 9 : 70'000 * (1 + number % 3));
        return std::string(size, static_cast<char>('a' + number % 26));
    };

    long const count = 60;
    for (long number = 0; number < count; ++number) {
        port.send(numbered{number, padding_of(number)});
        if (number > 10) {
            sim.step();
        }
    }
    for (long number = 0; number < count; ++number) {
        CHECK((service.expect<numbered>().padding == padding_of(number)));
    }
}

TEST_CASE_FIXTURE(linked, "a notice that finds its port closed at the peer is no dead letter") {
    std::optional<probe<iso::member_notice, numbered>> listener(sim);
    auto const far = share(listener->sender());
    net.partition("client", "server");
    listener.reset();
    sim.run_until_idle();

    far.send(iso::member_notice{});
    far.send(numbered{});
    cut_for(0s);
    CHECK(has_lost("test.numbered"));
    CHECK_FALSE(has_lost("member_notice"));
}

TEST_CASE_FIXTURE(linked, "a port that has handled all its messages has all its capacity") {
    auto const actor = sim.spawn_actor<recorder>({.capacity = 100});
    auto const port = share(actor.port());
    for (long number = 1; number <= 20; ++number) {
        port.send(numbered{number});
    }
    sim.advance(20ms);

    long accepted = 0;
    while (!port.try_send(numbered{})) {
        ++accepted;
    }
    CHECK(accepted == 100);
}

TEST_CASE("cuts don't renew the room that a paused isolate has taken by name") {
    linked both({.waiting = 100'000});
    both.server->publish("stuck", both.sim.spawn_actor<recorder>({.paused = true}));
    auto const port = both.link.named_port<numbered>("stuck");

    long accepted = 0;
    for (int cut = 0; cut < 3; ++cut) {
        while (!port.try_send(numbered{0, std::string(1'000, 'x')})) {
            ++accepted;
        }
        both.sim.run_until_idle();
        both.cut_for(10s);
    }
    CHECK(accepted < 100);
}

TEST_CASE_FIXTURE(linked,
                  "error listeners outlast a cut, and an abandoned request holds nobody up") {
    auto const actor = sim.spawn_actor<fragile>({.errors_are_fatal = false});
    iso::isolate const far = carry(actor.isolate());
    probe<iso::error_notice, iso::exit_notice> heard{sim};
    far.add_error_listener(heard.sender());
    far.add_exit_listener(heard.sender());
    sim.run_until_idle();
    cut_for(10s);
    CHECK(heard.expect<iso::exit_notice>().reason == iso::exit_reason::disconnected);
    actor.send(1);
    CHECK(heard.expect<iso::error_notice>().what == "thrown");

    probe<doubling> service{sim};
    auto late = share(service.sender()).async_request(doubling{}, 1s, sim.use_pending());
    auto const held = service.expect<doubling>();
    CHECK(late.error() == error::timed_out);
    CHECK(server->async_shutdown(1h, sim.use_pending()).error() == error_code());
}
