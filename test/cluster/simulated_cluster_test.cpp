// Membership and routing, in virtual time.

#include "simulated_cluster.hpp"

#include <isolates/transport/cluster/detail/cluster_cell.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <vector>

namespace simulated_cluster_test {

using namespace harness;
using iso::member_state;
using iso::testing::probe;

namespace {

std::string next_notice(probe<iso::member_notice>& heard) {
    constexpr std::array states{"joined", "changed", "left", "lost"};
    iso::member_notice const notice = heard.expect<iso::member_notice>();
    return notice.who.name + ' ' + states.at(static_cast<std::size_t>(notice.state));
}

/// A client of the broker that has no key. It records what is said to everybody, and to one member.
class eavesdropper final : iso::detail::broker_listener {
public:
    eavesdropper(iso::node& beside, std::string subject)
        : subject_(std::move(subject)),
          broker_(iso::detail::access::inside(beside)->setup.net->make_simulated_broker(
              *iso::detail::access::inside(beside)->runtime->schedules)) {
        broker_->start(*this, {subject_});
    }

    ~eavesdropper() { broker_->join(); }

    void say(iso::detail::byte_span message) const { broker_->publish(subject_, message); }

    void replay() const {
        for (auto const& each : heard) {
            say(each);
        }
    }

    /// The subject of whoever spoke first.
    std::string first_speakers_inbox() const {
        auto const first = iso::detail::announcement_codec("default").open(heard.front());
        return iso::detail::subjects("default").inbox_of(first->said.id);
    }

    std::vector<std::vector<std::byte>> heard;

private:
    void on_online(std::size_t) noexcept override {}
    void on_offline(error_code const&, std::string const&) noexcept override {}
    void on_closed() noexcept override {}

    void on_message(iso::detail::byte_span message) noexcept override {
        heard.emplace_back(message.begin(), message.end());
    }

    std::string subject_;
    std::shared_ptr<iso::detail::broker> broker_;
};

struct introduction {
    static constexpr std::string_view wire_name = "test.introduction";

    iso::send_port<who_is_there> port{};
};

}  // namespace

TEST_CASE_FIXTURE(simulated_cluster, "a member listener can be removed, and added again") {
    member_node& a = join("a");
    probe<iso::member_notice> heard(sim);
    a.cluster.add_member_listener(heard.sender());
    CHECK(next_notice(heard) == "a joined");

    a.cluster.remove_member_listener(heard.sender());
    join("b");
    CHECK(heard.silent_for(1min));

    a.cluster.add_member_listener(heard.sender());
    CHECK(next_notice(heard) == "a joined");
    CHECK(next_notice(heard) == "b joined");
}

TEST_CASE_FIXTURE(simulated_cluster, "listeners hear of members that join, change and leave") {
    member_node& a = join("a");
    probe<iso::member_notice> heard(sim);
    a.cluster.add_member_listener(heard.sender());
    CHECK(next_notice(heard) == "a joined");

    member_node& b = join("b");
    CHECK(next_notice(heard) == "b joined");
    CHECK(names_in(b.cluster) == "a b");

    b.node.publish("another", sim.spawn_actor<greeter>("b"));
    CHECK(heard.expect<iso::member_notice>(0s) ==
          iso::member_notice{{"b", {"another", "greeter"}}, member_state::changed});
    CHECK(heard.silent_for(1min));

    CHECK_FALSE(b.node.async_shutdown(1s, sim.use_pending()).error());
    CHECK(next_notice(heard) == "b left");
    CHECK(names_in(a.cluster) == "a");
    CHECK(b.cluster.members().empty());
    CHECK(ask(b.cluster.named_port<who_is_there>("greeter"), who_is_there{}).error() ==
          iso::error::closed);
    CHECK(heard.silent_for(1min));
    CHECK(sim.report().link_troubles.empty());
}

TEST_CASE_FIXTURE(simulated_cluster,
                  "a name is found on any node, for as long as its port is open") {
    member_node& a = join("a");
    member_node& b = join("b");
    auto const look_up = [&] {
        return a.cluster.async_lookup<doubling>("math", sim.use_pending());
    };
    CHECK(look_up().error() == iso::error::unknown_name);

    auto const math = sim.spawn_actor<recorder>();
    b.node.publish("math", math);
    sim.run_until_idle();
    CHECK(ask(look_up().get(), doubling{4}).get() == 8);
    CHECK(b.cluster.async_lookup<doubling>("math", sim.use_pending()).get());
    CHECK(a.cluster.async_lookup<who_is_there>("math", sim.use_pending()).error() ==
          iso::error::unknown_message);

    math.isolate().kill();
    sim.run_until_idle();
    CHECK(a.cluster.members().back().published == std::vector<std::string>{"greeter"});
    CHECK(ask(a.cluster.named_port<doubling>("math"), doubling{}).error() ==
          iso::error::unknown_name);
    CHECK(sim.report().dead_letters.size() == 1);
}

TEST_CASE_FIXTURE(simulated_cluster, "members take turns, the sender's own node too") {
    member_node& a = join("a");
    join("b");
    join("c");

    std::map<std::string, int> served;
    for (int i = 0; i < 30; ++i) {
        ++served[ask(a.cluster.named_port<who_is_there>("greeter"), who_is_there{}).get()];
    }
    CHECK(served == std::map<std::string, int>{{"a", 10}, {"b", 10}, {"c", 10}});
}

TEST_CASE_FIXTURE(simulated_cluster, "turns go on while a member's earlier self is forgotten") {
    member_node& a = join("a");
    member_node& old = join("b");
    join("c");
    old.node.async_shutdown(0s, sim.use_pending()).get();
    join("b");

    auto const port = a.cluster.named_port<who_is_there>("greeter");
    std::vector<std::string> served;
    for (int i = 0; i < 24; ++i) {
        served.push_back(ask(port, who_is_there{}).get());
        sim.advance(500ms);
    }
    CHECK(std::equal(served.begin() + 3, served.end(), served.begin()));
}

TEST_CASE_FIXTURE(simulated_cluster, "a join or a leave moves only that member's share of keys") {
    constexpr int keys = 400;
    member_node& a = join("a");
    member_node& b = join("b");
    join("c");
    auto const before = owners(a.cluster, keys);
    CHECK(owners(b.cluster, keys) == before);

    member_node& d = join("d");
    auto const after = owners(a.cluster, keys);
    CHECK(std::ranges::equal(
        before, after, [](auto const& was, auto const& is) { return is == was || is == "d"; }));
    for (char const* const name : {"a", "b", "c", "d"}) {
        CHECK(std::abs(std::ranges::count(after, name) - keys / 4) < keys / 12);
    }

    d.node.async_shutdown(0s, sim.use_pending()).get();
    CHECK(owners(a.cluster, keys) == before);
}

TEST_CASE("the hash of a key is the same everywhere") {
    // FNV-1a of "foobar" is among its authors' test vectors, and the other is SplitMix64's first
    // output for the seed zero.
    CHECK(iso::detail::portable_hash("foobar") == iso::detail::mix_bits(0x8594'4171'f739'67e8));
    CHECK(iso::detail::mix_bits(0x9e37'79b9'7f4a'7c15) == 0xe220'a839'7b1d'cdaf);
}

TEST_CASE_FIXTURE(simulated_cluster,
                  "sends wait in order for their link, even through a shutdown") {
    member_node& a = join("a");
    member_node& b = join("b");
    auto const counter = sim.spawn_actor<recorder>();
    b.node.publish("counter", counter);
    sim.run_until_idle();

    net.stop_broker();
    auto const port = a.cluster.named_port<numbered>("counter");
    for (long i = 1; i <= 100; ++i) {
        port.send(numbered{i});
    }
    sim.advance(2s);
    net.start_broker();
    SUBCASE("open") {
        sim.advance(3s);
    }
    SUBCASE("closing") {
        CHECK_FALSE(a.node.async_shutdown(0s, sim.use_pending()).error());
    }

    record const seen = counter.blocking_request(tally{});
    CHECK(seen.count == 100);
    CHECK(seen.faults == 0);
}

TEST_CASE_FIXTURE(simulated_cluster,
                  "what waits for a member that never answers is not lost silently") {
    member_node& a = join("a");
    member_node& b = join("b");
    b.node.publish("counter", sim.spawn_actor<recorder>());
    sim.run_until_idle();

    net.partition(a.node, b.node);
    auto const port = a.cluster.named_port<numbered, doubling>("counter");
    port.send(numbered{1});
    CHECK(ask(port, doubling{}).error() == iso::error::disconnected);
    CHECK(sim.now().time_since_epoch() < 7s);
    CHECK(has_reported("bytes had not been sent"));
}

TEST_CASE_FIXTURE(simulated_cluster,
                  "async_send waits for room, and a full member is passed over") {
    member_node& a = join("a", {.limits = {.message_size = 1024, .waiting = 16'384}});
    member_node& b = join("b");
    auto const slow = sim.spawn_actor<recorder>();
    b.node.publish("counter", slow);
    auto const resume = slow.isolate().pause();
    sim.run_until_idle();

    auto const port = a.cluster.named_port<numbered>("counter");
    long sent = 0;
    while (!port.try_send(numbered{sent + 1})) {
        REQUIRE(++sent < 1000);
    }
    CHECK(port.try_send(numbered{}) == iso::error::full);
    auto waiting = port.async_send(numbered{sent + 1}, sim.use_pending());
    sim.advance(20s);
    CHECK_FALSE(waiting.ready());

    SUBCASE("the member goes on") {
        sim.advance(10min);  // A new link would have new credit, so this one is not idle.
        CHECK_FALSE(waiting.ready());
        slow.isolate().resume(resume);
        CHECK_FALSE(waiting.error());
        sim.run_until_idle();
        CHECK(slow.blocking_request(tally{}).last == sent + 1);
        CHECK(slow.blocking_request(tally{}).faults == 0);
        sim.advance(3min);
        CHECK(sim.metrics().links == 0);
    }
    SUBCASE("another one joins") {
        auto const quick = sim.spawn_actor<recorder>();
        join("c").node.publish("counter", quick);
        CHECK_FALSE(waiting.error());
        port.send(numbered{});
        port.send(numbered{});
        sim.run_until_idle();
        CHECK(quick.blocking_request(tally{}).count == 3);
    }
    SUBCASE("the name goes") {
        b.node.unpublish("counter");
        CHECK(waiting.error() == iso::error::unknown_name);
    }
    SUBCASE("the node closes") {
        CHECK_FALSE(a.node.async_shutdown(0s, sim.use_pending()).error());
        CHECK(waiting.error());
    }
}

TEST_CASE_FIXTURE(simulated_cluster, "each side of a partition serves every key, until it heals") {
    member_node& a = join("a");
    member_node& b = join("b");
    auto const whole = owners(a.cluster, 20);
    auto const bs_own = b.cluster.named_port<who_is_there>(
        "greeter", std::to_string(std::ranges::find(whole, "b") - whole.begin()));
    probe<iso::member_notice> heard(sim);
    a.cluster.add_member_listener(heard.sender());
    CHECK(next_notice(heard) == "a joined");
    CHECK(next_notice(heard) == "b joined");

    SUBCASE("between the nodes") {
        net.partition(a.node, b.node);
    }
    SUBCASE("from the broker") {
        net.stop_broker();
    }
    CHECK(heard.silent_for(4s));
    CHECK(next_notice(heard) == "b lost");
    sim.advance(2s);
    CHECK(owners(a.cluster, 20) == std::vector<std::string>(20, "a"));
    CHECK(owners(b.cluster, 20) == std::vector<std::string>(20, "b"));
    CHECK(ask(bs_own, who_is_there{}).get() == "b");

    net.heal();
    net.start_broker();
    CHECK(next_notice(heard) == "b joined");
    CHECK(owners(a.cluster, 20) == whole);
}

TEST_CASE_FIXTURE(simulated_cluster,
                  "a node that joins under a member's name replaces it at once") {
    member_node& a = join("a");
    member_node& old = join("b");
    old.node.publish("old", sim.spawn_actor<greeter>("old b"));
    sim.advance(10ms);
    auto const old_port = a.cluster.async_lookup<who_is_there>("old", sim.use_pending()).get();
    probe<iso::member_notice> heard(sim);
    a.cluster.add_member_listener(heard.sender());
    next_notice(heard);
    next_notice(heard);

    join("b");
    CHECK(next_notice(heard) == "b lost");
    CHECK(next_notice(heard) == "b joined");
    CHECK(ask(old_port, who_is_there{}).error() == iso::error::closed);
    CHECK(owners(a.cluster, 20) != std::vector<std::string>(20, "a"));
    CHECK(heard.silent_for(1min));
    CHECK(has_reported("has two nodes called \"b\""));
}

TEST_CASE_FIXTURE(simulated_cluster, "a restart closes the ports of the earlier self") {
    member_node& a = join("a");
    probe<introduction> at_a(sim);
    a.node.publish("first", at_a.sender());
    member_node& old = join("b");
    auto const at_b = sim.spawn_actor<greeter>("old b");
    old.node.publish("old", at_b);
    old.cluster.named_port<introduction>("first").send(introduction{at_b});
    auto const received = at_a.expect<introduction>().port;
    auto const looked_up = a.cluster.async_lookup<who_is_there>("old", sim.use_pending()).get();

    auto const cut_off_until_lost = [&] {
        net.partition(a.node, old.node);
        sim.advance(10s);
        CHECK(names_in(a.cluster) == "a");
    };
    error_code expected = iso::error::closed;
    SUBCASE("at once") {
        sim.advance(10ms);
        join("b");
    }
    SUBCASE("after it was lost") {
        cut_off_until_lost();
        CHECK_FALSE(old.node.async_shutdown(0s, sim.use_pending()).error());
        net.heal();
        join("b");
    }
    SUBCASE("but a partition that heals does not") {
        cut_off_until_lost();
        net.heal();
        sim.advance(10s);
        expected = {};
    }
    CHECK(ask(received, who_is_there{}).error() == expected);
    CHECK(ask(looked_up, who_is_there{}).error() == expected);
}

TEST_CASE_FIXTURE(simulated_cluster, "a member that claims another's id does not get its link") {
    namespace detail = iso::detail;
    member_node& a = join("a");
    eavesdropper to_all(a.node, "isolates.default.all");
    sim.advance(1s);
    eavesdropper to_a(a.node, to_all.first_speakers_inbox());
    join("b").node.publish("honest", sim.spawn_actor<greeter>("b"));
    sim.run_until_idle();

    detail::announcement_codec const codec("default");
    detail::announcement const of_a = codec.open(to_all.heard.front())->said;
    detail::announcement const claim{.about = detail::announcement::topic::profile,
                                     .name = "impostor",
                                     .id = codec.open(to_a.heard.front())->said.id,
                                     .stamp = 1,
                                     .revision = 1,
                                     .to = of_a.id,
                                     .answers = of_a.stamp,
                                     .page = detail::profile_page{.total = 1, .names = {"bait"}}};
    to_a.say(codec.seal(claim, *make_authenticator(detail::access::inside(a.node)->setup)).bytes());
    sim.run_until_idle();
    REQUIRE(names_in(a.cluster) == "a b impostor");

    auto baited = ask(a.cluster.named_port<who_is_there>("bait"), who_is_there{});
    CHECK_FALSE(ask(a.cluster.named_port<who_is_there>("honest"), who_is_there{}).error());
    CHECK(baited.error());
}

TEST_CASE_FIXTURE(simulated_cluster, "a port that is passed on works while the node between does") {
    member_node& a = join("a");
    member_node& b = join("b");
    member_node& c = join("c");
    a.node.publish("first", sim.spawn_actor<greeter>("a"));
    probe<introduction> at_c(sim);
    c.node.publish("third", at_c.sender());
    sim.run_until_idle();

    auto const third = b.cluster.named_port<introduction>("third");
    SUBCASE("looked up") {
        third.send(
            introduction{b.cluster.async_lookup<who_is_there>("first", sim.use_pending()).get()});
    }
    SUBCASE("named") {
        third.send(introduction{b.cluster.named_port<who_is_there>("first")});
    }
    auto const passed = at_c.expect<introduction>().port;
    CHECK(ask(passed, who_is_there{}).get() == "a");
    sim.advance(10min);
    CHECK(ask(passed, who_is_there{}).get() == "a");

    net.partition(b.node, c.node);
    CHECK(ask(passed, who_is_there{}).error() == iso::error::disconnected);
    sim.advance(2min);
    CHECK(ask(passed, who_is_there{}).error() == iso::error::closed);
}

TEST_CASE_FIXTURE(simulated_cluster, "nodes with another key or cluster name are no members") {
    member_node& a = join("a", {}, {.name = "shop"});
    join("b", {}, {.name = " shop\n"});
    join("elsewhere", {}, {.name = "shop.* >"});
    CHECK(sim.report().link_troubles.empty());

    member_node& intruder = join("b", {.key = "another key, which is as long"}, {.name = "shop"});
    sim.advance(10s);
    CHECK(names_in(a.cluster) == "a b");
    CHECK(names_in(intruder.cluster) == "b");
    CHECK(owners(a.cluster, 20) != std::vector<std::string>(20, "a"));
    CHECK(has_reported("ignores a node that calls itself \"b\""));
}

TEST_CASE_FIXTURE(simulated_cluster,
                  "the key is changed node by node, and the cluster stays whole") {
    std::string const next_key = "the next key, which is long enough";
    std::array const names{"a", "b", "c"};
    std::map<std::string, member_node*> running;
    auto const restart_each = [&](iso::node_options const& options) {
        for (char const* const name : names) {
            running[name]->node.async_shutdown(5s, sim.use_pending()).get();
            running[name] = &join(name, options);
            sim.advance(10s);
            for (auto const& [own, each] : running) {
                auto const served = owners(each->cluster, 20);
                CHECK(std::set(served.begin(), served.end()).size() == names.size());
            }
        }
    };
    for (char const* const name : names) {
        running[name] = &join(name);
    }

    restart_each({.key = next_key, .previous_key = test_key});
    restart_each({.key = next_key});
    CHECK(sim.report().link_troubles.empty());
    CHECK(names_in(join("late").cluster) == "late");
}

TEST_CASE_FIXTURE(simulated_cluster, "a key or a name from a file is as good as a clean one") {
    std::string const key = test_key;
    member_node& a = join("a");
    join("b\r\n", {.key = "\xEF\xBB\xBF" + key + "\r\n"},
         {.name = "\xEF\xBB\xBF"
                  "default"});
    join("'c'", {.key = '"' + key + "\"\n"}, {.name = "\"default\""});
    CHECK(names_in(a.cluster) == "a b c");
    for (member_node const& each : nodes) {
        CHECK(owners(each.cluster, 20) == owners(a.cluster, 20));
    }
    CHECK(sim.report().link_troubles.empty());
}

TEST_CASE_FIXTURE(simulated_cluster, "recorded and damaged messages change nothing") {
    member_node& a = join("a");
    eavesdropper to_all(a.node, "isolates.default.all");
    sim.advance(1s);
    eavesdropper to_a(a.node, to_all.first_speakers_inbox());
    member_node& b = join("b");
    owners(a.cluster, 20);
    sim.advance(3s);

    probe<iso::member_notice> heard(sim);
    a.cluster.add_member_listener(heard.sender());
    next_notice(heard);
    next_notice(heard);
    SUBCASE("after a farewell") {
        b.node.async_shutdown(0s, sim.use_pending()).get();
        CHECK(next_notice(heard) == "b left");
    }
    SUBCASE("after a crash") {
        net.partition(a.node, b.node);
        for (int i = 0; i < 4; ++i) {
            to_all.replay();
            sim.advance(1s);
        }
        CHECK(heard.expect<iso::member_notice>(2s).state == member_state::lost);
    }

    auto const recorded = to_a.heard;
    for (int i = 0; i < 4; ++i) {
        to_a.heard = recorded;
        to_a.replay();
        CHECK(heard.silent_for(2s));
    }
    for (std::vector<std::byte> each : recorded) {
        for (std::size_t i = 0; i < std::min<std::size_t>(each.size(), 100); ++i) {
            to_a.say(std::span(each).first(i));
            each[i] ^= std::byte{0x81};
            to_a.say(each);
            each[i] ^= std::byte{0x81};
        }
    }
    CHECK(heard.silent_for(10s));
    CHECK(owners(a.cluster, 5) == std::vector<std::string>(5, "a"));
}

TEST_CASE_FIXTURE(simulated_cluster,
                  "a lost or repeated segment ends the connection, with a notice") {
    member_node& b = join("b");
    eavesdropper to_all(b.node, "isolates.default.all");
    sim.advance(1s);
    eavesdropper to_b(b.node, to_all.first_speakers_inbox());
    auto const counter = sim.spawn_actor<recorder>();
    b.node.publish("counter", counter);
    b.node.add_state_listener(counter);
    probe<iso::link_notice> states(sim);
    b.node.add_state_listener(states.sender());

    member_node& a = join("a");
    auto const port = a.cluster.named_port<numbered>("counter");
    port.send(numbered{1});
    CHECK(states.expect<iso::link_notice>().state == iso::link_state::connected);
    sim.run_until_idle();

    SUBCASE("lost") {
        net.partition(a.node, b.node);
        port.send(numbered{2});
        sim.run_until_idle();
        net.heal();
        port.send(numbered{3});
    }
    SUBCASE("repeated") {
        to_b.say(to_b.heard.back());
    }
    CHECK(states.expect<iso::link_notice>().cause == iso::cluster_error::message_lost);
    sim.advance(100ms);
    port.send(numbered{4});
    sim.run_until_idle();

    record const seen = counter.blocking_request(tally{});
    CHECK(seen.count == 2);
    CHECK(seen.faults == 0);
    CHECK(seen.disconnections == 1);
}

TEST_CASE_FIXTURE(simulated_cluster, "an unused link closes, and the next send makes another") {
    member_node& a = join("a", {}, {.idle_timeout = 10s});
    member_node& b = join("b");
    b.node.publish("math", sim.spawn_actor<recorder>());
    sim.run_until_idle();
    auto const math = a.cluster.named_port<doubling>("math");

    // Some of these fall on the moment of closing.
    for (int pause = 8; pause < 24; ++pause) {
        CHECK(ask(math, doubling{pause}).get() == 2 * pause);
        CHECK(sim.metrics().links == 2);
        sim.advance(std::chrono::seconds(pause));
    }
    CHECK(sim.metrics().links == 0);
    CHECK(sim.report().link_troubles.empty());
}

TEST_CASE_FIXTURE(simulated_cluster, "a link that stays open forgets the names that have gone") {
    member_node& a = join("a");
    member_node& b = join("b");
    b.node.publish("job", sim.spawn_actor<recorder>());
    sim.run_until_idle();
    auto& inside = static_cast<iso::detail::cluster_cell&>(*iso::detail::access::inside(a.cluster));
    auto const member = inside.members().providers_of("job")->members.front();
    auto const has_used_port = [&] { return inside.links().port_for(*member, "job")->had_room(); };
    CHECK(ask(a.cluster.named_port<doubling>("job"), doubling{1}).get() == 2);
    CHECK(has_used_port());

    b.node.unpublish("job");
    sim.run_until_idle();
    CHECK_FALSE(has_used_port());
    CHECK(sim.metrics().links == 2);
}

TEST_CASE_FIXTURE(simulated_cluster,
                  "a node's background traffic is linear in the cluster's size") {
    auto const size = static_cast<std::size_t>(faults::scaled(1000));
    auto const grow_to = [&](std::size_t count) {
        while (nodes.size() < count) {
            join("node " + std::to_string(1000 + nodes.size()), {}, {.idle_timeout = 2s});
        }
        return static_cast<double>(bytes_during(2s)) / 2.0 / static_cast<double>(count);
    };
    double const at_a_quarter = grow_to(size / 4);
    double const at_full_size = grow_to(size);
    CHECK(nodes.front().cluster.members().size() == size);
    CHECK(nodes.back().cluster.members().size() == size);
    CHECK(at_full_size < 4.1 * at_a_quarter);
    CHECK(sim.metrics().links == 0);

    sim.advance(3s);  // Until each node's stamps have reached their full length.

    // Each node talks to three, and has links to those alone, for a while.
    for (member_node const& each : nodes) {
        auto const port = each.cluster.named_port<who_is_there>("greeter");
        for (int i = 0; i < 3; ++i) {
            CHECK_FALSE(ask(port, who_is_there{}).error());
        }
    }
    CHECK(sim.metrics().links == size * 3 * 2);
    double const with_links = grow_to(size);
    sim.advance(3s);
    CHECK(sim.metrics().links == 0);
    double const for_links = with_links - grow_to(size);
    CHECK(for_links > 0);
    CHECK(for_links < 500);

    MESSAGE("bytes a second for each node: " << at_a_quarter << " among " << size / 4 << ", "
                                             << at_full_size << " among " << size << ", "
                                             << for_links << " more with three peers");
}

TEST_CASE_FIXTURE(simulated_cluster, "a join that is cancelled leaves no member behind") {
    member_node& a = join("a");
    iso::node node(sim, {.name = "b", .key = test_key});
    iso::cluster_options const options{.servers = "broker.invalid", .waits_for_server = true};
    asio::cancellation_signal cancel;
    error_code outcome;

    net.stop_broker();
    node.async_join_cluster(
        options, asio::bind_cancellation_slot(
                     cancel.slot(), [&](error_code failure, auto const&) { outcome = failure; }));
    sim.advance(1s);
    cancel.emit(asio::cancellation_type::terminal);
    sim.run_until_idle();
    CHECK(outcome == aborted);

    net.start_broker();
    sim.advance(3s);
    CHECK(names_in(a.cluster) == "a");
}

TEST_CASE_FIXTURE(simulated_cluster, "joining fails, waits or is refused, and says why") {
    iso::node node(sim, {.name = "a", .key = test_key});
    auto const join_with = [&](iso::cluster_options const& options) {
        return node.async_join_cluster(options, sim.use_pending());
    };
    for (char const* const address : {"", " , ", "nats://", "http://a.invalid", "a.invalid:0",
                                      "a.invalid:65536", "a.invalid:x", "a.invalid/path", "[::1"}) {
        CHECK_MESSAGE(join_with({address}).error() == iso::cluster_error::bad_address, address);
    }
    CHECK_FALSE(join_with({" NATS://u:p@a.invalid:1/, [::1]:2\r\nb.invalid\n"}).error());

    CHECK_THROWS_AS(join_with({.servers = "a.invalid", .name = " "}), iso::usage_error);
    CHECK_THROWS_AS(join_with({.servers = "a.invalid", .user = "u"}), iso::usage_error);
    iso::node nameless(sim, {.key = test_key});
    CHECK_THROWS_AS(nameless.async_join_cluster("a.invalid", sim.use_pending()).get(),
                    iso::usage_error);
    iso::node keyless(sim, {.name = "b"});
    CHECK(keyless.async_join_cluster("a.invalid", sim.use_pending()).error() ==
          iso::transport_error::no_credentials);

    net.stop_broker();
    CHECK(join_with({"a.invalid"}).error() == iso::cluster_error::no_server);
    auto patient = join_with({.servers = "a.invalid", .name = "other", .waits_for_server = true});
    sim.advance(1h);
    CHECK_FALSE(patient.ready());

    SUBCASE("the server comes") {
        net.start_broker();
        CHECK(names_in(patient.get()) == "a");
    }
    SUBCASE("the node closes") {
        node.async_shutdown(0s, sim.use_pending()).get();
        CHECK(patient.error() == iso::transport_error::node_closed);
        CHECK(join_with({"a.invalid"}).error() == iso::transport_error::node_closed);
    }
    CHECK(sim.shutdown().killed.empty());
}

}  // namespace simulated_cluster_test
