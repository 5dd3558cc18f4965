// Retries and circuit breakers.

#include "both.hpp"

#include <isolates/patterns.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace pattern_test {

using namespace harness;
using iso::testing::probe;
using iso::testing::simulation;

namespace {

struct question {
    using reply_type = int;
};

/// Fails so many requests, and answers the others with the count of all.
struct flaky {
    using messages = iso::messages<question>;

    flaky(int failing, iso::error how) : failures(failing), reason(how) {}

    void operator()(iso::request<question> asked) {
        ++calls <= failures ? asked.fail(reason) : asked.reply(calls);
    }

    int failures;
    iso::error reason;
    int calls = 0;
};

auto asking(iso::send_port<question> port) {
    return [port = std::move(port)] { return port.async_request(question{}, 1h); };
}

/// The times between the calls of a retry that never succeeds.
std::vector<iso::duration::ticks> waits_of(std::uint64_t seed, iso::retry_options const& options) {
    std::vector<iso::duration::ticks> waits;
    simulation sim{{.seed = seed}};
    sim.run([&]() -> coroutine {
        auto const ask = asking(iso::spawn_actor<flaky>(1000, iso::error::full));
        iso::time_point last = iso::now();
        auto const timed = [&] {
            waits.push_back(iso::now() - std::exchange(last, iso::now()));
            return ask();
        };
        co_await iso::async_retry(options, timed, no_throw);
    });
    waits.erase(waits.begin());
    return waits;
}

/// A breaker, and a service that the test plays.
struct guarded_service {
    /// An isolate that makes one call, and sends its outcome to `outcomes`.
    iso::isolate call(bool as_coroutine = false) {
        iso::isolate caller = sim.spawn(
            [](iso::circuit_breaker through, iso::send_port<question> to, bool is_coroutine,
               iso::send_port<std::string> told) -> coroutine {
                auto const ask = asking(to);
                auto const await = [&]() -> asio::awaitable<int> { co_return co_await ask(); };
                try {
                    if (is_coroutine) {
                        co_await through.async_call(await, iso::with_timeout(10min));
                    } else {
                        co_await through.async_call(ask, iso::with_timeout(10min));
                    }
                    told.send("success");
                } catch (boost::system::system_error const& failed) {
                    told.send(failed.code() == iso::error::circuit_open ? "open" : "failure");
                }
            },
            breaker, service.sender(), as_coroutine, outcomes.sender());
        sim.run_until_idle();
        return caller;
    }

    iso::request<question> begin() {
        call();
        return service.expect<question>(0s);
    }

    void end(iso::request<question> asked, bool succeeds) {
        succeeds ? asked.reply(1) : asked.fail(iso::error::dropped);
        REQUIRE(outcomes.expect<std::string>(0s) == (succeeds ? "success" : "failure"));
    }

    void fail(int times) {
        for (int i = 0; i < times; ++i) {
            end(begin(), false);
        }
    }

    bool refuses() {
        call();
        return !service.has_message() && outcomes.expect<std::string>(0s) == "open";
    }

    simulation sim;
    probe<question> service{sim};
    probe<std::string> outcomes{sim};
    iso::circuit_breaker breaker{{.failures = 3, .open_for = 10s}};
};

}  // namespace

TEST_CASE("random bits follow a simulation's seed, and differ on threads") {
    auto const first_of = [](std::uint64_t seed) {
        simulation sim{{.seed = seed}};
        return std::pair{iso::random_bits(sim), iso::random_bits(sim)};
    };
    CHECK(first_of(1) == first_of(1));
    CHECK(first_of(1) != first_of(2));
    on_both([]() -> coroutine {
        std::set const drawn{iso::random_bits(), iso::random_bits(), iso::random_bits()};
        CHECK(drawn.size() == 3);
        co_return;
    });
}

TEST_CASE("a retry repeats an operation or a coroutine, and ends as the last call did") {
    on_both([]() -> coroutine {
        auto const ask = asking(iso::spawn_actor<flaky>(7, iso::error::full));
        auto const [failure, none] =
            co_await iso::async_retry({.attempts = 3, .delay = 1us}, ask, no_throw);
        CHECK(failure == iso::error::full);
        int const answer = co_await iso::async_retry({.delay = 1us}, ask, asio::use_awaitable);
        CHECK(answer == 8);

        auto const twice = asking(iso::spawn_actor<flaky>(2, iso::error::closed));
        auto const await = [text = std::string(long_text),
                            &twice]() -> asio::awaitable<std::unique_ptr<std::string>> {
            int const calls = co_await twice();
            co_return std::make_unique<std::string>(text + std::to_string(calls));
        };
        auto const text = co_await iso::async_retry({.delay = 0s}, await);
        CHECK(*text == long_text + std::string("3"));

        co_await iso::async_retry({}, [] { return iso::async_sleep(0s); });
        co_await iso::async_retry({}, [] { return iso::async_sleep(0s, asio::use_awaitable); });
    });
}

TEST_CASE("by default a retry repeats only what is certain not to have run") {
    on_both([]() -> coroutine {
        using enum iso::error;
        std::vector const repeated{full, closed, deadlock, unknown_name, circuit_open, load_failed};
        for (iso::error const reason : repeated) {
            auto const ask = asking(iso::spawn_actor<flaky>(1, reason));
            int const calls = co_await iso::async_retry({.delay = 0s}, ask);
            CHECK(calls == 2);
        }
        std::vector const given_up{died,         handler_threw, dropped,        timed_out,
                                   disconnected, too_large,     undecodable,    unknown_message,
                                   id_refused,   not_committed, outcome_unknown};
        for (iso::error const reason : given_up) {
            auto const ask = asking(iso::spawn_actor<flaky>(1, reason));
            auto const [failure, none] = co_await iso::async_retry({.delay = 0s}, ask, no_throw);
            CHECK(failure == reason);
        }
        CHECK(iso::is_safe_to_retry(asio::error::connection_refused));
        CHECK_FALSE(iso::is_safe_to_retry(asio::error::connection_reset));
    });
}

TEST_CASE("a retry's filter sees codes or exceptions, and may capture") {
    on_both([]() -> coroutine {
        int asked = 0;
        auto const ask = asking(iso::spawn_actor<flaky>(2, iso::error::timed_out));
        int const calls = co_await iso::async_retry(
            {.delay = 0s,
             .when = [&](error_code why) { return ++asked, why == iso::error::timed_out; }},
            [&] { return ask(); });
        CHECK(calls == 3);
        CHECK(asked == 2);

        int thrown = 0;
        auto const throwing = [&]() -> coroutine {
            ++thrown;
            throw std::range_error(long_text);
            co_return;
        };
        CHECK_THROWS_AS(co_await iso::async_retry({}, throwing), std::range_error);
        CHECK(thrown == 1);
        iso::retry_options const always{.delay = 0s,
                                        .when = [](std::exception_ptr const&) { return true; }};
        auto const [last] = co_await iso::async_retry(always, throwing, no_throw);
        CHECK(last != nullptr);
        CHECK(thrown == 6);
    });
}

TEST_CASE("an exception from a retry's function itself is a failure, and is not lost") {
    simulation sim;
    journal const log;
    sim.spawn(
        {.errors_are_fatal = false},
        [](journal seen) -> coroutine {
            int calls = 0;
            auto const refusing = [&] {
                if (++calls == 1) {
                    throw boost::system::system_error(iso::error::full);
                }
                return calls == 2 ? throw std::range_error("out of range") : iso::async_sleep(0s);
            };
            auto const [failure] = co_await iso::async_retry({}, refusing, no_throw);
            seen.add(failure == iso::error::handler_threw ? calls : 0);
        },
        log);
    sim.join();
    CHECK(log.text() == "2");
    REQUIRE(sim.report().uncaught_errors.size() == 1);
    CHECK(mentions(sim.report().uncaught_errors[0], "out of range"));
}

TEST_CASE("a retry's delay doubles up to its limit, with jitter that follows the seed") {
    iso::retry_options const options{.attempts = 80, .delay = 100ms, .max_delay = 3s};
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
        auto const waits = waits_of(seed, options);
        REQUIRE(waits.size() == 79);
        iso::duration::ticks longest = 100ms;
        for (auto const each : waits) {
            REQUIRE((longest / 2 <= each && each <= longest));
            longest = std::min<iso::duration::ticks>(2 * longest, 3s);
        }
    }
    CHECK(waits_of(1, options) == waits_of(1, options));
    CHECK(waits_of(1, options) != waits_of(2, options));
}

TEST_CASE("cancellation ends a retry at once, in a wait or in a call") {
    on_both([]() -> coroutine {
        auto const ask = asking(iso::spawn_actor<flaky>(1000, iso::error::full));
        iso::retry_options const slow{.delay = 1h, .max_delay = iso::duration::max()};
        auto const [waiting, none] =
            co_await iso::async_retry(slow, ask, iso::with_timeout(1ms, no_throw));
        CHECK(waiting == iso::error::timed_out);

        int calls = 0;
        auto const hanging = [&]() -> coroutine {
            ++calls;
            co_await iso::async_sleep(1h);
        };
        iso::task const retrying = iso::launch([&]() -> coroutine {
            co_await iso::async_retry({.delay = 0s, .when = [](error_code) { return true; }},
                                      hanging);
        });
        retrying.cancel();
        auto const [joined] = co_await retrying.async_join(no_throw);
        CHECK(joined == aborted);
        CHECK(calls == 1);
    });
}

TEST_CASE("a kill destroys a retry's coroutine before its caller's locals") {
    on_both([]() -> coroutine {
        journal const log;
        iso::receive_port<int> begun;
        iso::isolate const victim = iso::spawn(
            [](journal seen, iso::send_port<int> ready) -> coroutine {
                auto const outer = seen.add_when_destroyed("caller");
                co_await iso::async_retry({}, [&]() -> coroutine {
                    auto const inner = seen.add_when_destroyed("call");
                    ready.send(0);
                    co_await iso::async_sleep(1h);
                    seen.add("resumed");
                });
            },
            log, begun.sender());
        co_await next(begun);
        victim.kill();
        co_await end_of(victim);
        CHECK(log.text() == "call caller");
    });
}

TEST_CASE_FIXTURE(world, "a retry takes a callback or a future, and never completes in the call") {
    std::future<int> answer;
    run([&] {
        auto const ask = asking(iso::spawn_actor<flaky>(2, iso::error::full));
        answer = iso::async_retry({.delay = 1us}, ask, asio::use_future);
        iso::async_retry(
            {}, []() -> coroutine { co_return; },
            [this](std::exception_ptr const&) { log.add("done"); });
        log.add("begun");
    });
    CHECK(answer.get() == 3);
    CHECK(log.text() == "begun done");
}

TEST_CASE("options that can't work are refused by name") {
    auto const sleep = [] { return iso::async_sleep(0s); };
    using doctest::Contains;
    CHECK_THROWS_WITH(iso::async_retry({.attempts = 0}, sleep, asio::detached),
                      Contains("attempts"));
    CHECK_THROWS_WITH(iso::async_retry({.delay = 2s, .max_delay = 1s}, sleep, asio::detached),
                      Contains("max_delay"));
    CHECK_THROWS_WITH(iso::async_retry({}, sleep, asio::detached),
                      Contains("async_retry needs an isolate"));
    CHECK_THROWS_WITH(iso::circuit_breaker({.failures = 0}), Contains("failures"));
    CHECK_THROWS_WITH(iso::circuit_breaker({.open_for = 0s}), Contains("open_for"));
}

TEST_CASE_FIXTURE(guarded_service, "failures in a row open a breaker, and one trial decides") {
    fail(2);
    end(begin(), true);
    fail(3);
    sim.advance(9999ms);
    CHECK(refuses());

    sim.advance(1ms);
    auto trial = begin();
    sim.advance(1min);
    CHECK(refuses());
    end(std::move(trial), false);
    sim.advance(9s);
    CHECK(refuses());

    sim.advance(1s);
    end(begin(), true);
    fail(3);
    CHECK(refuses());
}

TEST_CASE_FIXTURE(guarded_service, "a trial that is cancelled or killed makes way for the next") {
    fail(3);
    sim.advance(10s);
    for (bool const as_coroutine : {false, true}) {
        iso::isolate const killed = call(as_coroutine);
        auto const first = service.expect<question>(0s);
        CHECK(refuses());
        killed.kill();
        sim.run_until_idle();

        call(as_coroutine);
        auto const second = service.expect<question>(0s);
        CHECK(refuses());
        CHECK(outcomes.expect<std::string>(10min) == "failure");
    }
    end(begin(), true);
    CHECK_FALSE(refuses());
}

TEST_CASE_FIXTURE(guarded_service, "results from before a breaker's last change don't count") {
    std::vector<iso::request<question>> late(6);
    std::ranges::generate(late, [this] { return begin(); });
    fail(3);
    end(std::move(late[0]), true);
    CHECK(refuses());

    sim.advance(5s);
    end(std::move(late[1]), false);
    sim.advance(5s);
    auto trial = begin();
    end(std::move(late[2]), true);
    end(std::move(late[3]), false);
    CHECK(refuses());

    end(std::move(trial), true);
    fail(2);
    end(std::move(late[4]), false);
    end(std::move(late[5]), true);
    fail(1);
    CHECK(refuses());
}

TEST_CASE("isolates that retry behind one breaker all get through in the end") {
    on_both([]() -> coroutine {
        iso::circuit_breaker const breaker{{.failures = 2, .open_for = 200us}};
        iso::send_port<question> const service = iso::spawn_actor<flaky>(12, iso::error::full);
        iso::receive_port<int> answers;
        for (int i = 0; i < 8; ++i) {
            iso::spawn(
                [](iso::circuit_breaker through, iso::send_port<question> to,
                   iso::send_port<int> told) -> coroutine {
                    auto const ask = asking(to);
                    int const answer = co_await iso::async_retry(
                        {.attempts = 1'000'000, .delay = 50us, .max_delay = 1ms},
                        [&] { return through.async_call(ask); });
                    told.send(answer);
                },
                breaker, service, answers.sender());
        }
        std::set<int> all;
        while (all.size() < 8) {
            all.insert(co_await next(answers));
        }
        CHECK(all == std::set{13, 14, 15, 16, 17, 18, 19, 20});
    });
}

}  // namespace pattern_test
