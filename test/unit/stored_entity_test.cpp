// Stored entities, on a store that fails when it is told to.
#include "both.hpp"

#include <isolates/entities.hpp>

#include <map>
#include <random>
#include <stdexcept>
#include <vector>

namespace stored_entity_test {

using namespace harness;
namespace testing = iso::testing;

struct ledger {
    static constexpr std::string_view wire_name = "test.ledger";
    long cents = 0;
    std::string notes{};
};

struct deposit {
    static constexpr std::string_view wire_name = "test.deposit";
    using reply_type = long;
    long cents = 0;
};

struct pay {
    using reply_type = bool;
    std::string to;
    long cents = 0;
};

struct balance {
    using reply_type = long;
};

/// Appends its text to the notes, unless they forbid it.
struct note {
    static constexpr std::string_view wire_name = "test.note";
    std::string text;
};

struct notes {
    using reply_type = std::string;
};

struct account;

/// Calls a function of the test as a handler.
struct script {
    using reply_type = void;
    void (*run)(iso::entity<account> self) = nullptr;
};

struct slow_script {
    using reply_type = void;
    coroutine (*run)(iso::entity<account> self) = nullptr;
};

}  // namespace stored_entity_test

template <>
struct isolates::is_sendable<stored_entity_test::script> : std::true_type {};

template <>
struct isolates::is_sendable<stored_entity_test::slow_script> : std::true_type {};

namespace stored_entity_test {

struct account {
    using messages = iso::messages<deposit, pay, balance, note, notes, script, slow_script>;
    using state_type = ledger;

    explicit account(iso::entity<account> given) : self(given) {}

    long operator()(deposit m) const { return self.edit().cents += m.cents; }
    long operator()(balance) const { return self.state().cents; }

    bool operator()(pay const& m) const {
        if (self.state().cents < m.cents) {
            return false;
        }
        self.edit().cents -= m.cents;
        self.tell(m.to, deposit{m.cents});
        return true;
    }

    void operator()(note const& m) const {
        if (m.text == "!" && self.state().cents == 0) {
            throw std::runtime_error("an empty account takes no exclamation");
        }
        self.edit().notes += m.text;
    }

    std::string operator()(notes) const { return self.state().notes; }
    void operator()(script m) const { m.run(self); }
    coroutine operator()(slow_script m) const { co_await m.run(self); }

    iso::entity<account> self;
};

using handle = iso::entity<account>;

struct bank {
    explicit bank(testing::faulty_store_options options = {}) : store(sim, options) {}

    iso::entities<account> open() { return {sim, {.name = "account", .store = store}}; }

    void crash_and_restart() {
        accounts.kill();
        sim.run_until_idle();
        accounts = open();
    }

    template <class M>
    auto begin(std::string_view key, M message, iso::request_options const& options = {}) {
        return accounts[key].async_request(std::move(message), options, sim.use_pending());
    }

    template <class M>
    auto ask(std::string_view key, M message, iso::request_options const& options = {}) {
        return begin(key, std::move(message), options).get();
    }

    bool has_reported(std::string_view part) const {
        testing::report const all = sim.report();
        auto const matches = [part](std::string const& line) { return mentions(line, part); };
        return std::ranges::any_of(all.external_troubles, matches) ||
               std::ranges::any_of(all.restarts, matches);
    }

    testing::simulation sim;
    testing::faulty_store store;
    iso::entities<account> accounts = open();
};

TEST_CASE("what is committed outlasts the set") {
    on_both([]() -> coroutine {
        testing::faulty_store const store{{.exclusive = true}};
        iso::entity_options const options{.name = "account", .store = store};
        iso::entities<account> const first{options};
        pay const order{"bob", 30};
        first["alice"].send(deposit{100});
        CHECK(co_await first["alice"].async_request(order));
        first["alice"].send(deposit{1});
        iso::shutdown_report const report = co_await first.async_shutdown(60s);
        CHECK(report.killed.empty());

        iso::entities<account> const second{options};
        CHECK(co_await second["alice"].async_request(balance{}) == 71);
        CHECK(co_await second["bob"].async_request(balance{}) == 30);
        CHECK(co_await second["new"].async_request(balance{}) == 0);
    });
}

TEST_CASE_FIXTURE(bank, "no reply leaves before the commit that it depends on") {
    ask("a", balance{});
    store.set_latency(1s);
    auto write = begin("a", deposit{5});
    sim.advance(100ms);
    auto read = begin("a", balance{});
    sim.advance(800ms);
    CHECK(!write.ready());
    CHECK(!read.ready());
    CHECK(write.get() == 5);
    CHECK(read.get() == 5);
}

TEST_CASE_FIXTURE(bank, "commits are grouped across entities and messages, and reads make none") {
    store.set_latency(10ms);
    std::vector<testing::pending<long>> replies;
    replies.reserve(200);
    for (int i = 0; i < 200; ++i) {
        replies.push_back(begin(std::to_string(i % 10), deposit{1}, {.id = std::to_string(i)}));
    }
    for (std::size_t i = 0; i < replies.size(); ++i) {
        CHECK(replies[i].get() == static_cast<long>(i / 10) + 1);
    }
    std::size_t const commits = store.commits();
    CHECK(commits <= 3);
    CHECK(ask("3", balance{}) == 20);
    CHECK(store.commits() == commits);
}

TEST_CASE_FIXTURE(bank, "callers that come back within the time of a commit stay in one group") {
    constexpr int callers = 8;
    constexpr int rounds = 20;
    int keys = callers;
    SUBCASE("each on its own key") {}
    SUBCASE("all on one key") {
        keys = 1;
    }

    auto const call = [](iso::send_port<deposit> port, int number) -> coroutine {
        for (int round = 0; round < rounds; ++round) {
            co_await port.async_request(deposit{1});
            co_await iso::async_sleep(number * 1300us);
        }
    };
    store.set_latency(10ms);
    for (int i = 0; i < callers; ++i) {
        sim.spawn(call, accounts[std::to_string(i % keys)], i);
    }
    sim.advance(1s);
    CHECK(ask("0", balance{}) == rounds * callers / keys);
    CHECK(store.commits() <= rounds + 2);
}

TEST_CASE_FIXTURE(bank, "commits stop waiting for callers that don't come back") {
    ask("a", balance{});
    store.set_latency(10ms);
    std::vector<testing::pending<long>> replies;
    for (int ms = 0; ms < 2000; ++ms) {
        replies.push_back(begin("a", deposit{1}));
        sim.advance(1ms);
    }
    CHECK(replies.back().get() == 2000);
    CHECK(store.commits() > 150);  // It is 100 if each waits, and 200 if none does.
}

TEST_CASE("a read of an exclusive store does not wait for it") {
    bank world({.exclusive = true});
    world.ask("a", deposit{1});
    world.store.set_available(false);
    CHECK(world.ask("a", balance{}) == 1);
    CHECK_THROWS_AS(world.open(), iso::usage_error);
}

void change_everything(handle self) {
    self.edit().cents = 1000;
    self.tell("b", deposit{1});
    self.remind("r", 1s, deposit{1});
}

TEST_CASE_FIXTURE(bank, "a throw undoes its own handler, and no other") {
    store.set_latency(10ms);
    auto before = begin("a", deposit{5});
    auto plain = begin("a", script{[](handle self) {
                           change_everything(self);
                           throw std::runtime_error("changed my mind");
                       }});
    auto slow = begin("a", slow_script{[](handle self) -> coroutine {
                          change_everything(self);
                          co_await iso::async_sleep(1s);
                          throw std::runtime_error("changed it later");
                      }});
    auto after = begin("a", deposit{2});
    CHECK(before.get() == 5);
    CHECK(plain.error() == iso::error::handler_threw);
    CHECK(slow.error() == iso::error::handler_threw);
    CHECK(after.get() == 7);
    sim.advance(1min);
    crash_and_restart();
    CHECK(ask("a", balance{}) == 7);
    CHECK(ask("b", balance{}) == 0);
}

TEST_CASE_FIXTURE(bank, "a coroutine commits at its end") {
    slow_script const twice{[](handle self) -> coroutine {
        self.edit().cents += 1;
        co_await iso::async_sleep(1s);
        self.edit().cents += 1;
    }};
    ask("a", twice);
    auto cut_short = begin("a", twice);
    sim.advance(500ms);
    crash_and_restart();
    CHECK(cut_short.error() == iso::error::died);
    CHECK(ask("a", balance{}) == 2);
}

TEST_CASE_FIXTURE(bank, "a timer or a task can't change the state") {
    ask("a", script{[](handle self) { iso::after(1s, [self] { self.edit().cents = 1; }); }});
    ask("b", script{[](handle self) {
            iso::launch([self]() -> coroutine {
                co_await iso::async_sleep(1s);
                self.tell("a", deposit{1});
            });
        }});
    // Nor while a handler is suspended.
    auto waiting =
        begin("b", slow_script{[](handle) -> coroutine { co_await iso::async_sleep(5s); }});
    CHECK(waiting.error() == iso::error::died);
    sim.advance(5s);
    CHECK(has_reported("entity::edit was called outside a handler"));
    CHECK(has_reported("entity::tell was called outside a handler"));
    CHECK(ask("a", balance{}) == 0);
}

TEST_CASE_FIXTURE(bank, "a failed commit fails the requests that ran, and the rest wait") {
    ask("a", deposit{1});
    store.set_latency(10ms);
    store.fail_commits();
    auto first = begin("a", deposit{10});
    sim.advance(1ms);
    auto ran_ahead = begin("a", deposit{100});
    auto suspended =
        begin("a", slow_script{[](handle) -> coroutine { co_await iso::async_sleep(1s); }});
    auto not_started = begin("a", deposit{1000});
    CHECK(first.error() == iso::error::not_committed);
    CHECK(ran_ahead.error() == iso::error::not_committed);
    CHECK(suspended.error() == iso::error::not_committed);
    CHECK(not_started.get() == 1001);
    CHECK(has_reported("the faulty store has refused a commit"));
}

TEST_CASE_FIXTURE(bank, "a plain send whose commit fails is reported") {
    store.fail_commits();
    accounts["a"].send(deposit{1});
    sim.run_until_idle();
    CHECK(has_reported("has lost the effects of 1 message"));
}

TEST_CASE_FIXTURE(bank, "a request with an id is applied once, whatever became of its commit") {
    SUBCASE("applied") {
        store.lose_answers();
    }
    SUBCASE("not applied") {
        store.lose_commits();
    }
    SUBCASE("applied after the reload") {
        store.delay_commits();
    }
    CHECK(begin("a", deposit{5}, {.id = "x"}).error() == iso::error::outcome_unknown);
    CHECK(ask("a", deposit{5}, {.id = "x"}) == 5);
    while (begin("a", deposit{1}, {.id = "y"}).error()) {
    }
    crash_and_restart();
    CHECK(ask("a", deposit{5}, {.id = "x"}) == 5);
    CHECK(ask("a", balance{}) == 6);
}

TEST_CASE_FIXTURE(bank, "ids are remembered for each key, for their time") {
    store.set_latency(10ms);
    auto original = begin("a", deposit{5}, {.id = "x"});
    auto overlapping = begin("a", deposit{5}, {.id = "x"});
    CHECK(original.get() == 5);
    CHECK(overlapping.get() == 5);
    CHECK(ask("b", deposit{7}, {.id = "x"}) == 7);
    CHECK(begin("a", balance{}, {.id = "x"}).error() == iso::error::undecodable);

    accounts.kill();
    sim.advance(23h);
    accounts = open();
    CHECK(ask("a", deposit{5}, {.id = "x"}) == 5);
    sim.advance(1h + 1min);
    CHECK(ask("a", deposit{5}, {.id = "x"}) == 10);
}

TEST_CASE_FIXTURE(bank, "the store fences a copy that is out of date") {
    iso::entities<account> const other = open();
    auto const ask_other = [&](auto message) {
        return other["a"].async_request(message, sim.use_pending());
    };
    CHECK(ask("a", deposit{1}) == 1);
    CHECK(ask_other(deposit{10}).get() == 11);
    CHECK(begin("a", balance{}).error() == iso::error::not_committed);
    CHECK(ask("a", deposit{100}) == 111);

    auto stale = ask_other(deposit{1000});
    auto neighbour = other["b"].async_request(deposit{3}, sim.use_pending());
    CHECK(stale.error() == iso::error::not_committed);
    CHECK(neighbour.get() == 3);

    // An erased key is not mistaken for the new one that the other copy has loaded.
    CHECK(other["c"].blocking_request(balance{}) == 0);
    ask("c", deposit{1});
    ask("c", script{[](handle self) { self.erase(); }});
    CHECK(other["c"].async_request(deposit{1}, sim.use_pending()).error() ==
          iso::error::not_committed);
}

TEST_CASE_FIXTURE(bank, "tells arrive in order, past a page, and without their sender") {
    script const many{[](handle self) {
        for (int i = 0; i < 1000; ++i) {
            self.tell("b", note{std::string(1, static_cast<char>('0' + i % 10))});
        }
    }};
    store.lose_answers();
    CHECK(begin("a", many).error() == iso::error::outcome_unknown);
    crash_and_restart();
    store.lose_answers();
    sim.advance(1s);
    std::string expected;
    for (int i = 0; i < 100; ++i) {
        expected += "0123456789";
    }
    CHECK(ask("b", notes{}) == expected);
    CHECK(store.pending_tells() == 0);
    CHECK(store.commits() < 20);
}

TEST_CASE_FIXTURE(bank, "a tell that throws stays, and blocks only its pair") {
    ask("a", script{[](handle self) {
            self.tell("z", note{"!"});
            for (int i = 0; i < 300; ++i) {
                self.tell("z", note{});
            }
            self.tell("z", note{"a"});
        }});
    ask("b", script{[](handle self) { self.tell("z", note{"b"}); }});
    sim.advance(1min);
    CHECK(ask("z", notes{}) == "b");
    CHECK(has_reported("takes no exclamation"));
    CHECK(sim.report().restarts.size() < 15);

    ask("z", deposit{1});
    sim.advance(2min);
    CHECK(ask("z", notes{}) == "b!a");
}

TEST_CASE_FIXTURE(bank, "a tell gets its turn between coroutine handlers") {
    for (int i = 0; i < 20; ++i) {
        accounts["b"].send(slow_script{[](handle) -> coroutine { co_await iso::async_sleep(1s); }});
    }
    ask("a", script{[](handle self) { self.tell("b", deposit{1}); }});
    sim.advance(3s);
    CHECK(store.pending_tells() == 0);
}

TEST_CASE_FIXTURE(bank, "a reminder wakes its entity, on time and once") {
    ask("a", script{[](handle self) {
            self.remind("soon", 1s, note{"s"});
            self.remind("late", self.now() + 1h, note{"l"});
            self.remind("never", 2s, note{"n"});
            self.forget("never");
        }});
    sim.advance(999ms);
    CHECK(ask("a", notes{}) == "");
    sim.advance(1ms);
    CHECK(ask("a", notes{}) == "s");

    sim.advance(1h - 1001ms);
    CHECK(accounts.active() == 0);
    sim.advance(1ms);
    CHECK(accounts.active() == 1);
    sim.advance(1min);
    CHECK(ask("a", notes{}) == "sl");
}

TEST_CASE_FIXTURE(bank, "a periodic reminder fires once for all that it missed, on two hosts") {
    ask("job", script{[](handle self) { self.remind("tick", 1min, 1min, deposit{1}); }});
    accounts.kill();
    sim.advance(10min + 30s);
    accounts = open();
    iso::entities<account> const other = open();
    sim.advance(2min);
    crash_and_restart();
    CHECK(ask("job", balance{}) == 3);

    ask("job", script{[](handle self) { self.erase(); }});
    sim.advance(5min);
    CHECK(ask("job", balance{}) == 0);
}

TEST_CASE_FIXTURE(bank, "a copy that is out of date learns of stored work without a request") {
    ask("a", balance{});
    iso::entities<account> const other = open();

    // This copy has not seen the deposit, so it would refuse the note for ever.
    other["a"].blocking_request(deposit{1});
    SUBCASE("a reminder") {
        other["a"].blocking_request(script{[](handle self) { self.remind("r", 1s, note{"!"}); }});
        other.kill();
    }
    SUBCASE("a tell that fails on the old state") {
        other.kill();
        ask("b", script{[](handle self) { self.tell("a", note{"!"}); }});
    }
    sim.advance(30s);
    CHECK(ask("a", notes{}) == "!");
}

TEST_CASE_FIXTURE(bank, "a reminder that throws is tried again") {
    ask("a", script{[](handle self) {
            self.remind("first", 1s, note{"!"});
            self.remind("second", 10s, deposit{1});
        }});
    sim.advance(1min);
    CHECK(ask("a", notes{}) == "!");
    CHECK(sim.report().restarts.size() < 10);
}

struct newer_ledger {
    static constexpr std::string_view wire_name = "test.ledger";
    long cents = 0;
    std::string notes{};
    int rating = 0;
};

struct newer_message {
    static constexpr std::string_view wire_name = "test.newer";
};

/// A later release of `account`.
struct newer_account {
    using messages = iso::messages<deposit, newer_message>;
    using state_type = newer_ledger;

    explicit newer_account(iso::entity<newer_account> given) : self(given) {}

    long operator()(deposit m) const {
        self.tell<newer_account>("account", "z", newer_message{});
        return self.edit().cents += m.cents;
    }

    void operator()(newer_message) const {}

    iso::entity<newer_account> self;
};

TEST_CASE_FIXTURE(bank, "old code never destroys new data") {
    ask("a", deposit{1});
    accounts.kill();
    iso::entities<newer_account> const newer{sim, {.name = "account", .store = store}};
    store.lose_answers();
    CHECK(newer["a"].async_request(deposit{1}, sim.use_pending()).error());
    newer.kill();
    crash_and_restart();

    CHECK(begin("a", deposit{1}).error() == iso::error::load_failed);
    CHECK(has_reported("a field or a class version that this program does not know"));
    sim.advance(1s);
    CHECK(has_reported("takes no message that is called"));
    CHECK(store.pending_tells() == 1);
}

TEST_CASE_FIXTURE(bank, "a tell wakes a receiver in another set") {
    iso::entities<account> const audits{sim, {.name = "audit", .store = store}};
    sim.run_until_idle();
    ask("a", script{[](handle self) { self.tell<account>("audit", "log", note{"seen"}); }});
    sim.run_until_idle();
    CHECK(audits["log"].blocking_request(notes{}) == "seen");
}

TEST_CASE_FIXTURE(bank, "a corrupt row is never an empty state") {
    ask("a", deposit{1});
    store.set_corrupt("account", "a");
    crash_and_restart();
    auto neighbour = begin("b", deposit{2});
    CHECK(begin("a", balance{}).error() == iso::error::load_failed);
    CHECK(neighbour.get() == 2);
    CHECK(has_reported("its row is corrupt"));
    store.set_corrupt("account", "a", false);
    CHECK(ask("a", balance{}) == 1);
}

TEST_CASE_FIXTURE(bank, "while the store is away, requests fail in time and sends wait") {
    store.set_available(false);
    accounts["a"].send(deposit{1});
    CHECK(begin("a", deposit{10}).error() == iso::error::load_failed);
    CHECK(has_reported("could not load: the faulty store is not available"));
    sim.advance(10min);
    auto patient = begin("b", deposit{2});
    sim.advance(500ms);
    store.set_available(true);
    CHECK(patient.get() == 2);
    sim.advance(5s);
    CHECK(ask("a", balance{}) == 1);
}

TEST_CASE_FIXTURE(bank, "a state past the limit fails its handler") {
    ask("a", deposit{1});
    script const huge{[](handle self) { self.edit().notes.resize(iso::stored::max_value_size); }};
    CHECK(begin("a", huge).error() == iso::error::too_large);
    CHECK(ask("a", notes{}) == "");
    CHECK(ask("a", balance{}) == 1);
}

TEST_CASE_FIXTURE(bank, "a slow store holds the mail back, and no memory grows") {
    iso::entities<account> const narrow{sim, {.name = "narrow", .capacity = 10, .store = store}};
    narrow["a"].blocking_request(balance{});
    store.set_latency(1s);
    int accepted = 0;
    script const bulky{[](handle self) { self.tell("b", note{std::string(1 << 20, 'x')}); }};
    for (; accepted < 100 && !narrow["a"].try_send(bulky); ++accepted) {
        sim.run_until_idle();
    }
    CHECK(accepted < 20);
}

TEST_CASE_FIXTURE(bank, "a shutdown that kills an uncommitted change says so") {
    ask("a", balance{});
    store.set_latency(1min);
    accounts["a"].send(deposit{1});
    CHECK(!sim.shutdown(1s).killed.empty());
}

TEST_CASE("mistakes with stored entities are usage errors") {
    testing::simulation sim;
    CHECK_THROWS_AS(iso::entities<account>(sim, {.name = "a"}), iso::usage_error);
    CHECK_THROWS_AS(iso::entities<account>(sim, {.store = testing::faulty_store{sim}}),
                    iso::usage_error);
}

/// Stashes something for each deposit.
struct hoarder {
    using messages = iso::messages<deposit, note, balance>;
    using state_type = ledger;

    explicit hoarder(iso::entity<hoarder> given) : self(given) {}

    long operator()(deposit) const {
        iso::stash(note{"later"});
        return 0;
    }

    void operator()(note const&) const { self.tell("receiver", deposit{1}); }
    long operator()(balance) const { return self.state().cents; }

    iso::entity<hoarder> self;
};

TEST_CASE("a tell can't be stashed, and stays in the store") {
    testing::simulation sim;
    testing::faulty_store const store{sim};
    iso::entities<hoarder> const hoarders{sim, {.name = "hoarder", .store = store}};
    hoarders["sender"].send(note{});
    sim.advance(10s);
    CHECK(store.pending_tells() == 1);
    CHECK(!sim.report().restarts.empty());
    CHECK(hoarders["receiver"].blocking_request(deposit{1}) == 0);
}

struct lamp {
    struct lit {
        static constexpr auto timeout = 1s;
    };
    struct dark {};

    using messages = iso::messages<deposit, balance>;
    using states = iso::states<lit, dark>;
    using state_type = ledger;

    explicit lamp(iso::entity<lamp> given) : self(given) {}

    coroutine on_start() const { co_await iso::async_sleep(1ms); }
    long operator()(deposit m) const { return self.edit().cents += m.cents; }
    long operator()(balance) const { return self.state().cents; }

    void on_timeout(lit&) const {
        self.edit().cents += 1;
        self.remind("later", 1h, deposit{100});
        iso::send_after(this, 1s, deposit{10});
        iso::become(this, dark{});
    }

    iso::entity<lamp> self;
};

TEST_CASE("a state's timeout and a timer's message are handlers that commit") {
    testing::simulation sim;
    testing::faulty_store const store{sim};
    iso::entities<lamp> const lamps{sim, {.name = "lamp", .store = store}};
    lamps["a"].send(balance{});
    sim.advance(30min);
    CHECK(lamps.active() == 0);
    CHECK(store.commits() == 2);
    sim.advance(30min + 1500ms);
    CHECK(lamps["a"].blocking_request(balance{}) == 111);
}

/// Two hosts serve every key, and clients repeat each transfer until it is answered.
class busy_bank {
public:
    static constexpr long opening_balance = 100;

    busy_bank(testing::simulation& given, std::uint64_t seed, std::size_t account_count)
        : sim_(given), random_(seed), expected_(account_count, opening_balance) {
        for (std::size_t i = 0; i < account_count; ++i) {
            hosts_[0][std::to_string(i)].blocking_request(deposit{opening_balance});
        }
        store.set_latency(2ms);
    }

    std::size_t pick(std::size_t count) { return random_() % count; }

    void begin_transfer() {
        transfer made{pick(expected_.size()), pick(expected_.size()),
                      1 + static_cast<long>(pick(60)), std::to_string(++transfers_)};
        open_.push_back({made, try_once(made)});
    }

    void crash(std::size_t host) {
        hosts_[host].kill();
        hosts_[host] = start();
    }

    void run_for(iso::duration length) {
        sim_.advance(length);
        std::erase_if(open_, [this](attempt& each) {
            if (!each.reply.ready()) {
                return false;
            }
            if (each.reply.error()) {
                each.reply = try_once(each.order);
                return false;
            }
            long const moved = each.reply.get() ? each.order.cents : 0;
            expected_[each.order.from] -= moved;
            expected_[each.order.to] += moved;
            return true;
        });
    }

    /// Whether each acknowledged transfer has been made once, and no other.
    bool adds_up() {
        while (!open_.empty() || store.pending_tells() != 0) {
            run_for(50ms);
        }
        hosts_[1].kill();
        crash(0);
        std::vector<long> found;
        found.reserve(expected_.size());
        for (std::size_t i = 0; i < expected_.size(); ++i) {
            found.push_back(hosts_[0][std::to_string(i)].blocking_request(balance{}));
        }
        return found == expected_ && std::ranges::min(found) >= 0 && sim_.shutdown().killed.empty();
    }

private:
    testing::simulation& sim_;

public:
    testing::faulty_store store{sim_};

private:
    struct transfer {
        std::size_t from;
        std::size_t to;
        long cents;
        std::string id;
    };

    struct attempt {
        transfer order;
        testing::pending<bool> reply;
    };

    iso::entities<account> start() {
        return {sim_,
                {.name = "account",
                 .idle = 200ms,
                 .max_active = 4,
                 .store = store,
                 .scan_interval = 300ms}};
    }

    testing::pending<bool> try_once(transfer const& order) {
        return hosts_[pick(2)][std::to_string(order.from)].async_request(
            pay{std::to_string(order.to), order.cents}, {.id = order.id}, sim_.use_pending());
    }

    std::mt19937_64 random_;
    iso::entities<account> hosts_[2]{start(), start()};
    std::vector<long> expected_;
    std::vector<attempt> open_;
    int transfers_ = 0;
};

TEST_CASE("a bank on two hosts adds up, through crashes and a store's faults") {
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
        CAPTURE(seed);
        testing::simulation sim{{.seed = seed}};
        busy_bank all(sim, seed, 6);
        for (int round = 0; round < 80; ++round) {
            all.begin_transfer();
            all.store.set_available(all.pick(20) != 0);
            std::size_t const fault = all.pick(30);
            if (fault < 2) {
                all.crash(fault);
            } else if (fault == 2) {
                all.store.fail_commits();
            } else if (fault == 3) {
                all.store.lose_commits();
            } else if (fault == 4) {
                all.store.delay_commits();
            } else if (fault < 7) {
                all.store.lose_answers();
            }
            all.run_for(std::chrono::milliseconds(all.pick(12)));
        }
        all.store.set_available(true);
        CHECK(all.adds_up());
        CHECK(sim.report().uncaught_errors.empty());
        CHECK(sim.report().restarts.empty());
    }
}

TEST_CASE("and in every order that explore finds") {
    auto const scenario = [](testing::simulation& sim) {
        busy_bank all(sim, 3, 2);
        all.store.lose_answers();
        for (int i = 0; i < 4; ++i) {
            all.begin_transfer();
        }
        all.run_for(7ms);
        all.crash(1);
        ISOLATES_REQUIRE(all.adds_up());
    };
    CHECK(testing::explore({.runs = 60}, scenario) == testing::passed);
}

}  // namespace stored_entity_test
