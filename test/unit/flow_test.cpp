#include "both.hpp"
#include "scale.hpp"
#include "sockets.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/use_future.hpp>

#include <array>
#include <future>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

namespace flow_test {

using namespace harness;
using iso::error;

struct list {
    using reply_type = std::vector<int>;
};

/// Keeps the numbers that it is sent.
struct sink {
    using messages = iso::messages<int, std::unique_ptr<int>, list>;

    void operator()(int number) { numbers.push_back(number); }
    void operator()(std::unique_ptr<int> const& boxed) { numbers.push_back(*boxed); }
    std::vector<int> operator()(list) const { return numbers; }

    std::vector<int> numbers;
};

using sink_ref = iso::actor_ref<sink>;
using numbers = std::vector<int>;

sink_ref spawn_paused_sink(std::size_t capacity) {
    return iso::spawn_actor<sink>({.paused = true, .capacity = capacity});
}

asio::awaitable<numbers> ask_until_admitted(iso::send_port<list> asked, iso::isolate owner) {
    for (;;) {
        auto const [failure, all] = co_await asked.async_request(list{}, no_throw);
        if (failure != error::full) {
            co_return all;
        }
        co_await served(owner);
    }
}

asio::awaitable<numbers> contents(sink_ref const& asked) {
    return ask_until_admitted(asked, asked.isolate());
}

/// Offers 0, 1, 2 and so on, and returns how many were accepted.
int flood(iso::send_port<int> const& port, int offered) {
    int accepted = 0;
    for (int i = 0; i < offered; ++i) {
        accepted += port.try_send(i) ? 0 : 1;
    }
    return accepted;
}

auto tell(iso::receive_port<error_code> const& outcomes) {
    return [out = outcomes.sender()](error_code outcome) { out.send(outcome); };
}

// Capacity

TEST_CASE("a flooded, paused actor takes its capacity, and control gets through") {
    on_both([]() -> coroutine {
        auto const resumed = spawn_paused_sink(1000);
        CHECK(flood(resumed, static_cast<int>(faults::scaled(1'000'000))) == 1000);
        CHECK_THROWS_AS(resumed.send(0), boost::system::system_error);

        auto const [failure, none] = co_await resumed.async_request(list{}, no_throw);
        CHECK(failure == error::full);

        co_await served(resumed.isolate());
        resume_newborn(resumed.isolate());
        numbers const all = co_await contents(resumed);
        CHECK(all.size() == 1000);
        CHECK(std::ranges::is_sorted(all));

        auto const killed = spawn_paused_sink(1000);
        flood(killed, 2000);
        killed.isolate().kill(iso::priority::immediate);
        co_await end_of(killed.isolate());
        CHECK(killed.try_send(0) == error::closed);
    });
}

TEST_CASE("a refused message is left intact") {
    on_both([]() -> coroutine {
        auto const full = spawn_paused_sink(1);
        full.send(1);

        auto boxed = std::make_unique<int>(2);
        // NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
        CHECK(full.try_send(std::move(boxed)) == error::full);
        CHECK_THROWS(full.send(std::move(boxed)));
        CHECK(boxed != nullptr);
        // NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

        resume_newborn(full.isolate());
        co_return;
    });
}

TEST_CASE("an unlistened port counts its buffer, and lets notices, timers and replies by") {
    on_both([]() -> coroutine {
        iso::receive_port<int> port(1000);
        CHECK(flood(port.sender(), 600) == 600);
        co_await settle();
        CHECK(flood(port.sender(), 5000) == 400);

        auto const silent = spawn_paused_sink(0);
        auto const [failure, none] = co_await silent.async_request(list{}, 1ms, no_throw);
        CHECK(failure == error::timed_out);

        silent.isolate().add_exit_listener(port.sender(), -1);
        silent.isolate().kill(iso::priority::immediate);
        int last = 0;
        for (int i = 0; i <= 1000; ++i) {
            last = co_await next(port);
        }
        CHECK(last == -1);
        CHECK(flood(port.sender(), 5000) == 1000);
    });
}

TEST_CASE("a paused subscription counts its buffer") {
    on_both([]() -> coroutine {
        iso::receive_port<int> port(1000);
        auto const sender = port.sender();
        int heard = 0;
        auto subscription = std::move(port).listen([&heard](int) { ++heard; });
        subscription.pause();

        CHECK(flood(sender, 5000) == 1000);
        co_await settle();
        CHECK(flood(sender, 5000) == 0);

        subscription.resume();
        co_await settle();
        CHECK(heard == 1000);
        CHECK(flood(sender, 5000) == 1000);
        subscription.cancel();
    });
}

TEST_CASE("a raw port has its isolate's capacity, also once it is adopted") {
    on_both([]() -> coroutine {
        auto const child = iso::spawn({.capacity = 3}, []() -> coroutine {
            auto const raw = iso::open_port<int>([](int) {});
            CHECK(flood(raw.sender(), 9) == 3);
            co_await settle();
            CHECK(flood(raw.sender(), 9) == 3);

            iso::receive_port<int> adopted(raw);
            co_await next(adopted);
            CHECK(flood(raw.sender(), 9) == 1);
        });
        co_await end_of(child);
        CHECK_THROWS_AS(iso::receive_port<int>(3'000'000'000), iso::usage_error);
    });
}

TEST_CASE("a large capacity, such as the default, holds to within a few percent") {
    iso::runtime rt{iso::runtime_options{.on_dead_letter = [](iso::dead_letter const&) {}}};
    bool const in_full = faults::scaled(10) == 10;
    int const expected = in_full ? 10'000'000 : 1'000'001;
    auto const full = rt.spawn_actor<sink>({.paused = true, .capacity = in_full ? 0U : 1'000'001U});

    int const accepted = flood(full, expected + expected / 10);
    CHECK(std::abs(accepted - expected) < expected / 20);
    full.isolate().kill(iso::priority::immediate);
}

// async_send

TEST_CASE("waiting senders get room in order, and nobody overtakes them") {
    on_both([]() -> coroutine {
        iso::receive_port<int> port(1);
        iso::receive_port<error_code> outcomes;
        for (int i = 0; i < 50; ++i) {
            port.sender().async_send(i, tell(outcomes));
        }
        for (int i = 0; i < 50; ++i) {
            CHECK(port.sender().try_send(-1) == error::full);
            int const number = co_await next(port);
            error_code const outcome = co_await next(outcomes);
            CHECK(number == i);
            CHECK(!outcome);
        }
    });
}

TEST_CASE("many senders through a narrow port lose nothing, and each keeps its order") {
    on_both([]() -> coroutine {
        auto const produce = [](iso::send_port<int> out, int own, int count) -> coroutine {
            for (int i = 0; i < count; ++i) {
                co_await out.async_send(4 * i + own);
            }
        };
        int const count = static_cast<int>(faults::scaled(10'000));
        iso::receive_port<int> port(2);
        for (int own = 0; own < 4; ++own) {
            iso::spawn(produce, port.sender(), own, count);
        }

        std::array<int, 4> seen{};
        int misplaced = 0;
        for (int i = 0; i < 4 * count; ++i) {
            int const number = co_await next(port);
            misplaced += seen.at(static_cast<std::size_t>(number % 4))++ == number / 4 ? 0 : 1;
        }
        CHECK(misplaced == 0);
    });
}

TEST_CASE("a waiting sender learns that its target was killed") {
    on_both([]() -> coroutine {
        auto const full = spawn_paused_sink(1);
        iso::receive_port<error_code> outcomes;
        full.send(1);
        full.async_send(2, tell(outcomes));
        full.isolate().kill(iso::priority::immediate);

        error_code const outcome = co_await next(outcomes);
        auto const [late] = co_await full.async_send(3, no_throw);
        CHECK(outcome == error::closed);
        CHECK(late == error::closed);
    });
}

TEST_CASE("the message of a cancelled or killed sender never arrives") {
    on_both([]() -> coroutine {
        auto const full = spawn_paused_sink(1);
        full.send(1);

        auto const [failure] = co_await full.async_send(2, iso::with_timeout(1ms, no_throw));
        CHECK(failure == error::timed_out);

        auto const doomed = [](sink_ref const& target) {
            target.async_send(3, [](error_code) {});
            iso::this_isolate::exit();
        };
        co_await end_of(iso::spawn(doomed, full));

        resume_newborn(full.isolate());
        co_await full.async_send(4);
        numbers const all = co_await contents(full);
        CHECK(all == numbers({1, 4}));
    });
}

/// Returns whether exactly the sends that succeeded have arrived.
asio::awaitable<bool> race_cancellation_with_room(int rounds) {
    auto const narrow = iso::spawn_actor<sink>({.capacity = 1});
    iso::receive_port<error_code> outcomes;
    numbers accepted;

    for (int i = 0; i < rounds; ++i) {
        co_await narrow.async_send(-1);
        asio::cancellation_signal signal;
        narrow.async_send(i, asio::bind_cancellation_slot(signal.slot(), tell(outcomes)));
        co_await settle();
        signal.emit(asio::cancellation_type::terminal);

        error_code const outcome = co_await next(outcomes);
        if (!outcome) {
            accepted.push_back(i);
        }
    }
    numbers arrived = co_await contents(narrow);
    std::erase(arrived, -1);
    co_return arrived == accepted;
}

TEST_CASE("a cancellation that races with admission tells the truth") {
    on_both([]() -> coroutine {
        int const rounds = static_cast<int>(faults::scaled(10'000));
        bool const is_true = co_await race_cancellation_with_room(rounds);
        CHECK(is_true);
    });
}

TEST_CASE("async_send works outside isolates") {
    outside_both([](iso::runtime& rt) {
        auto const full = rt.spawn_actor<sink>({.paused = true, .capacity = 2});
        std::vector<std::future<void>> sent;
        sent.reserve(6);
        for (int i = 0; i < 6; ++i) {
            sent.push_back(full.async_send(i, asio::use_future));
        }
        asio::cancellation_signal signal;
        std::promise<error_code> promise;
        std::future<error_code> cancelled = promise.get_future();
        auto keep = [promise = std::move(promise)](error_code why) mutable {
            promise.set_value(why);
        };
        full.async_send(9, asio::bind_cancellation_slot(signal.slot(), std::move(keep)));
        signal.emit(asio::cancellation_type::terminal);

        resume_newborn(full.isolate());
        CHECK(rt.run(contents, full) == numbers({0, 1, 2, 3, 4, 5}));
        CHECK(cancelled.get() == aborted);
        for (std::future<void>& each : sent) {
            CHECK_NOTHROW(each.get());
        }
    });
}

// Names, broadcasts and close listeners

TEST_CASE("a name gives a port for some of its types, until it is unregistered") {
    on_both([]() -> coroutine {
        iso::receive_port<char, int> port;
        CHECK(iso::lookup<int>("name").error() == error::unknown_name);

        iso::register_name("name", port.sender());
        CHECK_THROWS_AS(iso::register_name("name", port.sender()), boost::system::system_error);
        CHECK(iso::lookup<long>("name").error() == error::unknown_message);

        iso::lookup<int>("name").value().send(7);
        auto const received = co_await port.async_receive();
        CHECK(std::get<int>(received) == 7);

        CHECK(iso::unregister_name("name"));
        CHECK(!iso::unregister_name("name"));

        iso::register_name("name", port.sender());
        port.close();
        CHECK(iso::lookup<int>("name").error() == error::unknown_name);

        iso::receive_port<int> const heir;
        iso::register_name("name", heir.sender());
        co_await settle();
        CHECK(iso::lookup<int>("name").value() == heir.sender());
    });
}

TEST_CASE("a killed isolate loses its name, and names hold up no runtime") {
    outside_both([](iso::runtime& rt) {
        auto const victim = rt.spawn_actor<sink>();
        iso::register_name(rt, "victim", victim);
        iso::register_name(rt, "survivor", rt.spawn_actor<sink>());

        victim.isolate().kill();
        rt.run(end_of, victim.isolate());
        CHECK(iso::lookup<int>(rt, "victim").error() == error::unknown_name);
        CHECK(iso::lookup<list>(rt, "survivor").value().blocking_request(list{}).empty());

        iso::runtime other;
        CHECK(iso::lookup<int>(other, "survivor").error() == error::unknown_name);
    });
}

TEST_CASE("a broadcast forgets closed ports and returns full ones") {
    on_both([]() -> coroutine {
        iso::receive_port<int> closed;
        iso::receive_port<int> const narrow(1);
        iso::receive_port<int> wide;
        iso::broadcast<int> all;
        CHECK(all.add(closed.sender()));
        CHECK(all.add(narrow.sender()));
        CHECK(all.add(wide.sender()));
        CHECK(!all.add(wide.sender()));

        closed.close();
        CHECK(all.send(1).empty());
        CHECK(all.size() == 2);
        CHECK(all.send(2) == std::vector{narrow.sender()});

        CHECK(all.remove(narrow.sender()));
        CHECK(!all.remove(narrow.sender()));
        CHECK(all.send(3).empty());
        for (int expected = 1; expected <= 3; ++expected) {
            int const number = co_await next(wide);
            CHECK(number == expected);
        }
    });
}

TEST_CASE("a close listener is told once, of a close or an exit, and also late") {
    on_both([]() -> coroutine {
        iso::receive_port<int> told;
        iso::receive_port<int> watched;
        watched.sender().add_close_listener(told.sender(), 0);
        watched.sender().add_close_listener(told.sender(), 1);
        co_await settle();
        watched.close();
        int const on_close = co_await next(told);

        auto const victim = spawn_paused_sink(1);
        victim.add_close_listener(told.sender(), 2);
        victim.isolate().kill(iso::priority::immediate);
        int const on_exit = co_await next(told);

        co_await end_of(victim.isolate());
        victim.add_close_listener(told.sender(), 3);
        int const late = co_await next(told);
        CHECK(numbers({on_close, on_exit, late}) == numbers({1, 2, 3}));
    });
}

// async_request_all

TEST_CASE("async_request_all gives each port's own outcome, in order") {
    on_both([]() -> coroutine {
        std::vector const all{iso::spawn_actor<sink>(), spawn_paused_sink(1),
                              iso::spawn_actor<sink>(), iso::spawn_actor<sink>()};
        all[0].send(10);
        all[1].send(11);
        all[2].isolate().kill();
        all[3].send(13);
        co_await end_of(all[2].isolate());

        auto const results = co_await iso::async_request_all(all, list{});
        REQUIRE(results.size() == 4);
        CHECK(results[0].value() == numbers{10});
        CHECK(results[1].error() == error::full);
        CHECK(results[2].error() == error::closed);
        CHECK(results[3].value() == numbers{13});
        resume_newborn(all[1].isolate());

        std::vector<sink_ref> const nobody;
        auto const none = co_await iso::async_request_all(nobody, list{});
        CHECK(none.empty());
    });
}

TEST_CASE("async_request_all times out by parts, and is cancelled as a whole") {
    on_both([]() -> coroutine {
        std::vector const silent{spawn_paused_sink(0), spawn_paused_sink(0)};
        auto const results = co_await iso::async_request_all(silent, list{}, 1ms);
        CHECK(results.at(0).error() == error::timed_out);
        CHECK(results.at(1).error() == error::timed_out);

        auto const [failure, none] =
            co_await iso::async_request_all(silent, list{}, iso::with_timeout(1ms, no_throw));
        CHECK(failure == error::timed_out);
        for (sink_ref const& each : silent) {
            resume_newborn(each.isolate());
        }
    });
}

TEST_CASE("async_request_all works outside isolates") {
    outside_both([](iso::runtime& rt) {
        std::vector const all{rt.spawn_actor<sink>(), rt.spawn_actor<sink>()};
        all[1].send(1);
        auto pending = iso::async_request_all(all, list{}, asio::use_future);
        rt.run(contents, all[0]);
        rt.run(contents, all[1]);
        CHECK(pending.get().at(1).value() == numbers{1});
    });
}

// stash

struct unlock {};
struct crash {};

struct ping {
    using reply_type = void;
};

/// Stashes numbers and lists until it is unlocked.
struct door {
    using messages = iso::messages<int, list, unlock, crash, ping>;

    void operator()(int number) { is_open ? seen.push_back(number) : iso::stash(number); }

    void operator()(iso::request<list> asked) const {
        is_open ? asked.reply(seen) : iso::stash(std::move(asked));
    }

    void operator()(unlock) {
        is_open = true;
        iso::unstash();
    }

    void operator()(crash) const { throw std::runtime_error("crashed"); }
    void operator()(ping) const {}

    numbers seen;
    bool is_open = false;
};

TEST_CASE("stashed messages come back first and in order, also after a restart") {
    on_both([]() -> coroutine {
        auto const guarded = iso::spawn_supervisor().spawn_actor<door>();
        iso::receive_port<numbers> answers;
        guarded.send(1);
        guarded.send(2);
        guarded.async_request(
            list{}, [out = answers.sender()](error_code, numbers const& seen) { out.send(seen); });
        guarded.send(crash{});
        guarded.send(3);
        guarded.send(unlock{});
        guarded.send(4);

        numbers const early = co_await next(answers);
        numbers const late = co_await guarded.async_request(list{});
        CHECK(early == numbers({1, 2}));
        CHECK(late == numbers({1, 2, 3, 4}));
    });
}

TEST_CASE("senders that wait for room keep their turn across a restart") {
    on_both([]() -> coroutine {
        auto const guarded = iso::spawn_supervisor({.backoff = 1ms})
                                 .spawn_actor<door>({.paused = true, .capacity = 1});
        iso::receive_port<error_code> outcomes;
        guarded.send(crash{});
        guarded.async_send(unlock{}, tell(outcomes));
        for (int i = 0; i < 3; ++i) {
            guarded.async_send(i, tell(outcomes));
        }
        resume_newborn(guarded.isolate());
        co_await guarded.async_send(3);

        numbers const seen = co_await ask_until_admitted(guarded, guarded.isolate());
        CHECK(seen == numbers({0, 1, 2, 3}));
    });
}

TEST_CASE("a stash counts against the capacity, and its requests fail with the actor") {
    on_both([]() -> coroutine {
        auto const guarded = iso::spawn_actor<door>({.capacity = 3});
        iso::receive_port<error_code> outcomes;
        guarded.send(1);
        guarded.async_request(
            list{}, [out = outcomes.sender()](error_code why, numbers const&) { out.send(why); });
        co_await guarded.async_request(ping{});

        guarded.isolate().pause();
        co_await served(guarded.isolate());
        CHECK(flood(guarded, 9) == 1);

        guarded.isolate().kill(iso::priority::immediate);
        error_code const outcome = co_await next(outcomes);
        CHECK(outcome == error::died);
        CHECK_THROWS_AS(iso::stash(1), iso::usage_error);
    });
}

// with_timeout

TEST_CASE("with_timeout bounds a socket's read and our own operations") {
    on_both([]() -> coroutine {
        sockets::stream ours(iso::this_isolate::executor());
        sockets::stream theirs(iso::this_isolate::executor());
        sockets::connect_pair(ours, theirs);
        std::array<char, 1> byte{};
        auto const [silence, size] =
            co_await ours.async_read_some(asio::buffer(byte), iso::with_timeout(1ms, no_throw));
        CHECK(silence == error::timed_out);

        iso::receive_port<int> port;
        auto const [empty, none] = co_await port.async_receive(iso::with_timeout(0s, no_throw));
        CHECK(empty == error::timed_out);

        port.sender().send(5);
        int const number = co_await port.async_receive(iso::with_timeout(1h));
        CHECK(number == 5);
    });
}

TEST_CASE("with_timeout passes a cancellation on, and leaves no timer behind") {
    on_both([]() -> coroutine {
        auto const waiting = iso::launch(
            []() -> coroutine { co_await iso::async_sleep(2h, iso::with_timeout(1h)); });
        waiting.cancel();
        auto const [outcome] = co_await waiting.async_join(no_throw);
        CHECK(outcome == aborted);
    });
}

TEST_CASE("with_timeout follows virtual time") {
    iso::testing::simulation sim;
    sim.run([]() -> coroutine {
        auto const [late] = co_await iso::async_sleep(2h, iso::with_timeout(1h, no_throw));
        CHECK(late == error::timed_out);
        co_await iso::async_sleep(1h, iso::with_timeout(9h));
    });
    CHECK(sim.now() == iso::time_point{} + 2h);
}

// Request cycles

struct relay;

struct follow {
    iso::actor_ref<relay> next;
};

/// Is passed on `hops` times. The last actor answers after `delay`.
struct pass {
    using reply_type = error_code;
    int hops = 0;
    std::chrono::milliseconds delay{};
};

/// Is answered at once; then the actor asks the next one.
struct call_back {
    using reply_type = void;
};

struct start_call_back {
    using reply_type = error_code;
};

struct relay {
    using messages = iso::messages<follow, pass, call_back, start_call_back>;

    void operator()(follow told) { next = std::move(told.next); }

    asio::awaitable<error_code> operator()(pass asked) const {
        if (asked.hops-- == 0) {
            co_await iso::async_sleep(asked.delay);
            co_return error_code();
        }
        auto const [own, further] = co_await next.async_request(asked, 10s, no_throw);
        co_return own ? own : further;
    }

    coroutine operator()(iso::request<call_back> asked) const {
        asked.reply();
        co_await next.async_request(pass{});
    }

    asio::awaitable<error_code> operator()(start_call_back) const {
        co_await next.async_request(call_back{});
        co_await iso::async_sleep(50ms);
        co_return error_code();
    }

    iso::actor_ref<relay> next;
};

using relays = std::vector<iso::actor_ref<relay>>;

relays spawn_ring(int size) {
    relays ring;
    for (int i = 0; i < size; ++i) {
        ring.push_back(iso::spawn_actor<relay>({.name = "relay" + std::to_string(i)}));
    }
    for (std::size_t i = 0; i < ring.size(); ++i) {
        ring[i].send(follow{ring[(i + 1) % ring.size()]});
    }
    return ring;
}

asio::awaitable<error_code> go_round(int size) {
    relays const ring = spawn_ring(size);
    co_return co_await ring[0].async_request(pass{size});
}

TEST_CASE("cycles of one to five actors fail with deadlock within 100 ms") {
    for (int size = 1; size <= 5; ++size) {
        CAPTURE(size);
        iso::testing::simulation sim;
        CHECK(sim.run(go_round, size) == error::deadlock);
        CHECK(sim.now() < iso::time_point{} + 100ms);
    }
}

TEST_CASE("on threads, the diagnostic names every actor of a cycle") {
    for (int size = 1; size <= 5; ++size) {
        journal const said;
        iso::runtime rt{iso::runtime_options{
            .threads = 2, .on_diagnostic = [said](auto const& each) { said.add(each.text); }}};
        CHECK(rt.run(go_round, size) == error::deadlock);
        for (int i = 0; i < size; ++i) {
            CHECK(mentions(said.text(), "relay" + std::to_string(i)));
        }
    }
}

TEST_CASE("of a cycle that is entered everywhere at once, one request fails") {
    iso::testing::simulation sim;
    sim.run([]() -> coroutine {
        relays const ring = spawn_ring(4);
        auto const results = co_await iso::async_request_all(ring, pass{1});
        auto const failed = [](auto const& each) { return each.value() == error::deadlock; };
        CHECK(std::ranges::count_if(results, failed) == 1);
    });
}

TEST_CASE("long waits without a cycle are no deadlock") {
    on_both([]() -> coroutine {
        relays const ring = spawn_ring(4);
        relays const chain(ring.begin(), ring.begin() + 3);
        auto const results = co_await iso::async_request_all(chain, pass{1, 30ms});
        for (auto const& each : results) {
            CHECK(!each.value());
        }
    });
}

TEST_CASE("an actor that has been answered is no part of a cycle") {
    world checked;
    checked.rt.run([]() -> coroutine {
        relays const pair = spawn_ring(2);
        co_await pair[0].async_request(start_call_back{});
    });
}

}  // namespace flow_test
