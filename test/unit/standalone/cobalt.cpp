// Boost.Cobalt's coroutines in an isolate. The build leaves this out before Boost 1.84.

#include "harness.hpp"

#include <isolates/cobalt.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/cobalt/channel.hpp>
#include <boost/cobalt/join.hpp>
#include <boost/cobalt/promise.hpp>
#include <boost/cobalt/race.hpp>

#include <stdexcept>

// GCC takes the templated `operator new` of every Cobalt coroutine for a mismatch.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmismatched-new-delete"
#endif

namespace {

using namespace harness;
namespace cobalt = boost::cobalt;

cobalt::promise<int> twice(int number) {
    co_await asio::post(co_await cobalt::this_coro::executor, asio::deferred);
    co_return 2 * number;
}

cobalt::task<int> four_times(int number) {
    co_return co_await twice(co_await twice(number));
}

cobalt::promise<void> failing() {
    co_await twice(0);
    throw std::runtime_error("failed");
}

TEST_CASE_FIXTURE(world, "cobalt: an isolate awaits a promise or a task, and gets its exception") {
    run([]() -> coroutine {
        CHECK(co_await iso::run_cobalt(twice, 4) == 8);
        CHECK(co_await iso::run_cobalt(four_times, 4) == 16);
        CHECK_THROWS_WITH(co_await iso::run_cobalt(failing), "failed");
    });
}

TEST_CASE_FIXTURE(world, "cobalt: no executor stays behind for the thread's next isolate") {
    run([]() -> coroutine {
        co_await iso::run_cobalt(twice, 1);
        CHECK_THROWS(twice(1).get());
    });
}

cobalt::task<void> note_four_times(int number, journal log) {
    log.add(co_await four_times(number));
}

TEST_CASE_FIXTURE(world, "cobalt: a spawned task keeps its isolate alive") {
    rt.run(
        [](journal notes) {
            cobalt::spawn(iso::this_isolate::cobalt_executor(), note_four_times(3, notes),
                          asio::detached);
        },
        log);
    rt.join();
    CHECK(log.text() == "12");
}

cobalt::promise<void> produce(cobalt::channel<int>& numbers, iso::isolate_executor home) {
    asio::steady_timer timer(co_await cobalt::this_coro::executor);
    iso::receive_port<int> port;

    for (int round = 0; round != 200; ++round) {
        co_await timer.async_wait(asio::deferred);
        REQUIRE(home.running_in_this_thread());

        port.sender().send(round);
        int const received = co_await port.async_receive();
        REQUIRE(home.running_in_this_thread());

        co_await numbers.write(co_await twice(received));
        REQUIRE(home.running_in_this_thread());
    }
}

cobalt::promise<int> add_up() {
    iso::isolate_executor const home = iso::this_isolate::executor();
    cobalt::channel<int> numbers;
    cobalt::promise<void> producer = produce(numbers, home);

    int sum = 0;
    for (int round = 0; round != 200; ++round) {
        sum += co_await numbers.read();
        REQUIRE(home.running_in_this_thread());
    }
    co_await producer;
    co_return sum;
}

TEST_CASE_FIXTURE(world, "cobalt: coroutines resume in their own isolate, among many on a pool") {
    for (int count = 0; count != 4; ++count) {
        rt.spawn([](journal sums) -> coroutine { sums.add(co_await iso::run_cobalt(add_up)); },
                 log);
    }
    rt.join();
    CHECK(log.text() == "39800 39800 39800 39800");
}

enum class waits_for { port, timer, channel, race, join };

cobalt::promise<void> wait_for_ever(waits_for what, journal log) {
    auto const witness = log.add_when_destroyed("destroyed");

    if (what == waits_for::port) {
        iso::receive_port<int> port;
        co_await port.async_receive(no_throw);
    } else if (what == waits_for::timer) {
        asio::steady_timer timer(co_await cobalt::this_coro::executor, 24h);
        co_await timer.async_wait(no_throw);
    } else if (what == waits_for::channel) {
        cobalt::channel<int> numbers;
        co_await cobalt::as_tuple(numbers.read());
    } else if (what == waits_for::race) {
        co_await cobalt::race(wait_for_ever(waits_for::port, {}),
                              wait_for_ever(waits_for::timer, {}));
    } else {
        co_await cobalt::join(wait_for_ever(waits_for::port, {}),
                              wait_for_ever(waits_for::timer, {}));
    }
    log.add("resumed");
}

TEST_CASE_FIXTURE(world, "cobalt: a kill destroys the coroutines without resuming them") {
    waits_for what = waits_for::port;
    SUBCASE("port") {}
    SUBCASE("timer") {
        what = waits_for::timer;
    }
    SUBCASE("channel") {
        what = waits_for::channel;
    }
    SUBCASE("race") {
        what = waits_for::race;
    }
    SUBCASE("join") {
        what = waits_for::join;
    }

    run([what, notes = log]() -> coroutine {
        iso::isolate const waiting = iso::spawn(
            [](waits_for aim, journal inner) { return iso::run_cobalt(wait_for_ever, aim, inner); },
            what, notes);
        co_await served(waiting);
        waiting.kill();
    });
    CHECK(log.text() == "destroyed");
}

TEST_CASE_FIXTURE(world, "cobalt: cancelling a task reaches the operation that a promise awaits") {
    run([notes = log]() -> coroutine {
        iso::task const waiting =
            iso::launch([&] { return iso::run_cobalt(wait_for_ever, waits_for::port, notes); });
        waiting.cancel();
        co_await waiting.async_join(no_throw);
    });
    CHECK(log.text() == "resumed destroyed");
}

}  // namespace
