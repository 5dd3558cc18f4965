// Timers as messages.

#include "both.hpp"
#include "simulated.hpp"

#include <isolates/inspection.hpp>

#include <random>
#include <stdexcept>

namespace send_after_test {

using namespace harness;

struct tick {
    std::string text = "tick";
};

struct parcel {
    std::unique_ptr<int> content;
};

/// What a test has the actor do.
enum class order { once, repeat, cancel, restart, nap, hold, release, crash, wrap, report };

/// Times are in seconds. Its timers take 10, and a nap 35.
struct clockwork {
    using messages = iso::messages<tick, parcel, order>;

    explicit clockwork(journal given) : log(std::move(given)) {}

    void operator()(tick arrived) {
        is_holding ? iso::stash(std::move(arrived)) : note(arrived.text);
    }

    void operator()(parcel arrived) const {
        note(std::to_string(*arrived.content));
        CHECK_THROWS_AS(timer.restart(1s), iso::usage_error);
    }

    coroutine operator()(order given) {
        if (given == order::nap) {
            co_await iso::async_sleep(35s);
        }
        obey(given);
    }

    void obey(order given) {
        switch (given) {
        case order::once:
            timer = iso::send_after(this, 10s, tick{});
            break;
        case order::repeat:
            timer = iso::send_every(this, 10s, tick{});
            break;
        case order::wrap:
            timer = iso::send_after(this, 10s, parcel{std::make_unique<int>(7)});
            break;
        case order::cancel:
            timer.cancel();
            break;
        case order::restart:
            timer.restart(10s);
            break;
        case order::hold:
            is_holding = true;
            break;
        case order::release:
            is_holding = false;
            iso::unstash();
            break;
        case order::report:
            note(timer.active() ? "active" : "over");
            break;
        case order::crash:
            throw std::runtime_error("crash");
        case order::nap:
            break;
        }
    }

    void note(std::string const& what) const {
        log.add(what + '@' + std::to_string(iso::now().time_since_epoch() / 1s));
    }

    journal log;
    iso::timer timer;
    bool is_holding = false;
};

struct bench : simulated_world {
    ~bench() { CHECK(dead_letters() == ""); }

    /// Sends the orders, and lets `length` pass.
    void tell(std::initializer_list<order> orders, iso::duration length) {
        for (order const each : orders) {
            actor.send(each);
        }
        rt.advance(length);
    }

    std::uint64_t mail() { return rt.inspect().isolates.at(0).mailbox; }

    iso::actor_ref<clockwork> actor = rt.spawn_actor<clockwork>(log);
};

using enum order;

TEST_CASE_FIXTURE(bench, "send_after sends once, and again after a restart") {
    tell({once}, 30s);
    tell({report, restart}, 30s);
    CHECK(log.text() == "tick@10 over@30 tick@40");
}

TEST_CASE_FIXTURE(bench, "a message that waits behind a suspended handler") {
    SUBCASE("keeps its timer active") {
        tell({once, nap, report}, 1min);
        CHECK(log.text() == "active@35 tick@35");
    }
    SUBCASE("is called off by cancel") {
        tell({once, nap, cancel}, 1min);
        CHECK(log.text() == "");
    }
    SUBCASE("is put off by restart") {
        tell({once, nap, restart}, 1min);
        CHECK(log.text() == "tick@45");
    }
    SUBCASE("is put off too if it can't be copied") {
        tell({wrap, nap, restart}, 1min);
        CHECK(log.text() == "7@45");
    }
    SUBCASE("is the only tick") {
        tell({repeat, nap}, 55s);
        CHECK(log.text() == "tick@35 tick@40 tick@50");
    }
}

TEST_CASE_FIXTURE(bench, "a stashed message stays its timer's") {
    tell({hold, repeat}, 35s);
    CHECK(mail() == 1);

    SUBCASE("until it is handled") {
        tell({release}, 10s);
        CHECK(log.text() == "tick@35 tick@40");
    }
    SUBCASE("or cancelled") {
        tell({cancel}, 1s);
        CHECK(mail() == 0);
        tell({release}, 1min);
        CHECK(log.text() == "");
    }
    SUBCASE("or restarted, which leaves nothing behind") {
        for (int i = 0; i < 9; ++i) {
            tell({restart}, 15s);
        }
        CHECK(mail() == 1);
        tell({restart, release}, 15s);
        CHECK(log.text() == "tick@180");
    }
    SUBCASE("and keeps its place among other mail") {
        actor.send(tick{"plain"});
        tell({release}, 1s);
        CHECK(log.text() == "tick@35 plain@35");
    }
}

TEST_CASE_FIXTURE(bench, "ticks don't pile up during a pause") {
    tell({repeat}, 1s);
    auto const paused = actor.isolate().pause();
    rt.advance(44s);
    actor.isolate().resume(paused);
    rt.advance(6s);
    CHECK(log.text() == "tick@45 tick@50");
}

TEST_CASE("no message of a timer outlasts a restart of its actor") {
    iso::testing::simulation sim;
    journal const log;
    iso::supervisor const parent = iso::spawn_supervisor(sim);
    auto const actor = parent.spawn_actor<clockwork>(log);
    for (order const each : {hold, once, nap, once, nap, crash}) {
        actor.send(each);
    }
    sim.advance(1h);
    actor.send(report);
    sim.run_until_idle();
    CHECK(log.text() == "over@3600");
}

TEST_CASE("after a cancel or a restart, no earlier message arrives") {
    for (unsigned seed = 1; seed <= 20; ++seed) {
        std::mt19937 random(seed);
        bench run;
        run.tell({seed % 2 == 0 ? once : repeat}, 0s);
        for (int i = 0; i < 30; ++i) {
            constexpr order choices[] = {restart, nap, hold, release, cancel};
            run.tell({choices[random() % 5]}, std::chrono::seconds(random() % 25));
        }
        run.tell({hold}, 1h);
        CHECK(run.mail() <= 1);
        std::string const before = run.log.text();
        run.tell({seed % 4 < 2 ? cancel : restart, release}, 9s);
        CHECK(run.log.text() == before);
    }
}

/// Each tick takes longer than the period.
struct laggard {
    using messages = iso::messages<tick>;

    explicit laggard(iso::send_port<int> watcher) : watcher_(std::move(watcher)) {
        iso::send_every(this, 0s, tick{long_text});
    }

    coroutine operator()(tick const& arrived) {
        co_await iso::async_sleep(100us);
        CHECK(arrived.text == long_text);
        watcher_.send(++count_);
    }

private:
    iso::send_port<int> watcher_;
    int count_ = 0;
};

TEST_CASE("ticks don't hold up a stop") {
    world threads;
    threads.run([]() -> coroutine {
        iso::receive_port<int> counts;
        auto const actor = iso::spawn_actor<laggard>(counts.sender());
        while (co_await next(counts) < 3) {
        }
        actor.stop();
        CHECK(co_await end_of(actor.isolate()) == iso::exit_reason::normal);
    });
}

}  // namespace send_after_test
