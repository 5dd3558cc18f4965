// Entities whose keys are spread over a cluster.

#include "members.hpp"
#include "nats_process.hpp"

#include <isolates/entities.hpp>
#include <isolates/testing.hpp>
#include <isolates/transport/testing/network.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_future.hpp>
#include <doctest/doctest.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

namespace clustered_entities_test {
namespace {

namespace iso = isolates;
namespace asio = boost::asio;
using namespace std::chrono_literals;

using boost::system::error_code;
using harness::who_is_there;
using iso::testing::faulty_store;
using iso::testing::simulation;

using coroutine = asio::awaitable<void>;

constexpr auto with_error = asio::as_tuple(asio::use_awaitable);

iso::context_key<std::string> const tenant{"test.tenant"};

/// What the entities and the clients of all members have seen. Copies share it.
class witness {
public:
    struct facts {
        void expect(bool holds, std::string const& what) { faults += holds ? "" : what + '\n'; }

        std::string faults;
        std::map<std::string, int> objects;     // By key.
        std::map<std::string, long> last_step;  // By sender and key.
        std::map<std::string, long> replies;    // By request id.
        std::map<std::string, long> highest;    // The highest count that a key has answered.
        std::set<std::string> hosts;            // That have handled a step.
        std::set<std::string> finished_clients;
        long steps = 0;
    };

    /// Holds the lock until the end of the expression.
    auto operator->() const {
        struct locked {
            facts* operator->() const { return seen; }

            std::unique_lock<std::mutex> lock;
            facts* seen;
        };
        return locked{std::unique_lock(shared_->first), &shared_->second};
    }

    /// For a scenario, whose report then has the text.
    void require_no_faults() const {
        if (std::string const faults = (*this)->faults; !faults.empty()) {
            throw std::runtime_error(faults);
        }
    }

private:
    using shared = std::pair<std::mutex, facts>;

    std::shared_ptr<shared> shared_ = std::make_shared<shared>();
};

}  // namespace
}  // namespace clustered_entities_test

template <>
struct isolates::is_sendable<clustered_entities_test::witness> : std::true_type {};

namespace clustered_entities_test {
namespace {

/// Each sender counts from one for each key.
struct step {
    static constexpr std::string_view wire_name = "test.step";
    using reply_type = void;

    std::string sender{};
    long number = 0;
};

/// Waits, and then asks another key where it is, if it names one.
struct relay {
    static constexpr std::string_view wire_name = "test.relay";
    using reply_type = std::string;

    int seconds = 0;
    std::string key{};
};

struct stumble {
    static constexpr std::string_view wire_name = "test.stumble";
};

struct whose {
    static constexpr std::string_view wire_name = "test.whose";
    using reply_type = std::string;
};

struct unnamed {
    using reply_type = void;
};

/// Reaches the other keys of its set, once it is given a way.
struct neighbours {
    iso::send_port<iso::keyed<who_is_there>> router;
};

void note_step(witness const& seen, std::string const& host, std::string_view key, step const& m) {
    std::string const pair = m.sender + " to " + std::string(key);
    long const last = std::exchange(seen->last_step[pair], m.number);
    seen->expect(m.number == last + 1,
                 pair + ": " + std::to_string(m.number) + " after " + std::to_string(last));
    seen->hosts.insert(host);
    ++seen->steps;
}

struct walker {
    using messages = iso::messages<step, who_is_there, relay, stumble, whose, unnamed, neighbours>;

    walker(iso::entity<walker> self, std::string where, witness given)
        : key(self.key()), host(std::move(where)), seen(std::move(given)) {
        bool const is_alone = ++seen->objects[key] == 1;
        seen->expect(is_alone, key + " has a second object on " + host);
    }

    walker(walker const&) = delete;
    walker& operator=(walker const&) = delete;

    ~walker() { --seen->objects[key]; }

    void operator()(step const& m) const { note_step(seen, host, key, m); }
    std::string operator()(who_is_there) const { return host; }
    void operator()(stumble) const { throw std::runtime_error("stumbled"); }
    std::string operator()(whose) const { return tenant.get() != nullptr ? *tenant.get() : ""; }
    void operator()(unnamed) const {}
    void operator()(neighbours given) { others = std::move(given); }

    asio::awaitable<std::string> operator()(relay m) const {
        co_await iso::async_sleep(std::chrono::seconds(m.seconds));
        iso::keyed<who_is_there> const asked{m.key, {}};
        if (m.key.empty()) {
            co_return host;
        }
        co_return co_await others.router.async_request(asked);
    }

    std::string key;
    std::string host;
    witness seen;
    neighbours others;
};

struct totals {
    static constexpr std::string_view wire_name = "test.totals";

    long count = 0;
    long gifts = 0;
    long jobs = 0;
};

/// Counts, and tells `to` of it unless that is empty.
struct count_up {
    static constexpr std::string_view wire_name = "test.count_up";
    using reply_type = long;

    std::string to{};
};

struct gift {
    static constexpr std::string_view wire_name = "test.gift";
};

struct read_totals {
    static constexpr std::string_view wire_name = "test.read_totals";
    using reply_type = totals;
};

struct plan_job {
    static constexpr std::string_view wire_name = "test.plan_job";
    using reply_type = void;

    int seconds = 0;
    int period = 0;
};

struct job {
    static constexpr std::string_view wire_name = "test.job";
};

struct counter {
    using messages = iso::messages<step, who_is_there, count_up, gift, read_totals, plan_job, job>;
    using state_type = totals;

    counter(iso::entity<counter> given, std::string where, witness witnessed)
        : self(given), host(std::move(where)), seen(std::move(witnessed)) {}

    void operator()(step const& m) const {
        ++self.edit().count;
        note_step(seen, host, self.key(), m);
    }

    long operator()(count_up const& m) const {
        if (!m.to.empty()) {
            self.tell(m.to, gift{});
        }
        return ++self.edit().count;
    }

    void operator()(plan_job m) const {
        std::chrono::seconds const delay(m.seconds);
        m.period == 0 ? self.remind("job", delay, job{})
                      : self.remind("job", delay, std::chrono::seconds(m.period), job{});
    }

    std::string operator()(who_is_there) const { return host; }
    totals operator()(read_totals) const { return self.state(); }
    void operator()(gift) const { ++self.edit().gifts; }
    void operator()(job) const { ++self.edit().jobs; }

    iso::entity<counter> self;
    std::string host;
    witness seen;
};

/// Sends `rounds` steps to each of `keys` keys, a round every half millisecond. Every other one is
/// a request, and no round waits for those.
template <class A>
coroutine walk(iso::entities<A> set, std::string name, int keys, long rounds, witness seen) {
    auto const unanswered = std::make_shared<long>(0);
    for (long number = 1; number <= rounds; ++number) {
        for (int key = 0; key < keys; ++key) {
            auto const port = set[std::to_string(key)];
            if (number % 2 == 0) {
                port.send(step{name, number});
                continue;
            }
            ++*unanswered;
            port.async_request(step{name, number}, [=](error_code failure) {
                seen->expect(!failure, "a request of " + name + ": " + failure.message());
                --*unanswered;
            });
        }
        co_await iso::async_sleep(500us);
    }
    while (*unanswered != 0) {
        co_await iso::async_sleep(1ms);
    }
}

/// Members that host the entities `A`, in a simulation that is given.
template <class A>
struct hosts {
    struct host {
        iso::node node;
        iso::cluster cluster;
        iso::entities<A> set{};
    };

    explicit hosts(simulation& given) : sim(given) {}

    host& join(std::string const& name) {
        iso::node node(sim, {.name = name, .key = harness::test_key, .limits = limits});
        auto joined = node.async_join_cluster("nats://broker.invalid", sim.use_pending()).get();
        return all.insert_or_assign(name, host{std::move(node), std::move(joined)}).first->second;
    }

    iso::entities<A> const& start(std::string const& name) {
        iso::entity_options options{.name = "set", .cluster = all.at(name).cluster};
        options.scan_interval = scan_interval;
        if constexpr (requires { typename A::state_type; }) {
            options.store = store;
        }
        return all.at(name).set = iso::entities<A>(sim, options, name, seen);
    }

    void add(std::initializer_list<char const*> names) {
        for (char const* const name : names) {
            join(name);
            start(name);
        }
        sim.advance(300ms);
    }

    iso::entities<A> const& operator[](std::string const& name) const { return all.at(name).set; }

    /// The host of each of the keys from zero on, as `name` reaches them.
    std::string owners(std::string const& name, int keys) const {
        std::string found;
        for (int key = 0; key < keys; ++key) {
            found += (*this)[name][std::to_string(key)].blocking_request(who_is_there{});
        }
        return found;
    }

    iso::isolate start_walk(std::string const& name, int keys, long rounds) {
        return sim.spawn(walk<A>, (*this)[name], name, keys, rounds, seen);
    }

    simulation& sim;
    iso::testing::network net{sim};
    faulty_store store{sim};
    witness seen;
    iso::duration scan_interval = 1h;  // So nothing works only thanks to a scan.
    iso::link_limits limits;
    std::map<std::string, host> all;
};

struct own_simulation {
    simulation world{{.step_limit = 0}};
};

template <class A>
struct fixture : own_simulation, hosts<A> {
    fixture() : hosts<A>(world) {}
};

using walkers = fixture<walker>;
using counters = fixture<counter>;

// The owners of the keys "0" to "11", by the hash that every release must keep.
constexpr std::string_view owners_of_ab = "baabbbbbbbab";
constexpr std::string_view owners_of_abc = "bacbcbbbbcab";

/// The `nth` key that `owner` has among a, b and c, and `before` has without c.
std::string key_of(char owner, char before = 0, int nth = 0) {
    for (std::size_t key = 0;; ++key) {
        if (owners_of_abc.at(key) == owner && (before == 0 || owners_of_ab[key] == before) &&
            nth-- == 0) {
            return std::to_string(key);
        }
    }
}

TEST_CASE_FIXTURE(walkers, "the hosts agree on each key, and a join moves only its own share") {
    add({"a", "b"});
    join("bystander");
    CHECK(owners("a", 12) == owners_of_ab);
    CHECK(owners("b", 12) == owners_of_ab);

    std::string const before = owners("a", 150);
    add({"c"});
    std::string const after = owners("b", 150);
    CHECK(after.starts_with(owners_of_abc));
    CHECK(owners("c", 150) == after);
    for (std::size_t key = 0; key < after.size(); ++key) {
        CHECK((after[key] == before[key] || after[key] == 'c'));
    }
    for (auto const& [name, each] : all) {
        auto const share = static_cast<std::size_t>(std::ranges::count(after, name[0]));
        CHECK((!each.set || (share > 35 && share < 65 && each.set.active() == share)));
    }
    CHECK(seen->faults == "");
    CHECK(sim.report() == iso::testing::clean);
    CHECK(sim.shutdown().killed.empty());
}

TEST_CASE_FIXTURE(walkers, "sets that are made at the same moment wait for each other") {
    join("a");
    join("b");
    start("a");
    start("b");
    start_walk("a", 6, 4);
    start_walk("b", 6, 4);
    sim.advance(100ms);
    CHECK(seen->steps == 48);
    CHECK(seen->faults == "");
}

/// While all walk, c joins, a's set shuts down and comes back, and b's node shuts down.
template <class A>
void join_and_leave(simulation& sim, int keys, long rounds) {
    hosts<A> cluster(sim);
    cluster.store.set_latency(700us);
    cluster.add({"a", "b"});
    cluster.join("c");

    long sent = 0;
    auto const during_walks = [&](std::vector<std::string> const& senders, auto change) {
        cluster.seen->last_step.clear();
        std::vector<iso::isolate> walks;
        for (std::string const& name : senders) {
            walks.push_back(cluster.start_walk(name, keys, rounds));
            sent += keys * rounds;
        }
        sim.advance(1ms);
        change();
        for (iso::isolate const& each : walks) {
            each.async_join(sim.use_pending()).get();
        }
        sim.advance(200ms);
        cluster.seen.require_no_faults();
        long const handled = cluster.seen->steps;
        ISOLATES_REQUIRE(handled == sent);
    };

    during_walks({"a", "b"}, [&] {
        cluster.start("c");
        cluster.start_walk("c", keys, rounds);
        sent += keys * rounds;
    });
    during_walks({"b", "c"}, [&] {
        auto const report = cluster["a"].async_shutdown(30s, sim.use_pending()).get();
        ISOLATES_REQUIRE(report.killed.empty());
        cluster.start("a");
    });
    during_walks({"a", "c"}, [&] {
        ISOLATES_REQUIRE(!cluster.all.at("b").node.async_shutdown(30s, sim.use_pending()).error());
        ISOLATES_REQUIRE(cluster["b"].active() == 0);
    });
    ISOLATES_REQUIRE(sim.report() == iso::testing::clean);
}

TEST_CASE("joins and leaves fail no request, and keep each sender's order") {
    simulation in_memory{{.step_limit = 0}};
    join_and_leave<walker>(in_memory, 12, 40);
    simulation stored{{.step_limit = 0}};
    join_and_leave<counter>(stored, 12, 40);
}

iso::testing::explore_options search(long runs, long divisor) {
    return {.runs = static_cast<std::size_t>(faults::scaled(runs, divisor)),
            .step_limit = 1'000'000};
}

TEST_CASE_TEMPLATE("joins and leaves do so in any order of events", A, walker, counter) {
    auto const found =
        explore(search(400, 80), [](simulation& sim) { join_and_leave<A>(sim, 6, 12); });
    CHECK(found == iso::testing::passed);
}

TEST_CASE("a handover may be overtaken by the next") {
    auto const found = explore(search(400, 60), [](simulation& sim) {
        hosts<walker> cluster(sim);
        cluster.add({"a", "b", "c"});
        cluster.join("d");
        cluster.join("e");
        cluster.start_walk("a", 8, 30);
        cluster.start_walk("b", 8, 30);

        auto const pause = [&] { sim.advance(400us * sim.faults().choose("pause", 16)); };
        cluster.start("d");
        pause();
        auto left = cluster["c"].async_shutdown(30s, sim.use_pending());
        pause();
        cluster.start("e");
        left.get();
        sim.advance(200ms);

        cluster.seen.require_no_faults();
        long const handled = cluster.seen->steps;
        ISOLATES_REQUIRE(handled == 2L * 8 * 30);
        ISOLATES_REQUIRE(sim.report() == iso::testing::clean);
    });
    CHECK(found == iso::testing::passed);
}

TEST_CASE_FIXTURE(walkers, "a busy entity holds up only its own key, and may ask one that moves") {
    add({"a", "b"});
    std::string const busy = key_of('c', 'a');
    std::string const other = key_of('c', 'b');
    all.at("a").set[busy].send(neighbours{all.at("a").set.router()});
    auto const port = all.at("b").set[busy];
    auto relayed = port.async_request(relay{20, other}, sim.use_pending());
    port.send(step{"b", 1});
    port.send(stumble{});
    port.send(step{"b", 2});

    add({"c"});
    port.send(step{"b", 3});
    auto next = port.async_request(who_is_there{}, sim.use_pending());
    CHECK(all.at("b").set[other].blocking_request(who_is_there{}, 10ms) == "c");
    CHECK(seen->steps == 0);

    CHECK(relayed.get() == "c");
    CHECK(next.get() == "c");
    CHECK(seen->steps == 3);
    CHECK(seen->faults == "");
}

TEST_CASE_FIXTURE(walkers, "mail waits for room on a link, also while its key moves") {
    limits = {.message_size = 2048, .waiting = 8192};
    add({"a", "b"});
    join("c");
    auto const port = all.at("a").set[key_of('c', 'b')];
    std::vector<iso::testing::pending<void>> answers;
    for (long number = 1; number <= 400; number += 2) {
        answers.push_back(port.async_request(step{"a", number}, sim.use_pending()));
        port.send(step{"a", number + 1});
    }
    start("c");
    for (auto& each : answers) {
        REQUIRE(!each.error());
    }
    CHECK(port.blocking_request(who_is_there{}) == "c");
    CHECK(seen->hosts == std::set<std::string>{"b", "c"});
    CHECK(seen->steps == 400);
    CHECK(seen->faults == "");
}

TEST_CASE_FIXTURE(walkers, "any number of busy entities is handed over") {
    auto const keys = static_cast<int>(faults::scaled(6000, 100));
    add({"a"});
    for (int key = 0; key < keys; ++key) {
        all.at("a").set[std::to_string(key)].send(relay{1 + key % 3});
        all.at("a").set[std::to_string(key)].send(step{"a", 1});
    }
    add({"b"});
    auto left = all.at("a").node.async_shutdown(30s, sim.use_pending());
    sim.advance(10ms);
    for (int key = 0; key < keys; ++key) {
        all.at("b").set[std::to_string(key)].send(step{"a", 2});
    }
    CHECK(!left.error());
    sim.advance(100ms);
    CHECK(seen->steps == 2 * keys);
    CHECK(all.at("b").set.active() == static_cast<std::size_t>(keys));
    CHECK(seen->faults == "");
}

TEST_CASE_FIXTURE(walkers, "context values reach another host, and a local message does not") {
    add({"a", "b"});
    auto const remote = all.at("a").set[key_of('b')];
    {
        auto const scope = tenant.scoped("acme");
        CHECK(remote.blocking_request(whose{}) == "acme");
    }
    CHECK(remote.blocking_request(whose{}) == "");
    CHECK(remote.async_request(unnamed{}, sim.use_pending()).error() ==
          iso::error::not_serializable);
}

TEST_CASE_FIXTURE(walkers, "hosts that disagree go on alone, and pass no mail in a circle") {
    add({"a", "b", "c"});
    net.partition("a", "b");
    sim.advance(20s);

    // Whatever a or b pass to c, c passes on to the owner in its own view.
    CHECK(owners("c", 12) == owners_of_abc);
    std::uint64_t const bytes = net.bytes_sent();
    std::string const from_a = owners("a", 12);
    std::string const from_b = owners("b", 12);
    CHECK(net.bytes_sent() - bytes < 20'000);
    CHECK(from_a != from_b);
    CHECK(seen->faults.find("has a second object") != std::string::npos);

    net.heal();
    sim.advance(5s);
    CHECK(owners("a", 12) == owners_of_abc);
    CHECK(owners("b", 12) == owners_of_abc);
    CHECK(all.at("a").set.active() + all.at("b").set.active() + all.at("c").set.active() == 12);
}

TEST_CASE_FIXTURE(walkers, "a host leaves within its grace period although another is cut off") {
    add({"a", "b", "c"});
    net.partition("a", "c");
    net.partition("b", "c");
    auto left = all.at("a").set.async_shutdown(3s, sim.use_pending());
    auto held = all.at("a").set[key_of('b')].async_request(who_is_there{}, sim.use_pending());
    CHECK(left.get().killed.empty());
    CHECK(held.get() == "b");
    CHECK(owners("b", 1).size() == 1);
}

TEST_CASE_FIXTURE(walkers, "the last host serves until its end, and all may leave at once") {
    add({"a", "b"});
    CHECK(owners("a", 12) == owners_of_ab);
    iso::time_point const began = sim.now();
    auto first = all.at("a").node.async_shutdown(30s, sim.use_pending());
    auto second = all.at("b").node.async_shutdown(30s, sim.use_pending());
    CHECK(!first.error());
    CHECK(!second.error());
    CHECK(sim.now() - began < 1s);
    CHECK(owners("a", 3) == "aaa");
    CHECK(sim.shutdown().killed.empty());
}

TEST_CASE_FIXTURE(counters, "a set that can't work in a cluster is refused") {
    add({"a"});
    iso::cluster const joined = all.at("a").cluster;
    faulty_store const exclusive{sim, {.exclusive = true}};
    iso::entity_options const options{.name = "other", .store = exclusive, .cluster = joined};
    CHECK_THROWS_WITH_AS(iso::entities<counter>(sim, options, "a", seen),
                         doctest::Contains("only one process can open, such as SQLite"),
                         iso::usage_error);
    CHECK_THROWS_WITH_AS(start("a"), doctest::Contains("on this member already"), iso::usage_error);
    CHECK(owners("a", 2) == "aa");

    all.at("a").node.async_shutdown(1s, sim.use_pending()).get();
    CHECK_THROWS_AS(start("a"), boost::system::system_error);
}

TEST_CASE_FIXTURE(counters, "a request's id holds through any member, and across a handover") {
    add({"a", "b"});
    std::string const key = key_of('c', 'b');
    CHECK(all.at("a").set[key].blocking_request(count_up{}, {.id = "once"}) == 1);
    CHECK(all.at("b").set[key].blocking_request(count_up{}, {.id = "once"}) == 1);
    add({"c"});
    CHECK(all.at("a").set[key].blocking_request(count_up{}, {.id = "once"}) == 1);
    CHECK(all.at("a").set[key].blocking_request(count_up{}, {.id = "twice"}) == 2);
}

TEST_CASE_FIXTURE(counters, "a tell wakes its receiver's host, without a scan") {
    add({"a", "b"});
    CHECK(all.at("a").set[key_of('a')].blocking_request(count_up{key_of('b')}) == 1);
    sim.advance(10ms);
    CHECK(store.pending_tells() == 0);
    CHECK(all.at("a").set.active() == 1);
    CHECK(all.at("b").set.active() == 1);
    CHECK(all.at("a").set[key_of('b')].blocking_request(read_totals{}).gifts == 1);
}

TEST_CASE_FIXTURE(counters, "a job commits once, while its key moves and the cluster splits") {
    add({"a", "b"});
    std::string const key = key_of('c');
    auto const port = all.at("a").set[key];
    port.blocking_request(plan_job{10, 10});
    auto const jobs_after = [&](iso::duration length) {
        sim.advance(length);
        // The first read may find that its copy is out of date.
        std::ignore = port.async_request(read_totals{}, sim.use_pending()).error();
        return port.blocking_request(read_totals{}).jobs;
    };
    CHECK(jobs_after(25s) == 2);
    add({"c"});
    CHECK(jobs_after(20s) == 4);

    net.stop_broker();
    CHECK(jobs_after(40s) == 8);
    net.start_broker();
    CHECK(jobs_after(20s) == 10);

    all.at("c").set.kill();
    CHECK(jobs_after(20s) == 12);
}

TEST_CASE_FIXTURE(counters,
                  "a host that is cut off gives no stale answer, and misses no reminder") {
    scan_interval = 5s;
    add({"a", "b"});
    auto const read = key_of('a');
    auto const reminded = key_of('a', 0, 1);
    CHECK(all.at("a").set[read].blocking_request(count_up{}) == 1);
    CHECK(all.at("a").set[reminded].blocking_request(count_up{}) == 1);

    net.partition("a", "b");
    sim.advance(10s);
    CHECK(all.at("b").set[read].blocking_request(count_up{}) == 2);
    all.at("b").set[reminded].blocking_request(plan_job{10});
    all.at("b").set.kill();

    CHECK(all.at("a").set[read].async_request(read_totals{}, sim.use_pending()).error() ==
          iso::error::not_committed);
    CHECK(all.at("a").set[read].blocking_request(read_totals{}).count == 2);
    sim.advance(20s);
    CHECK(all.at("a").set[reminded].blocking_request(read_totals{}).jobs == 1);
}

constexpr int keys_under_faults = 3;
constexpr int requests_of_client = 3;

/// Repeats a request until it is answered.
template <class M>
asio::awaitable<typename M::reply_type> insist(iso::send_port<M> port, M message, std::string id) {
    iso::request_options const options{.timeout = 3s, .id = id};
    for (;;) {
        auto const result = co_await port.async_request(message, options, with_error);
        if (!std::get<error_code>(result)) {
            if constexpr (std::is_void_v<typename M::reply_type>) {
                co_return;
            } else {
                co_return std::get<1>(result);
            }
        }
        co_await iso::async_sleep(500ms);
    }
}

/// A machine with a host and a client. After a crash, the client repeats all its requests.
coroutine serve_and_count(std::string name, faulty_store store, witness seen) {
    iso::node_options const options{.name = name, .key = harness::test_key, .patience = 3s};
    iso::node node(options);
    iso::cluster_options const where{.servers = "nats://broker.invalid", .waits_for_server = true};
    iso::cluster const joined = co_await node.async_join_cluster(where);
    iso::entities<counter> const set{
        {.name = "set", .store = store, .cluster = joined}, name, seen};

    co_await insist<plan_job>(set["0"], plan_job{1}, "plan");
    for (int i = 0; i < requests_of_client; ++i) {
        std::string const key = std::to_string(i % keys_under_faults);
        std::string const id = name + std::to_string(i);
        count_up const order{std::to_string((i + 1) % keys_under_faults)};
        long const count = co_await insist<count_up>(set[key], order, id);
        long const first = seen->replies.emplace(id, count).first->second;
        seen->expect(count == first, id + " has had two replies");
        long const known = std::max(count, long{seen->highest[key]});
        seen->highest[key] = known;

        totals const read = co_await insist<read_totals>(set[key], read_totals{}, "");
        seen->expect(read.count >= known, "the count was stale after " + id);
        co_await iso::async_sleep(2s);
    }
    seen->finished_clients.insert(name);
    co_await iso::async_sleep(iso::duration::max());
}

TEST_CASE("stored entities give no wrong answer through crashes, freezes and partitions") {
    std::size_t strikes = 0;
    auto const found = explore(search(1000, 50), [&](simulation& sim) {
        hosts<counter> cluster(sim);
        auto const& net = cluster.net;
        auto const& store = cluster.store;
        store.set_latency(1ms);
        std::vector<std::string> const names{"a", "b", "c"};
        for (std::string const& name : names) {
            net.host(name, serve_and_count, name, store, cluster.seen);
        }

        auto faults = sim.faults();
        auto const victim = [&] { return faults.choose("which host", names.size()); };
        auto const store_faults = {&faulty_store::fail_commits, &faulty_store::lose_commits,
                                   &faulty_store::lose_answers, &faulty_store::delay_commits};
        std::array windows{
            faults.allow("a host restarts", 1,
                         [&] { net.restart(names[victim()], 5s * faults.choose("slowly", 2)); }),
            faults.allow("a host freezes", 1, [&] { net.freeze(names[victim()], 6s); }),
            faults.allow("two hosts are cut apart", 2,
                         [&] {
                             std::size_t const first = victim();
                             net.partition(names[first], names[(first + 1) % names.size()]);
                         }),
            faults.allow("the broker stops", 1, [&] { net.stop_broker(); }),
            faults.allow("a commit goes wrong", 2, [&] {
                (store.*store_faults.begin()[faults.choose("how", store_faults.size())])(1);
            })};
        sim.advance(12s);
        for (iso::testing::fault_window& each : windows) {
            each.close();
            strikes += each.calls();
        }
        net.heal();
        net.start_broker();

        auto const is_over = [&] {
            return cluster.seen->finished_clients.size() == names.size() &&
                   store.pending_tells() == 0;
        };
        for (int waited = 0; waited < 60 && !is_over(); ++waited) {
            sim.advance(1s);
        }
        ISOLATES_REQUIRE(is_over());
        cluster.seen.require_no_faults();

        // A set outside the cluster reads what the store has.
        iso::entities<counter> const audit{sim, {.name = "set", .store = store}, "", cluster.seen};
        auto const replies = cluster.seen->replies;
        for (int key = 0; key < keys_under_faults; ++key) {
            std::string const number = std::to_string(key);
            totals const stored = audit[number].blocking_request(read_totals{});
            ISOLATES_REQUIRE(stored.count == 3);
            ISOLATES_REQUIRE(stored.gifts == 3);
            ISOLATES_REQUIRE(stored.jobs == (key == 0 ? 1 : 0));
            std::set const counts{replies.at('a' + number), replies.at('b' + number),
                                  replies.at('c' + number)};
            ISOLATES_REQUIRE(counts.size() == 3);
        }
    });
    CHECK(found == iso::testing::passed);
    CHECK(strikes > 0);
}

/// A member with a runtime of its own.
struct real_host {
    real_host(std::string const& name, std::string const& url)
        : node(threads, {.name = name, .key = harness::test_key, .patience = 1min}),
          cluster(node.async_join_cluster(url, asio::use_future).get()) {}

    void start(faulty_store const& store, witness const& seen) {
        set = iso::entities<counter>(threads, {.name = "set", .store = store, .cluster = cluster},
                                     node.name(), seen);
    }

    iso::runtime threads{{.threads = 2}};
    iso::node node;
    iso::cluster cluster;
    iso::entities<counter> set;
};

TEST_CASE("keys are handed over through a real server") {
    harness::nats_process const server;
    faulty_store const store;
    witness const seen;
    real_host a("a", server.url());
    real_host b("b", server.url());
    real_host c("c", server.url());

    // Each round leaves mail under way, and ends with a request that is behind it.
    constexpr int keys = 12;
    long number = 0;
    auto const send_round = [&] {
        for (int burst = 0; burst < 5; ++burst) {
            ++number;
            for (int key = 0; key < keys; ++key) {
                a.set[std::to_string(key)].send(step{"a", number});
            }
        }
        return a.set[key_of('c', 'b')].blocking_request(who_is_there{});
    };
    a.start(store, seen);
    CHECK(send_round() == "a");
    b.start(store, seen);
    while (send_round() != "b") {
    }
    c.start(store, seen);
    while (send_round() != "c") {
    }

    auto node_left = c.node.async_shutdown(1min, asio::use_future);
    while (send_round() != "b") {
    }
    node_left.get();
    auto set_left = b.set.async_shutdown(1min, asio::use_future);
    while (send_round() != "a") {
    }
    CHECK(set_left.get().killed.empty());

    b.start(store, seen);
    while (send_round() != "b") {
    }
    auto runtime_ended = b.threads.async_shutdown(1min, asio::use_future);
    while (send_round() != "a") {
    }
    CHECK(runtime_ended.get().killed.empty());

    for (int key = 0; key < keys; ++key) {
        CHECK(a.set[std::to_string(key)].blocking_request(read_totals{}).count == number);
    }
    std::string const faults = seen->faults;
    CHECK(faults == "");
}

}  // namespace
}  // namespace clustered_entities_test
