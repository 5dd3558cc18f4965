#include "simulated.hpp"

#include <boost/asio/use_future.hpp>

#include <stdexcept>
#include <unordered_set>

namespace control_test {

using namespace harness;

namespace {

struct scribe {
    using messages = iso::messages<int>;

    void operator()(int number) const {
        if (number < 0) {
            throw std::runtime_error(std::to_string(number));
        }
        log.add(number);
    }

    journal log;
};

}  // namespace

TEST_CASE("a capability equals only its copies") {
    iso::capability const first;
    iso::capability const second;
    CHECK(first != second);
    CHECK(std::unordered_set{first, second, iso::capability(first)}.size() == 2);
}

TEST_CASE("control throws without an isolate") {
    iso::isolate const empty;
    CHECK(!empty);
    CHECK(!empty.control_port());
    CHECK(!empty.pause_capability());
    CHECK_THROWS_AS(empty.id(), iso::usage_error);
    CHECK_THROWS_AS(empty.pause(), iso::usage_error);
    CHECK_THROWS_AS(empty.kill(), iso::usage_error);
    CHECK_THROWS_AS(empty.async_join([](error_code, iso::exit_notice) {}), iso::usage_error);

    CHECK_THROWS_AS(iso::spawn(stay_alive), iso::usage_error);
    CHECK_THROWS_AS(iso::this_isolate::handle(), iso::usage_error);
    CHECK_THROWS_AS(iso::this_isolate::checkpoint(), iso::usage_error);
    CHECK_THROWS_AS(iso::this_isolate::exit(), iso::usage_error);
    CHECK_THROWS_AS(iso::this_isolate::on_stop([] {}), iso::usage_error);
}

TEST_CASE("a handle keeps its name, id and notice after its runtime is gone") {
    auto const child = iso::runtime().spawn({.name = "child"}, [] {});
    iso::isolate const weak{child.control_port()};

    child.kill();
    CHECK(child.name() == "child");
    CHECK(std::unordered_set{child, weak}.size() == 1);
    CHECK(weak.async_join(asio::use_future).get() == iso::exit_notice{child.id()});
}

TEST_CASE_FIXTURE(world, "an isolate runs again once each of its pauses is resumed") {
    run([&]() -> coroutine {
        auto const actor = iso::spawn_actor<scribe>({.paused = true}, log);
        auto const child = actor.isolate();
        auto const token = child.pause();
        child.pause(token);
        actor.send(1);

        child.resume(*child.pause_capability());
        child.resume(iso::capability{});
        co_await served(child);
        co_await served(child);
        log.add("resuming");
        child.resume(token);
    });
    CHECK(log.text() == "resuming 1");
}

TEST_CASE_FIXTURE(world, "control without the right capability changes nothing, and is counted") {
    run([&] {
        auto const actor = iso::spawn_actor<scribe>(log);
        auto const child = actor.isolate();
        iso::isolate const bare{child.control_port()};
        iso::isolate const swapped{child.control_port(), child.terminate_capability(),
                                   child.pause_capability()};

        for (auto const& weak : {bare, swapped}) {
            weak.pause();
            weak.resume({});
            weak.kill(iso::priority::immediate);
            weak.stop();
            weak.set_errors_fatal(false);
        }
        actor.send(1);
    });
    CHECK(log.text() == "1");
    CHECK(rt.metrics().refused_control == 10);
}

TEST_CASE_FIXTURE(world, "a paused isolate serves immediate control only") {
    run([]() -> coroutine {
        iso::receive_port<std::string> pongs;
        auto const child = iso::spawn({.paused = true}, stay_alive);
        child.ping(pongs.sender(), "later", iso::priority::before_next_event);
        child.kill();
        child.ping(pongs.sender(), "now");

        auto const first = co_await pongs.async_receive();
        child.resume(*child.pause_capability());
        auto const second = co_await pongs.async_receive();
        auto const notice = co_await child.async_join();
        CHECK(first == "now");
        CHECK(second == "later");
        CHECK(notice.reason == iso::exit_reason::killed);
    });
}

TEST_CASE_FIXTURE(world, "a kill of oneself lands inside the call, or after the microtasks") {
    auto const entry = [](journal notes, iso::priority when) {
        iso::this_isolate::on_stop(notes.adder("stop"));
        iso::after(0s, notes.adder("event"));
        iso::schedule_microtask(notes.adder("microtask"));
        notes.add("kill");
        iso::this_isolate::handle().kill(when);
        notes.add("returned");
    };
    run([&] { iso::spawn(entry, log, iso::priority::immediate); });
    run([&] { iso::spawn(entry, log, iso::priority::before_next_event); });
    CHECK(log.text() == "kill kill returned microtask");
}

TEST_CASE_FIXTURE(world, "a checkpoint answers pings, and unwinds for a kill") {
    auto const spin = [](iso::send_port<int> started, journal notes) {
        auto const local = notes.add_when_destroyed("unwound");
        started.send(0);
        for (;;) {
            iso::this_isolate::checkpoint();
        }
    };
    run([&]() -> coroutine {
        iso::receive_port<int> started;
        auto const child = iso::spawn(spin, started.sender(), log);
        co_await started.async_receive();
        co_await served(child);
        child.kill(iso::priority::immediate);
    });
    CHECK(log.text() == "unwound");
}

TEST_CASE_FIXTURE(world, "exit sends its message ahead of the notice, and skips on_stop") {
    auto const entry = [](iso::send_port<int> parent, journal notes) {
        stay_alive();
        iso::this_isolate::on_stop(notes.adder("stop"));
        iso::this_isolate::exit(parent, 7);
    };
    run([&]() -> coroutine {
        iso::receive_port<int, iso::exit_notice> port;
        iso::spawn({.on_exit = port.sender()}, entry, port.sender(), log);

        auto const result = co_await port.async_receive();
        auto const notice = co_await port.async_receive();
        CHECK(std::get<0>(result) == 7);
        CHECK(std::get<1>(notice).reason == iso::exit_reason::normal);
    });
    CHECK(log.text() == "");
}

TEST_CASE_FIXTURE(simulated_world, "stop runs each on_stop to its end, the last registered first") {
    auto const entry = [](journal notes) {
        stay_alive();
        iso::this_isolate::on_stop(notes.adder("first"));
        iso::this_isolate::on_stop([notes]() -> coroutine {
            co_await iso::async_sleep(1ms);
            notes.add("second");
        });
    };
    rt.spawn(entry, log).stop();
    rt.join();
    CHECK(log.text() == "second first");
}

TEST_CASE_FIXTURE(world, "exit listeners are replaced, removed, and told in the order added") {
    run([&]() -> coroutine {
        auto const open = [&] {
            auto port = iso::open_port<int>([&](int response) { log.add(response); });
            port.keep_alive(false);
            return port.sender();
        };
        auto const replaced = open();
        auto const removed = open();
        auto const child = iso::spawn(stay_alive);

        child.add_exit_listener(replaced, 1);
        child.add_exit_listener(removed, 2);
        child.add_exit_listener(open(), 3);
        child.add_exit_listener(replaced, 4);
        child.remove_exit_listener(removed);
        child.kill();
        co_await child.async_join();

        child.add_exit_listener(removed, 5);
        co_await child.async_join();
    });
    CHECK(log.text() == "4 3 5");
}

TEST_CASE_FIXTURE(world, "a late exit listener gets the reason") {
    run([]() -> coroutine {
        iso::receive_port<iso::error_notice> errors;
        auto const finished = iso::spawn([] {});
        auto const killed = iso::spawn(stay_alive);
        auto const failed =
            iso::spawn({.on_error = errors.sender()}, [] { throw std::runtime_error(long_text); });
        killed.kill();

        std::vector<std::pair<iso::isolate, iso::exit_notice>> ends;
        ends.emplace_back(finished, iso::exit_notice{finished.id(), iso::exit_reason::normal});
        ends.emplace_back(killed, iso::exit_notice{killed.id(), iso::exit_reason::killed});
        ends.emplace_back(failed,
                          iso::exit_notice{failed.id(), iso::exit_reason::error, long_text});

        for (auto const& end : ends) {
            co_await end.first.async_join();
            end.first.kill();  // It comes too late to change the reason.

            iso::receive_port<iso::exit_notice> late;
            end.first.add_exit_listener(late.sender());
            iso::exit_notice const told = co_await late.async_receive();
            CHECK(told == end.second);
        }
        co_await errors.async_receive();
    });
}

TEST_CASE_FIXTURE(world, "errors reach the listeners of the moment, and may be made fatal") {
    run([&]() -> coroutine {
        iso::receive_port<iso::error_notice> early;
        iso::receive_port<iso::error_notice> late;
        auto const actor =
            iso::spawn_actor<scribe>({.errors_are_fatal = false, .on_error = early.sender()}, log);
        auto const child = actor.isolate();

        actor.send(-1);
        auto const survived = co_await early.async_receive();
        CHECK(survived.id == child.id());
        CHECK(survived.what == "-1");

        child.remove_error_listener(early.sender());
        child.add_error_listener(late.sender());
        child.set_errors_fatal(true);
        actor.send(-2);

        auto const fatal = co_await late.async_receive();
        auto const notice = co_await child.async_join();
        CHECK(fatal.what == "-2");
        CHECK(notice == iso::exit_notice{child.id(), iso::exit_reason::error, "-2"});
    });
    CHECK(dead_letters.text() == "");
}

TEST_CASE_FIXTURE(world, "a cancelled join leaves the isolate and other joins alone") {
    auto const child = rt.spawn(stay_alive);
    auto outside = child.async_join(asio::use_future);

    run([&]() -> coroutine {
        auto const winner = co_await (child.async_join(asio::use_awaitable) || settle());
        CHECK(winner.index() == 1);
        child.kill();
    });
    CHECK(outside.get().reason == iso::exit_reason::killed);
    CHECK(dead_letters.text() == "");
}

}  // namespace control_test
