#include "faults.hpp"
#include "scale.hpp"
#include "sockets.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/steady_timer.hpp>
#include <doctest/doctest.h>

namespace borrowed_context_test {

using namespace faults;

namespace {

/// Runs a context on several threads until it is destroyed.
class running {
public:
    running(asio::io_context& context, int threads) : work_(context.get_executor()) {
        for (int i = 0; i < threads; ++i) {
            threads_.emplace_back([&context] { context.run(); });
        }
    }

private:
    std::vector<std::jthread> threads_;
    asio::executor_work_guard<asio::io_context::executor_type> work_;
};

asio::awaitable<void> read_for_ever(counter reading, tracked) {
    sockets::stream ours(iso::this_isolate::executor());
    sockets::stream theirs(iso::this_isolate::executor());
    sockets::connect_pair(ours, theirs);

    char byte = 0;
    reading.add();
    co_await ours.async_read_some(asio::buffer(&byte, 1), asio::deferred);
}

}  // namespace

TEST_CASE("a borrowed context has work exactly while isolates live") {
    asio::io_context context;
    iso::runtime rt(context);
    CHECK(context.run() == 0);

    for (int round = 0; round < 2; ++round) {
        journal<std::thread::id> const ran_on;
        journal<error_code> const joined;
        rt.spawn(
            [](journal<std::thread::id> const& record) {
                iso::after(5ms, [record] { record(std::this_thread::get_id()); });
            },
            ran_on);
        rt.async_join(joined);

        context.restart();
        context.run();

        CHECK(ran_on.only() == std::this_thread::get_id());
        CHECK_FALSE(joined.only());
    }
}

TEST_CASE("a borrowed context refuses the calls that would block") {
    asio::io_context context;
    iso::runtime rt(context);
    CHECK_THROWS_AS(rt.run([] {}), iso::usage_error);
    CHECK_THROWS_AS(rt.join(), iso::usage_error);

    auto const actor = rt.spawn_actor<echoer>();
    asio::post(context, [&] {
        CHECK(error_of([&] { actor.blocking_request(echo{}); }) == iso::error::would_deadlock);
        CHECK(error_of([&] { rt.shutdown(); }) == iso::error::would_deadlock);
        actor.stop();
    });
    context.run();
}

TEST_CASE("the application's coroutines ask isolates and shut them down") {
    asio::io_context context;
    iso::runtime rt(context);
    auto const actor = rt.spawn_actor<echoer>();
    auto const application = [&]() -> asio::awaitable<long> {
        long const answer = co_await actor.async_request(echo{3});
        auto const report = co_await rt.async_shutdown();
        co_return answer + std::ssize(report.killed);
    };

    auto result = asio::co_spawn(context, application(), asio::use_future);
    context.run();

    CHECK(get(std::move(result)) == 3);
}

TEST_CASE("the context does not run out of work before async_shutdown has completed") {
    for (long round = 0; round < scaled(200); ++round) {
        asio::io_context context;
        iso::runtime rt(context);
        counter const completed;
        rt.spawn(stay_alive);
        rt.async_shutdown([=](error_code, iso::shutdown_report) { completed.add(); });

        context.run();

        REQUIRE(completed.get() == 1);
    }
}

TEST_CASE("the context does not run out of work before a request has completed") {
    asio::io_context context;
    iso::runtime rt(context);
    iso::runtime elsewhere;
    journal<long> const answers;
    rt.spawn(
        [](iso::actor_ref<echoer> target, journal<long> record) -> asio::awaitable<void> {
            record(co_await target.async_request(echo{5}));
        },
        elsewhere.spawn_actor<echoer>(), answers);

    context.run();

    CHECK(answers.only() == 5);
}

TEST_CASE("a context that is never run: the destructor ends the isolates and names their work") {
    counter const destroyed;
    reports const seen;
    asio::io_context context;
    iso::isolate held;
    {
        iso::runtime rt(context, seen.options());
        held = rt.spawn({.name = "held", .paused = true}, [](tracked) {}, tracked(destroyed));
    }

    CHECK(destroyed.get() == 1);
    CHECK(join(held).reason == iso::exit_reason::killed);
    CHECK(seen.diagnostics.only().kind == iso::diagnostic_kind::discarded_work);
    CHECK(contains(seen.diagnostics.only().text, "held"));

    SUBCASE("and the context may still be run") {
        context.run();
    }
    SUBCASE("or destroyed") {}
}

TEST_CASE("a context that is never run: shutdown does the work on the calling thread") {
    journal<long> const arrived;
    asio::io_context context;
    iso::runtime rt(context);
    auto const actor = rt.spawn_actor<recorder<long>>(arrived);
    for (long i = 0; i < 100; ++i) {
        actor.send(i);
    }

    CHECK(rt.shutdown(hang_limit).killed.empty());
    CHECK(arrived.size() == 100);
}

TEST_CASE("a stopped context: a coroutine that reads a socket is destroyed once") {
    counter const reading;
    counter const destroyed;
    reports const seen;
    {
        asio::io_context context;
        {
            iso::runtime rt(context, seen.options());
            rt.spawn(read_for_ever, reading, tracked(destroyed));
            while (reading.get() == 0) {
                context.run_one();
            }
        }
        CHECK(seen.diagnostics.size() == 1);

        SUBCASE("when the context runs again") {
            context.run();
            CHECK(destroyed.get() == 1);
        }
        SUBCASE("when the context is destroyed") {}
    }
    CHECK(destroyed.get() == 1);
}

TEST_CASE("a context on several threads runs isolates side by side, and never grows") {
    asio::io_context context;
    running const threads(context, 3);
    iso::runtime rt(context, {.threads = 3});
    counter const arrived;
    counter const met;

    for (int i = 0; i < 3; ++i) {
        rt.spawn(
            [](counter const& here, counter const& all_here) {
                here.add();
                all_here.add(here.reaches(3) ? 1 : 0);
            },
            arrived, met);
    }
    get(rt.async_join(asio::use_future));

    CHECK(met.get() == 3);
    CHECK(rt.metrics().threads == 3);
}

TEST_CASE("a runtime is destroyed with busy isolates while its context runs") {
    auto const spin = [](counter const& started, tracked kept) {
        started.add();
        iso::every(0s, [kept = std::move(kept)] {});
    };
    asio::io_context context;
    running const threads(context, 2);

    for (long round = 0; round < scaled(300); ++round) {
        counter const started;
        counter const destroyed;
        {
            iso::runtime rt(context, reports().options({.threads = 2}));
            rt.spawn(read_for_ever, started, tracked(destroyed));
            for (int i = 0; i < 4; ++i) {
                rt.spawn(spin, started, tracked(destroyed));
            }
            REQUIRE(started.reaches(5));
        }
        REQUIRE(destroyed.reaches(5));
    }
}

TEST_CASE("a handler of the context may destroy the runtime") {
    asio::io_context context;
    auto rt = std::make_unique<iso::runtime>(context, reports().options());
    auto const actor = rt->spawn_actor<echoer>();

    SUBCASE("a posted one") {
        asio::post(context, [&] { rt.reset(); });
    }
    SUBCASE("the completion of a request") {
        actor.async_request(echo{}, [&](error_code, long) { rt.reset(); });
    }
    SUBCASE("the completion of its shutdown") {
        rt->async_shutdown([&](error_code, iso::shutdown_report) { rt.reset(); });
    }
    SUBCASE("the completion of its join") {
        actor.stop();
        rt->async_join([&](error_code) { rt.reset(); });
    }
    context.run();

    CHECK(rt == nullptr);
}

TEST_CASE("a busy isolate leaves room for the application's handlers") {
    asio::io_context context;
    iso::runtime rt(context);
    auto const busy = rt.spawn([] { iso::every(0s, [] {}); });
    asio::steady_timer timer(context, 5ms);
    timer.async_wait([&](error_code) { busy.kill(); });

    context.run();

    CHECK(join(busy).reason == iso::exit_reason::killed);
}

}  // namespace borrowed_context_test
