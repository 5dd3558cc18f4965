#include "sides.hpp"

#include <doctest/doctest.h>

#include <set>

using namespace faults;
using namespace sides;

TEST_CASE("both libraries know the current isolate, and share its timers and ports") {
    counter const fired;

    long const answer = left::make_runtime()->run([&]() -> asio::awaitable<long> {
        CHECK(right::current() == iso::this_isolate::handle());
        left::start_timer(fired);
        co_return co_await right::ask(left::spawn_echoer());
    });

    CHECK(answer == 6);
    CHECK(fired.get() == 1);
}

TEST_CASE("ids and capabilities are unique across libraries") {
    auto const rt = left::make_runtime();
    std::set<iso::isolate_id> ids;

    for (int i = 0; i < 100; ++i) {
        ids.insert(left::spawn_idler(*rt).id());
        ids.insert(right::spawn_idler(*rt).id());
        ids.insert(rt->spawn(stay_alive).id());
        CHECK_FALSE(left::make_capability() == right::make_capability());
    }

    CHECK(ids.size() == 300);
}

TEST_CASE("one library honours the capabilities of another") {
    auto const rt = left::make_runtime();
    auto const victim = left::spawn_idler(*rt);

    right::kill(victim);

    CHECK(join(victim).reason == iso::exit_reason::killed);
    CHECK(rt->metrics().refused_control == 0);
}

TEST_CASE("errors and the unwinding of a kill cross libraries") {
    auto const rt = left::make_runtime();
    auto const actor = rt->run(left::spawn_echoer);
    auto const ask = [&] { right::ask_blocking(actor); };

    CHECK_THROWS_AS(right::current(), iso::usage_error);
    CHECK(error_of([&] { rt->run(ask); }) == iso::error::would_deadlock);
    CHECK(error_of([&] { rt->run([] { right::kill(right::current()); }); }) == iso::error::died);
    CHECK(rt->metrics().uncaught_errors == 1);

    rt->shutdown();
    CHECK(error_of(ask) == iso::error::closed);
}

TEST_CASE("both libraries know a thread of the pool, even outside an isolate") {
    auto const rt = left::make_runtime();
    auto const actor = rt->run(left::spawn_echoer);
    journal<error_code> const errors;

    actor.async_request(
        echo{}, [&](error_code, long) { errors(error_of([&] { right::ask_blocking(actor); })); });

    REQUIRE(errors.reaches(1));
    CHECK(errors.only() == iso::error::would_deadlock);
}
