// What a stop or a shutdown must not lose, and must not wait for.

#include "both.hpp"
#include "scale.hpp"

#include <boost/asio/use_future.hpp>

#include <atomic>
#include <future>
#include <optional>
#include <thread>

namespace stop_test {

using namespace harness;
using namespace isolates::testing;

namespace {

struct recorded {
    using reply_type = std::string;
};

/// Writes down each number. A negative one makes it fail.
struct recorder {
    using messages = iso::messages<int, recorded>;

    void operator()(int number) const {
        if (number < 0) {
            throw std::runtime_error("negative");
        }
        log.add(number);
    }

    std::string operator()(recorded) const { return log.text(); }

    journal log;
};

struct slow_recorder {
    using messages = iso::messages<int>;

    coroutine operator()(int number) const {
        co_await iso::async_sleep(1ms);
        recorder{log}(number);
    }

    journal log;
};

/// Passes its number on when it stops.
struct flusher {
    using messages = iso::messages<int>;

    void operator()(int more) { number += more; }
    void on_stop() const { next.send(number + 1); }

    iso::send_port<int> next;
    int number = 0;
};

}  // namespace

TEST_CASE("a stop that races with try_send handles all that was accepted") {
    static std::atomic<long> handled;

    struct counter {
        using messages = iso::messages<int>;
        void operator()(int) const { ++handled; }
    };

    iso::runtime rt{{.threads = 2}};
    for (long round = 0; round < ::faults::scaled(1000); ++round) {
        handled = 0;
        long accepted = 0;
        auto const target = rt.spawn_actor<counter>();
        rt.spawn([](iso::actor_ref<counter> stopped) { stopped.stop(); }, target);
        while (target.try_send(0) != iso::error::closed) {
            ++accepted;
        }
        rt.join();
        REQUIRE(handled == accepted);
    }
}

TEST_CASE("a mailbox refuses mail as soon as its stop is requested") {
    on_both([]() -> coroutine {
        auto const stopped = iso::spawn_actor<recorder>(journal());
        stopped.stop();
        CHECK(stopped.try_send(1) == iso::error::closed);
        auto const [failed] = co_await stopped.async_send(2, no_throw);
        CHECK(failed == iso::error::closed);
    });
}

TEST_CASE("an actor handles what it sent to itself before it stopped itself") {
    struct quitter {
        using messages = iso::messages<int>;

        void operator()(int number) {
            log.add(number);
            if (number == 1) {
                iso::self(this).send(2);
                iso::self(this).stop();
            }
        }

        journal log;
    };

    outside_both([](iso::runtime& rt) {
        journal const log;
        rt.spawn_actor<quitter>(log).send(1);
        rt.join();
        CHECK(log.text() == "1 2");
    });
}

TEST_CASE("mail behind the stop of a child that always restarts goes to its next incarnation") {
    on_both([]() -> coroutine {
        auto const supervisor = iso::spawn_supervisor();
        auto const child = supervisor.spawn_actor<recorder>(
            {.capacity = 2, .restart = iso::restart::always}, journal());
        auto const paused = child.isolate().pause();
        child.stop();
        child.send(1);
        child.send(2);
        child.isolate().resume(paused);

        co_await child.async_send(3);
        co_await child.async_send(4);
        co_await child.async_send(5);
        child.stop();
        for (;;) {
            auto const [failed, text] = co_await child.async_request(recorded{}, no_throw);
            if (failed != iso::error::full) {
                CHECK(text == "1 2 3 4 5");
                break;
            }
        }
    });
}

TEST_CASE("a shutdown lets a chain of actors flush from on_stop") {
    outside_both([](iso::runtime& rt) {
        journal const log;
        auto const store = rt.spawn_actor<recorder>(log);
        auto const cache = rt.spawn_actor<flusher>(store.port());
        rt.spawn(
            [](iso::send_port<int> next) {
                stay_alive();
                iso::this_isolate::on_stop([next] { next.send(10); });
            },
            cache.port());

        CHECK(rt.shutdown().killed.empty());
        CHECK(log.text() == "11");
    });
}

TEST_CASE("heartbeats don't hold up a shutdown") {
    simulation sim;
    auto const slow = sim.spawn_actor<slow_recorder>(journal());
    auto const listener = sim.spawn_actor<recorder>(journal());
    for (int i = 0; i < 200; ++i) {
        slow.send(i);
    }
    sim.spawn([](iso::send_port<int> out) { iso::every(2ms, [out] { out.send(0); }); },
              listener.port());

    CHECK(sim.shutdown(10s).killed.empty());
    CHECK(sim.now() < iso::duration(1s).after({}));
}

TEST_CASE("an error whose listener has stopped goes to the diagnostics") {
    struct logger {
        using messages = iso::messages<iso::error_notice>;

        void operator()(iso::error_notice const&) const {}
        static coroutine on_stop() { co_await iso::async_sleep(1s); }
    };

    simulation sim;
    auto const stopping = sim.spawn_actor<logger>();
    stopping.stop();
    sim.spawn({.on_error = stopping}, [] { throw std::runtime_error("unheard"); });
    sim.join();

    REQUIRE(sim.report().uncaught_errors.size() == 1);
    CHECK(mentions(sim.report().uncaught_errors[0], "unheard"));
}

TEST_CASE("a borrowed context runs out of work if the runtime goes right after its last isolate") {
    for (long round = 0; round < ::faults::scaled(2000); ++round) {
        asio::io_context context;
        std::optional<iso::runtime> rt(std::in_place, context);
        rt->spawn([] {});
        std::future<void> joined = rt->async_join(asio::use_future);

        std::jthread application([&] { context.run(); });
        joined.get();
        rt.reset();
        application.join();
        REQUIRE(context.stopped());
    }
}

TEST_CASE("a nested supervisor that fails during a shutdown still drains its children") {
    on_both([]() -> coroutine {
        journal const log;
        auto const top = iso::spawn_supervisor();
        auto const inner = top.spawn_supervisor({.max_restarts = 0});
        auto const child = inner.spawn_actor<slow_recorder>(log);
        for (int const number : {1, -1, 2, 3}) {
            child.send(number);
        }
        iso::shutdown_report const report = co_await top.async_shutdown(1min);
        CHECK(report.killed.empty());
        CHECK(log.text() == "1 2 3");
    });
}

TEST_CASE("a supervisor's shutdown resumes it, and names a child that leaves a stash") {
    struct hoarder {
        using messages = iso::messages<int>;
        void operator()(int number) const { iso::stash(number); }
    };

    on_both([]() -> coroutine {
        auto const supervisor = iso::spawn_supervisor();
        supervisor.spawn_actor<hoarder>().send(1);
        [[maybe_unused]] auto const paused = supervisor.isolate().pause();

        iso::shutdown_report const report = co_await supervisor.async_shutdown(1min);
        REQUIRE(report.killed.size() == 1);
        CHECK(mentions(report.killed[0].why, "stashed"));
    });
}

}  // namespace stop_test
