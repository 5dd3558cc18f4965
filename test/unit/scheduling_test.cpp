// Who gets a turn when: new isolates, backlogs, control, and work behind a blocked worker.
#include "faults.hpp"
#include "scale.hpp"

#include <boost/asio/steady_timer.hpp>
#include <doctest/doctest.h>

#include <atomic>
#include <future>
#include <random>
#include <vector>

namespace scheduling_test {

using namespace faults;

void work_for(std::chrono::microseconds length) {
    auto const end = std::chrono::steady_clock::now() + length;
    while (std::chrono::steady_clock::now() < end) {
    }
}

void outlast_slice() {
    work_for(3ms);
}

/// Keeps a worker busy with tiny events, by mail to a child and back. It counts the rounds.
struct chatter {
    using messages = iso::messages<long, echo>;

    struct mirror {
        using messages = iso::messages<long>;

        explicit mirror(iso::send_port<long> to) : back(std::move(to)) {}

        void operator()(long round) const { back.send(round); }

        iso::send_port<long> back;
    };

    explicit chatter(counter const& each_thousand) : thousands(each_thousand) {}

    void on_start() {
        partner = iso::spawn_actor<mirror>(iso::send_port<long>(iso::self(this)));
        partner.send(0L);
    }

    void operator()(long round) {
        if (round != rounds++) {
            throw std::runtime_error("a message was lost or repeated");
        }
        if (rounds % 1'000 == 0) {
            thousands.add();
        }
        partner.send(rounds);
    }

    long operator()(echo asked) { return visits += asked.value; }

    counter thousands;
    iso::send_port<long> partner;
    long rounds = 0;
    long visits = 0;
};

void grow_tree(int depth, counter const& unstarted, journal<long> const& leaves_saw) {
    unstarted.add(-1);
    if (depth == 0) {
        leaves_saw(unstarted.get());
        return;
    }
    for (int child = 0; child < 10; ++child) {
        unstarted.add();
        iso::spawn(grow_tree, depth - 1, unstarted, leaves_saw);
    }
}

/// Leaves a sibling waiting in each generation, until `done` is raised.
void descend(counter const& done, counter const& siblings) {
    if (done.get() == 0) {
        iso::spawn([] {});
        iso::spawn(descend, done, siblings);
        iso::spawn([](counter const& started) { started.add(); }, siblings);
    }
}

TEST_CASE("a tree of spawns is not all in memory at once") {
    counter const unstarted;
    journal<long> const leaves_saw;
    iso::runtime rt{{.threads = 1, .max_threads = 1}};
    unstarted.add();
    rt.spawn(grow_tree, 4, unstarted, leaves_saw);
    rt.join();

    std::vector<long> const seen = leaves_saw.entries();
    REQUIRE(seen.size() == 10'000);
    CHECK(*std::max_element(seen.begin(), seen.end()) < 5'000);
}

TEST_CASE("an endless line of descendants does not keep their siblings from starting") {
    counter const done;
    iso::runtime rt{{.threads = 1, .max_threads = 1}};
    counter const siblings;
    rt.spawn(descend, done, siblings);

    CHECK(siblings.reaches(5'000));
    done.add();
}

/// One of two that keep a worker in one chain of messages.
struct player {
    using messages = iso::messages<iso::send_port<int>, int>;

    player(counter const& all_strokes, counter const& all_started, bool slow)
        : strokes(all_strokes), started(all_started), is_slow(slow) {}

    void operator()(iso::send_port<int> given) { other = std::move(given); }

    void operator()(int spawns) const {
        strokes.add();
        other.send(spawns);
        for (int i = 0; i < spawns; ++i) {
            iso::spawn([](counter const& count) { count.add(); }, started);
        }
        if (is_slow) {
            outlast_slice();
        }
    }

    counter strokes;
    counter started;
    bool is_slow;
    iso::send_port<int> other;
};

struct rally_world {
    void start(int spawns, bool is_slow) {
        first = rt.spawn_actor<player>(strokes, started, is_slow);
        auto const second = rt.spawn_actor<player>(strokes, started, is_slow);
        first.send(iso::send_port<int>(second));
        second.send(iso::send_port<int>(first));
        first.send(spawns);
    }

    counter strokes;
    counter started;
    iso::runtime rt{reports().options({.threads = 1, .max_threads = 1, .grace = 0s})};
    iso::actor_ref<player> first;
};

TEST_CASE_FIXTURE(rally_world, "what a chain of messages spawns does not pile up") {
    start(2, false);
    REQUIRE(strokes.reaches(20'000));
    long const waiting = rt.run([&] { return 2 * strokes.get() - started.get(); });
    CHECK(waiting < 5'000);
}

TEST_CASE_FIXTURE(rally_world, "a chain of long handlers does not hold up mail from outside") {
    journal<long> const seen;
    start(0, true);
    REQUIRE(strokes.reaches(2));

    for (int i = 0; i < 20; ++i) {
        rt.spawn([](counter const& all, journal<long> const& record) { record(all.get()); },
                 strokes, seen);
    }
    long const before = strokes.get();
    REQUIRE(seen.reaches(20));
    CHECK(seen.entries().back() - before < 300);
}

TEST_CASE("a plain handler of the context may wait for what it has posted to an isolate") {
    counter const ran;
    std::promise<bool> outcome;
    iso::runtime rt{{.threads = 2}};
    std::optional<boost::asio::steady_timer> later;
    rt.run([&] {
        auto const executor = iso::this_isolate::executor();
        auto const work = boost::asio::make_work_guard(executor);
        later.emplace(boost::asio::query(executor, boost::asio::execution::context), 20ms);
        later->async_wait([&, executor, work](boost::system::error_code) {
            boost::asio::post(executor, [ran] { ran.add(); });
            outcome.set_value(ran.reaches(1));
        });
    });
    CHECK(outcome.get_future().get());
}

TEST_CASE("what a blocked handler has woken runs, although no thread is idle") {
    counter const thousands;
    journal<long> const arrived;
    iso::runtime rt(reports().options({.threads = 2, .max_threads = 2}));
    auto const receiver = rt.spawn_actor<recorder<long>>(arrived);
    auto const busy = rt.spawn_actor<chatter>(thousands);
    REQUIRE(thousands.reaches(1));

    for (long round = 1; round <= 10; ++round) {
        REQUIRE(rt.run([&] {
            receiver.send(round);
            iso::spawn([](journal<long> const& record) { record(0); }, arrived);
            return arrived.reaches(2 * round);
        }));
    }
    busy.isolate().kill();
}

TEST_CASE("threads that visit a busy one now and then lose nothing, and disturb nothing") {
    counter const thousands;
    reports const said;
    iso::runtime rt(said.options({.threads = 2}));
    auto const busy = rt.spawn_actor<chatter>(thousands);

    long const visits = scaled(2'000, 200);
    for (long visit = 1; visit <= visits; ++visit) {
        REQUIRE(thousands.reaches(thousands.get() + (visit % 2 == 0 ? 3 : 30)));
        long answer = 0;
        std::thread([&answer, copy = busy] { answer = copy.blocking_request(echo{1}); }).join();
        REQUIRE(answer == visit);
    }

    CHECK(said.diagnostics.size() == 0);
    busy.isolate().kill();
    CHECK(busy.isolate().blocking_join().reason == iso::exit_reason::killed);
}

/// Its handlers outlast a slice. Message 1 waits until the test has seen it.
struct plodder {
    using messages = iso::messages<int>;

    plodder(counter const& handled, counter const& meeting, journal<long> const& ends)
        : total(handled), met(meeting), at_end(ends) {}

    ~plodder() { at_end(total.get()); }

    void operator()(int message) const {
        total.add();
        if (message == 1) {
            met.add();
            met.reaches(2);
        }
        outlast_slice();
    }

    counter total;
    counter met;
    journal<long> at_end;
};

TEST_CASE("a kill that comes during a long handler does not wait for the other backlogs") {
    counter const handled;
    counter const meeting;
    journal<long> const ends;
    iso::runtime rt(reports().options({.threads = 1, .max_threads = 1, .grace = 0s}));

    auto const victim = rt.run([&] {
        iso::actor_ref<plodder> last;
        for (int i = 0; i < 40; ++i) {
            bool const is_victim = i == 39;
            last = iso::spawn_actor<plodder>(handled, meeting, is_victim ? ends : journal<long>());
            for (int const message : {0, is_victim ? 1 : 0, 0, 0, 0, 0}) {
                last.send(message);
            }
        }
        return last.isolate();
    });
    REQUIRE(meeting.reaches(1));
    long const before = handled.get();
    victim.kill(iso::priority::immediate);
    meeting.add();

    REQUIRE(ends.reaches(1));
    CHECK(ends.only() - before < 5);
}

TEST_CASE("an isolate whose first turn meets the end of a slice does not wait for every backlog") {
    counter const handled;
    counter const meeting;
    journal<long> const ends;
    iso::runtime rt(reports().options({.threads = 1, .max_threads = 1, .grace = 0s}));

    meeting.add(2);  // So that message 1 only counts.
    rt.run([&] {
        for (int i = 0; i < 40; ++i) {
            auto const other = iso::spawn_actor<plodder>(handled, meeting, journal<long>());
            other.send(1);
            for (int message = 0; message < 1'000; ++message) {
                other.send(0);
            }
        }
    });
    REQUIRE(meeting.reaches(2 + 40));
    REQUIRE(handled.reaches(handled.get() + 100));  // By now all of them have had their share.

    rt.spawn(
        [](counter const& all, counter const& met, journal<long> const& record) {
            iso::schedule_microtask([all, record] { record(all.get()); });
            plodder(all, met, record)(0);
        },
        handled, meeting, ends);

    REQUIRE(ends.reaches(2));
    CHECK(ends.entries()[1] - ends.entries()[0] < 20);
}

/// Always has mail, and counts its events. Each of them works for a while, or spawns children that
/// do.
struct hog {
    using messages = iso::messages<int>;

    hog(counter const& all_events, journal<long> const& ends, int spawns_per_event = 0,
        counter const& all_started = {})
        : events(all_events), at_end(ends), spawns(spawns_per_event), started(all_started) {}

    ~hog() { at_end(events.get()); }

    void on_start() { iso::self(this).send(0); }

    void operator()(int) {
        events.add();
        for (int i = 0; i < spawns; ++i) {
            iso::spawn(
                [](counter const& count) {
                    work_for(10us);
                    count.add();
                },
                started);
        }
        work_for(spawns == 0 ? 20us : 0us);
        iso::self(this).send(0);
    }

    counter events;
    journal<long> at_end;
    int spawns;
    counter started;
};

struct one_thread {
    counter events;
    journal<long> ends;
    iso::runtime rt{reports().options({.threads = 1, .max_threads = 1, .grace = 0s})};
};

TEST_CASE_FIXTURE(one_thread, "what an actor with endless mail spawns does not pile up") {
    counter const started;
    auto const spawner = rt.spawn_actor<hog>(events, ends, 2, started);
    REQUIRE(events.reaches(5'000));
    CHECK(rt.run([&] { return 2 * events.get() - started.get(); }) < 2'000);
}

TEST_CASE_FIXTURE(one_thread, "a kill does not wait for a round of the busy actors") {
    std::vector<iso::actor_ref<hog>> hogs(500);
    for (auto& each : hogs) {
        each = rt.spawn_actor<hog>(events, ends);
    }
    REQUIRE(events.reaches(4'000));

    for (long round = 0; round < 5; ++round) {
        iso::isolate const victim = hogs[static_cast<std::size_t>(round * 100)].isolate();
        long const before = rt.run([&] {
            victim.kill(iso::priority::immediate);
            return events.get();
        });
        REQUIRE(ends.reaches(round + 1));
        CHECK(ends.entries().back() - before < 20);
    }
}

TEST_CASE_FIXTURE(one_thread, "a kill overtakes the mail that a plain thread has sent to others") {
    counter const gate;
    journal<long> const arrived;
    std::vector<iso::actor_ref<recorder<long>>> others(2'000);
    for (auto& each : others) {
        each = rt.spawn_actor<recorder<long>>(arrived);
    }
    auto const victim = rt.spawn(
        [](journal<long> const& seen, journal<long> const& record) {
            std::shared_ptr<void> const witness(nullptr, [=](void*) { record(seen.size()); });
            iso::after(1h, [witness] {});
        },
        arrived, ends);
    rt.spawn(
        [](counter const& meeting) {
            meeting.add();
            meeting.reaches(2);
        },
        gate);
    REQUIRE(gate.reaches(1));

    for (auto const& each : others) {
        each.send(1L);
    }
    victim.kill(iso::priority::immediate);
    gate.add();

    REQUIRE(ends.reaches(1));
    CHECK(ends.only() < 20);
}

TEST_CASE_FIXTURE(one_thread, "an isolate that always has control to serve starves nobody") {
    auto const pinged = rt.spawn_actor<hog>(counter(), ends);
    rt.spawn(
        [](iso::isolate target) -> asio::awaitable<void> {
            for (iso::receive_port<int> pongs;;) {
                target.ping(pongs.sender(), 0);
                co_await pongs.async_receive();
            }
        },
        pinged.isolate());
    auto const bystander = rt.spawn_actor<hog>(events, ends);

    CHECK(events.reaches(1'000));
}

TEST_CASE_FIXTURE(rally_world, "many isolates that are woken at once wait for few long handlers") {
    constexpr long count = 1'000;
    journal<long> const seen;
    auto const note = [](counter const& all, journal<long> const& record) { record(all.get()); };
    start(0, true);
    REQUIRE(strokes.reaches(2));

    SUBCASE("by a plain thread") {
        for (long i = 0; i < count; ++i) {
            rt.spawn(note, strokes, seen);
        }
    }
    SUBCASE("by timers") {
        rt.run([&] {
            for (long i = 0; i < count; ++i) {
                iso::spawn(
                    [](counter const& all, journal<long> const& record) {
                        iso::after(1ms, [all, record] { record(all.get()); });
                    },
                    strokes, seen);
            }
        });
    }
    long const before = strokes.get();
    REQUIRE(seen.reaches(count));
    CHECK(seen.entries().back() - before < count / 2);
}

TEST_CASE("a timer fires while the worker that has armed it is blocked") {
    counter const thousands;
    iso::runtime_options options{.threads = 2, .max_threads = 2, .grace = 0s};
    bool is_busy = false;
    SUBCASE("beside an idle worker") {}
    SUBCASE("beside a busy one") {
        is_busy = true;
    }
    SUBCASE("beside its replacement") {
        options = {.threads = 1, .grace = 0s};
    }
    iso::runtime rt(reports().options(options));
    auto const busy = is_busy ? rt.spawn_actor<chatter>(thousands) : iso::actor_ref<chatter>();

    static constexpr auto round_length = 2ms;
    for (long round = 0; round < 20; ++round) {
        counter const fired;
        rt.spawn(
            [](counter const& count) {
                iso::after(round_length, [count] { count.add(); });
                iso::spawn([](counter const& awaited) { awaited.add(awaited.reaches(1)); }, count);
            },
            fired);
        REQUIRE(fired.reaches(2));
    }
}

TEST_CASE("a handler of the context that dispatches to an isolate and goes on holds up no other") {
    counter const progress;
    iso::runtime rt({.threads = 3, .max_threads = 3});
    auto const other = rt.spawn_actor<echoer>();
    std::jthread asker(
        [&] { progress.add(progress.reaches(1) ? other.blocking_request(echo{1}) : 0); });
    std::optional<asio::steady_timer> later;
    rt.run([&] {
        auto const executor =
            asio::prefer(iso::this_isolate::executor(), asio::execution::outstanding_work.tracked);
        later.emplace(asio::query(executor, asio::execution::context), 20ms);
        later->async_wait([executor, progress](error_code) {
            asio::dispatch(executor, [progress] { progress.add(); });
            progress.add(progress.reaches(2) ? 1 : 0);
        });
    });
    asker.join();
    CHECK(progress.get() == 3);
}

TEST_CASE_FIXTURE(one_thread, "an isolate does not wait for its sibling's tree of spawns") {
    counter const unstarted;
    journal<long> const leaves_saw;
    rt.spawn(
        [](counter const& count, journal<long> const& leaves, journal<long> const& record) {
            iso::spawn(grow_tree, 4, count, leaves);
            iso::spawn(
                [](journal<long> const& seen, journal<long> const& note) { note(seen.size()); },
                leaves, record);
        },
        unstarted, leaves_saw, ends);

    REQUIRE(ends.reaches(1));
    CHECK(ends.only() < 5'000);
}

TEST_CASE("a shutdown that runs a borrowed context's isolates itself gives each its turns") {
    counter const events;
    journal<long> const ends;
    journal<long> const arrived;
    asio::io_context context;
    iso::runtime rt(context, reports().options());
    auto const endless = rt.spawn_actor<hog>(events, ends);
    auto const finite = rt.spawn_actor<recorder<long>>(arrived);
    for (long i = 0; i < 5'000; ++i) {
        finite.send(i);
    }
    while (arrived.size() == 0 || events.get() == 0) {
        context.run_one();
    }

    std::jthread const ends_the_hog([&] {
        arrived.reaches(5'000);
        endless.isolate().kill();
    });
    CHECK(rt.shutdown(hang_limit).killed.empty());
    CHECK(arrived.size() == 5'000);
}

TEST_CASE("a blocked worker is replaced although another still runs") {
    counter const thousands;
    counter const released;
    iso::runtime rt(reports().options({.threads = 2, .grace = 0s}));
    auto const busy = rt.spawn_actor<chatter>(thousands);
    rt.spawn([](counter const& awaited) { awaited.reaches(1); }, released);

    CHECK(eventually([&] { return rt.metrics().threads > 2; }));
    released.add();
}

/// Passes a token on, by a way that the token's own random numbers choose.
void wander(std::minstd_rand random, int hops_left, counter const& finished) {
    if (hops_left == 0) {
        finished.add();
        return;
    }
    auto const way = random() % 5;
    auto const go_on = [=] { wander(random, hops_left - 1, finished); };
    if (way == 0) {
        iso::after(std::chrono::microseconds(random() % 300), go_on);
    } else if (way == 1) {
        iso::spawn([](unsigned seed, int left,
                      counter const& count) { wander(std::minstd_rand(seed), left, count); },
                   static_cast<unsigned>(random()), hops_left - 1, finished);
    } else if (way == 2) {
        auto const asked = iso::spawn_actor<echoer>();
        asked.isolate().set_errors_fatal(true);
        asked.async_request(echo{}, [go_on](error_code, long) { go_on(); });
    } else if (way == 3) {
        work_for(std::chrono::microseconds(random() % 120));
        iso::schedule_microtask(go_on);
    } else {
        auto io = std::make_shared<asio::steady_timer>(iso::this_isolate::executor(), 20us);
        io->async_wait([io, go_on](error_code) { go_on(); });
    }
}

TEST_CASE("no wake-up is lost, whatever mixture of work a pool of any size gets") {
    for (unsigned seed = 1; seed <= static_cast<unsigned>(scaled(300)); ++seed) {
        CAPTURE(seed);
        std::minstd_rand random(seed);
        std::size_t const threads = 1 + random() % 6;
        long const tokens = 1 + static_cast<long>(random() % 8);
        counter const finished;
        iso::runtime rt({.threads = threads, .max_threads = threads});

        for (long token = 0; token < tokens; ++token) {
            rt.spawn([](unsigned own,
                        counter const& count) { wander(std::minstd_rand(own), 40, count); },
                     static_cast<unsigned>(random()), finished);
        }
        REQUIRE(finished.reaches(tokens));
    }
}

TEST_CASE("restart::always is refused without a supervisor") {
    iso::runtime rt;
    CHECK_THROWS_AS(rt.spawn({.restart = iso::restart::always}, [] {}), iso::usage_error);
}

TEST_CASE("blocking_join gives the notice, and is refused where it could deadlock") {
    iso::runtime rt(reports().options());
    auto const failed = rt.spawn([] { throw std::runtime_error("boom"); });

    CHECK(failed.blocking_join().detail == "boom");
    CHECK(failed.blocking_join().reason == iso::exit_reason::error);
    CHECK(rt.run([&] { return error_of([&] { failed.blocking_join(); }); }) ==
          iso::error::would_deadlock);
    CHECK_THROWS_AS(iso::isolate().blocking_join(), iso::usage_error);
}

}  // namespace scheduling_test
