// Who gets a turn when: new isolates, backlogs, blocked workers, and a thread that is busy alone.
#include "faults.hpp"
#include "scale.hpp"

#include <isolates/scheduler/pool/detail/width_trial.hpp>

#include <boost/asio/steady_timer.hpp>
#include <doctest/doctest.h>

#include <atomic>
#include <future>
#include <random>

namespace scheduling_test {

using namespace faults;

void outlast_slice() {
    auto const end = std::chrono::steady_clock::now() + 3ms;
    while (std::chrono::steady_clock::now() < end) {
    }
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
    // Each stroke spawns two. Taking turns with the chain would start one in 32.
    CHECK(rt.run([&] { return started.get() > strokes.get(); }));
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

/// The share of samples that a load spends on one worker, given its steps a millisecond.
double narrow_share(std::uint64_t on_one, std::uint64_t on_four) {
    iso::detail::width_trial trial;
    bool narrow = false;
    int narrow_samples = 0;
    for (int sample = 0; sample < 10'000; ++sample) {
        narrow = trial.wants_one_worker({narrow ? 1U : 4U, narrow ? on_one : on_four});
        narrow_samples += narrow ? 1 : 0;
    }
    return narrow_samples / 10'000.0;
}

TEST_CASE("a pool runs on one worker only for as long as that gets more done") {
    CHECK(narrow_share(50'000, 20'000) > 0.98);
    CHECK(narrow_share(50'000, 120'000) < 0.02);
    CHECK(narrow_share(1'000, 20'000) < 0.01);
    CHECK(narrow_share(3'000, 2'000) == 0);

    // Whatever came before, long handlers or a blocked worker bring all workers back at once.
    std::mt19937 random(7);
    iso::detail::width_trial trial;
    for (int round = 0; round < 1'000; ++round) {
        bool narrow = false;
        for (auto left = random() % 50; left > 0; --left) {
            narrow = trial.wants_one_worker({narrow ? 1U : 2U, 8'000 + random() % 50'000});
        }
        iso::detail::width_trial::sample const hard{1, round % 2 == 0 ? 100U : 50'000U,
                                                    round % 2 != 0};
        REQUIRE_FALSE(trial.wants_one_worker(hard));
    }
}

}  // namespace scheduling_test
