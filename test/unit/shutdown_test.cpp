#include "faults.hpp"
#include "scale.hpp"

#include <doctest/doctest.h>

namespace shutdown_test {

using namespace faults;

namespace {

struct stage {
    using messages = iso::messages<long>;

    explicit stage(iso::send_port<long> to) : next(std::move(to)) {}

    void operator()(long item) const { next.send(item); }

    iso::send_port<long> next;
};

/// Leaves `count` messages at the head of five stages, of which `paused` is.
void fill_pipeline(journal<long> const& arrived, long count, int paused) {
    iso::send_port<long> head = iso::spawn_actor<recorder<long>>(arrived);
    for (int i = 4; i >= 1; --i) {
        head = iso::spawn_actor<stage>(
            {.name = "stage " + std::to_string(i), .paused = i == paused}, head);
    }
    for (long item = 0; item < count; ++item) {
        head.send(item);
    }
}

struct hop {
    long left = 0;
};

/// Passes a hop back and forth, and holds its partner and a timer for ever.
struct partner {
    using messages = iso::messages<iso::send_port<hop>, hop>;

    partner(counter const& hops, tracked state) : hopped(hops), kept(std::move(state)) {
        stay_alive();
    }

    void operator()(iso::send_port<hop> port) { other = std::move(port); }

    void operator()(hop passed) const {
        hopped.add();
        if (passed.left > 1) {
            other.send(hop{passed.left - 1});
        }
    }

    counter hopped;
    tracked kept;
    iso::send_port<hop> other;
};

iso::actor_ref<partner> spawn_partners(iso::runtime& rt, counter const& hops,
                                       counter const& destroyed) {
    auto left = rt.spawn_actor<partner>(hops, tracked(destroyed));
    auto const right = rt.spawn_actor<partner>(hops, tracked(destroyed));
    left.send(iso::send_port<hop>(right));
    right.send(iso::send_port<hop>(left));
    return left;
}

struct sleeper {
    using messages = iso::messages<iso::duration::ticks>;

    sleeper(counter const& began, counter const& ended) : begun(began), done(ended) {}

    asio::awaitable<void> operator()(iso::duration::ticks length) const {
        begun.add();
        co_await iso::async_sleep(length);
        done.add();
    }

    counter begun;
    counter done;
};

}  // namespace

TEST_CASE("returning from the root drains a pipeline") {
    long const count = scaled(100'000);
    journal<long> const arrived;
    reports const seen;

    iso::run(seen.options({.grace = hang_limit}), fill_pipeline, arrived, count, 0);

    CHECK(arrived.size() == count);
    CHECK(std::ranges::is_sorted(arrived.entries()));
    CHECK(seen.diagnostics.size() == 0);
    CHECK(seen.dead_letters.size() == 0);
}

TEST_CASE("run throws after the grace period and names a paused stage") {
    long const count = scaled(100'000);
    journal<long> const arrived;
    reports const seen;
    auto const began = std::chrono::steady_clock::now();

    try {
        iso::run(seen.options({.grace = 100ms}), fill_pipeline, arrived, count, 3);
        FAIL("the discarded work was not reported");
    } catch (iso::shutdown_error const& thrown) {
        CHECK(contains(thrown.what(), "stage 3"));
        auto const& killed = thrown.report().killed;
        auto const named = std::ranges::find(killed, "stage 3", &iso::killed_isolate::name);
        REQUIRE(named != killed.end());
        CHECK(contains(named->why, "paused"));
    }

    CHECK(std::chrono::steady_clock::now() - began >= 100ms);
    CHECK(arrived.size() == 0);
    CHECK(seen.dead_letters.size() == count);
}

TEST_CASE("shutdown does not wait for a cycle of ports or for a timer") {
    counter const destroyed;
    reports const seen;
    iso::runtime rt(seen.options({.grace = 1h}));
    iso::isolate const left = spawn_partners(rt, {}, destroyed).isolate();

    CHECK(rt.shutdown().killed.empty());

    CHECK(destroyed.get() == 2);
    CHECK(join(left).reason == iso::exit_reason::normal);
    CHECK(rt.metrics().isolates == 0);
    CHECK(seen.diagnostics.size() == 0);
}

TEST_CASE("shutdown never misses the one message that is in flight") {
    iso::runtime rt({.threads = 3, .grace = hang_limit});

    for (long round = 0; round < scaled(500); ++round) {
        counter const hops;
        spawn_partners(rt, hops, {}).send(hop{1'000});

        REQUIRE(rt.shutdown().killed.empty());
        REQUIRE(hops.get() == 1'000);
    }
}

TEST_CASE("shutdown follows work into isolates that are spawned meanwhile") {
    struct chain {
        static void link(counter const& reached_end, long left) {
            if (left == 0) {
                reached_end.add();
            } else {
                iso::spawn(link, reached_end, left - 1);
            }
        }
    };
    counter const reached_end;
    iso::runtime rt;
    rt.spawn(chain::link, reached_end, scaled(100'000));

    CHECK(rt.shutdown(hang_limit).killed.empty());
    CHECK(reached_end.get() == 1);
}

TEST_CASE("shutdown ends an endless exchange at the deadline") {
    counter const hops;
    counter const destroyed;
    reports const seen;
    iso::runtime rt(seen.options());
    spawn_partners(rt, hops, destroyed).send(hop{std::numeric_limits<long>::max()});
    REQUIRE(hops.reaches(10));

    auto const report = rt.shutdown(5ms);

    CHECK(destroyed.get() == 2);
    CHECK(std::ssize(report.killed) + seen.dead_letters.size() >= 1);
}

TEST_CASE("shutdown waits for a suspended handler, up to the grace period") {
    counter const begun;
    counter const done;
    iso::runtime rt;
    auto const actor = rt.spawn_actor<sleeper>({.name = "sleeper"}, begun, done);

    SUBCASE("one that finishes") {
        actor.send(iso::duration::ticks(10ms));
        actor.send(iso::duration::ticks(10ms));

        CHECK(rt.shutdown(hang_limit).killed.empty());
        CHECK(done.get() == 2);
    }

    SUBCASE("one that does not") {
        actor.send(iso::duration::ticks(1h));
        REQUIRE(begun.reaches(1));
        auto const report = rt.shutdown(10ms);

        REQUIRE(report.killed.size() == 1);
        CHECK(report.killed[0].id == actor.isolate().id());
        CHECK(report.killed[0].name == "sleeper");
        CHECK(contains(report.killed[0].why, "suspended"));
        CHECK(join(actor.isolate()).reason == iso::exit_reason::killed);
        CHECK(done.get() == 0);
    }
}

TEST_CASE("shutdown runs on_stop, and reports one that never finishes") {
    auto const stop_slowly = [](counter const& stopped, std::chrono::milliseconds length) {
        stay_alive();
        iso::this_isolate::on_stop([stopped, length]() -> asio::awaitable<void> {
            co_await iso::async_sleep(length);
            stopped.add();
        });
    };
    counter const stopped;
    iso::runtime rt;

    rt.spawn(stop_slowly, stopped, 5ms);
    CHECK(rt.shutdown(hang_limit).killed.empty());
    CHECK(stopped.get() == 1);

    rt.spawn(stop_slowly, stopped, std::chrono::milliseconds(1h));
    CHECK(rt.shutdown(20ms).killed.size() == 1);
    CHECK(stopped.get() == 1);
}

TEST_CASE("a paused isolate without mail does not hold up a shutdown") {
    iso::runtime rt;
    auto const actor = rt.spawn_actor<echoer>();
    actor.blocking_request(echo{});
    actor.isolate().pause();

    CHECK(rt.shutdown(1h).killed.empty());
    CHECK(join(actor.isolate()).reason == iso::exit_reason::normal);
}

TEST_CASE("mail that nobody has received is work") {
    counter const sent;
    reports const seen;
    iso::runtime rt(seen.options());
    rt.spawn(
        [](counter has_sent) -> asio::awaitable<void> {
            iso::receive_port<long> const unread;
            unread.sender().send(1L);
            co_await iso::async_sleep(0s);
            has_sent.add();
            co_await iso::async_sleep(1h);
        },
        sent);
    REQUIRE(sent.reaches(1));

    auto const report = rt.shutdown(10ms);

    REQUIRE(report.killed.size() == 1);
    CHECK(contains(report.killed[0].why, "received"));
    CHECK(seen.dead_letters.size() == 1);
}

TEST_CASE("shutdown names a coroutine that it cuts short, unless that waits to receive") {
    reports const seen;
    iso::runtime rt(seen.options());
    auto const napper = rt.spawn({.name = "napper"},
                                 []() -> asio::awaitable<void> { co_await iso::async_sleep(1h); });
    rt.spawn([]() -> asio::awaitable<void> {
        iso::receive_port<long> inbox;
        co_await inbox.async_receive();
    });

    CHECK(rt.shutdown(1h).killed.empty());

    auto const said = seen.diagnostics.only();
    CHECK(said.kind == iso::diagnostic_kind::cut_short);
    CHECK(said.id == napper.id());
    CHECK(contains(said.text, "napper"));
}

TEST_CASE("shutdown names a handler that does not return, and waits for it") {
    counter const entered;
    counter const released;
    reports const seen;
    iso::runtime rt(seen.options());
    auto const stuck = rt.spawn(
        {.name = "stuck"},
        [](counter const& has_entered, counter const& release) {
            has_entered.add();
            release.reaches(1);
        },
        entered, released);
    REQUIRE(entered.reaches(1));

    auto finished = rt.async_shutdown(0s, asio::use_future);
    CHECK(seen.diagnostics.reaches(1));
    CHECK(finished.wait_for(0s) == std::future_status::timeout);
    released.add();

    CHECK(get(std::move(finished)).killed.size() == 1);
    auto const said = seen.diagnostics.only();
    CHECK(said.kind == iso::diagnostic_kind::stuck_handler);
    CHECK(said.id == stuck.id());
}

TEST_CASE("async_shutdown spares the isolate that calls it") {
    reports const seen;
    iso::runtime rt(seen.options());

    auto const report = rt.run([&]() -> asio::awaitable<iso::shutdown_report> {
        iso::spawn({.name = "held", .paused = true}, stay_alive);
        auto told = co_await rt.async_shutdown(10ms);

        auto const newcomer = iso::spawn_actor<echoer>();
        CHECK(co_await newcomer.async_request(echo{7}) == 7);
        co_return told;
    });

    REQUIRE(report.killed.size() == 1);
    CHECK(report.killed[0].name == "held");
}

TEST_CASE("overlapping shutdowns share the earliest deadline and the report") {
    iso::runtime rt;
    rt.spawn({.paused = true}, stay_alive);

    auto patient = rt.async_shutdown(1h, asio::use_future);

    CHECK(rt.shutdown(0s).killed.size() == 1);
    CHECK(get(std::move(patient)).killed.size() == 1);
    CHECK(rt.shutdown().killed.empty());
}

TEST_CASE("every thread that waits in shutdown gets the report") {
    auto const block_on_stop = [](counter const& stopping, counter const& released) {
        stay_alive();
        iso::this_isolate::on_stop([=] {
            stopping.add();
            released.reaches(1);
        });
    };
    counter const stopping;
    counter const released;
    reports const seen;
    iso::runtime rt(seen.options());
    rt.spawn(block_on_stop, stopping, released);

    auto first = std::async(std::launch::async, [&] { return rt.shutdown(1h); });
    CHECK(stopping.reaches(1));
    auto second = std::async(std::launch::async, [&] { return rt.shutdown(0s); });
    CHECK(seen.diagnostics.reaches(1));
    released.add();

    CHECK(get(std::move(first)).killed.size() == 1);
    CHECK(get(std::move(second)).killed.size() == 1);
}

TEST_CASE("the destructor names the work that it discards") {
    reports const seen;
    {
        iso::runtime rt(seen.options({.grace = 0s}));
        rt.spawn({.name = "held", .paused = true}, stay_alive);
    }

    auto const said = seen.diagnostics.only();
    CHECK(said.kind == iso::diagnostic_kind::discarded_work);
    CHECK(contains(said.text, "held"));
}

TEST_CASE("the destructor completes a pending async_shutdown and async_join") {
    reports const seen;
    journal<error_code> const completed;
    {
        iso::runtime rt(seen.options({.grace = 0s}));
        rt.spawn({.paused = true}, stay_alive);
        rt.async_join(completed);
        rt.async_shutdown(1h, [=](error_code error, iso::shutdown_report) { completed(error); });
    }

    CHECK(completed.entries() == std::vector<error_code>(2));
}

}  // namespace shutdown_test
