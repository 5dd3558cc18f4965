// Groups, runners, and the threads that a runtime starts.

#include "harness.hpp"
#include "sockets.hpp"

#include <isolates/testing.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include <array>
#include <future>
#include <pthread.h>
#include <set>
#include <stdexcept>
#include <thread>

namespace placement_test {

using namespace harness;

namespace {

std::string thread_name() {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    return name.data();
}

struct where {
    using reply_type = std::string;
};

/// Tells the name of its thread.
struct locator {
    using messages = iso::messages<where>;

    std::string operator()(where) const { return thread_name(); }
};

/// Adds the numbers that it gets, and its stop.
struct recorder {
    using messages = iso::messages<int>;

    void operator()(int number) const { log.add(number); }
    void on_stop() const { log.add("stop"); }

    journal log;
};

iso::group new_group() {
    return iso::group(iso::group_options{});
}

/// A group whose callbacks write in `log`.
iso::group logging_group(journal const& log) {
    return iso::group({
        .name = "team",
        .data = iso::make_immutable<journal>(log),
        .on_start = [](iso::group const& team) { team.data<journal>().add("start"); },
        .on_exit =
            [](iso::group const& team, iso::exit_notice const& notice) {
                team.data<journal>().add(notice.reason == iso::exit_reason::killed ? "killed"
                                                                                   : "exit");
            },
    });
}

/// A line of isolates without end, each of which spawns the next and exits.
void pass_the_torch(int generation, iso::send_port<int> const& progress) {
    if (generation == 20) {
        progress.send(generation);
    }
    iso::spawn(pass_the_torch, generation + 1, progress);
}

/// Waits for a timer of each kind, a socket and a child, and calls `check` after each.
coroutine wait_for_everything(std::function<void()> check) {
    auto const executor = iso::this_isolate::executor();

    co_await iso::async_sleep(1ms);
    check();

    asio::steady_timer timer(executor, 1ms);
    co_await timer.async_wait(asio::use_awaitable);
    check();

    sockets::stream ours(executor);
    sockets::stream theirs(executor);
    sockets::connect_pair(ours, theirs);
    iso::after(0ms, [&] { theirs.close(); });
    co_await ours.async_wait(sockets::stream::wait_read, asio::use_awaitable);
    check();

    auto const child = iso::spawn_actor<locator>();
    std::string const place = co_await child.async_request(where{});
    CHECK(place.starts_with("iso-worker-"));
    check();
}

/// A loop of the application's, on a thread called "app".
struct app_thread {
    ~app_thread() { stop(); }

    void stop() {
        context.stop();
        if (thread.joinable()) {
            thread.join();
        }
    }

    asio::io_context context;
    std::thread thread{[this, work = asio::make_work_guard(context)] {
        pthread_setname_np(pthread_self(), "app");
        context.run();
    }};
};

}  // namespace

// Groups

TEST_CASE_FIXTURE(world, "a group's callbacks surround each member, and children inherit it") {
    iso::group const team = logging_group(log);
    rt.spawn({.group = team}, [] {
        CHECK(iso::group::current().name() == "team");
        iso::group::current().data<journal>().add("entry");
    });
    rt.join();
    CHECK(log.text() == "start entry exit");

    run([&] {
        CHECK(!iso::group::current());
        iso::group const other = new_group();
        auto const parent = [](iso::group const& own, iso::group const& foreign) {
            auto const check = [](iso::group const& mine) { CHECK(iso::group::current() == mine); };
            iso::spawn(check, own);
            iso::spawn({.group = foreign}, check, foreign);
        };
        iso::spawn({.group = team}, parent, team, other);
    });
    CHECK(team.size() == 0);
}

TEST_CASE_FIXTURE(world, "a misused group throws") {
    iso::group const team = logging_group(log);
    CHECK_THROWS_AS(team.data<int>(), iso::usage_error);
    CHECK_THROWS_AS(new_group().data<int>(), iso::usage_error);
    CHECK_THROWS_AS(iso::group().size(), iso::usage_error);
    CHECK_THROWS_AS(iso::group::current(), iso::usage_error);

    rt.spawn({.group = team}, [] {});
    iso::runtime second({.threads = 1});
    CHECK_THROWS_AS(second.spawn({.group = team}, [] {}), iso::usage_error);
    CHECK(second.metrics().isolates == 0);
}

TEST_CASE("what a group's callbacks throw is reported") {
    iso::testing::simulation sim;
    iso::group const team({
        .on_start = [](iso::group const&) { throw std::runtime_error("no start"); },
        .on_exit = [](iso::group const&, iso::exit_notice const&) { throw std::bad_cast(); },
    });
    auto const member = sim.spawn({.group = team}, [] { FAIL_CHECK("the entry ran"); });

    CHECK(member.async_join(sim.use_pending()).get().detail == "no start");
    CHECK(sim.metrics().uncaught_errors == 2);
    CHECK(sim.report().uncaught_errors.size() == 2);
    CHECK(team.size() == 0);
}

TEST_CASE_FIXTURE(world, "kill ends the members and nobody else") {
    iso::group const team = new_group();
    auto const bystander = rt.spawn_actor<locator>();
    rt.spawn({.group = team}, stay_alive);
    rt.spawn({.paused = true, .group = team}, stay_alive);
    CHECK(team.size() == 2);

    auto joined = team.async_join(asio::use_future);
    team.kill(iso::priority::immediate);
    joined.get();

    CHECK(team.size() == 0);
    CHECK(bystander.blocking_request(where{}).starts_with("iso-worker-"));
}

TEST_CASE_FIXTURE(world, "a member can't join its group, and its own immediate kill unwinds it") {
    rt.spawn({.group = logging_group(log)}, []() -> coroutine {
        iso::group const team = iso::group::current();
        auto const [error] = co_await team.async_join(no_throw);
        CHECK(error == iso::error::would_deadlock);

        team.kill(iso::priority::immediate);
        FAIL_CHECK("it went on");
    });
    rt.join();
    CHECK(log.text() == "start killed");
}

TEST_CASE_FIXTURE(world, "no child escapes a kill that races its spawn") {
    run([]() -> coroutine {
        for (int round = 0; round < 100; ++round) {
            iso::group const team = new_group();
            iso::receive_port<int> progress;
            iso::spawn({.group = team}, pass_the_torch, 0, progress.sender());
            co_await progress.async_receive();

            team.kill(round % 2 == 0 ? iso::priority::immediate : iso::priority::before_next_event);
            co_await team.async_join();
            CHECK(team.size() == 0);
        }
    });
}

TEST_CASE_FIXTURE(world, "a group's stop lets each member finish its mail, and spares others") {
    auto const stop_a_group = [](journal told) -> coroutine {
        iso::group const team = new_group();
        team.stop();  // It has no member, and no effect on later ones.
        auto const bystander = iso::spawn_actor<locator>();
        auto const member = iso::spawn_actor<recorder>({.group = team}, told);
        iso::spawn({.group = team}, stay_alive);
        member.send(1);

        team.stop();
        CHECK(member.try_send(2) == iso::error::closed);
        co_await team.async_join();
        CHECK_FALSE(bystander.is_closed());
    };
    rt.run(stop_a_group, log);
    CHECK(log.text() == "1 stop");
}

TEST_CASE("a group's shutdown finishes mail, and kills what is left after the grace period") {
    journal const log;
    iso::testing::simulation sim;
    iso::group const team = new_group();

    auto const bystander = sim.spawn_actor<locator>();
    auto const diligent = sim.spawn_actor<recorder>({.group = team}, log);
    diligent.send(1);
    CHECK(team.async_shutdown(1min, sim.use_pending()).get().killed.empty());
    CHECK(log.text() == "1 stop");
    CHECK(sim.now() < iso::time_point{} + 1s);

    sim.spawn({.name = "stuck", .paused = true, .group = team}, stay_alive);
    auto const report = team.async_shutdown(1min, sim.use_pending()).get();
    REQUIRE(report.killed.size() == 1);
    CHECK(report.killed[0].name == "stuck");
    CHECK(sim.now() >= iso::time_point{} + 1min);
    CHECK(sim.metrics().isolates == 1);
}

TEST_CASE_FIXTURE(world, "an isolate may shut a group down, and is spared if it is a member") {
    auto const shut_down = [](iso::group team, journal told) -> coroutine {
        auto const member = iso::spawn_actor<recorder>({.group = team}, told);
        member.send(1);
        auto const report = co_await team.async_shutdown(1min);
        CHECK(report.killed.empty());
        told.add(static_cast<int>(team.size()));
    };
    iso::group const team = new_group();

    rt.spawn(shut_down, team, log);
    rt.join();
    rt.spawn({.group = team}, shut_down, team, log);
    rt.join();
    CHECK(log.text() == "1 stop 0 1 stop 1");
}

TEST_CASE_FIXTURE(world, "a group that was never used has nothing to wait for") {
    iso::group const unused = new_group();
    unused.kill();
    unused.async_join(asio::use_future).get();
    CHECK(unused.async_shutdown(1min, asio::use_future).get().killed.empty());

    run([&]() -> coroutine {
        co_await unused.async_join();
        auto const report = co_await unused.async_shutdown(1min);
        CHECK(report.killed.empty());
    });
}

TEST_CASE("a group may outlive its runtime") {
    iso::group const team = new_group();
    std::future<iso::shutdown_report> begun;
    {
        iso::runtime rt({.threads = 1});
        rt.spawn({.group = team}, stay_alive);
        begun = team.async_shutdown(1min, asio::use_future);
    }
    team.kill();
    CHECK(begun.wait_for(10s) == std::future_status::ready);
    CHECK(team.async_join(asio::use_future).wait_for(10s) == std::future_status::ready);
    CHECK(team.async_shutdown(1min, asio::use_future).wait_for(10s) == std::future_status::ready);
}

// Runners

TEST_CASE("an isolate stays on its runner, and its children don't") {
    app_thread app;
    world here;
    auto const post = [&](std::function<void()> task) { asio::post(app.context, std::move(task)); };

    for (iso::runner const& place : {
             here.rt.add_runner("own"),
             here.rt.add_runner("app", app.context.get_executor()),
             here.rt.add_runner("app", asio::make_strand(app.context)),
             here.rt.add_runner("app", post),
         }) {
        auto const entry = [](std::string const& name, journal const& log) {
            return wait_for_everything([=] { log.add(thread_name() == name ? "on" : "off"); });
        };
        journal const log;
        here.rt.spawn({.runner = place}, entry, place.name(), log);
        here.rt.join();
        CHECK(log.text() == "on on on on");
    }
}

TEST_CASE("isolates on an asio::strand run inside it") {
    asio::thread_pool threads(2);
    static asio::strand<asio::thread_pool::executor_type> const* used = nullptr;
    auto const strand = asio::make_strand(threads);
    used = &strand;

    world here;
    auto const place = here.rt.add_runner("strand", strand);
    for (int i = 0; i < 10; ++i) {
        here.rt.spawn({.runner = place}, [] {
            return wait_for_everything([] { CHECK(used->running_in_this_thread()); });
        });
    }
    here.rt.join();
}

TEST_CASE("a loop runs for as long as isolates live on it, and a busy one does not starve it") {
    asio::io_context loop;
    world here;
    auto const place = here.rt.add_runner("loop", loop.get_executor());

    auto const busy = here.rt.spawn({.runner = place}, []() -> coroutine {
        for (;;) {
            co_await settle();
        }
    });
    asio::post(loop, [&] { busy.kill(); });
    here.rt.spawn(
        {.runner = place}, [](journal const& log) { iso::after(5ms, log.adder("timer")); },
        here.log);

    loop.run();
    CHECK(here.log.text() == "timer");
}

TEST_CASE("the thread that made a runner is not mistaken for its loop's") {
    app_thread app;
    world here;
    auto const place = here.rt.add_runner("app", app.context.get_executor());

    // The loop is held up until the main thread is waiting for it.
    std::promise<void> release;
    asio::post(app.context, [released = release.get_future()] { released.wait(); });
    here.rt.spawn({.runner = place}, [](journal const& log) { log.add(thread_name()); }, here.log);

    asio::steady_timer later(asio::system_executor(), 20ms);
    auto opened = later.async_wait(asio::use_future([&](error_code) { release.set_value(); }));

    SUBCASE("by a request") {
        auto const actor = here.rt.spawn_actor<locator>({.runner = place});
        CHECK_NOTHROW(actor.blocking_request(where{}));
    }
    SUBCASE("by a shutdown") {
        here.rt.shutdown();
    }
    opened.get();
    here.rt.join();
    CHECK(here.log.text() == "app");
}

TEST_CASE("the thread of a loop that has stopped finishes its isolates at shutdown") {
    asio::io_context loop;
    journal const log;
    auto rt = std::make_unique<iso::runtime>(iso::runtime_options{.threads = 1, .grace = 1h});
    auto const actor =
        rt->spawn_actor<recorder>({.runner = rt->add_runner("loop", loop.get_executor())}, log);
    rt->spawn({.runner = rt->add_runner("own")}, stay_alive);
    loop.poll();
    loop.stop();
    actor.send(1);

    SUBCASE("shutdown") {
        CHECK(rt->shutdown().killed.empty());
    }
    SUBCASE("the destructor") {
        rt.reset();
    }
    CHECK(log.text() == "1 stop");

    // The tasks that are left in the loop are harmless.
    rt.reset();
    actor.send(2);
    loop.restart();
    loop.run();
    CHECK(log.text() == "1 stop");
}

TEST_CASE("another thread ends the isolates of a stopped loop after the grace period") {
    app_thread app;
    journal const said;
    {
        iso::runtime rt({
            .threads = 1,
            .grace = 10ms,
            .on_diagnostic = [&](iso::diagnostic const& told) { said.add(told.text); },
        });
        auto const place = rt.add_runner("app", app.context.get_executor());
        auto const actor = rt.spawn_actor<locator>({.runner = place});
        CHECK(actor.blocking_request(where{}) == "app");
        app.stop();

        rt.spawn({.name = "late", .paused = true, .runner = place}, stay_alive);
    }
    CHECK(said.text().find("late") != std::string::npos);
}

TEST_CASE("a loop's own thread may not block on its isolates") {
    asio::io_context loop;
    world here;
    auto const place = here.rt.add_runner("loop", loop.get_executor());
    auto const actor = here.rt.spawn_actor<locator>({.runner = place});
    loop.poll();

    CHECK_THROWS_AS(actor.blocking_request(where{}), boost::system::system_error);
}

TEST_CASE("a join on a loop's own thread runs its isolates") {
    asio::io_context loop;
    world here;
    auto actor = here.rt.spawn_actor<recorder>(
        {.runner = here.rt.add_runner("loop", loop.get_executor())}, here.log);
    loop.poll();

    here.rt.spawn([](iso::send_port<int> const& to) { iso::after(2ms, [to] { to.send(1); }); },
                  iso::send_port<int>(actor.port()));
    actor = {};
    here.rt.join();
    CHECK(here.log.text() == "1 stop");
}

TEST_CASE_FIXTURE(world, "a runner belongs to one runtime") {
    iso::runtime second({.threads = 1});
    CHECK_THROWS_AS(rt.spawn({.runner = second.add_runner("own")}, [] {}), iso::usage_error);
    CHECK(!iso::runner());
}

// Threads

TEST_CASE("each thread is named, and runs between the hooks") {
    std::mutex mutex;
    std::multiset<std::string> started;
    std::multiset<std::string> exited;
    auto const note_in = [&mutex](std::multiset<std::string>& names) {
        return [&mutex, &names](std::string const& name) {
            std::lock_guard const lock(mutex);
            CHECK(thread_name() == name.substr(0, 15));
            names.insert(name);
        };
    };
    {
        iso::runtime rt({
            .threads = 2,
            .max_threads = 2,
            .on_thread_start = note_in(started),
            .on_thread_exit = note_in(exited),
        });
        rt.add_runner("a runner with a long name");
        rt.run([&] {
            std::lock_guard const lock(mutex);
            CHECK(started.contains(thread_name()));
            CHECK(exited.empty());
        });
    }
    CHECK(started ==
          std::multiset<std::string>{"a runner with a long name", "iso-worker-1", "iso-worker-2"});
    CHECK(exited == started);
}

TEST_CASE("what a thread hook throws is reported, and the thread goes on") {
    journal const said;
    auto const hook = [](std::string const&) { throw std::runtime_error("hook"); };
    {
        iso::runtime rt({
            .threads = 1,
            .max_threads = 1,
            .on_diagnostic = [&](iso::diagnostic const& told) { said.add(told.text); },
            .on_thread_start = hook,
            .on_thread_exit = hook,
        });
        CHECK(rt.run(thread_name) == "iso-worker-1");
    }
    std::string const once = "uncaught error outside any isolate: hook";
    CHECK(said.text() == once + " " + once);
}

TEST_CASE("a group's on_start runs again after a restart") {
    static iso::isolate_local<int> const prepared;

    struct ask {
        using reply_type = int;
    };

    struct member {
        using messages = iso::messages<int, ask>;

        void operator()(int) const { throw std::runtime_error("crash"); }
        int operator()(ask) const { return *prepared; }
    };

    iso::testing::simulation sim;
    sim.run([]() -> coroutine {
        iso::group const team({.on_start = [](iso::group const&) { *prepared = 42; }});
        auto const supervisor = iso::spawn_supervisor();
        auto const child = supervisor.spawn_actor<member>({.group = team});
        child.send(0);
        int const found = co_await child.async_request(ask{});
        CHECK(found == 42);
    });
}

TEST_CASE("a runner whose post function throws reports that, and tries again") {
    asio::thread_pool loop(1);
    journal const said;
    std::atomic<bool> has_thrown = false;
    iso::runtime rt{
        {.threads = 1, .on_diagnostic = [&](iso::diagnostic const& each) { said.add(each.text); }}};
    iso::runner const ui = rt.add_runner("ui", [&](std::function<void()> task) {
        if (!has_thrown.exchange(true)) {
            throw std::runtime_error("the queue is full");
        }
        asio::post(loop, std::move(task));
    });

    rt.spawn({.runner = ui}, [] {});
    rt.join();
    CHECK(said.text().find("the queue is full") != std::string::npos);
}

}  // namespace placement_test
