// The search for cycles of requests: what it must not take for one, and what it costs.

#include "both.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

#include <functional>
#include <future>
#include <vector>

namespace deadlock_test {

using namespace harness;
using iso::error;

/// A request that has its receiver run a coroutine.
struct job {
    using reply_type = void;
    std::function<coroutine()> body;
};

}  // namespace deadlock_test

template <>
struct isolates::is_sendable<deadlock_test::job> : std::true_type {};

namespace deadlock_test {

struct worker {
    using messages = iso::messages<job>;

    coroutine operator()(job const& given) const {
        if (given.body) {
            co_await given.body();
        }
    }
};

using worker_ref = iso::actor_ref<worker>;

/// Asks `target` to run `body`, and notes a failure.
coroutine ask(worker_ref target, journal log, std::function<coroutine()> body = {},
              iso::duration timeout = 10s) {
    job asked{std::move(body)};
    auto const [failure] = co_await target.async_request(iso::moved(asked), timeout, no_throw);
    if (failure) {
        log.add(failure == error::deadlock ? "deadlock" : "timed_out");
    }
}

coroutine doze(iso::duration length) {
    co_await iso::async_sleep(length);
}

struct fixture {
    worker_ref spawn() { return sim.spawn_actor<worker>(); }

    journal log;
    iso::testing::simulation sim{{.step_limit = 100'000'000}};
};

TEST_CASE("waits that were never on at the same time are no cycle, however late an actor is") {
    // C awaits B, and B awaits A. A answers B, and then asks C, while B's thread is held up.
    journal const log;
    std::promise<void> b_is_stuck;
    std::promise<void> a_has_waited;
    iso::runtime rt({.threads = 2});
    auto const a = rt.spawn_actor<worker>();
    auto const b = rt.spawn_actor<worker>();
    auto const c = rt.spawn_actor<worker>();

    auto const in_a = [&]() -> coroutine {
        iso::after(100ms, [&] { a_has_waited.set_value(); });
        return ask(c, log);
    };
    auto const in_b = [&]() -> coroutine {
        iso::after(0s, [&] {
            b_is_stuck.set_value();
            a_has_waited.get_future().wait();
        });
        return ask(a, log);
    };
    a.send(job{[] { return doze(100ms); }});
    c.send(job{[&] { return ask(b, log, in_b); }});
    b_is_stuck.get_future().wait();
    a.blocking_request(job{in_a});
    CHECK(log.text() == "");
}

TEST_CASE_FIXTURE(fixture, "a request that has timed out is no part of a cycle, and hides none") {
    auto const a = spawn();
    auto const b = spawn();
    auto const c = spawn();
    auto const in_a = [&]() -> coroutine {
        co_await ask(b, log, {}, 100ms);
        co_await ask(c, log);
    };
    auto const in_c = [&]() -> coroutine {
        co_await doze(200ms);
        co_await ask(b, log);
    };
    bool b_asks_a = false;
    SUBCASE("no cycle") {}
    SUBCASE("a longer cycle") {
        b_asks_a = true;
    }
    auto const in_b = [&]() -> coroutine {
        co_await doze(400ms);
        if (b_asks_a) {
            co_await ask(a, log);
        }
    };
    b.send(job{in_b});
    c.send(job{in_c});
    sim.advance(1ms);
    a.send(job{in_a});
    sim.advance(1s);
    CHECK(log.text() == (b_asks_a ? "timed_out deadlock" : "timed_out"));
}

TEST_CASE_FIXTURE(fixture, "each of two cycles through one wait is broken") {
    auto const a = spawn();
    auto const left = spawn();
    auto const right = spawn();
    auto const hub = spawn();
    auto const ask_a = [&] { return ask(a, log); };
    auto const in_hub = [&]() -> coroutine {
        co_await (ask(left, log, ask_a) && ask(right, log, ask_a));
    };
    auto const in_a = [&]() -> coroutine {
        co_await doze(200ms);
        co_await ask(hub, log);
    };
    a.send(job{in_a});
    sim.advance(1ms);
    hub.send(job{in_hub});
    sim.advance(300ms);
    CHECK(log.text() == "deadlock deadlock");
}

TEST_CASE_FIXTURE(fixture, "a cycle is found behind a backlog that has been moving") {
    auto const a = spawn();
    auto const b = spawn();
    for (int i = 0; i < 20; ++i) {
        a.send(job{[] { return doze(5ms); }});
    }
    a.send(job{[&] { return ask(b, log); }});
    sim.advance(1ms);
    b.send(job{[&] { return ask(a, log); }});
    sim.advance(200ms);
    CHECK(log.text() == "deadlock");
}

TEST_CASE_FIXTURE(fixture, "a request from a detached co_spawn blocks no handler") {
    auto const a = spawn();
    auto const in_a = [&]() -> coroutine {
        asio::co_spawn(co_await asio::this_coro::executor, ask(a, log), asio::detached);
        co_await doze(500ms);
    };
    a.send(job{in_a});
    sim.advance(1s);
    CHECK(log.text() == "");
}

TEST_CASE("a line of waiting actors takes a number of steps that is linear in its length") {
    constexpr std::size_t stages = 300;
    journal const log;
    iso::testing::simulation sim{{.step_limit = 50 * stages}};  // Past this, `advance` throws.
    std::vector<worker_ref> line;
    line.reserve(stages);
    for (std::size_t i = 0; i < stages; ++i) {
        line.push_back(sim.spawn_actor<worker>());
    }
    std::size_t finished = 0;
    for (std::size_t i = 0; i < stages; ++i) {
        auto const stage = [&, i]() -> coroutine {
            co_await doze(i + 1 < stages ? 1ms : 500ms);
            if (i + 1 < stages) {
                co_await ask(line[i + 1], log);
            }
            ++finished;
        };
        line[i].send(job{stage});
    }
    sim.advance(1s);
    CHECK(finished == stages);
    CHECK(log.text() == "");
}

}  // namespace deadlock_test
