#include "simulated.hpp"

#include <isolates/actors/testing/detail/orders/exhaustive_order.hpp>
#include <isolates/actors/testing/detail/orders/injections.hpp>
#include <isolates/actors/testing/detail/orders/random_orders.hpp>
#include <isolates/actors/testing/detail/run_scenario.hpp>
#include <isolates/actors/testing/doctest.hpp>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

#include <cstdlib>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <thread>
#include <variant>
#include <vector>

namespace simulation_test {

using namespace harness;
using namespace isolates::testing;

namespace {

struct parcel {
    int number;
    std::string note;

    bool operator==(parcel const&) const = default;
};

struct question {
    using reply_type = int;
    int number;
};

struct doubler {
    using messages = iso::messages<question>;

    int operator()(question asked) const {
        if (asked.number < 0) {
            throw std::runtime_error("negative");
        }
        return 2 * asked.number;
    }
};

/// Passes each question on, and waits for the answer.
struct middleman {
    using messages = iso::messages<iso::send_port<question>, question>;

    void operator()(iso::send_port<question> port) { next = port; }

    asio::awaitable<int> operator()(question asked) const {
        co_return co_await next.async_request(asked);
    }

    iso::send_port<question> next;
};

void send_two(iso::send_port<int> out, int first) {
    out.send(first);
    out.send(first + 1);
}

void spin() {
    for (;;) {
        iso::this_isolate::checkpoint();
    }
}

/// Fails if the second sender comes first.
void race(simulation& sim) {
    probe<int> out{sim};
    sim.spawn({.name = "left"}, send_two, out.sender(), 10);
    sim.spawn({.name = "right"}, send_two, out.sender(), 20);
    ISOLATES_REQUIRE(out.expect<int>() == 10);
}

template <class T>
std::string printed(T const& value) {
    std::ostringstream out;
    out << value;
    return out.str();
}

/// The text of the failure that `action` throws.
std::string failure_of(std::function<void()> const& action) {
    try {
        action();
    } catch (failure const& failed) {
        return failed.what();
    }
    return "no failure";
}

/// What a failure on the caller's line begins with.
std::string here(std::source_location place = std::source_location::current()) {
    return place.file_name() + (':' + std::to_string(place.line())) + ": ";
}

void check_has(std::string const& text, std::string const& part,
               std::source_location place = std::source_location::current()) {
    CAPTURE(place.line());
    CAPTURE(text);
    CAPTURE(part);
    CHECK(text.find(part) != std::string::npos);
}

}  // namespace

}  // namespace simulation_test

ISOLATES_DOCTEST_PRINT(simulation_test::parcel);

namespace simulation_test {

// Time and steps

TEST_CASE_FIXTURE(fixture, "time moves only when it is told, and by just that much") {
    probe<int> ticks{sim};
    sim.spawn([](iso::send_port<int> out) { iso::every(1h, [out] { out.send(0); }); },
              ticks.sender());
    sim.run_until_idle();
    CHECK(sim.now() == iso::time_point{});

    sim.advance(1h - 1ns);
    CHECK(!ticks.has_message());
    sim.advance(1ns);
    CHECK(ticks.has_message());

    ticks.expect<int>(0s);
    ticks.expect<int>(24h);
    CHECK(sim.now() == iso::time_point{} + 2h);
}

TEST_CASE_FIXTURE(fixture, "run sleeps in virtual time, on the calling thread") {
    auto const caller = std::this_thread::get_id();
    auto const woke = sim.run([&]() -> asio::awaitable<iso::time_point> {
        co_await iso::async_sleep(24h * 365);
        CHECK(std::this_thread::get_id() == caller);
        co_return iso::now();
    });
    CHECK(woke == iso::time_point{} + 24h * 365);
    CHECK(sim.metrics().threads == 0);
}

TEST_CASE_FIXTURE(fixture, "a step handles one event") {
    journal const log;
    sim.spawn(
        [](journal notes) {
            asio::post(iso::this_isolate::executor(), notes.adder("second"));
            iso::after(1s, notes.adder("late"));
            notes.add("first");
        },
        log);

    CHECK(log.text() == "");
    CHECK(sim.step());
    CHECK(log.text() == "first");
    CHECK(sim.step());
    CHECK(log.text() == "first second");
    CHECK(!sim.step());
}

TEST_CASE_FIXTURE(fixture, "blocking calls drive a simulation, but an isolate can't") {
    CHECK(sim.spawn_actor<doubler>().blocking_request(question{2}) == 4);
    CHECK_THROWS_AS(sim.run([&] { sim.run_until_idle(); }), iso::usage_error);

    sim.spawn(stay_alive);
    CHECK(sim.shutdown().killed.empty());
    CHECK(sim.report().isolates.empty());
}

// Seeds

TEST_CASE("one seed gives one trace, with any compiler") {
    auto const trace_for = [](std::uint64_t seed) {
        simulation sim{{.seed = seed}};
        probe<int> out{sim};
        sim.spawn({.name = "left"}, send_two, out.sender(), 10);
        sim.spawn({.name = "right"}, send_two, out.sender(), 20);
        auto const actor = sim.spawn_actor<doubler>();
        actor.send(question{1});
        sim.spawn([] { iso::after(1500ms, [] {}); });
        sim.advance(2s);
        return printed(sim.trace());
    };

    CHECK(trace_for(7) == "    test -> left#1: spawn\n"
                          "    test -> right#2: spawn\n"
                          "    test -> doubler#3: spawn\n"
                          "    right#2 -> test: 20\n"
                          "    right#2 -> test: 21\n"
                          "    left#1 -> test: 10\n"
                          "    left#1 -> test: 11\n"
                          "    right#2: exits\n"
                          "    test -> doubler#3: question{1}\n"
                          "    test -> isolate#4: spawn\n"
                          "    left#1: exits\n"
                          "  at 1.5 s\n"
                          "    isolate#4: a timer or timeout is due\n"
                          "    isolate#4: exits\n");
    CHECK(trace_for(8) != trace_for(7));
}

TEST_CASE("ids and capabilities come from the seed") {
    auto const made_with = [](std::uint64_t seed) {
        simulation sim{{.seed = seed}};
        auto const id = sim.spawn([] {}).id();
        auto const token = sim.run([] { return iso::capability{}; });
        CHECK(token != iso::capability{});
        return std::pair(id, token);
    };

    CHECK(made_with(0).first == 1);
    CHECK((made_with(5) == made_with(5)));
    CHECK(made_with(5).first != made_with(6).first);
    CHECK((made_with(5).second != made_with(6).second));
}

TEST_CASE_FIXTURE(fixture, "each explored run has the same capabilities, even beside a fixture") {
    std::set<iso::capability> made;
    CHECK(explore({.runs = 5}, [&](simulation&) { made.emplace(); }) == passed);
    CHECK(made.size() == 1);
}

// Probes and pending results

TEST_CASE_FIXTURE(fixture, "a probe receives messages, and answers requests") {
    probe<parcel, question> helper{sim};
    auto const actor = sim.spawn_actor<middleman>();
    actor.send(iso::send_port<question>(helper.sender()));
    auto answer = actor.async_request(question{3}, sim.use_pending());

    auto asked = helper.expect<question>();
    CHECK(asked.message().number == 3);
    CHECK(helper.silent_for(1s));
    CHECK(!answer.ready());

    asked.reply(9);
    CHECK(answer.get() == 9);
    CHECK(answer.ready());
    CHECK_THROWS_AS(answer.get(), iso::usage_error);

    helper.sender().send(parcel{1, long_text});
    CHECK(helper.expect<parcel>() == parcel{1, long_text});
    CHECK(sim.report() == clean);
}

TEST_CASE("a failed expectation names its line, what arrived, and who waits for what") {
    simulation sim;
    probe<int, parcel> out{sim};
    sim.spawn({.name = "sleeper"}, [] { return iso::async_sleep(1h, asio::use_awaitable); });

    auto const [at, silence] = std::pair(here(), failure_of([&] { out.expect<int>(2s); }));
    CHECK(silence.starts_with(at + "expected int, but nothing arrived within 2 s\n"));
    check_has(silence, "at 2 s of virtual time");
    check_has(silence, "sleeper#1: ");
    check_has(silence, "async_sleep");

    out.sender().send(parcel{4, "four"});
    out.sender().send(5);
    check_has(failure_of([&] { out.expect<int>(); }),
              R"(expected int, but got parcel{4, "four"}, then 5)");
    check_has(failure_of([&] { out.silent_for(1s); }), here() + "expected silence for 1 s");
    CHECK(out.expect<parcel>().number == 4);
}

TEST_CASE("a pending result reports its error") {
    simulation sim;
    probe<question> deaf{sim};
    auto answer = deaf.sender().async_request(question{1}, 1min, sim.use_pending());

    CHECK(answer.error() == iso::error::timed_out);
    CHECK(sim.now() == iso::time_point{} + 1min);
    check_has(failure_of([&] { answer.get(); }), here() + "the operation failed");

    auto never = sim.spawn(stay_alive).async_join(sim.use_pending());
    check_has(failure_of([&] { never.get(); }), here() + "the operation can't complete");
}

TEST_CASE("on_failure sees a failure first, and a requirement fails the test whoever catches it") {
    simulation sim;
    std::string seen;
    sim.on_failure([&](failure const& failed) { seen = failed.what(); });
    sim.spawn([] {
        try {
            ISOLATES_REQUIRE(iso::now() != iso::time_point{});
        } catch (...) {
        }
    });

    std::string const thrown = failure_of([&] { sim.run_until_idle(); });
    check_has(thrown, "ISOLATES_REQUIRE(iso::now() != iso::time_point{}) failed");
    CHECK(seen == thrown);
}

// Faults

TEST_CASE_FIXTURE(fixture, "drop loses so many messages of one type, and a request times out") {
    probe<int, parcel> out{sim};
    auto const actor = sim.spawn_actor<doubler>();
    sim.faults().drop<int>(out.sender(), 2).drop<question>(actor.port());

    send_two(out.sender(), 1);
    out.sender().send(parcel{});
    out.sender().send(3);
    out.expect<parcel>();
    CHECK(out.expect<int>() == 3);

    CHECK(actor.async_request(question{1}, sim.use_pending()).error() == iso::error::timed_out);
    CHECK(actor.async_request(question{1}, sim.use_pending()).get() == 2);
    CHECK(sim.report() == clean);
    check_has(printed(sim.trace()), "question{1} (dropped)");
    CHECK_THROWS_AS(sim.faults().drop<int>(iso::send_port<int>()), iso::usage_error);
}

TEST_CASE_FIXTURE(fixture, "delay holds one type back, in order, until it is ended") {
    probe<int, parcel> out{sim};
    sim.faults().delay<int>(out.sender(), 3s);
    send_two(out.sender(), 1);
    out.sender().send(parcel{});

    out.expect<parcel>(0s);
    CHECK(out.expect<int>() == 1);
    CHECK(out.expect<int>() == 2);
    CHECK(sim.now() == iso::time_point{} + 3s);

    sim.faults().delay<int>(out.sender(), 0s);
    out.sender().send(3);
    CHECK(out.expect<int>(0s) == 3);
}

TEST_CASE_FIXTURE(fixture, "a crash is a fatal error that listeners hear and the report omits") {
    probe<iso::exit_notice> exits{sim};
    auto const victim =
        sim.spawn({.errors_are_fatal = false, .on_exit = exits.sender()}, stay_alive);
    sim.run_until_idle();
    sim.faults().crash(victim);

    auto const notice = exits.expect<iso::exit_notice>();
    CHECK(notice.reason == iso::exit_reason::error);
    CHECK(notice.detail == "crashed by the test");
    CHECK(sim.report() == clean);

    simulation other;
    CHECK_THROWS_AS(other.faults().crash(victim), iso::usage_error);
    CHECK_THROWS_AS(other.faults().crash({}), iso::usage_error);
}

// Reports, and runs that don't end

TEST_CASE_FIXTURE(fixture, "a report lists what holds each isolate, and only work is unclean") {
    auto const actor = sim.spawn_actor<doubler>();
    sim.run_until_idle();
    CHECK(sim.report() == clean);

    actor.isolate().pause();
    actor.send(question{1});
    sim.run_until_idle();
    CHECK(sim.report() != clean);
    check_has(printed(sim.report()), "doubler#1: paused; mail in its queue");
    CHECK(sim.report().isolates.at(0).id == actor.isolate().id());
}

TEST_CASE_FIXTURE(fixture, "a report lists uncaught errors and dead letters") {
    auto const actor = sim.spawn_actor<doubler>();
    actor.send(question{-1});
    actor.send(question{1});
    probe<int>(sim).sender().send(1);
    sim.run_until_idle();

    auto const seen = sim.report();
    CHECK(seen != clean);
    REQUIRE(seen.uncaught_errors.size() == 1);
    check_has(seen.uncaught_errors[0], "negative");
    CHECK(seen.dead_letters.size() == 2);
    check_has(printed(seen), "question for doubler#1");
    check_has(printed(seen), "int for test");
}

TEST_CASE("a deadlock is reported with its cycle, even after the runtime has broken it") {
    simulation sim;
    auto const a = sim.spawn_actor<middleman>({.name = "a", .errors_are_fatal = false});
    auto const b = sim.spawn_actor<middleman>({.name = "b", .errors_are_fatal = false});
    a.send(iso::send_port<question>(b.port()));
    b.send(iso::send_port<question>(a.port()));

    auto answer = a.async_request(question{1}, 1h, sim.use_pending());
    check_has(failure_of([&] { answer.get(); }),
              R"(isolate 2 "b" waits for isolate 1 "a", which waits for isolate 2)");
}

TEST_CASE("a run that can make no progress fails with what it waits for") {
    simulation sim;
    auto const wait_forever = []() -> coroutine {
        iso::receive_port<int> silent;
        co_await silent.async_receive();
    };
    std::string const text = failure_of([&] { sim.run(wait_forever); });
    check_has(text, "can make no progress");
    check_has(text, "waits in async_receive");
    CHECK(sim.report().isolates.empty());
}

TEST_CASE("a run that never ends fails with the busy isolates") {
    simulation sim{{.step_limit = 1000}};
    sim.spawn({.name = "idle"}, stay_alive);
    std::function<void()> drive = [&] { sim.run_until_idle(); };

    SUBCASE("by messages") {
        sim.spawn({.name = "busy"}, [] { iso::every(0s, [] {}); });
    }
    SUBCASE("by checkpoints") {
        sim.spawn({.name = "busy"}, spin);
    }
    SUBCASE("by microtasks") {
        sim.spawn({.name = "busy"}, [] {
            struct again {
                void operator()() const { iso::schedule_microtask(*this); }
            };
            again{}();
        });
    }
    SUBCASE("by a timer, while the test joins") {
        sim.spawn({.name = "busy"}, [] { iso::every(1s, [] {}); });
        drive = [&] { sim.join(); };
    }
    SUBCASE("by a timer, while the test advances without a limit") {
        sim.spawn({.name = "busy"}, [] { iso::every(1s, [] {}); });
        drive = [&] { sim.advance(std::chrono::hours::max()); };
    }
    check_has(failure_of(drive), "has not ended after 1000 steps; busiest: busy#2");
}

TEST_CASE("others go on during a handler's checkpoints, and can kill it") {
    auto const result = explore({.runs = 20}, [](simulation& sim) {
        auto const busy = sim.spawn(spin);
        sim.spawn(
            [](iso::isolate target) {
                iso::after(1ms, [target] { target.kill(iso::priority::immediate); });
            },
            busy);
        auto const notice = busy.async_join(sim.use_pending()).get();
        ISOLATES_REQUIRE(notice.reason == iso::exit_reason::killed);
    });
    CHECK(result == passed);
}

// The rest of the runtime

TEST_CASE_FIXTURE(fixture, "runners are simulated, and a real loop is never used") {
    auto const own = sim.add_runner("own");
    auto const gui = sim.add_runner("gui", [](std::function<void()>) { FAIL("it was used"); });
    probe<bool> same_thread{sim};
    auto const entry = [](iso::send_port<bool> out, std::size_t caller) {
        out.send(std::hash<std::thread::id>{}(std::this_thread::get_id()) == caller);
    };

    for (auto const& place : {own, gui}) {
        sim.spawn({.runner = place}, entry, same_thread.sender(),
                  std::hash<std::thread::id>{}(std::this_thread::get_id()));
        CHECK(same_thread.expect<bool>());
    }
}

TEST_CASE("a group is killed, joined and shut down in any order") {
    auto const result = explore({.runs = 100}, [](simulation& sim) {
        iso::group const killed{{.name = "killed"}};
        iso::group const stopped{{.name = "stopped"}};
        auto const parent = [] {
            stay_alive();
            iso::spawn(stay_alive);
        };
        sim.spawn({.group = killed}, parent);
        sim.spawn({.group = stopped}, parent);

        killed.kill();
        killed.async_join(sim.use_pending()).get();
        ISOLATES_REQUIRE(stopped.async_shutdown(1s, sim.use_pending()).get().killed.empty());
        ISOLATES_REQUIRE(killed.size() == 0 && stopped.size() == 0);
    });
    CHECK(result == passed);
}

TEST_CASE("computations and worker pools are simulated") {
    auto const slow_square = [](int number) -> asio::awaitable<int> {
        co_await iso::async_sleep(1h);
        if (number < 0) {
            throw std::range_error("negative");
        }
        co_return (number * number);
    };

    auto const result = explore({.runs = 100}, [&](simulation& sim) {
        ISOLATES_REQUIRE(iso::async_compute(sim, slow_square, 3, sim.use_pending()).get() == 9);

        iso::worker_pool const pool{sim, {.size = 2}};
        auto squares = pool.async_map(slow_square, std::vector{1, 2}, sim.use_pending());
        ISOLATES_REQUIRE(squares.get() == std::vector{1, 4});
        ISOLATES_REQUIRE(sim.now() == iso::time_point{} + 2h);
    });
    CHECK(result == passed);

    simulation sim;
    auto failing = iso::async_compute(sim, slow_square, -1, sim.use_pending());
    CHECK(failing.error() == iso::error::handler_threw);
    CHECK_THROWS_AS(failing.get(), std::range_error);
}

TEST_CASE("a worker pool's default size does not depend on the machine") {
    simulation sim;
    CHECK(iso::worker_pool(sim).size() == 4);
}

TEST_CASE_FIXTURE(fixture, "Asio's sockets and timers stay real") {
    auto const received = sim.run([]() -> asio::awaitable<char> {
        using asio::ip::tcp;
        auto const executor = iso::this_isolate::executor();
        tcp::acceptor door(executor, tcp::endpoint(asio::ip::address_v4::loopback(), 0));
        tcp::socket client(executor);
        co_await client.async_connect(door.local_endpoint(), asio::use_awaitable);
        auto served = co_await door.async_accept(asio::use_awaitable);

        char letter = 0;
        co_await asio::async_write(client, asio::buffer("x", 1), asio::use_awaitable);
        co_await asio::async_read(served, asio::buffer(&letter, 1), asio::use_awaitable);

        asio::steady_timer timer(executor, 1ms);
        co_await timer.async_wait(asio::use_awaitable);
        co_return letter;
    });
    CHECK(received == 'x');
    CHECK(sim.now() == iso::time_point{});
}

TEST_CASE("a simulation's end destroys a coroutine that waits for real I/O") {
    journal const log;
    {
        simulation sim;
        sim.spawn(
            [](journal notes) -> coroutine {
                auto const frame = notes.add_when_destroyed("destroyed");
                asio::steady_timer timer(iso::this_isolate::executor(), 1h);
                co_await timer.async_wait(asio::use_awaitable);
                notes.add("resumed");
            },
            log);
        sim.run_until_idle();
    }
    CHECK(log.text() == "destroyed");
}

// Exploring and replaying

TEST_CASE("a failure is shrunk, and printed as a list, a diagram and the line that replays it") {
    auto const found = explore(race);
    REQUIRE(found.failed());
    CHECK(found != passed);
    CHECK(found.switches <= 3);

    std::string const text = printed(found);
    check_has(text, "ISOLATES_REQUIRE(out.expect<int>() == 10) failed");
    check_has(text, "right#2 -> test: 20");
    check_has(text, "```mermaid\nsequenceDiagram\n");
    check_has(text, "ISOLATES_REPLAY=" + found.schedule);
    CHECK(printed(explore(race)) == text);
}

TEST_CASE("a run fails by an exception, an unheard error, or getting stuck") {
    CHECK(explore([](simulation&) { throw std::runtime_error("thrown"); }).error == "thrown");
    CHECK(explore([](simulation&) { throw std::runtime_error(""); }).failed());

    auto const unheard = [](simulation& sim) {
        sim.spawn_actor<doubler>().send(question{-1});
        sim.run_until_idle();
    };
    check_has(explore(unheard).error, "negative");
    check_has(explore([](simulation& sim) { sim.run(stay_alive); }).error, "no progress");

    auto const endless = explore({.step_limit = 200}, [](simulation& sim) { sim.run(spin); });
    check_has(endless.error, "has not ended after 200 steps");
    CHECK(!endless.diverged);
    CHECK_THROWS_AS(explore({.runs = 0}, race), iso::usage_error);
}

TEST_CASE("a timer overtakes ready work only within the stall") {
    auto const timely = [](simulation& sim) {
        sim.spawn_actor<doubler>().async_request(question{1}, 5ms, sim.use_pending()).get();
    };
    CHECK(explore({.runs = 100, .stall = 5ms}, timely).failed());
    CHECK(explore({.runs = 100, .stall = 4ms}, timely) == passed);
}

TEST_CASE("a request times out before its handler, or after it, or is answered") {
    std::set<std::string> seen;
    auto const result = explore({.runs = 200}, [&](simulation& sim) {
        journal const log;
        sim.run([&] {
            auto const server = [](journal notes, iso::send_port<iso::send_port<question>> out) {
                auto const port = iso::open_port<question>([notes](question) {
                    notes.add("served");
                    return 0;
                });
                out.send(port.sender());
            };
            auto const ports = iso::open_port<iso::send_port<question>>();
            ports.set_handler([&, ports](iso::send_port<question> port) {
                port.async_request(question{1}, 1ms, [&](error_code error, int) {
                    log.add(error ? "timeout" : "answer");
                });
                ports.close();
            });
            iso::spawn(server, log, ports.sender());
        });
        sim.run_until_idle();
        seen.insert(log.text());
    });
    CHECK(result == passed);
    CHECK(seen == std::set<std::string>{"served answer", "served timeout", "timeout"});
}

TEST_CASE("a scenario that does not repeat itself is called so") {
    int calls = 0;
    auto const result = explore([&](simulation&) { ISOLATES_REQUIRE(++calls != 1); });
    check_has(result.error, "depends on something outside the simulation");
}

TEST_CASE("a replay against changed code says that it diverged") {
    auto const schedule = explore(race).schedule;
    CHECK(!replay(schedule, race).diverged);

    auto const changed = replay(schedule, [](simulation& sim) { sim.run([] {}); });
    CHECK(changed.diverged);
    check_has(changed.error, "the replay diverged");
}

TEST_CASE("a malformed schedule is refused, but quotes and blanks around one are not") {
    for (std::string const text : {"", "x", "1", "1-", "1-zz", "-1-0", "1-0-", "1-0-2", "1-0-2x",
                                   "1-0-2x1x", "1-0-2x-1", "1-fffffffff", "1-0-99999999999x1"}) {
        CAPTURE(text);
        CHECK_THROWS_AS(replay(text, race), iso::usage_error);
    }
    CHECK(replay("0-0-4000000000x18446744073709551615", race).diverged);

    auto const found = explore(race);
    CHECK(replay(" '" + found.schedule + "'\n", race).error == found.error);
}

TEST_CASE("ISOLATES_REPLAY makes explore replay") {
    auto const set_replay = [](char const* schedule) {
#if defined(_WIN32)
        _putenv_s("ISOLATES_REPLAY", schedule != nullptr ? schedule : "");
#else
        schedule != nullptr ? setenv("ISOLATES_REPLAY", schedule, 1) : unsetenv("ISOLATES_REPLAY");
#endif
    };
    auto const found = explore({.seed = 3}, race);
    int calls = 0;

    set_replay(found.schedule.c_str());
    auto const again = explore([&](simulation& sim) {
        ++calls;
        race(sim);
    });
    set_replay(nullptr);

    CHECK(calls == 1);
    CHECK(again.error == found.error);
    CHECK(again.trace == found.trace);
}

// Printing

TEST_CASE("values are shown by their parts") {
    struct derived : parcel {};
    enum class colour { red, green };

    CHECK(to_text(parcel{1, "one"}) == R"(parcel{1, "one"})");
    CHECK(to_text(std::tuple(true, colour::green, 1500ms)) == "{true, 1, 1.5 s}");
    CHECK(to_text(std::map<int, std::optional<int>>{{1, 2}, {3, {}}}) == "[{1, 2}, {3, none}]");
    CHECK(to_text(std::variant<int, iso::send_port<int>>(iso::send_port<int>())) == "no port");
    CHECK(to_text(std::vector<int>(9)) == "[0, 0, 0, 0, 0, 0, 0, 0, ...]");
    CHECK(to_text(derived{}) == "derived");
}

TEST_CASE_FIXTURE(fixture, "show_fields adds the fields of a type to the trace") {
    sim.show_fields<parcel>();
    sim.run([] { iso::receive_port<parcel>().sender().send(parcel{1, "one"}); });
    check_has(printed(sim.trace()), R"(parcel{1, "one"})");
}

TEST_CASE("a diagram escapes whatever Mermaid would read as syntax") {
    trace const steps{{{{}, "a;b#1", "end", "<b>%%x: &`$"}, {{}, "", "end", "two\nlines"}}};
    std::string const diagram = steps.mermaid();
    CHECK(diagram.starts_with("sequenceDiagram\n"
                              "    participant p0 as a#59;b#35;1\n"
                              "    participant p1 as end\n"
                              "    p0->>p1: #60;b#62;#37;#37;x#58; #38;#96;#36;\n"
                              "    Note over p1: two"));
    CHECK(std::ranges::count(diagram, '\n') == 5);
}

// doctest

namespace {

struct line_listener : doctest::IReporter {
    static inline int last_line = 0;

    explicit line_listener(doctest::ContextOptions const&) {}

    void log_message(doctest::MessageData const& said) override { last_line = said.m_line; }

    void report_query(doctest::QueryData const&) override {}
    void test_run_start() override {}
    void test_run_end(doctest::TestRunStats const&) override {}
    void test_case_start(doctest::TestCaseData const&) override {}
    void test_case_reenter(doctest::TestCaseData const&) override {}
    void test_case_end(doctest::CurrentTestCaseStats const&) override {}
    void test_case_exception(doctest::TestCaseException const&) override {}
    void subcase_start(doctest::SubcaseSignature const&) override {}
    void subcase_end() override {}
    void log_assert(doctest::AssertData const&) override {}
    void test_case_skipped(doctest::TestCaseData const&) override {}
};

}  // namespace

REGISTER_LISTENER("line", 1, line_listener);

TEST_CASE_FIXTURE(fixture, "the fixture reports a failure to doctest at the test's line" *
                               doctest::expected_failures(1) * doctest::no_output()) {
    probe<int> out{sim};
    int const line = __LINE__ + 2;
    try {
        out.expect<int>();
    } catch (...) {
        CHECK(line_listener::last_line == line);
    }
}

TEST_CASE("doctest prints messages, reports and explorations") {
    CHECK(doctest::toString(parcel{1, "one"}) == R"(parcel{1, "one"})");
    CHECK(doctest::toString(report{}) == "  no isolate is alive\n");
    CHECK(doctest::toString(exploration{.runs = 2, .exhaustive = true, .stall = 1s}) ==
          "passed 2 runs, which tried every order that has no fault and no stall of more than 1 s");
}

// Random programs

namespace {

namespace inner = isolates::detail;

/// How many sends each isolate has made to each, as far as somebody knows.
using knowledge = std::array<std::array<int, 3>, 3>;

struct rumour {
    int name;
    int hops_left;
    std::size_t from;
    knowledge known;
};

using gossips = std::array<iso::send_port<rumour>, 3>;

struct program {
    std::uint64_t seed;
    int hops;
    bool has_timers = false;
    bool has_exits = false;
};

/// What it does with a rumour follows from the program and from all that it has heard before.
struct gossip {
    using messages = iso::messages<gossips, rumour>;

    void operator()(gossips everyone) { peers = everyone; }

    void operator()(rumour heard) {
        log.add(heard.name);
        if (heard.from != self && !plan.has_exits) {
            check_order(heard);
        }

        history = inner::random_bits::mix(history + plan.seed + static_cast<unsigned>(heard.name));
        inner::random_bits random(history);
        std::size_t const sends = heard.hops_left == 0 ? 0 : 1 + random.below(2);
        for (std::size_t i = 0; i < sends; ++i) {
            auto const tell = [this, to = (self + 1 + random.below(2)) % 3,
                               name = heard.name * 10 + static_cast<int>(i),
                               hops = heard.hops_left - 1] {
                ++known[self][to];
                peers[to].send(rumour{name, hops, self, known});
            };
            if (plan.has_timers && random.below(3) == 0) {
                iso::after(std::chrono::milliseconds(4 + 4 * random.below(3)), tell);
            } else {
                tell();
            }
        }
        if (plan.has_exits && random.below(3) == 0) {
            iso::this_isolate::handle().kill();
        }
    }

    /// It is its sender's next, and whatever was sent here before it in causal order has come.
    void check_order(rumour const& heard) {
        ISOLATES_REQUIRE(heard.known[heard.from][self] == ++received[heard.from]);
        for (std::size_t from = 0; from < 3; ++from) {
            ISOLATES_REQUIRE(heard.known[from][self] <= received[from]);
            for (std::size_t to = 0; to < 3; ++to) {
                known[from][to] = std::max(known[from][to], heard.known[from][to]);
            }
        }
    }

    program plan;
    std::size_t self;
    journal log;
    gossips peers{};
    knowledge known{};
    std::array<int, 3> received{};
    std::uint64_t history = 0;
};

/// Runs `plan`, and returns what each isolate heard, in order. `begin` is called after the set-up.
std::string outcome_of(program plan, simulation& sim, std::function<void()> const& begin = [] {}) {
    std::array<journal, 3> const logs;
    std::array<iso::actor_ref<gossip>, 3> actors;
    gossips ports;
    for (std::size_t i = 0; i < 3; ++i) {
        actors[i] = sim.spawn_actor<gossip>(plan, i, logs[i]);
        ports[i] = actors[i].port();
    }
    for (auto const& each : actors) {
        each.send(ports);
    }
    sim.run_until_idle();

    begin();
    ports[0].send(rumour{1, plan.hops, 0, {}});
    ports[1].send(rumour{2, 1, 1, {}});
    sim.advance(1s);
    return logs[0].text() + '|' + logs[1].text() + '|' + logs[2].text();
}

/// Leaves the choices to another order once it has begun, so that the set-up multiplies nothing.
struct late_order final : inner::order {
    explicit late_order(inner::order& later) : chooser(later) {}

    std::size_t choose(std::span<inner::agent_id const> ready) override {
        return has_begun ? chooser.choose(ready) : 0;
    }

    void on_step(inner::step taken) override {
        if (has_begun) {
            chooser.on_step(taken);
        }
    }

    inner::order& chooser;
    bool has_begun = false;
};

/// Every sequence of choices, one by one.
struct brute_force final : inner::order {
    struct choice {
        std::size_t taken;
        std::size_t among;
    };

    std::size_t choose(std::span<inner::agent_id const> ready) override {
        if (depth == path.size()) {
            path.push_back({0, ready.size()});
        }
        return path[depth++].taken;
    }

    /// Returns false after the last.
    bool next_run() {
        depth = 0;
        while (!path.empty() && ++path.back().taken == path.back().among) {
            path.pop_back();
        }
        return !path.empty();
    }

    std::vector<choice> path;
    std::size_t depth = 0;
};

/// The outcomes of runs under `chooser`, for as long as `goes_on` says after each.
std::set<std::string> outcomes_under(inner::order& chooser, program plan,
                                     std::function<bool(int runs)> const& goes_on) {
    std::set<std::string> seen;
    int runs = 0;
    do {
        late_order late(chooser);
        auto const once = [&](simulation& sim) {
            seen.insert(outcome_of(plan, sim, [&] { late.has_begun = true; }));
        };
        inner::planned_choices harmless({});
        REQUIRE(inner::run_scenario(once, {}, late, harmless).failure == "");
    } while (goes_on(++runs));
    return seen;
}

std::uint64_t program_count() {
    return std::getenv("ISOLATES_STRESS") != nullptr ? 400 : 12;
}

}  // namespace

TEST_CASE("explored orders keep each sender's order, and causal order") {
    std::set<std::string> seen;
    for (std::uint64_t seed = 0; seed < program_count(); ++seed) {
        CAPTURE(seed);
        program const plan{seed, 4, seed % 2 == 1};
        auto const once = [&](simulation& sim) { seen.insert(outcome_of(plan, sim)); };
        CHECK(explore({.runs = 40, .seed = seed}, once) == passed);
    }
    CHECK(seen.size() > 10 * program_count());
}

TEST_CASE("a complete search has seen every outcome that brute force or chance sees") {
    std::uint64_t compared = 0;
    std::uint64_t forced = 0;

    // In these two, a timer is set by the last step, and a letter is sent to a closed port.
    std::set<std::uint64_t> seeds{16, 92};
    for (std::uint64_t seed = 0; seed < program_count(); ++seed) {
        seeds.insert(seed);
    }

    for (std::uint64_t const seed : seeds) {
        CAPTURE(seed);
        program const plan{seed, seed % 4 == 3 ? 2 : 1, seed % 3 == 1, seed % 3 == 2};

        inner::exhaustive_order search;
        auto const searched = outcomes_under(search, plan, [&](int runs) {
            search.end_run();
            return search.is_searching() && runs < 1000;
        });
        if (!search.is_complete()) {
            continue;
        }
        ++compared;

        brute_force every;
        auto const all =
            outcomes_under(every, plan, [&](int runs) { return every.next_run() && runs < 1000; });
        if (every.path.empty()) {
            ++forced;
            CHECK(searched == all);
        } else {
            inner::uniform_order chance(seed);
            auto const lucky = outcomes_under(chance, plan, [](int runs) { return runs < 500; });
            CHECK(std::ranges::includes(searched, all));
            CHECK(std::ranges::includes(searched, lucky));
        }
    }
    CAPTURE(compared);
    CAPTURE(forced);
    CHECK(compared >= program_count() / 2);
    CHECK(forced >= program_count() / 6);
}

TEST_CASE("explore says whether it has tried every order") {
    std::set<std::string> seen;
    auto const merge = [&](simulation& sim) {
        probe<int> out{sim};
        sim.spawn(send_two, out.sender(), 1);
        sim.spawn(send_two, out.sender(), 3);
        std::string order;
        for (int i = 0; i < 4; ++i) {
            order += std::to_string(out.expect<int>());
        }
        seen.insert(order);
    };

    CHECK(!explore({.runs = 4}, merge).exhaustive);
    CHECK(explore(merge).exhaustive);
    CHECK(seen == std::set<std::string>{"1234", "1324", "1342", "3124", "3142", "3412"});
}

TEST_CASE("what an isolate has sent arrives before others see what it did next") {
    struct collector {
        using messages = iso::messages<int, question>;

        void operator()(int digit) { digits = 10 * digits + digit; }
        int operator()(question) const { return digits; }

        int digits = 0;
    };

    scenario keeps_order;

    SUBCASE("it registers a name") {
        keeps_order = [](simulation& sim) {
            auto const target = sim.spawn_actor<collector>();
            sim.spawn(
                [](iso::send_port<int> out) {
                    out.send(1);
                    iso::register_name("out", out);
                },
                target.port());
            sim.spawn([] {
                if (auto const found = iso::lookup<int>("out")) {
                    found->send(2);
                }
            });
            sim.run_until_idle();
            ISOLATES_REQUIRE(target.blocking_request(question{}) != 21);
        };
    }
    SUBCASE("it stops") {
        struct leaver {
            using messages = iso::messages<int, parcel>;

            void operator()(int number) {
                out.send(number);
                iso::self(this).stop();
            }
            void operator()(parcel const&) const {}

            iso::send_port<int> out;
        };

        keeps_order = [](simulation& sim) {
            auto const target = sim.spawn_actor<collector>();
            auto const leaving = sim.spawn_actor<leaver>(target.port());
            leaving.send(1);
            sim.spawn(
                [](iso::send_port<parcel> watched, iso::send_port<int> out) {
                    if (watched.try_send(parcel{}) == iso::error::closed) {
                        out.send(2);
                    }
                },
                leaving.port(), target.port());
            sim.run_until_idle();
            ISOLATES_REQUIRE(target.blocking_request(question{}) != 21);
        };
    }
    exploration const result = explore({.runs = 200}, keeps_order);
    CHECK(result == passed);
    CHECK(!result.exhaustive);
}

TEST_CASE("any number of handlers may be at checkpoints") {
    struct worker {
        using messages = iso::messages<int>;

        void operator()(int) {
            for (char const step : {'a', 'b', 'c'}) {
                iso::this_isolate::checkpoint();
                steps += step;
            }
        }

        void on_stop() const { CHECK(steps == "abcabc"); }

        std::string steps;
    };

    for (int const count : {2, 3000}) {
        simulation sim;
        for (int i = 0; i < count; ++i) {
            auto const busy = sim.spawn_actor<worker>();
            busy.send(0);
            busy.send(0);
        }
        sim.join();
    }
}

TEST_CASE("a deadlock that the runtime breaks shows in the report inside explore") {
    exploration const result = explore({.runs = 1}, [](simulation& sim) {
        auto const vain = sim.spawn_actor<middleman>({.errors_are_fatal = false});
        probe<iso::error_notice> errors{sim};
        vain.isolate().add_error_listener(errors.sender());
        vain.send(iso::send_port<question>(vain));
        vain.send(question{1});
        sim.advance(1min);
        ISOLATES_REQUIRE(sim.report().wait_cycles.size() == 1);
    });
    CHECK(result == passed);
}

TEST_CASE_FIXTURE(fixture, "the report and the trace give a supervised actor's error") {
    auto const supervisor = iso::spawn_supervisor(sim);
    supervisor.spawn_actor<doubler>().send(question{-1});
    sim.run_until_idle();

    REQUIRE(sim.report().restarts.size() == 1);
    CHECK(sim.report().restarts[0].find("negative") != std::string::npos);
    CHECK(sim.trace().mermaid().find("negative") != std::string::npos);
}

TEST_CASE_FIXTURE(fixture, "a spent fault keeps no actor alive") {
    {
        auto const target = sim.spawn_actor<doubler>();
        sim.faults().drop<question>(target);
        target.send(question{1});
    }
    sim.run_until_idle();
    CHECK(sim.report().isolates.empty());
}

TEST_CASE("a handle may outlive its exploration") {
    iso::actor_ref<doubler> kept;
    explore({.runs = 2}, [&](simulation& sim) { kept = sim.spawn_actor<doubler>(); });
    CHECK_THROWS_AS(kept.blocking_request(question{1}), boost::system::system_error);
}

}  // namespace simulation_test
