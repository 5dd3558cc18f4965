// Actors that are state machines.

#include "both.hpp"
#include "simulated.hpp"

#include <isolates/inspection.hpp>

#include <random>
#include <sstream>
#include <stdexcept>

namespace states_test {

using namespace harness;

struct knock {};
struct leave {};
struct crash {};

struct visit {
    std::string name;
};

struct visitors {
    using reply_type = int;
};

/// Visits and questions wait until it is open.
struct door {
    struct shut {};
    struct open {
        std::unique_ptr<int> count = std::make_unique<int>(0);
    };

    using messages = iso::messages<knock, leave, crash, visit, visitors>;
    using states = iso::states<shut, open>;

    explicit door(journal given) : log(std::move(given)) {}

    void on_start() const { log.add("start"); }
    void on_enter(shut&) const { log.add("+shut"); }
    void on_leave(shut&) const { log.add("-shut"); }
    void on_enter(open const&) const { log.add("+open"); }

    void operator()(shut&, knock) {
        iso::become(this, open{});
        log.add("knock");
    }

    void operator()(shut&, visit waiting) { iso::stash(std::move(waiting)); }
    void operator()(shut&, iso::request<visitors> asked) { iso::stash(std::move(asked)); }

    void operator()(open& now, visit const& guest) const {
        ++*now.count;
        log.add(guest.name);
    }

    int const& operator()(open& now, visitors) {
        iso::become(this, shut{});
        return *now.count;
    }

    void operator()(knock) const { log.add("again"); }
    void operator()(leave) { iso::become(this, shut{}); }

    void operator()(crash) {
        iso::become(this, open{});
        throw std::runtime_error("crash");
    }

    journal log;
};

TEST_CASE("a change follows its handler, runs the hooks, and then unstashes") {
    on_both([]() -> coroutine {
        journal const log;
        auto const actor = iso::spawn_actor<door>(log);
        actor.send(visit{"ann"});
        actor.send(visit{"bob"});
        actor.send(knock{});
        actor.send(knock{});
        int const count = co_await actor.async_request(visitors{});
        CHECK(count == 2);
        CHECK(log.text() == "start +shut knock -shut +open ann bob again +shut");
    });
}

TEST_CASE("a request that one state has stashed is answered in the next") {
    iso::testing::simulation sim;
    auto const actor = sim.spawn_actor<door>(journal());
    actor.send(visit{"ann"});
    auto answer = actor.async_request(visitors{}, sim.use_pending());
    actor.send(knock{});
    CHECK(answer.get() == 1);
}

TEST_CASE("a handler that throws changes no state") {
    iso::testing::simulation sim;
    journal const log;
    auto const actor = sim.spawn_actor<door>({.errors_are_fatal = false}, log);
    actor.send(crash{});
    actor.send(leave{});
    sim.run_until_idle();
    CHECK(log.text() == "start +shut -shut +shut");
    CHECK(sim.report().uncaught_errors.size() == 1);
}

TEST_CASE("a restart begins in the first state, and keeps the stash") {
    on_both([]() -> coroutine {
        journal const log;
        iso::supervisor const parent = iso::spawn_supervisor();
        auto const actor = parent.spawn_actor<door>(log);
        actor.send(knock{});
        actor.send(crash{});
        actor.send(visit{"ann"});
        actor.send(crash{});
        actor.send(knock{});
        int const count = co_await actor.async_request(visitors{});
        CHECK(count == 1);
        CHECK(log.text() ==
              "start +shut knock -shut +open start +shut start +shut knock -shut +open ann +shut");
    });
}

TEST_CASE("inspection and both kinds of trace name the state") {
    iso::testing::simulation sim;
    iso::trace_recorder recorder(sim);
    auto const actor = sim.spawn_actor<door>({.name = "front"}, journal());
    sim.run_until_idle();
    CHECK(sim.inspect().isolates.at(0).actor_state == "states_test::door::shut");

    actor.send(knock{});
    actor.send(visit{"ann"});
    sim.run_until_idle();
    CHECK(sim.inspect().isolates.at(0).actor_state == "states_test::door::open");

    iso::recorded_trace const recorded = recorder.stop();
    CHECK(recorded.events.back().what == "states_test::visit");
    CHECK(recorded.events.back().actor_state == "states_test::door::open");

    std::ostringstream shown;
    shown << sim.trace();
    CHECK(mentions(shown.str(), "front#1: enters shut"));
    CHECK(mentions(shown.str(), "front#1: enters open"));
}

struct wait_for {
    int seconds;
};

struct nap {
    int seconds;
};

struct nap_and_rest {
    using reply_type = std::string;
    std::string text;
};

struct timed {
    struct waiting {
        static constexpr auto timeout = 10s;
    };

    struct patient {
        iso::duration timeout;
    };

    struct resting {};

    using messages = iso::messages<wait_for, nap, nap_and_rest, knock, leave>;
    using states = iso::states<waiting, patient, resting>;

    explicit timed(journal given) : log(std::move(given)) {}

    void on_timeout(waiting&) const { note("waiting"); }
    void on_enter(resting&) const { note("resting"); }

    coroutine on_timeout(patient&) {
        note("patient");
        iso::become(this, resting{});
        co_await iso::async_sleep(1s);
    }

    void operator()(wait_for asked) {
        iso::become(this, patient{asked.seconds < 0 ? iso::duration::max()
                                                    : std::chrono::seconds(asked.seconds)});
    }

    coroutine operator()(auto&, nap asked) {
        co_await iso::async_sleep(std::chrono::seconds(asked.seconds));
    }

    asio::awaitable<std::string> operator()(nap_and_rest asked) {
        iso::become(this, resting{});
        co_await iso::async_sleep(20s);
        co_return asked.text;
    }

    void operator()(knock) const { note("knock"); }

    void operator()(leave) {
        iso::after(1s, [this] { iso::become(this, resting{}); });
    }

    void note(std::string const& what) const {
        log.add(what + '@' + std::to_string(iso::now().time_since_epoch() / 1s));
    }

    journal log;
};

TEST_CASE_FIXTURE(simulated_world, "a state's timeout") {
    auto actor = rt.spawn_actor<timed>({.capacity = 2}, log);
    std::string expected;

    SUBCASE("fires once, and keeps the actor alive until then") {
        actor = {};
        expected = "waiting@10";
    }
    SUBCASE("starts afresh with each entry") {
        actor.send(wait_for{5});
        rt.advance(4s);
        actor.send(wait_for{5});
        expected = "patient@9 resting@10";
    }
    SUBCASE("may be none") {
        actor.send(wait_for{-1});
        actor = {};
        rt.join();
    }
    SUBCASE("waits for a suspended handler and for earlier mail, and needs no room") {
        actor.send(nap{20});
        rt.advance(1s);
        actor.send(knock{});
        actor.send(knock{});
        expected = "knock@20 knock@20 waiting@20";
    }
    SUBCASE("goes ahead of later mail") {
        actor.send(nap{20});
        rt.advance(11s);
        actor.send(knock{});
        expected = "waiting@20 knock@20";
    }
    SUBCASE("is void once the state is left, although it was due") {
        nap_and_rest const question{long_text};
        CHECK(actor.blocking_request(question) == long_text);
        expected = "resting@20";
    }
    SUBCASE("ends with a change that a callback makes") {
        actor.send(leave{});
        expected = "resting@1";
    }
    SUBCASE("is no loss when the actor is killed") {
        nap_and_rest const question{long_text};
        actor.send(question);
        rt.advance(11s);
        actor.isolate().kill();
    }
    rt.advance(1h);
    CHECK(log.text() == expected);
    CHECK(dead_letters() == "");
}

/// Counts down through its states without any message.
struct countdown {
    struct ready {};
    struct counting {
        int left;
    };
    struct done {
        static constexpr auto timeout = 1ms;
    };

    using messages = iso::messages<>;
    using states = iso::states<ready, counting, done>;

    explicit countdown(journal given) : log(std::move(given)) {}

    coroutine on_start() {
        iso::become(this, counting{9});
        iso::become(this, counting{2});
        co_await settle();
        log.add("started");
    }

    void on_enter(ready&) const { log.add("ready"); }

    void on_enter(counting& now) {
        log.add(now.left);
        now.left > 0 ? iso::become(this, counting{now.left - 1}) : iso::become(this, done{});
    }

    void on_timeout(done&) const { log.add("done"); }

    journal log;
};

TEST_CASE("on_start and on_enter may change the state") {
    on_both([]() -> coroutine {
        journal const log;
        iso::isolate const running = iso::spawn_actor<countdown>(log).isolate();
        co_await running.async_join();
        CHECK(log.text() == "started ready 2 1 0 done");
    });
}

struct clumsy {
    struct first {};
    struct second {
        static constexpr auto timeout = 1s;
    };

    using messages = iso::messages<knock>;
    using states = iso::states<first, second>;

    explicit clumsy(journal given) : log(std::move(given)) {}

    static void on_start() { throw std::runtime_error("start"); }
    static void on_leave(first&) { throw std::runtime_error("leave"); }
    static void on_enter(auto&) { throw std::runtime_error("enter"); }
    void on_timeout(second&) const { log.add("timeout"); }
    void operator()(knock) { iso::become(this, second{}); }

    journal log;
};

TEST_CASE("hooks that throw are reported, and an actor that survives completes the change") {
    iso::testing::simulation sim;
    journal const log;
    sim.spawn_actor<clumsy>({.errors_are_fatal = false}, log).send(knock{});
    sim.join();
    CHECK(log.text() == "timeout");
    CHECK(sim.report().uncaught_errors.size() == 4);
}

struct sorter {
    struct only {};

    using messages = iso::messages<int, long, std::string>;
    using states = iso::states<only>;

    explicit sorter(journal given) : log(std::move(given)) {}

    void operator()(only&, long) const { log.add("long"); }
    void operator()(int) const { log.add("int"); }
    void operator()(only, std::string_view text) const { log.add(text); }

    journal log;
};

TEST_CASE_FIXTURE(simulated_world, "a state's handler does not capture another type of message") {
    auto const actor = rt.spawn_actor<sorter>(log);
    actor.send(1);
    actor.send(1L);
    actor.send("text");
    rt.run_until_idle();
    CHECK(log.text() == "int long text");
}

/// Not an actor itself, but a member of one.
struct part {
    struct before {};
    struct after {};

    using messages = iso::messages<knock>;
    using states = iso::states<before, after>;

    void begin() const {
        iso::become(this, after{});
        iso::send_after(this, 1s, knock{});
    }
};

struct whole {
    using messages = iso::messages<part::messages, leave>;
    using states = part::states;

    explicit whole(journal given) : log(std::move(given)) {}

    void operator()(leave) const { inner.begin(); }
    void operator()(part::before&, knock) const { log.add("before"); }
    void operator()(part::after&, knock) const { log.add("after"); }

    journal log;
    part inner;
};

TEST_CASE_FIXTURE(simulated_world, "a member of an actor may change its state and start timers") {
    rt.spawn_actor<whole>(log).send(leave{});
    rt.join();
    CHECK(log.text() == "after");
}

TEST_CASE_FIXTURE(simulated_world, "become throws outside its actor") {
    door const stranger{log};
    CHECK_THROWS_AS(iso::become(&stranger, door::shut{}), iso::usage_error);
    run([&] { CHECK_THROWS_AS(iso::become(&stranger, door::shut{}), iso::usage_error); });
}

TEST_CASE("whatever the timing, a timeout fires just for the entries that outlast it") {
    for (unsigned seed = 1; seed <= 20; ++seed) {
        std::mt19937 random(seed);
        iso::testing::simulation sim{{.seed = seed}};
        journal const log;
        journal const expected;
        auto const actor = sim.spawn_actor<timed>(log);

        for (int now = 0; now < 200;) {
            int const timeout = 2 * static_cast<int>(random() % 5);
            int const stay = 2 * static_cast<int>(random() % 5) + 1;
            actor.send(wait_for{timeout});
            sim.advance(std::chrono::seconds(stay));
            if (timeout < stay) {
                expected.add("patient@" + std::to_string(now + timeout));
                expected.add("resting@" + std::to_string(now + timeout + 1));
            }
            now += stay;
        }
        CHECK(log.text() == expected.text());
    }
}

}  // namespace states_test
