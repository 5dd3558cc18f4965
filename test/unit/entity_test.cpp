// Entities in memory.
#include "both.hpp"

#include <isolates/entities.hpp>
#include <isolates/inspection.hpp>

#include <atomic>
#include <map>
#include <random>
#include <stdexcept>
#include <vector>

namespace entity_test {

using namespace harness;
namespace testing = iso::testing;

struct add {
    static constexpr std::string_view wire_name = "test.add";
    int amount = 0;
};

struct total {
    static constexpr std::string_view wire_name = "test.total";
    using reply_type = int;
};

struct crash {};
struct leave {};

struct nap {
    int seconds = 0;
};

struct counter {
    using messages = iso::messages<add, total, crash, leave, nap>;

    counter(iso::entity<counter> given, journal shared) : self(given), log(std::move(shared)) {
        if (self.key() == "unbuildable") {
            throw std::runtime_error("no such thing");
        }
        log.add("+" + std::string(self.key()));
    }

    counter(counter&&) = delete;
    ~counter() { log.add("-" + std::string(self.key())); }

    void operator()(add m) { sum += m.amount; }
    int operator()(total) const { return sum; }
    void operator()(crash) const { throw std::runtime_error("crashed"); }
    void operator()(leave) const { self.retire(); }
    coroutine operator()(nap m) const {
        co_await iso::async_sleep(std::chrono::seconds(m.seconds));
    }

    iso::entity<counter> self;
    journal log;
    int sum = 0;
};

struct counted {
    explicit counted(iso::entity_options options = {.name = "counter", .idle = 60s})
        : counters(sim, std::move(options), log) {}

    int total_of(std::string_view key) { return counters[key].blocking_request(total{}); }

    journal log;
    testing::simulation sim;
    iso::entities<counter> counters;
};

TEST_CASE("each key has an entity of its own") {
    on_both([]() -> coroutine {
        journal const log;
        iso::entities<counter> const counters{{.name = "counter"}, log};
        std::string const binary("a\0\xff", 3);
        counters["a"].send(add{1});
        counters[binary].send(add{10});
        counters[""].send(add{100});
        counters["a"].send(add{2});
        CHECK(co_await counters["a"].async_request(total{}) == 3);
        CHECK(co_await counters[binary].async_request(total{}) == 10);
        CHECK(co_await counters[""].async_request(total{}) == 100);
        CHECK(counters["a"] == counters["a"]);
        CHECK(counters["a"] != counters["b"]);
        CHECK(counters.active() == 3);
    });
}

TEST_CASE_FIXTURE(counted, "a port keeps nothing active, and outlasts a retirement") {
    iso::send_port<add, total> const port = counters["a"];
    sim.advance(1h);
    CHECK(log.text() == "");

    port.send(add{1});
    sim.advance(59s);
    CHECK(port.blocking_request(total{}) == 1);
    sim.advance(59s);
    CHECK(log.text() == "+a");
    sim.advance(17s);
    CHECK(log.text() == "+a -a");
    CHECK(port.blocking_request(total{}) == 0);
    sim.run_until_idle();
    CHECK(sim.report() == testing::clean);
}

TEST_CASE_FIXTURE(counted, "a key that has retired leaves no isolate") {
    sim.run_until_idle();
    std::size_t const before = sim.report().isolates.size();
    for (int key = 0; key < 100; ++key) {
        counters[std::to_string(key)].send(add{1});
    }
    static_cast<void>(counters["never used"]);
    sim.run_until_idle();
    CHECK(sim.report().isolates.size() == before + 100);
    sim.advance(76s);
    CHECK(sim.report().isolates.size() == before);
    CHECK(counters.active() == 0);
}

TEST_CASE_FIXTURE(counted, "an entity with a suspended handler is not idle") {
    counters["a"].send(nap{200});
    sim.advance(199s);
    CHECK(log.text() == "+a");
    sim.advance(77s);
    CHECK(log.text() == "+a -a");
}

TEST_CASE("past max_active, the entity that was used longest ago retires") {
    counted world({.max_active = 2});
    for (char const* const key : {"a", "b", "a", "c"}) {
        world.total_of(key);
    }
    world.sim.run_until_idle();
    CHECK(world.log.text() == "+a +b +c -b");
}

TEST_CASE_FIXTURE(counted, "an error ends one object, and its mail goes to the next") {
    counters["b"].send(add{7});
    sim.run_until_idle();
    counters["a"].send(add{1});
    counters["a"].send(crash{});
    counters["a"].send(add{2});
    CHECK(total_of("a") == 2);
    CHECK(total_of("b") == 7);
    CHECK(log.text() == "+b +a -a +a");
    REQUIRE(sim.report().restarts.size() == 1);
    CHECK(mentions(sim.report().restarts[0], "counter/a"));
    CHECK(mentions(sim.report().restarts[0], "crashed"));
}

TEST_CASE_FIXTURE(counted, "a message whose entity can't be built fails") {
    auto asked = counters["unbuildable"].async_request(total{}, sim.use_pending());
    CHECK(asked.error() == iso::error::died);
    sim.run_until_idle();
    CHECK(counters.active() == 0);
}

TEST_CASE("each entity has its own capacity") {
    counted world({.capacity = 2});
    auto const slow = world.counters["slow"];
    slow.send(nap{5});
    world.sim.run_until_idle();
    CHECK(!slow.try_send(add{1}));
    CHECK(!slow.try_send(add{1}));
    CHECK(world.counters["slow"].try_send(add{1}) == iso::error::full);
    CHECK(world.total_of("other") == 0);

    auto routed =
        world.counters.router().async_request(iso::keyed{"slow", total{}}, world.sim.use_pending());
    CHECK(routed.error() == iso::error::full);
    CHECK(world.sim.report().dead_letters.empty());

    // A request that comes by a plain send has no caller to tell.
    world.counters.router().send(iso::keyed{"slow", add{1}});
    world.counters.router().send(iso::keyed{"slow", total{}});
    world.sim.run_until_idle();
    CHECK(world.sim.report().dead_letters.size() == 2);

    slow.async_send(add{1}, world.sim.use_pending()).get();
    world.sim.run_until_idle();
    CHECK(world.total_of("slow") == 3);
}

TEST_CASE_FIXTURE(counted, "the router passes messages on by their key") {
    static_assert(iso::wire_message<iso::keyed<add>> && !iso::wire_message<iso::keyed<crash>>);
    static_assert(iso::wire::name_of<iso::keyed<total>> == "isolates.keyed.test.total");
    auto const router = counters.router();
    router.send(iso::keyed{"a", add{4}});
    CHECK(router.blocking_request(iso::keyed{"a", total{}}) == 4);
    CHECK(router.async_request(iso::keyed{std::string(2000, 'k'), total{}}, sim.use_pending())
              .error() == iso::error::too_large);
}

TEST_CASE_FIXTURE(counted, "mistakes with entities in memory are usage errors") {
    CHECK_THROWS_AS(counters[std::string(1025, 'k')], iso::usage_error);
    CHECK_THROWS_AS(iso::entities<counter>()["a"], iso::usage_error);
    CHECK_THROWS_AS(
        iso::entities<counter>(sim, {.name = "c", .store = testing::faulty_store{sim}}, log),
        iso::usage_error);
    CHECK(counters["a"].async_request(total{}, {.id = "once"}, sim.use_pending()).error() ==
          iso::error::id_refused);
}

TEST_CASE_FIXTURE(counted, "inspection shows an entity's class and key") {
    total_of("a");
    auto const seen = sim.inspect();
    CHECK(std::ranges::any_of(seen.isolates, [](iso::isolate_info const& each) {
        return each.name == "counter/a" && each.type == "entity_test::counter";
    }));
}

struct hello {};

struct where {
    using reply_type = std::string;
};

struct device {
    struct connecting {
        static constexpr auto timeout = 10s;
    };
    struct online {};

    using messages = iso::messages<hello, add, where>;
    using states = iso::states<connecting, online>;

    device(iso::entity<device>, journal shared) : log(std::move(shared)) {}

    coroutine on_start() const { co_await iso::async_sleep(1s); }
    void on_stop() const { log.add("stop"); }

    void operator()(connecting&, hello) const {
        iso::become(this, online{});
        iso::send_after(this, 5s, add{2});
    }

    void operator()(connecting&, add m) const { iso::stash(m); }
    void operator()(hello) const {}
    void operator()(add m) const { log.add(m.amount); }
    std::string operator()(connecting&, where) const { return "connecting"; }
    std::string operator()(online&, where) const { return "online"; }
    void on_timeout(connecting&) const { iso::self(this).stop(); }

    journal log;
};

TEST_CASE("states, timers, the stash and self work in an entity") {
    testing::simulation sim;
    journal const log;
    iso::entities<device> const devices{sim, {}, log};
    devices["a"].send(add{1});
    devices["a"].send(hello{});
    CHECK(devices["a"].blocking_request(where{}) == "online");
    sim.advance(6s);
    CHECK(log.text() == "1 2");

    CHECK(devices["b"].blocking_request(where{}) == "connecting");
    sim.advance(11s);
    CHECK(log.text() == "1 2 stop");
    devices["b"].send(hello{});
    CHECK(devices["b"].blocking_request(where{}) == "online");
}

struct late_failure {
    using messages = iso::messages<total>;

    explicit late_failure(iso::entity<late_failure>) {}

    coroutine on_start() const {
        co_await iso::async_sleep(1s);
        throw std::runtime_error("no start");
    }

    int operator()(total) const { return 0; }
};

TEST_CASE("an on_start that fails is tried once for each message") {
    testing::simulation sim;
    iso::entities<late_failure> const all{sim, {}};
    auto first = all["a"].async_request(total{}, sim.use_pending());
    auto second = all["a"].async_request(total{}, sim.use_pending());
    CHECK(first.error() == iso::error::died);
    CHECK(second.error() == iso::error::died);
    CHECK(sim.report().restarts.size() == 2);
}

/// When it stops, it hands its sum to the key that is one letter shorter.
struct relay {
    using messages = iso::messages<add>;

    relay(iso::entity<relay> given, journal shared) : self(given), log(std::move(shared)) {}

    void operator()(add m) { sum += m.amount; }

    coroutine on_stop() const {
        co_await iso::async_sleep(1ms);
        self.key().empty() ? log.add(sum) : self.port(self.key().substr(1)).send(add{sum});
    }

    iso::entity<relay> self;
    journal log;
    int sum = 0;
};

TEST_CASE("a runtime's shutdown handles what entities send as they stop") {
    outside_both([](iso::runtime& rt) {
        journal const log;
        iso::entities<relay> const relays{rt, {}, log};
        relays["abcd"].send(add{5});
        CHECK(rt.shutdown().killed.empty());
        CHECK(log.text() == "5");
        CHECK(relays["abcd"].try_send(add{1}) == iso::error::closed);
    });
}

TEST_CASE("async_shutdown drains a set, and closes its ports") {
    on_both([]() -> coroutine {
        journal const log;
        iso::entities<relay> const relays{{}, log};
        auto const held = relays["held"];
        for (int i = 0; i < 100; ++i) {
            relays["ab"].send(add{1});
        }
        iso::shutdown_report const report = co_await relays.async_shutdown(10s);
        CHECK(report.killed.empty());
        CHECK(log.text() == "100");
        CHECK(held.try_send(add{1}) == iso::error::closed);
        CHECK(relays["new"].try_send(add{1}) == iso::error::closed);
        CHECK(relays.router().try_send(iso::keyed{"a", add{1}}) == iso::error::closed);
    });
}

TEST_CASE_FIXTURE(counted, "a shutdown names the entity that it had to kill") {
    counters["a"].send(nap{1000});
    iso::shutdown_report const report = counters.async_shutdown(1s, sim.use_pending()).get();
    CHECK(std::ranges::any_of(report.killed,
                              [](auto const& each) { return each.name == "counter/a"; }));
    CHECK(log.text() == "+a -a");
}

TEST_CASE("a handle stays safe after its runtime") {
    iso::entities<counter> counters;
    {
        iso::runtime rt{iso::runtime_options{.threads = 1, .on_dead_letter = [](auto const&) {}}};
        counters = iso::entities<counter>{rt, {}, journal()};
        counters["a"].send(add{1});
    }
    CHECK(counters["a"].try_send(add{1}) == iso::error::closed);
}

constexpr std::size_t key_count = 5;
constexpr std::size_t sender_count = 3;

/// Only the one object of a key may touch that key's part.
struct ledger {
    struct part {
        std::atomic<int> objects{0};
        int last[sender_count]{};
    };

    part keys[key_count];
    std::atomic<int> faults{0};
};

struct shared_ledger {
    std::shared_ptr<ledger> all = std::make_shared<ledger>();
};

}  // namespace entity_test

template <>
struct isolates::is_sendable<entity_test::shared_ledger> : std::true_type {};

namespace entity_test {

struct numbered {
    std::size_t sender;
    int number;
    unsigned then;  // Zero is to retire, and one to throw.
};

struct checker {
    using messages = iso::messages<numbered>;

    checker(iso::entity<checker> given, shared_ledger const& shared)
        : self(given), all(shared.all), own(all->keys[std::stoul(std::string(self.key()))]) {
        all->faults += own.objects++;
    }

    ~checker() { --own.objects; }

    void operator()(numbered m) const {
        all->faults += std::exchange(own.last[m.sender], m.number) + 1 != m.number ? 1 : 0;
        if (m.then == 0) {
            self.retire();
        } else if (m.then == 1) {
            throw std::runtime_error("as planned");
        }
    }

    iso::entity<checker> self;
    std::shared_ptr<ledger> all;
    ledger::part& own;
};

coroutine send_numbers(iso::entities<checker> all, std::size_t sender, int rounds) {
    std::minstd_rand random(static_cast<unsigned>(sender) + 1);
    for (int number = 1; number <= rounds; ++number) {
        for (std::size_t key = 0; key < key_count; ++key) {
            all[std::to_string(key)].send(
                numbered{sender, number, static_cast<unsigned>(random() % 8)});
        }
        if (random() % 16 == 0) {
            co_await iso::async_sleep(1ms);
        } else {
            co_await settle();
        }
    }
}

/// Returns whether every message was handled, in order, by a key's only object.
bool keeps_order(iso::runtime& rt, int rounds) {
    shared_ledger const shared;
    iso::entities<checker> const all{rt, {.idle = 1ms, .max_active = 2}, shared};
    std::vector<iso::isolate> senders;
    senders.reserve(sender_count);
    for (std::size_t sender = 0; sender < sender_count; ++sender) {
        senders.push_back(rt.spawn(send_numbers, all, sender, rounds));
    }
    for (iso::isolate const& each : senders) {
        each.blocking_join();
    }
    bool is_right = rt.shutdown(60s).killed.empty() && shared.all->faults == 0;
    for (ledger::part const& key : shared.all->keys) {
        is_right = is_right && std::ranges::count(key.last, rounds) == sender_count;
    }
    return is_right;
}

TEST_CASE("no message is lost or reordered while entities retire and crash") {
    outside_both([](iso::runtime& rt) { CHECK(keeps_order(rt, 500)); });
}

TEST_CASE("nor in any order that explore finds") {
    CHECK(testing::explore({.runs = 100}, [](testing::simulation& sim) {
              ISOLATES_REQUIRE(keeps_order(sim, 3));
          }) == testing::passed);
}

/// Hosts every key on the node that `owner` says, or nowhere.
struct switchboard {
    struct placement final : iso::entity_placement {
        placement(switchboard& shared, int own) : board(shared), node(own) {}

        iso::entity_location locate(std::string_view) override {
            using kind = iso::entity_location::kind;
            if (board.owner < 0 || board.owner == node) {
                return {board.owner < 0 ? kind::undecided : kind::here};
            }
            return {kind::elsewhere, board.hosts[board.owner].lock()->router()};
        }

        void wake(std::string_view) override {}
        void leave(iso::time_point, std::function<void()> done) override { done(); }

        std::shared_ptr<void> note_departure(std::string_view) override {
            return {nullptr, [&departed = board.departed](void*) { ++departed; }};
        }

        void detach() noexcept override { ++board.detached; }

        switchboard& board;
        int node;
    };

    iso::entity_placer node(int number) {
        return {[this, number](std::weak_ptr<iso::entity_host> host) {
            hosts[number] = std::move(host);
            return std::make_shared<placement>(*this, number);
        }};
    }

    std::map<int, std::weak_ptr<iso::entity_host>> hosts;
    int owner = 0;
    int departed = 0;
    int detached = 0;
};

TEST_CASE("a placement forwards mail, and hands a key over") {
    switchboard board;
    testing::simulation sim;
    journal const first_log;
    journal const second_log;
    iso::entities<counter> const first{sim, {.name = "c", .cluster = board.node(0)}, first_log};
    iso::entities<counter> const second{sim, {.name = "c", .cluster = board.node(1)}, second_log};

    second["a"].send(add{1});
    second["a"].send(add{2});
    CHECK(second["a"].blocking_request(total{}) == 3);
    CHECK(second_log.text() == "");

    first["a"].send(nap{5});
    sim.run_until_idle();
    board.owner = -1;
    bool is_refreshed = false;
    board.hosts[0].lock()->refresh([&] { is_refreshed = true; });
    sim.advance(1s);
    CHECK(is_refreshed);
    CHECK(board.departed == 0);
    first["a"].send(add{10});
    second["a"].send(add{20});
    sim.advance(5s);
    CHECK(board.departed == 1);
    CHECK(first_log.text() == "+a -a");
    CHECK(second_log.text() == "");

    board.owner = 1;
    board.hosts[0].lock()->refresh([] {});
    board.hosts[1].lock()->refresh([] {});
    sim.run_until_idle();
    CHECK(first["a"].blocking_request(total{}) == 30);
    CHECK(second_log.text() == "+a");
    CHECK(sim.report() == testing::clean);
    CHECK(sim.shutdown().killed.empty());
    CHECK(board.detached == 2);
}

TEST_CASE("mail that can't reach its host is reported, unless it has a caller to tell") {
    switchboard board;
    testing::simulation sim;
    journal const log;
    iso::entities<counter> const gone{sim, {.name = "c", .cluster = board.node(0)}, log};
    iso::entities<counter> const left{sim, {.name = "c", .cluster = board.node(1)}, log};
    gone.kill();
    sim.run_until_idle();

    CHECK(left["a"].async_request(total{}, sim.use_pending()).error() == iso::error::closed);
    CHECK(sim.report().link_troubles.empty());

    left["a"].send(add{1});
    left["a"].send(total{});
    sim.run_until_idle();
    CHECK(sim.report().link_troubles.size() == 2);
}

}  // namespace entity_test
