// Waits that are given up: from another executor, too late, and by the hundred.

#include "both.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/io_context.hpp>

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace cancellation_test {

using namespace harness;

namespace {

/// More than a list takes before it first drops those that have given up.
constexpr int many = 100;

struct question {
    using reply_type = int;
};

struct catch_up {
    using reply_type = void;
};

/// Keeps a request, and answers it with the next number that it is sent.
struct procrastinator {
    using messages = iso::messages<question, int, catch_up>;

    void operator()(iso::request<question> asked) { kept = std::move(asked); }
    void operator()(int answer) { kept.reply(answer); }
    void operator()(catch_up) const {}

    iso::request<question> kept;
};

coroutine join_a_joiner() {
    auto const join = [](iso::isolate other) -> coroutine { co_await other.async_join(); };
    iso::isolate const second = iso::spawn({.name = "second"}, join, iso::this_isolate::handle());
    co_await second.async_join();
}

}  // namespace

TEST_CASE_FIXTURE(world,
                  "an isolate's wait completes on another executor, and is cancelled there") {
    asio::io_context elsewhere;
    asio::cancellation_signal signal;
    std::promise<void> is_waiting;
    std::optional<error_code> outcome;
    auto token = asio::bind_cancellation_slot(
        signal.slot(), asio::bind_executor(elsewhere, [&](error_code failure) {
            CHECK(elsewhere.get_executor().running_in_this_thread());
            outcome = failure;
        }));

    auto const sleep_for = [&](iso::duration time) {
        auto const start = [&, time] {
            iso::async_sleep(time, std::move(token));
            is_waiting.set_value();
        };
        std::future<void> const has_begun = is_waiting.get_future();
        rt.spawn([](iso::shared<std::function<void()>> call) { (*call)(); },
                 iso::share(std::make_shared<std::function<void()>>(start)));
        has_begun.wait();
    };

    SUBCASE("in time") {
        sleep_for(1h);
        signal.emit(asio::cancellation_type::terminal);
        elsewhere.run();
        CHECK(outcome == aborted);
    }
    SUBCASE("too late") {
        sleep_for(0s);
        elsewhere.run();
        signal.emit(asio::cancellation_type::terminal);
        CHECK(outcome == error_code());
    }
    rt.join();
}

TEST_CASE_FIXTURE(world, "with_timeout completes on the executor of its token") {
    asio::io_context elsewhere;
    error_code outcome;
    auto token = asio::bind_executor(elsewhere, [&](error_code given) { outcome = given; });
    rt.run([&] { iso::async_sleep(1h, iso::with_timeout(0s, std::move(token))); });
    CHECK(outcome == error_code());
    elsewhere.run();
    CHECK(outcome == iso::error::timed_out);
}

TEST_CASE("joins that have given up leave the others waiting") {
    on_both([]() -> coroutine {
        iso::group const team({.name = "team"});
        iso::isolate const member = iso::spawn({.group = team}, stay_alive);
        iso::receive_port<int> told;
        team.async_join([to = told.sender()](error_code failure) { to.send(failure.value()); });
        member.async_join([to = told.sender()](error_code failure, iso::exit_notice const&) {
            to.send(failure.value());
        });

        for (int i = 0; i < many; ++i) {
            auto const [of_team] = co_await team.async_join(iso::with_timeout(0s, no_throw));
            auto const of_member = co_await member.async_join(iso::with_timeout(0s, no_throw));
            CHECK(of_team == iso::error::timed_out);
            CHECK(std::get<0>(of_member) == iso::error::timed_out);
        }

        member.kill();
        CHECK(co_await next(told) == 0);
        CHECK(co_await next(told) == 0);
    });
}

TEST_CASE("senders that have given up leave the first its turn, and deliver nothing") {
    on_both([]() -> coroutine {
        iso::receive_port<int> narrow(1);
        iso::send_port<int> const port = narrow.sender();
        port.send(1);
        port.async_send(2, [](error_code failure) { CHECK_FALSE(failure); });

        for (int i = 0; i < many; ++i) {
            auto const [failure] = co_await port.async_send(0, iso::with_timeout(0s, no_throw));
            CHECK(failure == iso::error::timed_out);
        }
        port.async_send(3, [](error_code failure) { CHECK_FALSE(failure); });

        for (int expected = 1; expected <= 3; ++expected) {
            CHECK(co_await next(narrow) == expected);
        }
    });
}

TEST_CASE("listeners whose ports have closed leave the others their notice") {
    on_both([]() -> coroutine {
        iso::isolate const watched = iso::spawn(stay_alive);
        iso::receive_port<int> told;
        watched.add_exit_listener(told.sender(), 7);
        for (int i = 0; i < many; ++i) {
            iso::receive_port<int> const gone;
            watched.add_exit_listener(gone.sender(), i);
        }

        watched.kill();
        CHECK(co_await next(told) == 7);
    });
}

TEST_CASE_FIXTURE(world, "a reply to a plain thread that has given up is a dead letter") {
    auto const actor = rt.spawn_actor<procrastinator>();
    asio::io_context elsewhere;
    asio::cancellation_signal signal;
    error_code outcome;
    actor.async_request(
        question{}, asio::bind_cancellation_slot(
                        signal.slot(), asio::bind_executor(elsewhere, [&](error_code failure, int) {
                            outcome = failure;
                        })));

    // Once this is handled, the request has been started.
    actor.blocking_request(catch_up{});
    signal.emit(asio::cancellation_type::terminal);
    elsewhere.run();
    actor.send(1);
    actor.blocking_request(catch_up{});

    CHECK(outcome == aborted);
    CHECK(dead_letters.text() == "timed_out");
}

TEST_CASE("a group that never had a member is joined at once, also by a plain callback") {
    iso::group const nobody({.name = "nobody"});
    auto const joined = std::make_shared<std::promise<error_code>>();
    std::future<error_code> outcome = joined->get_future();
    nobody.async_join([joined](error_code failure) { joined->set_value(failure); });
    CHECK(outcome.get() == error_code());
}

TEST_CASE("a simulation's report names joins that wait for each other") {
    iso::testing::simulation sim;
    iso::isolate const first = sim.spawn({.name = "first"}, join_a_joiner);
    sim.run_until_idle();

    std::vector<std::string> const cycles = sim.report().wait_cycles;
    REQUIRE(cycles.size() == 1);
    CHECK(mentions(cycles.front(), "first"));
    CHECK(mentions(cycles.front(), "second"));

    first.kill();
    sim.run_until_idle();
    CHECK(sim.report().isolates.empty());
}

}  // namespace cancellation_test
