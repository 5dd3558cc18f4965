// How `explore` places faults, races timeouts, lists a failure and uses threads.

#include "both.hpp"
#include "protocols/hosted.hpp"
#include "protocols/services.hpp"

#include <isolates/actors/testing/doctest.hpp>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace fault_search_test {

using namespace harness;
using namespace isolates::testing;
using services::bug;

namespace {

bool is_under_stress() {
    return std::getenv("ISOLATES_STRESS") != nullptr;
}

struct service {
    std::string name;
    scenario buggy;
    scenario fixed;  // Empty if it is that of the service before.
    std::string symptom;
    bool is_on_hosts = false;
};

template <class Form>
scenario in_form(void (*run)(simulation&, Form), Form chosen) {
    return [run, chosen](simulation& sim) { run(sim, chosen); };
}

std::vector<service> all_services() {
    using namespace services;
    using namespace protocols::hosted;
    using protocols::form;
    auto const on_hosts = [](char const* name, void (*run)(simulation&, form),
                             char const* symptom) {
        return service{name, in_form(run, form::buggy), in_form(run, form::fixed), symptom, true};
    };
    auto const logged = [](bug flaw) { return in_form(ledger::scenario, flaw); };
    auto const paid = [](payments::flaw chosen) { return in_form(payments::scenario, chosen); };
    return {
        {"Answer before the write", logged(bug::answer_before_write), logged(bug::none),
         "copies != 0"},
        {"Retry without an id", logged(bug::retry_without_id), {}, "copies == 1"},
        {"Crash during recovery", logged(bug::truncation_in_recovery), {}, "copies != 0"},
        {"Crash after a disk error", logged(bug::answer_despite_disk_error), {}, "copies != 0"},
        {"Lease that outlives a freeze", in_form(lease::scenario, bug::unfenced_lease),
         in_form(lease::scenario, bug::none), "total + 1"},
        {"Header split across reads", in_form(framing::scenario, bug::split_header),
         in_form(framing::scenario, bug::none), "length, 'x'"},

        on_hosts("Late answer taken for the next", late_answer::scenario, "number * number"),
        on_hosts("Truncated body in a cache", truncated_body::scenario, "size == parts"),
        on_hosts("Read of an unreplicated write", unreplicated_read::scenario, "seen >= newest"),
        on_hosts("Commit announced before it is logged", unlogged_decision::scenario, "\"right\""),
        on_hosts("Vote forgotten in a crash", forgotten_vote::scenario, "leaders"),
        {"Transfer in two commits", paid(payments::flaw::two_commits), paid(payments::flaw::none),
         "paid == received", true},
        {"Payment declined after it applied",
         paid(payments::flaw::declines_after_doubt),
         {},
         "*declined",
         true},
    };
}

/// The listing has more lines than faults, for it also shows each one's victim and effect.
std::size_t faults_in(exploration const& found) {
    static std::set<std::string> const labels{"crash",
                                              "disk error",
                                              "freeze",
                                              "partition",
                                              "a connection is reset",
                                              "a commit fails",
                                              "a commit's answer is lost",
                                              "the store is away"};
    return static_cast<std::size_t>(
        std::ranges::count_if(found.trace.entries, [](auto const& each) {
            return each.is_fault && (labels.contains(each.what) || each.what.starts_with("short"));
        }));
}

struct question {
    using reply_type = int;
};

struct oracle {
    using messages = iso::messages<question>;

    asio::awaitable<int> operator()(question) const {
        co_await iso::async_sleep(100ms);
        co_return 42;
    }
};

coroutine ask(iso::actor_ref<oracle> asked, std::chrono::seconds timeout, int attempts) {
    while (--attempts != 0) {
        try {
            co_await asked.async_request(question{}, timeout);
            co_return;
        } catch (boost::system::system_error const&) {
            continue;
        }
    }
    co_await asked.async_request(question{}, timeout);
}

scenario asking(std::chrono::seconds timeout, int attempts = 1, iso::duration length = 1h) {
    return [=](simulation& sim) {
        sim.spawn({.name = "asker"}, ask, sim.spawn_actor<oracle>(), timeout, attempts);
        sim.advance(length);
        ISOLATES_REQUIRE(sim.report() == clean);
    };
}

/// What destructors report while it lives.
class destructor_failures {
public:
    destructor_failures() { texts.clear(); }
    destructor_failures(destructor_failures const&) = delete;
    destructor_failures& operator=(destructor_failures const&) = delete;
    ~destructor_failures() { iso::detail::fail_current_test = outer_; }

    static inline std::vector<std::string> texts;

private:
    iso::detail::test_failer outer_ =
        std::exchange(iso::detail::fail_current_test, [](failure const& failed) {
            texts.emplace_back(failed.what());
            return true;
        });
};

}  // namespace

TEST_CASE("explore finds each service's bug, and shrinks it to few faults") {
    for (service const& each : all_services()) {
        CAPTURE(each.name);
        auto const found = explore(each.buggy);
        CAPTURE(found);
        REQUIRE(mentions(found.error, each.symptom));
        CHECK(faults_in(found) >= 1);
        // On hosts, a needless fault may stay because the others' moments count from it.
        CHECK((each.is_on_hosts || faults_in(found) <= 2));

        auto const again = replay(found.schedule, each.buggy);
        CHECK(again.error == found.error);
        CHECK(again.trace == found.trace);
    }
}

TEST_CASE("explore finds nothing in the fixed services, and says what it injected") {
    std::uint64_t const seeds = is_under_stress() ? 20 : 1;
    explore_options options{.runs = is_under_stress() ? 1000U : 60U};
    for (service const& each : all_services()) {
        CAPTURE(each.name);
        for (options.seed = 0; each.fixed && options.seed < seeds; ++options.seed) {
            auto const result = explore(options, each.fixed);
            CHECK(result == passed);
            CHECK(mentions(to_text(result), "; injected: "));
        }
    }
}

// This prints the tables of docs/testing.md.
TEST_CASE("each service's bug is found with any of 20 seeds" * doctest::skip(!is_under_stress())) {
    for (service const& each : all_services()) {
        CAPTURE(each.name);
        std::vector<std::size_t> runs;
        std::size_t fewest_faults = SIZE_MAX;
        for (std::uint64_t seed = 0; seed < 20; ++seed) {
            auto const found = explore({.seed = seed}, each.buggy);
            CHECK(mentions(found.error, each.symptom));
            runs.push_back(found.runs);
            fewest_faults = std::min(fewest_faults, faults_in(found));
        }
        std::ranges::sort(runs);
        std::cout << "| " << each.name << " | " << fewest_faults << " | " << runs[runs.size() / 2]
                  << " | " << runs.back() << " |\n";
    }
}

TEST_CASE("a fault's listing shows no stall that the failure does not need") {
    auto const found = explore([](simulation& sim) {
        probe<int> rang{sim};
        auto const window = sim.faults().allow("any fault", 1, [] {});
        sim.spawn(
            [](iso::send_port<int> const& out) {
                for (int const delay : {1, 2, 3}) {
                    iso::after(delay * 1ms, [out, delay] { out.send(delay); });
                }
            },
            rang.sender());
        sim.advance(1s);
        ISOLATES_REQUIRE(window.calls() == 0);
    });
    REQUIRE(found.failed());
    std::vector<iso::duration> times;
    for (trace_entry const& each : found.trace.entries) {
        if (each.to == "test" && !each.is_fault) {
            times.push_back(each.at);
        }
    }
    CHECK(times == std::vector<iso::duration>{1ms, 2ms, 3ms});
}

TEST_CASE("a fault strikes only while its window is open, and no more often than it may") {
    std::size_t most_calls = 0;
    auto const result = explore({.runs = 200}, [&](simulation& sim) {
        services::start_heartbeats(sim);
        std::size_t calls = 0;
        auto window = sim.faults().allow("count", 2, [&] { ++calls; });
        sim.advance(100ms);
        window.close();
        std::size_t const before = calls;
        sim.advance(100ms);
        ISOLATES_REQUIRE(calls == before && calls == window.calls());
        most_calls = std::max(most_calls, calls);
    });
    CHECK(result == passed);
    CHECK(most_calls == 2);
}

TEST_CASE("a fault may close its own window, but not drive the simulation") {
    auto const found = explore([](simulation& sim) {
        services::start_heartbeats(sim);
        fault_window window;
        window = sim.faults().allow("drive", 5, [&] {
            window = {};
            sim.advance(1s);
        });
        sim.advance(100ms);
    });
    CHECK(mentions(found.error, "can't be driven"));
}

TEST_CASE_FIXTURE(fixture, "outside explore, no fault strikes and every choice is zero") {
    services::start_heartbeats(sim);
    auto const window = sim.faults().allow("never", 100, [] {});
    sim.advance(1s);
    CHECK(window.calls() == 0);
    CHECK(sim.faults().choose("anything", 10) == 0);
    CHECK_THROWS_AS(void(sim.faults().allow("empty", 1, nullptr)), iso::usage_error);
}

TEST_CASE("a choice is shrunk towards its harmless answer") {
    auto const found = explore([](simulation& sim) {
        sim.faults().choose("irrelevant", 5);
        ISOLATES_REQUIRE(sim.faults().choose("size", 1000) < 64);
    });
    REQUIRE(found.trace.entries.size() == 1);
    CHECK(found.trace.entries[0].what == "size (64)");
}

TEST_CASE_FIXTURE(fixture, "a frozen isolate handles its mail once it thaws") {
    auto const asked = sim.spawn_actor<oracle>();
    sim.faults().freeze(asked.isolate(), 2s).freeze(asked.isolate(), 1s);
    CHECK(asked.async_request(question{}, sim.use_pending()).get() == 42);
    CHECK(sim.now() == iso::time_point{} + 2100ms);

    sim.faults().freeze(asked.isolate(), iso::duration::max());
    CHECK(mentions(to_text(sim.report()), "frozen"));
}

TEST_CASE("a timeout that a request sets is raced with its reply") {
    auto const found = explore(asking(1s));
    CHECK(mentions(found.error, "timed out"));
    CHECK(mentions(to_text(found), "FAULT: stalls past the timeout of 1 s that asker#2 has set"));
    CHECK(replay(found.schedule, asking(1s)).trace == found.trace);

    auto const retried = explore({.runs = 100}, asking(1s, 2));
    CHECK(retried == passed);
    CHECK(retried.faults.contains("a timeout"));
}

TEST_CASE("no timeout is raced that is the default, or beyond the stall or the test's time") {
    CHECK(explore({.runs = 100}, asking(iso::default_request_timeout)) == passed);
    CHECK(explore({.runs = 100}, asking(1s, 1, 500ms)) == passed);
    CHECK(explore({.runs = 100, .stall = 31s}, asking(iso::default_request_timeout)).failed());
    CHECK(to_text(explore({.stall = 10ms}, asking(1s))) ==
          "passed 1000 runs, which tried every order that has no fault and no stall of more than "
          "10 ms");
}

TEST_CASE("a listing folds heartbeats, and keeps the faults and the end") {
    auto const found = explore([](simulation& sim) {
        services::start_heartbeats(sim);
        probe<int> numbers{sim};
        auto window = sim.faults().allow("early fault", 1, [] {});
        sim.advance(50ms);
        window.close();
        for (int i = 0; i < 21'000 && window.calls() != 0; ++i) {
            numbers.sender().send(i);
            numbers.expect<int>();
        }
        sim.advance(5s);
        ISOLATES_REQUIRE(window.calls() == 0);
    });
    std::string const text = to_text(found);
    CHECK(mentions(text, "earlier ones are left out"));
    CHECK(mentions(text, "test: FAULT: early fault"));
    CHECK(mentions(text, "test -> test: 20999"));
    CHECK(mentions(text, " repeats of "));
    CHECK_FALSE(mentions(text, "beat{60}"));
    CHECK(mentions(text, "beat{126}"));
}

TEST_CASE("any number of threads gives the same result") {
    auto const alike = [](explore_options options, scenario const& tried) {
        std::string const alone = to_text(explore(options, tried));
        for (std::size_t const threads : {0U, 5U}) {
            options.threads = threads;
            CHECK(to_text(explore(options, tried)) == alone);
        }
    };
    alike({.seed = 7}, in_form(services::lease::scenario, bug::unfenced_lease));
    alike({.runs = 50}, in_form(protocols::hosted::late_answer::scenario, protocols::form::fixed));
    alike({.runs = 300}, asking(1s, 2));
}

TEST_CASE("a simulation fails its test for an uncaught error that nobody heard of") {
    destructor_failures const reported;
    auto const crash_in = [](simulation& sim, char const* text) {
        sim.spawn([](std::string const& what) { throw std::runtime_error(what); },
                  std::string(text));
        sim.run_until_idle();
    };
    {
        simulation sim;
        crash_in(sim, "expected");
        CHECK(sim.report().uncaught_errors.size() == 1);
        sim.faults().crash(sim.spawn_actor<oracle>().isolate());
        sim.run_until_idle();
    }
    CHECK(explore([&](simulation& sim) { crash_in(sim, "found"); }).failed());
    CHECK(reported.texts.empty());
    {
        simulation sim;
        CHECK(sim.report() == clean);
        crash_in(sim, "overlooked");
    }
    REQUIRE(reported.texts.size() == 1);
    CHECK(mentions(reported.texts[0], "fault_search_test.cpp"));
    CHECK(mentions(reported.texts[0], "overlooked"));
}

}  // namespace fault_search_test
