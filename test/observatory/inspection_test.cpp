#include "blockade.hpp"
#include "harness.hpp"
#include "scale.hpp"

#include <isolates/inspection.hpp>
#include <isolates/testing.hpp>

#include <algorithm>
#include <atomic>
#include <memory_resource>
#include <thread>

using namespace harness;
using iso::isolate_state;
using iso::testing::simulation;

namespace {

struct add {
    int amount = 1;
};

struct total {
    using reply_type = int;
};

struct crash {};

struct counter {
    using messages = iso::messages<add, total, crash, block>;

    void operator()(add message) { sum += message.amount; }
    int operator()(total) const { return sum; }
    void operator()(crash) const { throw std::runtime_error("out of order"); }
    void operator()(block message) const { message.wait(); }

    int sum = 0;
};

/// Adds up what another counter has, and is suspended until it hears.
struct auditor {
    using messages = iso::messages<add>;

    explicit auditor(iso::actor_ref<counter> books) : audited(std::move(books)) {}

    coroutine operator()(add) { sum += co_await audited.async_request(total{}); }

    iso::actor_ref<counter> audited;
    int sum = 0;
};

using phrases = std::vector<std::string>;

constexpr std::chrono::minutes ample{1};

iso::isolate_info info_of(iso::runtime const& rt, iso::isolate const& target,
                          iso::inspect_options options = {.patience = ample}) {
    options.id = target.id();
    iso::inspection seen = rt.inspect(options);
    REQUIRE(seen.isolates.size() == 1);
    return seen.isolates.front();
}

template <class Condition>
void spin_until(Condition holds) {
    while (!holds()) {
        std::this_thread::yield();
    }
}

std::string names_in(iso::inspection const& seen) {
    journal names;
    for (iso::isolate_info const& each : seen.isolates) {
        names.add(each.name);
    }
    return names.text();
}

void send_times(int times, auto const& target) {
    for (int i = 0; i < times; ++i) {
        target.send(add{});
    }
}

}  // namespace

TEST_CASE("an inspection tells an actor's name, type, group, mail and pauses") {
    simulation sim;
    iso::group const shop{{.name = "shop"}};
    auto till = sim.spawn_actor<counter>({.name = "till", .capacity = 50, .group = shop});
    send_times(3, till);
    sim.run_until_idle();

    iso::isolate_info seen = info_of(sim, till.isolate());
    CHECK(seen.name == "till");
    CHECK(seen.type == "counter");
    CHECK(seen.group == "shop");
    CHECK(seen.capacity == 50);
    CHECK(seen.state == isolate_state::idle);
    CHECK(seen.handled == 3);
    CHECK(seen.held_by == phrases{"a reference to it"});

    till.isolate().pause();
    till.isolate().pause();
    send_times(7, till);
    sim.run_until_idle();

    seen = info_of(sim, till.isolate());
    CHECK(seen.state == isolate_state::paused);
    CHECK(seen.pauses == 2);
    CHECK(seen.mailbox == 7);
    CHECK(seen.mailbox_is_exact);
    CHECK(seen.held_by == phrases{"paused", "mail in its queue", "a reference to it"});
}

TEST_CASE("an inspection tells whom a suspended handler waits for, and the mail behind it") {
    simulation sim;
    auto books = sim.spawn_actor<counter>({.paused = true});
    auto audit = sim.spawn_actor<auditor>(books);
    send_times(5, audit);
    sim.run_until_idle();

    iso::isolate_info const seen = info_of(sim, audit.isolate());
    CHECK(seen.state == isolate_state::waiting);
    CHECK(seen.mailbox == 4);
    CHECK(seen.waits_for == std::vector{books.isolate().id()});
    CHECK(std::ranges::count(seen.held_by, "waits for a reply from isolate 1") == 1);
}

TEST_CASE("an inspection tells why a plain isolate does not exit, its heap and its unread mail") {
    simulation sim;
    iso::isolate const plain = sim.spawn([]() -> coroutine {
        std::pmr::vector<char> const memory(5000, iso::this_isolate::memory());
        iso::receive_port<add> unread;
        send_times(2, unread.sender());
        iso::every(1h, [] {});
        iso::every(2h, [] {});
        co_await iso::async_sleep(1h);
    });
    sim.run_until_idle();

    iso::isolate_info const seen = info_of(sim, plain);
    CHECK(seen.type.empty());
    CHECK(seen.heap == 5000);
    CHECK(seen.mailbox == 2);
    CHECK(seen.held_by == phrases{"messages that nobody has received", "an open port",
                                  "a timer (2)", "async_sleep", "a suspended coroutine"});
    CHECK(sim.inspect().totals.heap == 5000);
}

TEST_CASE("a message counts as handled once, however it is received") {
    simulation sim;
    iso::isolate const plain = sim.spawn([]() -> coroutine {
        send_times(1, iso::open_port<add>([](add) {}).sender());

        iso::receive_port<add> listened;
        send_times(2, listened.sender());
        std::move(listened).listen([](add) {});

        iso::receive_port<add> awaited;
        send_times(4, awaited.sender());
        co_await awaited.async_receive();
        co_await iso::async_sleep(1s);
        co_await awaited.async_receive();
    });
    sim.advance(2s);
    CHECK(info_of(sim, plain).handled == 5);
}

TEST_CASE("an inspection tells supervisors, restarts, errors and dead letters") {
    simulation sim;
    CHECK(sim.inspect().errors.empty());
    auto boss = iso::spawn_supervisor(sim, {.backoff = 1s});
    auto child = boss.spawn_actor<counter>({.name = "child"});
    child.send(crash{});
    sim.run_until_idle();
    CHECK(info_of(sim, child.isolate()).state == isolate_state::restarting);

    sim.advance(2s);
    iso::isolate_info const restarted = info_of(sim, child.isolate());
    CHECK(restarted.restarts == 1);
    CHECK(restarted.supervisor == boss.isolate().id());
    CHECK(info_of(sim, boss.isolate()).is_supervisor);
    CHECK(names_in(sim.inspect({.supervisor = boss.isolate().id()})) == "child");

    child.isolate().kill();
    sim.run_until_idle();
    send_times(3, child);
    sim.run_until_idle();

    iso::inspection const seen = sim.inspect();
    REQUIRE(seen.errors.size() == 1);
    CHECK(seen.errors[0].name == "child");
    CHECK(seen.errors[0].what == "out of order");
    REQUIRE(seen.dead_letters.size() == 1);
    CHECK(seen.dead_letters[0].count == 3);
    CHECK(*seen.dead_letters[0].letter.type == typeid(add));
    CHECK(seen.totals.spawned == 2);
    CHECK(seen.totals.handled == 1);
}

TEST_CASE("only the latest errors are kept") {
    simulation sim;
    static_cast<void>(sim.inspect());
    for (int i = 0; i < 60; ++i) {
        sim.spawn([](int number) { throw std::runtime_error(std::to_string(number)); }, i);
        sim.run_until_idle();
    }
    iso::inspection const seen = sim.inspect();
    REQUIRE(seen.errors.size() == 50);
    CHECK(seen.errors.front().what == "59");
    CHECK(seen.metrics.uncaught_errors == 60);
    CHECK(sim.report().uncaught_errors.size() == 60);
}

TEST_CASE("an inspection searches, sorts and pages") {
    simulation sim;
    std::vector<iso::actor_ref<counter>> kept;
    for (auto const& [name, mail] : {std::pair{"Beta", 1}, {"alpha", 3}, {"delta", 2}, {"pi", 0}}) {
        kept.push_back(sim.spawn_actor<counter>({.name = name, .paused = mail != 0}));
        send_times(mail, kept.back());
    }
    sim.run_until_idle();

    CHECK(names_in(sim.inspect()) == "Beta alpha delta pi");
    CHECK(names_in(sim.inspect({.search = "bET"})) == "Beta");
    CHECK(names_in(sim.inspect({.search = "3"})) == "delta");
    CHECK(sim.inspect({.search = "counter", .limit = 0}).matching == 4);
    CHECK(names_in(sim.inspect({.state = isolate_state::idle})) == "pi");
    CHECK(names_in(sim.inspect({.sort = iso::sort_by::name, .reversed = true})) ==
          "pi delta alpha Beta");
    CHECK(names_in(sim.inspect({.offset = 3})) == "pi");
    CHECK(names_in(sim.inspect({.offset = 9, .limit = 1})).empty());

    iso::inspection const page =
        sim.inspect({.sort = iso::sort_by::mailbox, .offset = 1, .limit = 2});
    CHECK(names_in(page) == "delta Beta");
    CHECK(page.matching == 4);
    CHECK(page.totals.mailbox == 6);
    CHECK(page.totals.in(isolate_state::paused) == 3);
}

TEST_CASE("an inspection shows who is stuck while every worker is") {
    iso::runtime rt{{.threads = 2, .max_threads = 2}};
    auto first = rt.spawn_actor<counter>({.name = "first", .capacity = 100});
    auto second = rt.spawn_actor<counter>({.name = "second"});
    auto apart = rt.spawn_actor<counter>({.name = "apart", .runner = rt.add_runner("apart")});
    auto bystander = rt.spawn_actor<counter>();
    CHECK(bystander.blocking_request(total{}) == 0);
    {
        blockade const blocked[] = {blockade(first), blockade(second), blockade(apart)};
        send_times(9, first);
        send_times(1, bystander);

        iso::inspect_options const look{.state = isolate_state::stuck, .stuck_after = 20ms};
        spin_until([&] { return names_in(rt.inspect(look)) == "first second apart"; });

        iso::isolate_info const seen = info_of(rt, first.isolate(), look);
        CHECK(seen.running_for >= 20ms);
        CHECK(seen.mailbox == 9);
        CHECK(seen.held_by == phrases{"a running handler"});
        CHECK(info_of(rt, bystander.isolate(), {}).state == isolate_state::ready);
    }
    for (auto const& each : {first, apart}) {
        each.blocking_request(total{});
        iso::isolate_info const seen = info_of(rt, each.isolate());
        CHECK(seen.state != isolate_state::stuck);
        CHECK(seen.longest_handler >= 20ms);
        CHECK(seen.busy >= seen.longest_handler);
    }
    CHECK(rt.inspect().totals.busy >= 40ms);
}

TEST_CASE_FIXTURE(world, "a busy isolate counts its own mail") {
    auto const at = std::make_shared<gate>();
    iso::isolate const busy = rt.spawn(
        [](iso::shared<gate> begun) {
            send_times(5, iso::open_port<add>([](add) {}).sender());
            begun->reached.count_down();
            for (;;) {
                iso::this_isolate::checkpoint();
            }
        },
        iso::share(at));
    at->reached.wait();

    iso::isolate_info const seen =
        info_of(rt, busy, {.stuck_after = iso::duration::forever(), .patience = ample});
    CHECK(seen.state == isolate_state::running);
    CHECK(seen.mailbox == 5);
    CHECK(seen.mailbox_is_exact);
    CHECK(seen.held_by == phrases{"a running handler", "mail in its queue", "an open port"});
    busy.kill(iso::priority::immediate);
}

TEST_CASE_FIXTURE(world, "a long backlog is estimated") {
    auto flooded = rt.spawn_actor<counter>({.paused = true});
    send_times(200'000, flooded);
    iso::isolate_info const seen = info_of(rt, flooded.isolate());
    CHECK_FALSE(seen.mailbox_is_exact);
    CHECK(seen.mailbox > 160'000);
    CHECK(seen.mailbox < 240'000);
    flooded.isolate().resume(*flooded.isolate().pause_capability());
    flooded.stop();
    rt.join();
}

TEST_CASE_FIXTURE(world, "the metrics count a steal from a worker that is blocked") {
    // A worker that is already known to be stuck shares its child instead.
    for (int attempt = 0; attempt < 100 && rt.metrics().steals == 0; ++attempt) {
        run([] {
            auto const at = std::make_shared<gate>();
            iso::spawn([](iso::shared<gate> begun) { begun->reached.count_down(); },
                       iso::share(at));
            at->reached.wait();
        });
    }
    CHECK(rt.metrics().steals > 0);
}

TEST_CASE_FIXTURE(world, "an isolate may inspect its own runtime") {
    run([] {
        iso::inspection const seen = iso::inspect();
        CHECK(names_in(seen) == "root");
        CHECK(seen.isolates.at(0).state == isolate_state::running);
    });
    CHECK_THROWS_AS(iso::inspect(), iso::usage_error);
}

TEST_CASE("an inspection gives idle isolates no turn") {
    asio::io_context context;
    iso::runtime rt{context};
    std::vector<iso::actor_ref<counter>> idle(1000);
    std::ranges::generate(idle, [&] { return rt.spawn_actor<counter>(); });
    context.poll();

    iso::inspection const seen = rt.inspect();
    CHECK(seen.isolates.size() == idle.size());
    CHECK(seen.totals.in(isolate_state::idle) == idle.size());
    CHECK(context.poll() == 0);
}

TEST_CASE_FIXTURE(world, "inspections and traces amid traffic lose no message and no wake-up") {
    std::atomic<bool> is_done{false};
    std::jthread const inspector([&] {
        for (std::uint64_t handled = 0; !is_done;) {
            iso::trace_recorder const recorder(rt, {.limit = 100});
            std::uint64_t const now = rt.inspect({.patience = {}}).totals.handled;
            CHECK(now >= std::exchange(handled, now));
        }
    });

    long const rounds = faults::scaled(200'000, 100);
    run([rounds]() -> coroutine {
        auto tally = iso::spawn_actor<counter>();
        for (int i = 1; i <= rounds; ++i) {
            auto const paused = tally.isolate().pause();
            iso::spawn([] { std::pmr::vector<char>(9, iso::this_isolate::memory()).clear(); });
            tally.send(add{});
            tally.isolate().resume(paused);
            if (co_await tally.async_request(total{}) != i) {
                FAIL("a message was lost");
            }
        }
    });
    is_done = true;
    CHECK(rt.inspect().totals.handled == 2U * static_cast<unsigned>(rounds));
}

TEST_CASE("a destructor that an inspection runs may inspect too") {
    asio::io_context context;
    iso::runtime rt{context};
    std::thread::id const inspector = std::this_thread::get_id();
    auto const listener = rt.spawn_actor<counter>({.name = "listener"});
    auto const inspect_again = [&](gate* spent) {
        delete spent;
        if (std::this_thread::get_id() == inspector) {
            CHECK(rt.inspect({.search = "listener"}).matching == 1);
        }
    };

    // A ping for an isolate that has exited is destroyed by whoever has borrowed its strand.
    std::atomic<bool> is_done{false};
    std::jthread const pinger([&] {
        for (long round = faults::scaled(20'000); round > 0; --round) {
            iso::isolate const victim = rt.spawn(stay_alive);
            context.poll();
            victim.kill(iso::priority::immediate);
            context.poll();
            for (int i = 0; i < 20; ++i) {
                std::shared_ptr<gate> const open(new gate{std::latch(1), std::latch(0)},
                                                 inspect_again);
                victim.ping(listener, block{iso::share(open)});
            }
        }
        is_done = true;
    });
    while (!is_done) {
        CHECK(rt.inspect({.patience = {}}).totals.spawned >= 1);
    }
}

TEST_CASE("a trace has each event, and the send of each message and reply") {
    simulation sim;
    auto books = sim.spawn_actor<counter>({.name = "books"});
    auto audit = sim.spawn_actor<auditor>(books);
    sim.run_until_idle();

    iso::trace_recorder recorder(sim);
    sim.advance(1s);
    audit.send(add{});
    sim.run_until_idle();
    iso::recorded_trace const trace = recorder.stop();

    phrases arrows;
    for (iso::recorded_event const& each : trace.events) {
        CHECK(each.has_ended);
        CHECK(each.begin > 1s);
        CHECK(each.begin < each.end);
        if (each.sent) {
            CHECK(each.sent->at < each.begin);
            std::string const from = each.sent->sender ? trace.names.at(each.sent->sender) : "test";
            arrows.push_back(from + " > " + trace.names.at(each.id) + ": " + each.what);
        }
    }
    CHECK(arrows ==
          phrases{"test > auditor: add", "auditor > books: total", "books > auditor: reply int"});
    CHECK_FALSE(trace.is_truncated);
    CHECK(recorder.stop().events.empty());
}

TEST_CASE("a trace ends at its limit, and a runtime has one recorder at a time") {
    simulation sim;
    auto tally = sim.spawn_actor<counter>();
    for (int round = 0; round < 2; ++round) {
        iso::trace_recorder recorder(sim, {.limit = 5});
        CHECK_THROWS_AS(iso::trace_recorder{sim}, iso::usage_error);
        send_times(9, tally);
        sim.run_until_idle();

        iso::recorded_trace const trace = recorder.stop();
        CHECK(trace.events.size() == 5);
        CHECK(trace.is_truncated);
    }
}

TEST_CASE_FIXTURE(world, "a handler may outlast the recording of its beginning") {
    auto slow = rt.spawn_actor<counter>();
    iso::trace_recorder first(rt);
    std::optional<blockade> blocked(slow);
    iso::recorded_trace const trace = first.stop();
    CHECK(trace.events.back().what == "block");
    CHECK_FALSE(trace.events.back().has_ended);
    CHECK(trace.events.back().end == trace.length);

    iso::trace_recorder second(rt);
    blocked.reset();
    slow.blocking_request(total{});
    CHECK(second.stop().events.size() == 1);
}

TEST_CASE("diagnostics keep UTF-8, and spell out control characters and other bytes") {
    journal said;
    iso::runtime rt{{.on_diagnostic = [&](iso::diagnostic const& one) { said.add(one.text); }}};
    rt.spawn({.name = "é€😀\n\xff\xc0\xaf\xed\xa0\x80\xc2\x9b\xe2\x82"},
             [] { throw std::runtime_error("oops"); });
    rt.join();
    CHECK(said.text().ends_with(R"("é€😀\x0a\xff\xc0\xaf\xed\xa0\x80\xc2\x9b\xe2\x82": oops)"));
}
