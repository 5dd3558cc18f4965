#include "simulated.hpp"

#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/steady_timer.hpp>

#include <array>
#include <future>
#include <stdexcept>
#include <thread>

namespace task_test {

using namespace harness;

namespace {

coroutine sleep_long() {
    return iso::async_sleep(1h, asio::use_awaitable);
}

coroutine wait_on_asio_timer() {
    asio::steady_timer timer(iso::this_isolate::executor(), 1h);
    co_await timer.async_wait(asio::use_awaitable);
}

coroutine wait_for_either() {
    co_await (sleep_long() || (wait_on_asio_timer() || sleep_long()));
}

coroutine wait_for_both() {
    co_await (sleep_long() && wait_on_asio_timer());
}

constexpr std::array long_waits{sleep_long, wait_on_asio_timer, wait_for_either, wait_for_both};

}  // namespace

TEST_CASE("tasks, microtasks and the executor need an isolate") {
    CHECK_THROWS_AS(iso::launch(sleep_long), iso::usage_error);
    CHECK_THROWS_AS(iso::schedule_microtask([] {}), iso::usage_error);
    CHECK_THROWS_AS(iso::this_isolate::executor(), iso::usage_error);

    iso::task const empty;
    empty.cancel();
    CHECK(!empty);
    CHECK_THROWS_AS(empty.async_join([](error_code) {}), iso::usage_error);
}

TEST_CASE_FIXTURE(world, "microtasks run in order before the next event, even in a pause") {
    run([&] {
        auto const self = iso::this_isolate::handle();
        asio::post(iso::this_isolate::executor(), log.adder("event"));
        iso::schedule_microtask([this, self, token = self.pause()] {
            iso::schedule_microtask(log.adder("nested"));
            log.add("first");
            self.resume(token);
        });
        iso::schedule_microtask([this, text = std::string("resumed")]() -> coroutine {
            log.add("second");
            co_await settle();
            log.add(text);
        });
        log.add("entry");
    });
    CHECK(log.text() == "entry first second nested event resumed");
}

TEST_CASE_FIXTURE(simulated_world, "launch starts at once, and keeps its callable until the end") {
    run([&]() -> coroutine {
        auto const task =
            iso::launch([this, capture = log.add_when_destroyed("destroyed")]() -> coroutine {
                log.add("started");
                co_await iso::async_sleep(1ms);
                log.add("finished");
            });
        log.add("launched");

        co_await task.async_join();
        task.cancel();
        co_await task.async_join(asio::use_awaitable);
        log.add("joined");
    });
    CHECK(log.text() == "started launched finished destroyed joined");
}

TEST_CASE_FIXTURE(world, "cancelling a task is no error, whatever it waits for") {
    run([]() -> coroutine {
        for (auto const wait : long_waits) {
            auto const task = iso::launch(wait);
            task.cancel();

            auto const [error] = co_await task.async_join(no_throw);
            CHECK(error == aborted);
        }
    });
}

TEST_CASE_FIXTURE(world, "a kill destroys a task unresumed, whatever it waits for") {
    auto const entry = [](journal notes, std::size_t choice) {
        iso::launch([=]() -> coroutine {
            auto const frame = notes.add_when_destroyed("destroyed");
            try {
                co_await long_waits.at(choice)();
            } catch (...) {
                notes.add("resumed");
            }
        });
        iso::this_isolate::handle().kill();
    };

    for (std::size_t choice = 0; choice < long_waits.size(); ++choice) {
        CAPTURE(choice);
        journal const notes;
        rt.spawn(entry, notes, choice);
        rt.join();
        CHECK(notes.text() == "destroyed");
    }
}

TEST_CASE_FIXTURE(world, "a cancelled task's later waits fail too") {
    run([&] {
        auto const task = iso::launch([&]() -> coroutine {
            auto const [error] = co_await iso::async_sleep(1h, no_throw);
            log.add(error == aborted ? "aborted" : "woke");
            co_await iso::async_sleep(0s);
            log.add("went on");
        });
        task.cancel();
    });
    CHECK(log.text() == "aborted");
}

TEST_CASE_FIXTURE(world, "a cancelled join leaves its task running") {
    run([]() -> coroutine {
        iso::receive_port<int> gate;
        auto const task = iso::launch([&]() -> coroutine { co_await gate.async_receive(); });

        auto const winner = co_await (task.async_join(asio::use_awaitable) || settle());
        gate.sender().send(0);
        auto const [error] = co_await task.async_join(no_throw);
        CHECK(winner.index() == 1);
        CHECK(!error);
    });
}

TEST_CASE_FIXTURE(world, "an exception that leaves a task is uncaught, and fails its join") {
    auto const failing = []() -> coroutine {
        co_await settle();
        throw std::runtime_error("failed");
    };
    CHECK_THROWS_WITH(rt.run([&] { iso::launch(failing); }), "failed");

    run([&]() -> coroutine {
        iso::receive_port<iso::error_notice> errors;
        iso::this_isolate::handle().set_errors_fatal(false);
        iso::this_isolate::handle().add_error_listener(errors.sender());

        auto const task = iso::launch(failing);
        auto const [error] = co_await task.async_join(no_throw);
        auto const notice = co_await errors.async_receive();
        CHECK(error == iso::error::handler_threw);
        CHECK(notice.what == "failed");
    });
}

TEST_CASE_FIXTURE(world, "posts queue with messages, and dispatch is inline only inside") {
    run([&] {
        auto const executor = iso::this_isolate::executor();
        auto const port = iso::open_port<int>([&](int number) { log.add(number); });
        port.keep_alive(false);

        asio::post(executor, log.adder("posted"));
        port.sender().send(1);
        std::thread([&] { asio::dispatch(executor, log.adder("foreign")); }).join();
        asio::dispatch(executor, log.adder("inline"));
        log.add("entry");
    });
    CHECK(log.text() == "inline entry posted 1 foreign");
}

TEST_CASE_FIXTURE(world, "a work guard keeps an isolate alive, whose handlers wait in a pause") {
    std::promise<asio::executor_work_guard<iso::isolate_executor>> made;
    std::promise<iso::isolate> handle;
    std::jthread const host([&] {
        rt.run([&] {
            made.set_value(asio::make_work_guard(iso::this_isolate::executor()));
            handle.set_value(iso::this_isolate::handle());
        });
    });
    auto guard = made.get_future().get();
    auto const guarded = handle.get_future().get();

    auto const token = guarded.pause();
    asio::post(guard.get_executor(), log.adder("handler"));
    guard.reset();
    rt.run([&] { return served(guarded); });
    log.add("resuming");
    guarded.resume(token);

    rt.join();
    CHECK(log.text() == "resuming handler");
}

TEST_CASE_FIXTURE(world, "pending I/O keeps an isolate alive, and completes inside it") {
    run([&] {
        auto const executor = iso::this_isolate::executor();
        auto const timer = std::make_shared<asio::steady_timer>(executor, 1ms);
        timer->async_wait([this, timer, executor](error_code) {
            log.add(executor.running_in_this_thread() ? "inside" : "outside");
        });
    });
    CHECK(log.text() == "inside");
}

TEST_CASE_FIXTURE(world, "a dead isolate's executor destroys handlers unrun") {
    auto const executor = rt.run(iso::this_isolate::executor);
    rt.join();

    // The worker that ended the isolate may still be in that turn, and then destroys the handler.
    std::promise<void> called;
    std::future<void> outcome = called.get_future();
    asio::post(executor, [called = std::move(called)]() mutable { called.set_value(); });
    CHECK_THROWS_AS(outcome.get(), std::future_error);
}

}  // namespace task_test
