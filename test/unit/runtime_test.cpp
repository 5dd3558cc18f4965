#include "faults.hpp"
#include "scale.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <optional>

namespace runtime_test {

using namespace faults;

namespace {

void fail_loudly() {
    throw std::runtime_error("out of cheese");
}

iso::actor_ref<echoer> dead_echoer(iso::runtime& rt) {
    auto actor = rt.spawn_actor<echoer>();
    actor.stop();
    join(actor.isolate());
    return actor;
}

}  // namespace

TEST_CASE("run returns the entry's result once the root has exited") {
    counter const fired;
    iso::runtime rt;

    CHECK(rt.run([](int a, std::string const& b) { return std::to_string(a) + b; }, 1, "x") ==
          "1x");
    CHECK(*rt.run([]() -> asio::awaitable<std::unique_ptr<int>> {
        co_await iso::async_sleep(1ms);
        co_return std::make_unique<int>(4);
    }) == 4);

    rt.run([&] { iso::after(1ms, [&] { fired.add(); }); });
    CHECK(fired.get() == 1);
}

TEST_CASE("run rethrows the root's fatal error, and reports it nowhere else") {
    reports const seen;
    iso::runtime rt(seen.options());

    CHECK_THROWS_WITH_AS(rt.run(fail_loudly), "out of cheese", std::runtime_error);
    CHECK_THROWS_WITH(rt.run([] { iso::after(0s, fail_loudly); }), "out of cheese");
    CHECK_THROWS_AS(rt.run([]() -> asio::awaitable<int> {
        co_await iso::async_sleep(0s);
        throw 42;
    }),
                    int);
    CHECK(seen.diagnostics.size() == 0);
}

TEST_CASE("run fails with died if the root ends without a result") {
    iso::runtime rt;
    auto const kill_self = [] { iso::this_isolate::handle().kill(iso::priority::immediate); };
    auto const leave = []() -> int { iso::this_isolate::exit(); };

    CHECK(error_of([&] { rt.run(kill_self); }) == iso::error::died);
    CHECK(error_of([&] { rt.run(leave); }) == iso::error::died);
}

TEST_CASE("join waits for every isolate, and run only for the root") {
    iso::runtime rt;
    rt.join();

    auto const child = rt.run([] { return iso::spawn(stay_alive); });
    auto joined = rt.async_join(asio::use_future);
    CHECK(joined.wait_for(0s) == std::future_status::timeout);

    child.stop();
    rt.join();
    get(std::move(joined));
    CHECK(rt.metrics().isolates == 0);
}

TEST_CASE("an isolate can't wait for its own runtime") {
    iso::runtime rt;

    rt.run([&]() -> asio::awaitable<void> {
        CHECK(error_of([&] { rt.join(); }) == iso::error::would_deadlock);
        CHECK(error_of([&] { rt.shutdown(); }) == iso::error::would_deadlock);
        CHECK(error_of([&] { rt.run([] {}); }) == iso::error::would_deadlock);

        auto const [error] = co_await rt.async_join(asio::as_tuple(asio::deferred));
        CHECK(error == iso::error::would_deadlock);
    });
}

TEST_CASE("impossible thread counts are refused") {
    CHECK_THROWS_AS(iso::runtime({.threads = 4, .max_threads = 2}), iso::usage_error);
    CHECK_THROWS_AS(iso::runtime({.threads = static_cast<std::size_t>(-1)}), iso::usage_error);
    CHECK(iso::runtime({.max_threads = 1}).metrics().threads == 1);
}

TEST_CASE("an uncaught error reaches the diagnostics unless somebody listens") {
    journal<iso::error_notice> const heard;
    reports const seen;
    iso::runtime rt(seen.options());

    auto const unheard = rt.spawn({.name = "mouse"}, fail_loudly);
    rt.spawn({.on_error = rt.spawn_actor<recorder<iso::error_notice>>(heard)}, fail_loudly);
    rt.join();

    auto const said = seen.diagnostics.only();
    CHECK(said.kind == iso::diagnostic_kind::uncaught_error);
    CHECK(said.id == unheard.id());
    CHECK(contains(said.text, "mouse"));
    CHECK(contains(said.text, "out of cheese"));
    CHECK(heard.only().what == "out of cheese");
    CHECK(rt.metrics().uncaught_errors == 2);
}

TEST_CASE("a diagnostic stays on one line, whatever the name and the error hold") {
    reports const seen;
    iso::runtime rt(seen.options());

    rt.spawn({.name = "two\nlines"}, [] { throw std::runtime_error("red\x1b[31m\r\n"); });
    rt.join();

    CHECK(seen.diagnostics.only().text.find_first_of("\n\r\x1b") == std::string::npos);
}

TEST_CASE("an exception from a plain handler of the context is reported, and costs no thread") {
    reports const seen;
    iso::runtime rt(seen.options({.threads = 1, .max_threads = 1}));

    rt.run([] {
        asio::post(asio::query(iso::this_isolate::executor(), asio::execution::context),
                   fail_loudly);
    });

    REQUIRE(seen.diagnostics.reaches(1));
    CHECK(seen.diagnostics.only().id == 0);
    CHECK(rt.run([] { return 1; }) == 1);
}

TEST_CASE("a dead letter is counted, and shown with its target, type and reason") {
    reports const seen;
    iso::runtime rt(seen.options());
    auto const actor = rt.spawn_actor<echoer>({.paused = true});

    actor.send(echo{});
    actor.isolate().kill(iso::priority::immediate);
    rt.join();
    actor.send(echo{});

    auto const letters = seen.dead_letters.entries();
    REQUIRE(letters.size() == 2);
    CHECK(letters[0].reason == iso::error::died);
    CHECK(letters[1].reason == iso::error::closed);
    CHECK(letters[1].target == actor.isolate().id());
    CHECK(letters[1].type_name() == "faults::echo");
    CHECK(rt.metrics().dead_letters == 2);
    CHECK(seen.diagnostics.size() == 0);
}

TEST_CASE("by default, dead letters are summed up in a few diagnostics") {
    journal<iso::diagnostic> const said;
    auto const began = std::chrono::steady_clock::now();
    {
        iso::runtime rt({.on_diagnostic = said});
        auto const actor = dead_echoer(rt);
        for (int i = 0; i < 1'000; ++i) {
            actor.send(echo{});
        }
    }

    long total = 0;
    for (iso::diagnostic const& summary : said.entries()) {
        CHECK(summary.kind == iso::diagnostic_kind::dead_letters);
        CHECK(contains(summary.text, "echo"));
        total += std::stol(summary.text);
    }
    CHECK(total == 1'000);
    CHECK(said.size() <= 2 + (std::chrono::steady_clock::now() - began) / 1s);
}

TEST_CASE("a dead-letter handler may cause a dead letter itself") {
    iso::actor_ref<echoer> dead;
    iso::runtime rt({.on_dead_letter = [&](iso::dead_letter const&) { dead.send(echo{}); }});
    dead = dead_echoer(rt);

    dead.send(echo{});

    CHECK(rt.metrics().dead_letters == 2);
}

TEST_CASE("runtimes exchange messages, and one outlives the other") {
    iso::runtime here({.threads = 1});
    std::optional<iso::runtime> there(std::in_place);
    auto const remote = there->spawn_actor<echoer>();

    auto const ask = [](iso::actor_ref<echoer> target) -> asio::awaitable<long> {
        long sum = 0;
        for (long i = 1; i <= 100; ++i) {
            sum += co_await target.async_request(echo{i});
        }
        co_return sum;
    };

    CHECK(here.run(ask, remote) == 5'050);
    there.reset();
    CHECK(error_of([&] { here.run(ask, remote); }) == iso::error::closed);
}

TEST_CASE("a reply may come after the caller's runtime is gone") {
    std::optional<iso::request<echo>> kept;
    {
        reports const seen;
        iso::runtime rt(seen.options());
        rt.run([&] {
            auto const port = iso::open_port<echo>([&](iso::request<echo> asked) {
                kept = std::move(asked);
                iso::this_isolate::exit();
            });
            port.sender().async_request(echo{}, 1h, [](error_code, long) {});
        });
    }

    REQUIRE(kept);
    CHECK_NOTHROW(kept->reply(1));
}

TEST_CASE("ports, timers and handles are harmless beyond their runtime") {
    counter const destroyed;
    iso::send_port<tracked> port;
    iso::timer timer;
    iso::isolate handle;
    iso::actor_ref<echoer> actor;
    {
        iso::runtime rt;
        actor = rt.spawn_actor<echoer>();
        rt.run([&] {
            port = iso::open_port<tracked>([](tracked) {}).sender();
            timer = iso::every(1h, [kept = tracked(destroyed)] {});
            handle = iso::this_isolate::handle();
            handle.stop();
        });
    }
    CHECK(destroyed.get() == 1);

    port.send(tracked(destroyed));
    CHECK(destroyed.get() == 2);

    timer.restart(0s);
    CHECK_FALSE(timer.active());
    timer.cancel();

    handle.resume(handle.pause());
    handle.ping(port, tracked(destroyed));
    handle.add_exit_listener(port, tracked(destroyed));
    handle.kill();
    handle.stop();
    CHECK(destroyed.get() == 4);
    CHECK(join(handle).reason == iso::exit_reason::normal);

    CHECK(error_of([&] { actor.blocking_request(echo{}); }) == iso::error::closed);
    journal<error_code> const failed;
    actor.async_request(echo{}, [=](error_code error, long) { failed(error); });
    CHECK(failed.only() == iso::error::closed);
}

TEST_CASE("plain threads may send, ask and control during the runtime's destruction") {
    struct swallower {
        using messages = iso::messages<tracked, echo>;

        void operator()(tracked) const {}
        long operator()(echo) const { return 0; }
    };

    for (long round = 0; round < scaled(500); ++round) {
        counter const sent;
        counter const destroyed;
        counter const asked;
        counter const answered;
        std::atomic<bool> gone{false};

        auto rt = std::make_unique<iso::runtime>(reports().options({.grace = 0s}));
        auto const actor = rt->spawn_actor<swallower>();
        auto const until_gone = [&](auto act) {
            return std::jthread([&gone, act] {
                do {
                    act();
                    std::this_thread::yield();
                } while (!gone);
            });
        };
        {
            auto const sender = until_gone([&] {
                actor.send(tracked(destroyed));
                sent.add();
            });
            auto const asker = until_gone([&] {
                actor.async_request(echo{}, [=](error_code, long) { answered.add(); });
                actor.isolate().resume(actor.isolate().pause());
                asked.add();
            });
            CHECK(sent.reaches(1));
            CHECK(asked.reaches(1));
            rt.reset();
            gone = true;
        }

        REQUIRE(destroyed.get() == sent.get());
        REQUIRE(answered.get() == asked.get());
    }
}

}  // namespace runtime_test
