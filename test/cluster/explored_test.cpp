// The search for faults, turned on the library's own entities, streams and clusters. With
// ISOLATES_STRESS it makes a million runs in all.

#include "members.hpp"
#include "protocols/hazards.hpp"
#include "scale.hpp"

#include <isolates/entities.hpp>
#include <isolates/patterns.hpp>
#include <isolates/streams.hpp>
#include <isolates/testing.hpp>
#include <isolates/transport/testing/network.hpp>

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <map>
#include <memory>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace explored_test {

using namespace harness;
using boost::system::system_error;
using iso::testing::simulation;
using protocols::hazards;

namespace st = iso::streams;

namespace {

/// Makes `runs` under stress, each 10,000 with another seed, and otherwise one in 2,000.
void check_explored(long runs, iso::testing::scenario const& scenario) {
    constexpr long most_for_a_seed = 10'000;
    iso::testing::explore_options options{.threads = 0};
    for (long left = faults::scaled(runs, 2000); left > 0; left -= most_for_a_seed) {
        options.runs = static_cast<std::size_t>(std::min(left, most_for_a_seed));
        auto const result = iso::testing::explore(options, scenario);
        REQUIRE(result == iso::testing::passed);
        REQUIRE_FALSE(result.faults.empty());
        std::cout << "seed " << options.seed++ << ' ' << result << std::endl;
    }
}

template <class Record>
iso::shared<Record> new_record() {
    return iso::share(std::make_shared<Record>());
}

/// Each payment must apply once, with its tell and its reminder, and no read may miss one.
namespace bank {

constexpr int payments = 4;

struct ledger {
    static constexpr std::string_view wire_name = "explored.ledger";
    int paid = 0;
    int reminded = 0;
    std::vector<int> received{};
};

struct credit {
    static constexpr std::string_view wire_name = "explored.credit";
    int number = 0;
};

struct reminder {
    static constexpr std::string_view wire_name = "explored.reminder";
};

struct pay {
    using reply_type = int;  // Its number among the payments.
};

struct audit {
    using reply_type = ledger;
};

struct account {
    using messages = iso::messages<pay, credit, reminder, audit>;
    using state_type = ledger;

    explicit account(iso::entity<account> given) : self(given) {}

    int operator()(pay) const {
        int const number = ++self.edit().paid;
        self.tell("bob", credit{number});
        self.remind(std::to_string(number), 60ms, reminder{});
        return number;
    }

    void operator()(credit m) const { self.edit().received.push_back(m.number); }
    void operator()(reminder) const { ++self.edit().reminded; }
    ledger operator()(audit) const { return self.state(); }

    iso::entity<account> self;
};

struct record {
    std::map<int, int> numbers;  // By the order's id.
    int highest = 0;
};

/// Every host places the same orders, and begins again after a crash.
coroutine run_host(iso::testing::faulty_store store, iso::shared<record> seen, int first) {
    iso::entities<account> const accounts{
        {.name = "account", .idle = 40ms, .store = store, .scan_interval = 1s}};
    for (int done = 0; done < payments;) {
        int const order = (first + done) % payments;
        iso::request_options const options{.id = std::to_string(order)};
        try {
            int const number = co_await accounts["alice"].async_request(pay{}, options);
            ISOLATES_REQUIRE(seen->numbers.try_emplace(order, number).first->second == number);
            int const at_least = seen->highest = std::max(seen->highest, number);
            ledger const read = co_await accounts["alice"].async_request(audit{});
            ISOLATES_REQUIRE(read.paid >= at_least);
            ++done;
        } catch (system_error const& failed) {
            ISOLATES_REQUIRE(failed.code() == iso::error::not_committed ||
                             failed.code() == iso::error::outcome_unknown ||
                             failed.code() == iso::error::load_failed);
        }
        co_await iso::async_sleep(done % 2 == 0 ? 43ms : 1ms);  // Also just as it retires.
    }
}

void scenario(simulation& sim, std::vector<std::string> const& hosts) {
    iso::testing::tcp_network const net{sim};
    iso::testing::faulty_store const store{sim, {.exclusive = hosts.size() == 1}};
    store.set_latency(2ms);
    auto const seen = new_record<record>();
    for (int first = 0; std::string const& name : hosts) {
        net.host(name, run_host, store, seen, first++);
    }

    hazards danger(sim, hosts);
    danger.allow_crashes(2, 20ms);
    danger.allow_freeze(300ms);
    danger.allow("a commit fails", 2, [&] { store.fail_commits(); });
    danger.allow("a commit is lost", 2, [&] { store.lose_commits(); });
    danger.allow("an answer is lost", 2, [&] { store.lose_answers(); });
    danger.allow("a commit is late", 2, [&] { store.delay_commits(); });
    danger.allow_outage(
        "the store is away", 1600ms, [&] { store.set_available(false); },
        [&] { store.set_available(true); });
    danger.endure(2s);
    sim.advance(8s);
    ISOLATES_REQUIRE(seen->numbers.size() == payments);
    ISOLATES_REQUIRE(store.pending_tells() == 0);

    for (std::string const& name : hosts) {
        net.crash(name);
    }
    iso::entities<account> const audited{sim, {.name = "account", .store = store}};
    ledger const alice = audited["alice"].blocking_request(audit{});
    ledger const bob = audited["bob"].blocking_request(audit{});
    ISOLATES_REQUIRE(alice.paid == payments && alice.reminded == payments);
    ISOLATES_REQUIRE(std::ranges::equal(bob.received, std::views::iota(1, payments + 1)));
}

}  // namespace bank

/// A consumer must get the items in order, and then the end or an error. No source may be left.
namespace download {

constexpr int slow_items = 4;
constexpr int items = 1300;  // More than a source may be ahead.

struct record {
    int sources = 0;
    int completed = 0;
    int failed = 0;
};

struct open_stream {
    static constexpr std::string_view wire_name = "explored.open_stream";
    using reply_type = iso::stream<int>;
};

struct source {
    using messages = iso::messages<open_stream>;

    iso::stream<int> operator()(open_stream) const {
        ++seen->sources;
        std::shared_ptr<void> const counted(nullptr, [all = seen](void*) { --all->sources; });
        auto slow = st::generate<int>([](st::emitter<int> out) -> coroutine {
            for (int number = 0; number < slow_items; ++number) {
                co_await out.async_emit(number);
                co_await iso::async_sleep(5ms);
            }
        });
        return st::concat(std::move(slow), st::from(std::views::iota(slow_items, items))) |
               st::map([counted](int number) { return number; });
    }

    iso::shared<record> seen;
};

struct relay {
    using messages = iso::messages<open_stream>;

    asio::awaitable<iso::stream<int>> operator()(open_stream) const {
        iso::stream<int> numbers;
        try {
            numbers = co_await upstream.async_request(open_stream{});
        } catch (system_error const& failed) {
            numbers = st::from(std::views::single(0)) |
                      st::map([failed](int) -> int { throw system_error(failed); });
        }
        auto const delayed = [](std::vector<int> batch) -> asio::awaitable<std::vector<int>> {
            co_await iso::async_sleep(batch.front() % 2 == 0 ? 3ms : 1ms);
            co_return batch;
        };
        co_return std::move(numbers) | st::batch(401, 8ms) | st::buffer(2) |
            st::concurrent_map(2, delayed) |
            st::flat_map([](std::vector<int> batch) { return batch; });
    }

    iso::send_port<open_stream> upstream;
};

coroutine consume(iso::send_port<open_stream> from, iso::shared<record> seen) {
    try {
        iso::stream<int> numbers = co_await from.async_request(open_stream{});
        int expected = 0;
        co_await numbers.async_for_each([&](int got) { ISOLATES_REQUIRE(got == expected++); });
        ISOLATES_REQUIRE(expected == items);
        ++seen->completed;
    } catch (system_error const&) {
        ++seen->failed;
    }
}

void across_isolates(simulation& sim) {
    auto const seen = new_record<record>();
    auto const first = sim.spawn_actor<source>(seen);
    auto const middle = sim.spawn_actor<relay>(first);
    auto const last = sim.spawn({.name = "consumer"}, consume, middle, seen);

    std::vector const all{first.isolate(), middle.isolate(), last};
    auto const victim = [&] { return all[sim.faults().choose("victim", all.size())]; };
    bool has_ended_any = false;
    bool has_ended_consumer = false;
    auto const doomed = [&] {
        iso::isolate const chosen = victim();
        has_ended_any = true;
        has_ended_consumer = has_ended_consumer || chosen == last;
        return chosen;
    };
    {
        auto const crash = sim.faults().allow("crash", 1, [&] { sim.faults().crash(doomed()); });
        auto const stop = sim.faults().allow("stop", 1, [&] { doomed().stop(); });
        auto const freeze =
            sim.faults().allow("freeze", 2, [&] { sim.faults().freeze(victim(), 20ms); });
        sim.advance(1s);
    }
    sim.advance(5s);
    ISOLATES_REQUIRE(has_ended_any || seen->completed == 1);
    ISOLATES_REQUIRE(has_ended_consumer || seen->completed + seen->failed == 1);
    ISOLATES_REQUIRE(seen->sources == 0);
}

coroutine serve(iso::shared<record> seen) {
    iso::node node{{.name = "server", .key = test_key}};
    node.publish("numbers", iso::spawn_actor<source>(seen));
    co_await node.async_listen("tls://0.0.0.0:7000");
    co_await iso::async_sleep(1h);
}

coroutine fetch_until_whole(iso::shared<record> seen) {
    iso::node node{{.name = "client", .key = test_key}};
    iso::link link;
    while (seen->completed == 0) {
        co_await iso::async_sleep(500ms);
        try {
            if (!link) {
                link = co_await node.async_connect("tls://server:7000");
            }
        } catch (system_error const&) {
            continue;
        }
        co_await consume(link.named_port<open_stream>("numbers"), seen);
    }
    co_await iso::async_sleep(1h);
}

void over_a_link(simulation& sim) {
    iso::testing::network const net{sim};
    auto const seen = new_record<record>();
    net.host("server", serve, seen);
    net.host("client", fetch_until_whole, seen);

    hazards danger(sim, {"server", "client"});
    danger.allow_crashes(2, 100ms);
    danger.allow_partition(sim.faults().choose("a short partition") == 0 ? 7s : 1s);
    danger.allow_freeze(7s);
    danger.endure(9s);
    sim.advance(25s);
    ISOLATES_REQUIRE(seen->completed == 1);
    ISOLATES_REQUIRE(seen->sources == 0);
}

}  // namespace download

/// Three members send each other requests and publications. Each arrives in order and at most once,
/// and all do once the faults are over.
namespace members {

std::vector<std::string> const names{"a", "b", "c"};

/// A sender is one life of one member.
struct note {
    static constexpr std::string_view wire_name = "explored.note";
    int sender = 0;
    int number = 0;
};

struct question {
    static constexpr std::string_view wire_name = "explored.question";
    using reply_type = int;
    int sender = 0;
    int number = 0;
};

struct leave {};

struct tally {
    std::size_t answered = 0;
    std::vector<std::string> failures;
    std::set<std::pair<int, int>> heard;  // Who has heard from whom.
};

struct record {
    int lives = 0;
    std::set<std::pair<int, int>> handled;
    std::map<std::string, iso::send_port<leave>> doors;
    std::map<std::string, std::size_t> views;
    std::shared_ptr<tally> counted = std::make_shared<tally>();
};

struct listener {
    using messages = iso::messages<note, question>;

    void operator()(note m) {
        ISOLATES_REQUIRE(std::exchange(last_notes[m.sender], m.number) < m.number);
        seen->counted->heard.emplace(life, m.sender);
    }

    int operator()(question m) {
        ISOLATES_REQUIRE(seen->handled.emplace(m.sender, m.number).second);
        ISOLATES_REQUIRE(std::exchange(last_questions[m.sender], m.number) < m.number);
        return m.number;
    }

    iso::shared<record> seen;
    int life;
    std::map<int, int> last_notes{};
    std::map<int, int> last_questions{};
};

coroutine ask(iso::send_port<question> owner, question asked, std::shared_ptr<tally> counted) {
    try {
        int const answer = co_await owner.async_request(asked);
        ISOLATES_REQUIRE(answer == asked.number);
        ++counted->answered;
    } catch (system_error const& failed) {
        counted->failures.emplace_back(failed.what());
    }
}

/// Joins again, as a new node, each time that it has left.
coroutine run_member(iso::shared<record> seen, std::string const& name) {
    iso::cluster_options where;
    where.servers = "nats://broker.invalid";
    where.waits_for_server = true;
    for (;;) {
        int const life = ++seen->lives;
        iso::node node{{.name = name, .key = test_key, .heartbeat = 1s, .patience = 3s}};
        auto const own = iso::spawn_actor<listener>(seen, life);
        node.publish("listener", own);
        iso::cluster const cluster = co_await node.async_join_cluster(where);
        auto const news = cluster.topics<note>("news");
        news.subscribe(">", own);

        iso::timer talking = iso::every(1300ms, [=, number = 0]() mutable {
            question const asked{life, ++number};
            auto const owner = cluster.named_port<question>("listener", std::to_string(number));
            iso::launch([=] { return ask(owner, asked, seen->counted); });
            news.publish("all", note{life, number});
            seen->views[name] = cluster.members().size();
        });
        iso::receive_port<leave> door;
        seen->doors[name] = door.sender();
        co_await door.async_receive();
        talking.cancel();
        auto const [cut_off] = co_await node.async_shutdown(5s, asio::as_tuple(asio::deferred));
        if (cut_off) {
            seen->counted->failures.push_back("leaving: " + cut_off.message());
        }
        own.stop();
    }
}

void scenario(simulation& sim, bool only_leaves) {
    iso::testing::network const net{sim};
    auto const seen = new_record<record>();
    for (std::string const& name : names) {
        net.host(name, run_member, seen, name);
    }

    hazards danger(sim, names);
    danger.allow("leave", 2, [&] {
        if (auto const door = seen->doors[names[sim.faults().choose("victim", names.size())]]) {
            door.send(leave{});
        }
    });
    if (!only_leaves) {
        danger.allow_crashes(2, 200ms);
        danger.allow_partition(4s);
        danger.allow_freeze(4s);
        danger.allow_outage(
            "the broker is away", 1s, [&] { net.stop_broker(); }, [&] { net.start_broker(); });
    }
    danger.endure(only_leaves ? 3s : 6s);
    sim.advance(only_leaves ? 1s : 12s);
    ISOLATES_REQUIRE(!only_leaves || seen->counted->failures.empty());

    seen->counted = std::make_shared<tally>();
    sim.advance(1500ms);
    ISOLATES_REQUIRE(seen->counted->failures.empty());
    ISOLATES_REQUIRE(seen->counted->answered >= names.size());
    ISOLATES_REQUIRE(seen->counted->heard.size() == names.size() * names.size());
    for (std::string const& name : names) {
        ISOLATES_REQUIRE(seen->views[name] == names.size());
    }
}

}  // namespace members

}  // namespace

TEST_CASE("explored: entities of one host, on a store of its own") {
    check_explored(200'000, [](simulation& sim) { bank::scenario(sim, {"only"}); });
}

TEST_CASE("explored: entities of two hosts, on one store") {
    check_explored(200'000, [](simulation& sim) { bank::scenario(sim, {"left", "right"}); });
}

TEST_CASE("explored: a stream across isolates") {
    check_explored(400'000, download::across_isolates);
}

TEST_CASE("explored: a stream over a link") {
    check_explored(120'000, download::over_a_link);
}

TEST_CASE("explored: a cluster whose members leave and join again") {
    check_explored(40'000, [](simulation& sim) { members::scenario(sim, true); });
}

TEST_CASE("explored: a cluster through crashes, partitions and outages") {
    check_explored(40'000, [](simulation& sim) { members::scenario(sim, false); });
}

TEST_CASE("explored: a cluster is left in time, whenever its broker goes away") {
    auto const result = iso::testing::explore({.runs = 200}, [](simulation& sim) {
        iso::testing::network const net{sim};
        iso::node node(sim, {.name = "a", .key = test_key});
        auto const cluster =
            node.async_join_cluster("nats://broker.invalid", sim.use_pending()).get();

        auto const outage = sim.faults().allow("outage", 1, [&] { net.stop_broker(); });
        node.async_shutdown(5s, sim.use_pending()).get();
    });
    CHECK(result == iso::testing::passed);
}

}  // namespace explored_test
