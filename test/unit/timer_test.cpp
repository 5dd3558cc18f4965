#include "simulated.hpp"

#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <random>
#include <thread>
#include <vector>

namespace timer_test {

using namespace harness;

TEST_CASE("timers need an isolate, and an empty one does nothing") {
    CHECK_THROWS_AS(iso::after(0s, [] {}), iso::usage_error);
    CHECK_THROWS_AS(iso::every(1s, [] {}), iso::usage_error);
    CHECK_THROWS_AS(iso::async_sleep(0s, [](error_code) {}), iso::usage_error);
    CHECK_THROWS_AS(iso::now(), iso::usage_error);

    iso::timer const empty;
    empty.cancel();
    empty.restart(0s);
    CHECK(!empty);
    CHECK(!empty.active());
    CHECK(empty.tick() == 0);
}

// This one stays on the real clock, to test the alarms of the thread pool.
TEST_CASE_FIXTURE(world, "a timer keeps its isolate alive, and fires once and not early") {
    run([&] {
        auto const timer = iso::after(2ms, [this, begun = iso::now()](iso::timer& itself) {
            CHECK(iso::now() >= begun + 2ms);
            CHECK(!itself.active());
            CHECK(itself.tick() == 1);
            log.add("fired");
        });
        CHECK(timer.active());
        CHECK(timer.tick() == 0);
    });
    CHECK(log.text() == "fired");
}

TEST_CASE_FIXTURE(world, "a timer that is already due can be cancelled") {
    iso::timer second;
    run([&] {
        iso::after(0s, [&] { second.cancel(); });
        second = iso::after(0s, log.adder("second"));
        iso::after(1h, log.adder("distant")).cancel();
    });
    CHECK(log.text() == "");
}

TEST_CASE_FIXTURE(simulated_world, "restart works on a waiting, a fired and a cancelled timer") {
    run([&]() -> coroutine {
        int calls = 0;
        auto const timer = iso::after(1h, [&] { log.add(++calls); });
        timer.restart(0s);
        co_await settle();

        timer.restart(0s);
        CHECK(timer.tick() == 0);
        timer.restart(1h);
        co_await settle();
        CHECK(calls == 1);

        timer.cancel();
        timer.restart(1ms);
        co_await iso::async_sleep(2ms);
    });
    CHECK(log.text() == "1 2");
}

TEST_CASE_FIXTURE(world, "a periodic timer ticks until its callback cancels it") {
    run([&] {
        iso::every(0s, [&](iso::timer& itself) {
            CHECK(itself.active());
            log.add(static_cast<int>(itself.tick()));
            if (itself.tick() == 3) {
                itself.cancel();
            }
        });
    });
    CHECK(log.text() == "1 2 3");
}

TEST_CASE_FIXTURE(simulated_world, "missed periods give one call, and the tick jumps over them") {
    std::uint64_t first_tick = 0;
    run([&] {
        iso::every(1ms, [&](iso::timer& itself) {
            first_tick = itself.tick();
            itself.cancel();
        });
        for (auto const begun = iso::now(); iso::now() < begun + 5ms;) {
            iso::this_isolate::checkpoint();
        }
    });
    CHECK(first_tick == 5);
}

TEST_CASE_FIXTURE(simulated_world,
                  "a periodic timer restarted from its callback takes the new period") {
    run([&]() -> coroutine {
        auto const timer = iso::every(0s, [&](iso::timer& itself) {
            log.add("called");
            itself.restart(1h);
        });
        co_await iso::async_sleep(2ms);
        CHECK(timer.active());
        CHECK(timer.tick() == 0);
        timer.cancel();
    });
    CHECK(log.text() == "called");
}

TEST_CASE_FIXTURE(world, "a timer's callback lives as long as its coroutine, and no longer") {
    run([&]() -> coroutine {
        iso::after(0s, [this, capture = log.add_when_destroyed("destroyed")]() -> coroutine {
            co_await settle();
            log.add("resumed");
        });
        co_await settle();
        co_await settle();
        log.add("later");
    });
    CHECK(log.text() == "resumed destroyed later");
}

TEST_CASE_FIXTURE(world, "a timer throws on another thread, and is inert after its isolate") {
    iso::timer escaped;
    run([&] {
        escaped = iso::after(0s, [capture = log.add_when_destroyed("destroyed")] {});
        std::thread([&] { CHECK_THROWS_AS(escaped.cancel(), iso::usage_error); }).join();
    });

    CHECK(log.text() == "destroyed");
    escaped.restart(0s);
    CHECK(!escaped.active());
    CHECK(escaped.tick() == 1);
}

TEST_CASE_FIXTURE(simulated_world, "a sleep completes by each token, and can be cancelled") {
    std::future<void> future;
    run([&]() -> coroutine {
        future = iso::async_sleep(1ms, asio::use_future);
        iso::async_sleep(0s, [&](error_code error) { log.add(error ? "failed" : "woke"); });
        log.add("began");

        auto const begun = iso::now();
        auto const winner = co_await (iso::async_sleep(1h, asio::use_awaitable) ||
                                      iso::async_sleep(2ms, asio::use_awaitable));
        CHECK(winner.index() == 1);
        CHECK(iso::now() >= begun + 2ms);
    });
    CHECK_NOTHROW(future.get());
    CHECK(log.text() == "began woke");
}

TEST_CASE_FIXTURE(simulated_world, "random timers fire by deadline, except those cancelled") {
    struct expectation {
        iso::time_point deadline;
        int calls_left = 1;
    };

    for (unsigned seed = 0; seed < 10; ++seed) {
        CAPTURE(seed);
        std::vector<expectation> expected(100);
        auto reached = iso::time_point::min();

        run([&] {
            std::mt19937 random(seed);
            std::vector<iso::timer> timers;
            timers.reserve(expected.size());
            for (expectation& own : expected) {
                timers.push_back(iso::after(1h, [&] {
                    CHECK(iso::now() == own.deadline);
                    CHECK(own.deadline >= reached);
                    reached = own.deadline;
                    --own.calls_left;
                }));
            }

            for (std::size_t step = 0; step < 2 * timers.size(); ++step) {
                std::size_t const i = step < timers.size() ? step : random() % timers.size();
                std::chrono::microseconds const delay(1 + random() % 5000);
                expected[i].deadline = iso::now() + delay;
                timers[i].restart(delay);

                expected[i].calls_left = random() % 4 == 0 ? 0 : 1;
                if (expected[i].calls_left == 0) {
                    timers[i].cancel();
                }
            }
        });
        CHECK(std::ranges::count(expected, 0, &expectation::calls_left) == std::ssize(expected));
    }
}

}  // namespace timer_test
