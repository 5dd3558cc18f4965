// Handles and owners that are empty, spent, dropped unused, or in the wrong hands.

#include "both.hpp"
#include "sockets.hpp"

#include <isolates/actors/values/value.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/require.hpp>

#include <array>
#include <memory>
#include <stdexcept>

namespace handle_test {

using namespace harness;
using iso::usage_error;

namespace {

struct fail_now {};

struct stasher {
    using messages = iso::messages<int, fail_now>;

    void operator()(int) const { iso::stash(std::string("no message of this actor")); }
    void operator()(fail_now) const { throw std::runtime_error("failed"); }
};

}  // namespace

TEST_CASE_FIXTURE(world, "an empty or moved-from handle is refused") {
    run([] {
        iso::send_port<iso::exit_notice> const empty;
        CHECK_THROWS_AS(iso::this_isolate::handle().add_exit_listener(empty), usage_error);
        CHECK_THROWS_AS(iso::register_name("empty", empty), usage_error);
        CHECK_THROWS_AS(iso::broadcast<iso::exit_notice>().add(empty), usage_error);
        CHECK_THROWS_AS(iso::supervisor().isolate(), usage_error);
        CHECK_THROWS_AS(iso::transferred<sockets::stream>().open(), usage_error);

        auto const pool = std::make_unique<iso::worker_pool>();
        iso::worker_pool const heir = std::move(*pool);
        CHECK_THROWS_AS(static_cast<void>(pool->async_compute([] {})), usage_error);
    });
}

TEST_CASE("a receive port in another isolate can't be used, and closes when it is destroyed") {
    on_both([]() -> coroutine {
        using smuggled = iso::receive_port<int>;
        iso::receive_port<iso::close_notice> closings;
        auto port = iso::share(std::make_shared<smuggled>());
        port->sender().add_close_listener(closings.sender());

        iso::spawn(
            [](iso::shared<smuggled> foreign) {
                CHECK_THROWS_AS(std::move(*foreign).listen([](int) {}), usage_error);
            },
            std::move(port));
        co_await next(closings);
    });
}

TEST_CASE("a transferred socket that nobody opens is closed") {
    asio::io_context context;
    sockets::stream ours(context);
    sockets::stream theirs(context);
    sockets::connect_pair(ours, theirs);

    static_cast<void>(iso::transfer(std::move(theirs)));

    char byte = 0;
    error_code end;
    ours.read_some(asio::buffer(&byte, 1), end);
    CHECK(end == asio::error::eof);
}

TEST_CASE_FIXTURE(world,
                  "an executor compares by its isolate and properties, and can be assigned") {
    namespace execution = asio::execution;
    run([] {
        iso::isolate_executor const plain = iso::this_isolate::executor();
        auto const tracked = asio::require(plain, execution::outstanding_work.tracked);
        auto const queueing = asio::require(plain, execution::blocking.never);

        CHECK(plain != tracked);
        CHECK(plain != queueing);
        CHECK(asio::require(queueing, execution::blocking.possibly) == plain);
        CHECK(asio::query(tracked, execution::outstanding_work) ==
              execution::outstanding_work.tracked);

        // If either assignment lost count of the work, the isolate would never exit.
        iso::isolate_executor assigned = plain;
        assigned = tracked;
        CHECK(assigned == tracked);
        assigned = queueing;
        CHECK(assigned == queueing);
    });
}

TEST_CASE("stash refuses a type that the actor lacks") {
    on_both([]() -> coroutine {
        auto const actor = iso::spawn_actor<stasher>();
        iso::isolate const handle = actor.isolate();
        actor.send(1);
        iso::exit_notice const notice = co_await handle.async_join();
        CHECK(mentions(notice.detail, "not among the actor's messages"));
    });
}

TEST_CASE("a restart listener that is removed hears nothing") {
    on_both([]() -> coroutine {
        iso::supervisor const keeper = iso::spawn_supervisor();
        auto const child = keeper.spawn_actor<stasher>();
        iso::receive_port<int> removed;
        iso::receive_port<int> kept;
        child.add_restart_listener(removed.sender(), 1);
        child.add_restart_listener(kept.sender(), 2);
        child.remove_restart_listener(removed.sender());

        child.send(fail_now{});
        CHECK(co_await next(kept) == 2);
        removed.sender().send(0);
        CHECK(co_await next(removed) == 0);
    });
}

TEST_CASE("a pool whose workers can't start fails its work with their error") {
    on_both([]() -> coroutine {
        iso::group const doomed(
            {.on_start = [](iso::group const&) { throw std::runtime_error("no start"); }});
        auto const compute_there = [](iso::send_port<std::string> to) -> coroutine {
            iso::worker_pool const pool;
            try {
                co_await pool.async_compute([] {});
            } catch (iso::remote_error const& failed) {
                CHECK(failed.reason() == iso::exit_reason::error);
                to.send(failed.what());
            }
        };

        iso::receive_port<std::string> errors;
        iso::spawn({.errors_are_fatal = false, .group = doomed}, compute_there, errors.sender());
        std::string const what = co_await next(errors);
        CHECK(mentions(what, "no start"));
    });
}

TEST_CASE_FIXTURE(world, "a value's port compares by identity, and keeps its types") {
    run([] {
        iso::receive_port<int> const one;
        iso::receive_port<int> const other;
        iso::value const held = one.sender();

        CHECK(held == iso::value(one.sender()));
        CHECK(held != iso::value(other.sender()));
        CHECK_THROWS_AS(static_cast<void>(held.as<iso::send_port<long>>()), iso::value_error);
        CHECK_THROWS_AS(static_cast<void>(held.size()), iso::value_error);
    });
}

TEST_CASE("a message that is too large for a recycled block arrives whole") {
    on_both([]() -> coroutine {
        std::array<char, 2000> large{};
        large.back() = 'x';
        iso::receive_port<decltype(large)> port;
        port.sender().send(large);
        auto const arrived = co_await next(port);
        CHECK(arrived == large);
    });
}

TEST_CASE("the error of a shutdown names ten isolates, and counts the rest") {
    auto const leave_work = [] {
        for (int i = 0; i < 12; ++i) {
            iso::spawn_actor<stasher>({.paused = true}).send(1);
        }
    };
    iso::runtime_options const hasty{.grace = 0s, .on_dead_letter = [](iso::dead_letter const&) {}};
    std::string what;
    try {
        iso::run(hasty, leave_work);
    } catch (iso::shutdown_error const& failed) {
        what = failed.what();
    }
    CHECK(what.ends_with("; and 2 more"));
}

}  // namespace handle_test
