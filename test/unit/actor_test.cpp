#include "simulated.hpp"

#include <stdexcept>
#include <unordered_set>

namespace actor_test {

using namespace harness;

namespace {

struct recorder;

struct introduce {
    iso::actor_ref<recorder> other;
};

struct hold_until {
    iso::send_port<iso::send_port<int>> gatekeeper;
};

struct who {
    using reply_type = iso::actor_ref<recorder>;
};

struct crash {};

struct recorder {
    using messages = iso::messages<int, std::string, introduce, hold_until, who, crash>;

    void operator()(int number) const { log.add(number); }
    void operator()(introduce const& met) const { met.other.send(99); }
    iso::actor_ref<recorder> operator()(who) const { return iso::self(this); }

    coroutine operator()(std::string const& word) const {
        co_await settle();
        log.add(word);
    }

    coroutine operator()(hold_until held) const {
        iso::receive_port<int> gate;
        iso::after(0s, [held, opener = gate.sender()] { held.gatekeeper.send(opener); });
        auto const frame = log.add_when_destroyed("left");
        co_await gate.async_receive();
    }

    coroutine operator()(crash) const {
        co_await settle();
        throw std::runtime_error("crashed");
    }

    journal log;
};

struct prompt {
    using messages = iso::messages<int>;

    prompt(journal given, std::string const& name) : log(std::move(given)) {
        log.add(name);
        iso::self(this).send(0);
    }

    ~prompt() { log.add("destroyed"); }

    void on_start() const { log.add("start"); }
    void on_stop() const { log.add("stop"); }
    void operator()(int number) const { log.add(number); }

    journal log;
};

struct leisurely {
    using messages = iso::messages<int>;

    coroutine on_start() const {
        co_await iso::async_sleep(1ms);
        iso::every(1h, [] {});
        log.add("start");
    }

    coroutine on_stop() const {
        co_await iso::async_sleep(1ms);
        log.add("stop");
    }

    void operator()(int number) const { log.add(number); }

    journal log;
};

struct stillborn {
    using messages = iso::messages<int>;

    stillborn() { throw std::runtime_error("no state"); }
    void operator()(int) const {}
};

struct converting {
    using messages = iso::messages<std::string>;

    coroutine operator()(std::optional<std::string> const& word) const {
        co_await settle();
        log.add(*word);
    }

    journal log;
};

struct tally {
    using reply_type = int;
};

struct count_coroutines {
    using reply_type = unsigned;
};

struct end_in_zone {
    using reply_type = void;
};

struct sleep_long {};

iso::zone_key<int> const colour;

struct tallier {
    using messages = iso::messages<tally, count_coroutines, end_in_zone, sleep_long, crash>;

    asio::awaitable<int> operator()(tally) {
        CHECK(colour.get() == nullptr);
        co_return ++count;
    }

    unsigned operator()(count_coroutines) const {
        return iso::detail::current_cell->async_state().coroutines;
    }

    /// A hand-written operation resumes in its waker's zone.
    coroutine operator()(end_in_zone) const {
        auto const start = [](auto handler) {
            iso::zone::current().fork({.values = {colour.with(1)}}).run([&] {
                asio::post(iso::this_isolate::executor(),
                           [resume = std::move(handler)]() mutable { resume(); });
            });
        };
        co_await asio::async_initiate<asio::use_awaitable_t<> const&, void()>(start,
                                                                              asio::use_awaitable);
    }

    coroutine operator()(sleep_long) const {
        iso::self(this).isolate().kill();
        co_await iso::async_sleep(1h);
    }

    void operator()(crash) const { throw std::runtime_error("crashed"); }

    int count = 0;
};

/// Asks a new actor so often that it keeps its coroutine between messages.
coroutine keep_busy(iso::actor_ref<tallier> actor) {
    int expected = 0;
    for (unsigned kept = 0; kept == 0;) {
        int const count = co_await actor.async_request(tally{});
        REQUIRE(count == ++expected);
        kept = co_await actor.async_request(count_coroutines{});
    }
}

}  // namespace

TEST_CASE_FIXTURE(world, "an actor whose coroutine handlers have been busy ends like any other") {
    auto actor = rt.spawn_actor<tallier>();
    iso::isolate const handle = actor.isolate();
    rt.run(keep_busy, actor);

    auto expected = iso::exit_reason::normal;
    SUBCASE("forgotten") {
        actor = {};
    }
    SUBCASE("forgotten while it is paused") {
        static_cast<void>(handle.pause());
        actor = {};
    }
    SUBCASE("stopped") {
        actor.stop();
    }
    SUBCASE("killed between messages") {
        handle.kill();
        expected = iso::exit_reason::killed;
    }
    SUBCASE("killed in a handler") {
        actor.send(sleep_long{});
        expected = iso::exit_reason::killed;
    }
    CHECK(handle.blocking_join().reason == expected);
}

TEST_CASE("an actor whose coroutine handlers have been busy restarts, and calms down") {
    iso::runtime rt({.threads = 2, .on_diagnostic = [](iso::diagnostic const&) {}});
    rt.run([]() -> coroutine {
        auto const supervisor = iso::spawn_supervisor();
        auto const actor = supervisor.spawn_actor<tallier>();
        co_await keep_busy(actor);
        actor.send(crash{});
        co_await keep_busy(actor);

        co_await actor.async_request(end_in_zone{});
        co_await actor.async_request(tally{});

        for (unsigned kept = 1; kept != 0;) {
            co_await iso::async_sleep(5ms);
            kept = co_await actor.async_request(count_coroutines{});
        }
    });
}

TEST_CASE_FIXTURE(world, "an actor keeps the order of plain and coroutine handlers") {
    run([&] {
        auto const actor = iso::spawn_actor<recorder>(log);
        actor.send("a");
        actor.send(1);
        actor.send("b");
        actor.send("c");
        actor.send(2);
    });
    CHECK(log.text() == "a 1 b c 2");
}

TEST_CASE_FIXTURE(world, "a suspended handler holds back messages, but not timers or ports") {
    iso::exit_reason expected = iso::exit_reason::normal;
    SUBCASE("stopped") {}
    SUBCASE("killed") {
        expected = iso::exit_reason::killed;
    }

    run([&]() -> coroutine {
        iso::receive_port<iso::send_port<int>> gates;
        auto const actor = iso::spawn_actor<recorder>(log);
        actor.send(hold_until{gates.sender()});
        actor.send(1);

        auto const gate = co_await gates.async_receive();
        CHECK(log.text() == "");
        if (expected == iso::exit_reason::killed) {
            actor.isolate().kill();
        } else {
            actor.stop();
            gate.send(0);
        }

        auto const notice = co_await actor.isolate().async_join();
        CHECK(notice.reason == expected);
    });
    CHECK(log.text() == (expected == iso::exit_reason::killed ? "left" : "left 1"));
}

TEST_CASE_FIXTURE(world, "an actor goes on after a coroutine handler's non-fatal error") {
    run([&]() -> coroutine {
        iso::receive_port<iso::error_notice> errors;
        auto const actor = iso::spawn_actor<recorder>(
            {.errors_are_fatal = false, .on_error = errors.sender()}, log);
        actor.send(crash{});
        actor.send(1);

        auto const notice = co_await errors.async_receive();
        CHECK(notice.what == "crashed");
    });
    CHECK(log.text() == "1");
}

TEST_CASE_FIXTURE(world, "a forgotten actor is built, started, stopped and destroyed in order") {
    run([&] { iso::spawn_actor<prompt>(log, "built"); });
    CHECK(log.text() == "built start 0 stop destroyed");
}

TEST_CASE_FIXTURE(world, "a killed actor is destroyed without on_stop") {
    run([&]() -> coroutine {
        auto const actor = iso::spawn_actor<prompt>(log, "built");
        while (log.text() != "built start 0") {
            co_await served(actor.isolate());
        }
        actor.isolate().kill();
    });
    CHECK(log.text() == "built start 0 destroyed");
}

TEST_CASE_FIXTURE(simulated_world,
                  "stop awaits on_start, earlier mail and on_stop, despite a timer") {
    auto const actor = rt.spawn_actor<leisurely>(log);
    actor.send(1);
    actor.stop();
    actor.send(2);
    rt.join();

    CHECK(log.text() == "start 1 stop");
    CHECK(dead_letters() == "closed");
}

TEST_CASE_FIXTURE(world, "a constructor that throws ends the isolate, fatal errors or not") {
    run([]() -> coroutine {
        iso::receive_port<iso::error_notice> errors;
        auto const actor =
            iso::spawn_actor<stillborn>({.errors_are_fatal = false, .on_error = errors.sender()});
        actor.send(1);

        auto const notice = co_await actor.isolate().async_join();
        CHECK(notice.reason == iso::exit_reason::error);
        CHECK(notice.detail == "no state");
        auto const failure = co_await errors.async_receive();
        CHECK(failure.what == "no state");
    });
}

TEST_CASE_FIXTURE(world, "actor references are sent, compared, hashed and narrowed") {
    {
        auto const actor = rt.spawn_actor<recorder>(log);
        auto const other = rt.spawn_actor<recorder>(log);
        auto const itself = actor.blocking_request(who{});
        CHECK(itself == actor);
        CHECK(std::unordered_set{actor, itself, other}.size() == 2);

        iso::send_port<introduce, int> const narrow = actor;
        CHECK(narrow == actor.port());
        narrow.send(1);
        narrow.send(introduce{other});
    }
    rt.join();
    CHECK(log.text() == "1 99");
}

TEST_CASE_FIXTURE(world, "actor calls throw when they have no actor or no isolate") {
    iso::actor_ref<recorder> const empty;
    CHECK(!empty);
    CHECK(!empty.port());
    CHECK(!empty.isolate());
    CHECK_THROWS_AS(empty.send(1), iso::usage_error);
    CHECK_THROWS_AS(empty.stop(), iso::usage_error);
    CHECK_THROWS_AS(iso::spawn_actor<recorder>(log), iso::usage_error);

    recorder const impostor;
    CHECK_THROWS_AS(iso::self(&impostor), iso::usage_error);
    run([&] { CHECK_THROWS_AS(iso::self(&impostor), iso::usage_error); });
}

TEST_CASE_FIXTURE(world, "a converted message outlives the coroutine that refers to it") {
    run([&] { iso::spawn_actor<converting>(log).send(long_text); });
    CHECK(log.text() == long_text);
}

TEST_CASE_FIXTURE(world, "an entry's arguments outlive its coroutine, converted or not") {
    auto const entry = [](iso::send_port<std::string> const& to,
                          std::string const& word) -> coroutine {
        co_await settle();
        to.send(word);
    };
    run([&] { iso::spawn(entry, iso::spawn_actor<recorder>(log), std::string(long_text)); });
    CHECK(log.text() == long_text);
}

}  // namespace actor_test
