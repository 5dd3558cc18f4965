// Requests that wait for room or have an id, and urgent messages.

#include "both.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>

#include <array>

#include <random>
#include <vector>

namespace request_options_test {

using namespace harness;
using namespace iso::testing;

using iso::error;

struct ask {
    using reply_type = int;
    int number = 0;
};

struct identify {
    using reply_type = std::string;
};

struct nap {};
struct crash {};

struct worker {
    using messages = iso::messages<int, std::string, ask, identify, nap, crash>;

    void operator()(int number) const { log.add(number); }
    void operator()(std::string const& word) const { log.add(word); }

    int operator()(ask asked) const {
        log.add("ask" + std::to_string(asked.number));
        return asked.number;
    }

    void operator()(iso::request<identify> asked) const {
        asked.reply(std::string(asked.id().view()));
        CHECK_THROWS_AS(static_cast<void>(asked.id()), iso::usage_error);
    }

    coroutine operator()(nap) const {
        co_await iso::async_sleep(1s);
        log.add("woke");
    }

    void operator()(crash) const { throw std::runtime_error("crash"); }

    journal log;
};

/// An actor that has not started, and has room for two messages.
struct paused_worker {
    void fill() const {
        actor.send(1);
        actor.send(2);
    }

    std::string handled() {
        resume_newborn(actor.isolate());
        sim.advance(10s);
        return log.text();
    }

    auto ask_patiently(int number, iso::duration timeout = 30s) {
        return actor.async_request(ask{number}, {.timeout = timeout, .waits_for_room = true},
                                   sim.use_pending());
    }

    simulation sim;
    journal log;
    iso::actor_ref<worker> actor = sim.spawn_actor<worker>({.paused = true, .capacity = 2}, log);
};

// Waiting for room

struct slow {
    using messages = iso::messages<int, ask>;

    coroutine operator()(int) const { co_await iso::async_sleep(1ms); }
    int operator()(ask asked) const { return asked.number; }
};

TEST_CASE("beside a producer that keeps an actor full, a request must wait or be urgent") {
    simulation sim;
    auto const actor = sim.spawn_actor<slow>({.capacity = 4});
    sim.spawn(
        [](iso::actor_ref<slow> fed) -> coroutine {
            for (;;) {
                co_await fed.async_send(0);
            }
        },
        actor);

    for (int round = 0; round < 10; ++round) {
        sim.advance(10ms);
        CHECK(actor.async_request(ask{}, sim.use_pending()).error() == error::full);
        CHECK(actor.blocking_request(ask{1}, {.timeout = 7ms, .waits_for_room = true}) == 1);
        CHECK(actor.blocking_request(iso::urgent(ask{2}), 2ms) == 2);
        auto all =
            iso::async_request_all(std::array{actor}, iso::urgent(ask{3}), sim.use_pending());
        CHECK(all.get()[0].value() == 3);
    }
}

TEST_CASE_FIXTURE(paused_worker, "requests and sends get room in the order that they waited") {
    fill();
    actor.async_send(3, asio::detached);
    auto first = ask_patiently(4);
    actor.async_send(5, asio::detached);
    auto second = ask_patiently(6);
    CHECK(handled() == "1 2 3 ask4 5 ask6");
    CHECK((first.get() == 4 && second.get() == 6));
}

TEST_CASE_FIXTURE(paused_worker, "a request that gets no room fails as one that has not run") {
    fill();
    SUBCASE("in time") {
        CHECK(ask_patiently(3, 1s).error() == error::full);
        CHECK(sim.now() == iso::time_point{} + 1s);
        CHECK(handled() == "1 2");
    }
    SUBCASE("before it is cancelled") {
        asio::cancellation_signal cancel;
        error_code outcome;
        actor.async_request(
            ask{3}, {.waits_for_room = true},
            asio::bind_cancellation_slot(cancel.slot(),
                                         [&](error_code failure, int) { outcome = failure; }));
        sim.run_until_idle();
        cancel.emit(asio::cancellation_type::terminal);
        CHECK(handled() == "1 2");
        CHECK(outcome == aborted);
    }
    SUBCASE("before a kill") {
        auto asked = ask_patiently(3);
        sim.run_until_idle();
        actor.isolate().kill(iso::priority::immediate);
        CHECK(asked.error() == error::closed);
    }
    SUBCASE("before a stop") {
        auto asked = ask_patiently(3);
        actor.stop();
        CHECK(handled() == "1 2");
        CHECK(asked.error() == error::closed);
    }
}

TEST_CASE_FIXTURE(paused_worker, "a request that has got room times out like any other") {
    actor.send(nap{});
    actor.send(2);
    auto asked = ask_patiently(3, 500ms);
    CHECK(handled() == "woke 2");
    CHECK(asked.error() == error::timed_out);
}

TEST_CASE("inside an isolate, a wait for room ends by its timeout, a cancellation, or room") {
    on_both([]() -> coroutine {
        journal const log;
        auto const actor = iso::spawn_actor<worker>({.paused = true, .capacity = 1}, log);
        actor.send(1);
        auto const [failure, none] = co_await actor.async_request(
            ask{2}, {.timeout = 1ms, .waits_for_room = true}, no_throw);
        CHECK(failure == error::full);

        auto const first =
            co_await (actor.async_request(ask{3}, {.waits_for_room = true}, asio::use_awaitable) ||
                      iso::async_sleep(1ms, asio::use_awaitable));
        CHECK(first.index() == 1);

        std::array const both{actor, actor};
        resume_newborn(actor.isolate());
        auto const answers =
            co_await iso::async_request_all(both, ask{4}, {.waits_for_room = true});
        CHECK((answers[0].value() == 4 && answers[1].value() == 4));
        CHECK(log.text() == "1 ask4 ask4");
    });
}

/// Asks its peer, which may be itself.
struct asker {
    struct begin {
        iso::send_port<ask> peer;
        bool is_urgent = false;
    };

    using messages = iso::messages<begin, ask, int>;

    coroutine operator()(begin told) const {
        co_await iso::async_sleep(1s);
        iso::request_options const options{.timeout = 5s, .waits_for_room = true};
        try {
            if (told.is_urgent) {
                co_await told.peer.async_request(iso::urgent(ask{}), options);
            } else {
                co_await told.peer.async_request(ask{}, options);
            }
            log.add("answered");
        } catch (boost::system::system_error const& failed) {
            log.add(failed.code() == error::deadlock ? "deadlock"
                    : failed.code() == error::full   ? "full"
                                                     : "other");
        }
    }

    int operator()(ask) const { return 0; }
    void operator()(int) const {}

    journal log;
};

TEST_CASE("no cycle through full mailboxes lasts") {
    simulation sim;
    journal const log;
    auto const run = [&](bool asks_itself, bool is_urgent) {
        auto const one = sim.spawn_actor<asker>({.capacity = 1}, log);
        auto const other = asks_itself ? one : sim.spawn_actor<asker>({.capacity = 1}, log);
        one.send(asker::begin{other, is_urgent});
        if (!asks_itself) {
            sim.advance(1ms);
            other.send(asker::begin{one, is_urgent});
        }
        sim.run_until_idle();
        one.send(0);
        CHECK(other.try_send(0).failed() == asks_itself);
        sim.advance(10s);
        return log.text();
    };
    SUBCASE("an actor that asks itself") {
        CHECK(run(true, false) == "deadlock");
    }
    SUBCASE("two that wait for room") {
        CHECK(run(false, false) == "full answered");
    }
    SUBCASE("two urgent ones") {
        CHECK(run(false, true) == "deadlock answered");
    }
}

// Ids

TEST_CASE("an id reaches a handler that can read it, and any other refuses it") {
    on_both([]() -> coroutine {
        journal const log;
        auto const actor = iso::spawn_actor<worker>(log);
        std::string const read =
            co_await actor.async_request(identify{}, {.id = std::string(long_text) + "!"});
        CHECK(read == std::string(long_text) + "!");
        std::string const absent = co_await actor.async_request(identify{});
        CHECK(absent.empty());

        auto const [failure, none] = co_await actor.async_request(ask{}, {.id = "1"}, no_throw);
        CHECK(failure == error::id_refused);
        CHECK(log.text() == "");

        auto const front = iso::open_port<identify>(
            [actor](iso::request<identify> asked) { actor.send(std::move(asked)); });
        std::string const passed_on =
            co_await front.sender().async_request(identify{}, {.id = "2"});
        CHECK(passed_on == "2");
        front.close();
    });
}

TEST_CASE("an id that is too long throws") {
    CHECK(iso::request_id(std::string(128, 'x')).view().size() == iso::request_id::max_size);
    CHECK_THROWS_WITH_AS(iso::request_id(std::string(129, 'x')),
                         "isolates: a request_id can have at most 128 bytes", iso::usage_error);
}

// Urgent messages

TEST_CASE("every way to send can be urgent, also before the actor is built") {
    on_both([]() -> coroutine {
        journal const log;
        auto const actor = iso::spawn_actor<worker>({.paused = true, .capacity = 2}, log);
        actor.send(1);
        actor.send(2);
        actor.send(iso::urgent(3));
        CHECK(!actor.try_send(iso::urgent(4)));
        co_await actor.async_send(iso::urgent(5));
        std::string word = "six";
        co_await actor.async_send(iso::urgent(iso::moved(word)));
        actor.async_request(iso::urgent(ask{7}), asio::detached);
        co_await served(actor.isolate());
        CHECK(log.text() == "");

        actor.stop();
        resume_newborn(actor.isolate());
        co_await end_of(actor.isolate());
        CHECK(log.text() == "3 4 5 six ask7 1 2");
    });
}

TEST_CASE("urgent mail overtakes in the other kinds of port") {
    on_both([]() -> coroutine {
        iso::receive_port<int> buffered;
        buffered.sender().send(1);
        co_await settle();
        buffered.sender().send(2);
        buffered.sender().send(iso::urgent(3));
        buffered.sender().send(iso::urgent(4));
        co_await settle();
        for (int const expected : {3, 4, 1, 2}) {
            int const received = co_await buffered.async_receive();
            CHECK(received == expected);
        }

        journal const log;
        auto const raw = iso::open_port<int>([log](int number) { log.add(number); });
        raw.sender().send(1);
        raw.sender().send(iso::urgent(2));
        co_await settle();
        raw.sender().send(iso::urgent(3));
        raw.close();
        co_await settle();
        CHECK(log.text() == "2 1");
    });
}

TEST_CASE_FIXTURE(paused_worker, "urgent mail waits for a suspended handler, ahead of the rest") {
    resume_newborn(actor.isolate());
    actor.send(nap{});
    sim.run_until_idle();
    fill();
    sim.run_until_idle();
    actor.send(iso::urgent(3));
    actor.send(iso::urgent(4));
    CHECK(handled() == "woke 3 4 1 2");
}

TEST_CASE_FIXTURE(paused_worker, "a full port takes 100 urgent messages, and then they wait") {
    fill();
    actor.async_send(3, asio::detached);
    std::string expected;
    for (int number = 100; number < 200; ++number) {
        actor.send(iso::urgent(number));
        expected += std::to_string(number) + ' ';
    }
    CHECK(actor.try_send(iso::urgent(0)) == error::full);
    CHECK_THROWS_AS(actor.send(iso::urgent(0)), boost::system::system_error);
    actor.async_send(iso::urgent(200), asio::detached);
    actor.async_request(iso::urgent(ask{201}), {.waits_for_room = true}, asio::detached);
    sim.run_until_idle();
    CHECK(handled() == expected + "200 ask201 1 2 3");
}

struct open {};

/// Stashes everything until it is opened, or for a minute.
struct gate {
    struct shut {
        static constexpr auto timeout = 1min;
    };
    struct opened {};

    using messages = iso::messages<int, identify, ask, open>;
    using states = iso::states<shut, opened>;

    void operator()(shut& /*now*/, int number) const { iso::stash(number); }
    void operator()(shut& /*now*/, iso::request<identify> m) const { iso::stash(std::move(m)); }
    void operator()(shut& /*now*/, iso::request<ask> m) const { iso::stash(std::move(m)); }
    void on_timeout(shut& /*now*/) { iso::become(this, opened{}); }
    void operator()(open) { iso::become(this, opened{}); }

    void operator()(int number) const { log.add(number); }
    void operator()(iso::request<identify> m) const { m.reply(std::string(m.id().view())); }
    int operator()(ask asked) const { return asked.number; }

    journal log;
};

TEST_CASE("an urgent message gets past a full stash, and those that waited for room follow") {
    simulation sim;
    journal const log;
    auto const actor = sim.spawn_actor<gate>({.capacity = 200}, log);
    std::string expected;
    for (int number = 0; number < 500; ++number) {
        actor.async_send(number, asio::detached);
        expected += std::to_string(number) + ' ';
    }
    auto named =
        actor.async_request(identify{}, {.waits_for_room = true, .id = "late"}, sim.use_pending());
    sim.advance(1s);
    CHECK(actor.try_send(open{}) == error::full);

    actor.send(iso::urgent(open{}));
    CHECK(named.get() == "late");
    CHECK(log.text() + ' ' == expected);
}

TEST_CASE("urgent mail that is stashed goes on taking room") {
    simulation sim;
    journal const log;
    auto const actor = sim.spawn_actor<gate>({.capacity = 2}, log);
    int accepted = 0;
    std::string expected;
    for (int number = 0; number < 1000; ++number) {
        actor.async_send(iso::urgent(number), [&](error_code) { ++accepted; });
        expected += std::to_string(number) + ' ';
        sim.run_until_idle();
    }
    CHECK(accepted == 102);

    sim.advance(1min);  // A state's timeout needs no room.
    CHECK(accepted == 1000);
    CHECK(log.text().size() + 1 == expected.size());

    // Every place has been given back.
    for (int number = 0; number < 102; ++number) {
        CHECK_FALSE(actor.try_send(iso::urgent(number)));
    }
    CHECK(actor.try_send(iso::urgent(0)) == error::full);
}

TEST_CASE("an id outlasts a stash, and the handler of the state that it ends in decides") {
    simulation sim;
    auto const actor = sim.spawn_actor<gate>(journal());
    auto read = actor.async_request(identify{}, {.id = "a"}, sim.use_pending());
    auto refused = actor.async_request(ask{1}, {.id = "b"}, sim.use_pending());
    actor.send(open{});
    CHECK(read.get() == "a");
    CHECK(refused.error() == error::id_refused);
}

TEST_CASE_FIXTURE(paused_worker, "a kill goes ahead of urgent mail, which becomes dead letters") {
    actor.send(iso::urgent(1));
    auto asked = actor.async_request(iso::urgent(ask{2}), sim.use_pending());
    actor.isolate().kill();
    CHECK(handled() == "");
    CHECK(asked.error() == error::died);
    CHECK(sim.report().dead_letters.size() == 2);
}

TEST_CASE("urgent mail outlasts a restart, and stays ahead") {
    simulation sim;
    journal const log;
    auto const supervisor = iso::spawn_supervisor(sim, {.backoff = 1s});
    auto const actor = supervisor.spawn_actor<worker>({.paused = true}, log);
    actor.send(1);
    actor.send(iso::urgent(crash{}));
    actor.send(iso::urgent(2));
    resume_newborn(actor.isolate());
    sim.advance(1ms);
    actor.send(iso::urgent(3));
    sim.advance(10s);
    CHECK(log.text() == "2 3 1");
}

struct runaway {
    using messages = iso::messages<int>;

    void operator()(int) { iso::self(this).send(iso::urgent(0)); }
};

TEST_CASE("a flood of urgent mail starves neither control nor other isolates") {
    iso::runtime rt{{.threads = 1, .max_threads = 1, .on_dead_letter = [](auto const&) {}}};
    auto const flooded = rt.spawn_actor<runaway>();
    flooded.send(iso::urgent(0));
    auto const other = rt.spawn_actor<worker>(journal());
    for (int number = 0; number < 20; ++number) {
        CHECK(other.blocking_request(ask{number}) == number);
    }
    flooded.isolate().kill();
    CHECK(flooded.isolate().blocking_join().reason == iso::exit_reason::killed);
}

struct step {
    using reply_type = void;

    std::size_t stream = 0;  ///< Each sender has two: one for each kind.
    int number = 0;
};

constexpr int steps = 300;
constexpr std::size_t senders = 3;

/// Checks that each stream counts up.
struct counter {
    using messages = iso::messages<step, ask>;

    coroutine operator()(step taken) {
        faults += taken.number == next[taken.stream]++ ? 0 : 1;
        if (++count % 7 == 0) {
            co_await settle();
        }
    }

    int operator()(ask) const { return faults == 0 ? count : -1; }

    std::array<int, 2 * senders> next{};
    int count = 0;
    int faults = 0;
};

coroutine send_mixed(iso::actor_ref<counter> to, std::size_t sender) {
    std::mt19937 random(static_cast<unsigned>(sender));
    std::array<int, 2> next{};
    for (int left = steps; left > 0; --left) {
        std::size_t const kind = random() % 2;
        step const sent{2 * sender + kind, next[kind]++};
        auto const way = random() % 16;
        if (way == 0 && kind == 0) {
            co_await to.async_request(sent, {.waits_for_room = true});
        } else if (way == 0) {
            co_await to.async_request(iso::urgent(sent), {.waits_for_room = true});
        } else if (kind == 0) {
            to.async_send(sent, asio::detached);
        } else {
            to.async_send(iso::urgent(sent), asio::detached);
        }
    }
}

coroutine mix() {
    auto const actor = iso::spawn_actor<counter>({.capacity = 3});
    std::vector<iso::isolate> all;
    all.reserve(senders);
    for (std::size_t sender = 0; sender < senders; ++sender) {
        all.push_back(iso::spawn(send_mixed, actor, sender));
    }
    for (iso::isolate const& each : all) {
        co_await end_of(each);
    }
    int const count = co_await actor.async_request(ask{}, {.waits_for_room = true});
    CHECK(count == steps * int{senders});
}

TEST_CASE("in any mix, each message is handled once, in order among its sender's of its kind") {
    on_both(mix);
    for (std::uint64_t seed = 1; seed <= 5; ++seed) {
        simulation({.seed = seed}).run(mix);
    }
}

}  // namespace request_options_test
