#include "faults.hpp"
#include "scale.hpp"
#include "sockets.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <doctest/doctest.h>

#include <optional>

namespace ending_test {

using namespace faults;

namespace {

using sockets::stream;
using steps = std::vector<std::string>;

/// Writes a word in a journal when it is destroyed.
struct epitaph {
    ~epitaph() { record(word); }

    journal<std::string> record;
    char const* word;
};

struct crash {};

struct reader {
    using messages = iso::messages<crash>;

    reader(iso::transferred<stream> given, journal<std::string> const& log) : state{log, "state"} {
        iso::launch([this, socket = given.open()]() mutable { return read(std::move(socket)); });
    }

    asio::awaitable<void> read(stream socket) const {
        epitaph const frame{state.record, "frame"};
        char byte = 0;
        state.record("reading");
        co_await socket.async_read_some(asio::buffer(&byte, 1), asio::as_tuple(asio::deferred));
        state.record("resumed");
    }

    void operator()(crash) const { throw std::runtime_error("crash"); }

    epitaph state;
};

/// Has `log` told "notice" at the very moment of the exit notice.
std::future<iso::exit_notice> watch(iso::isolate const& watched, journal<std::string> const& log) {
    return watched.async_join(asio::use_future([log](error_code, iso::exit_notice notice) {
        log("notice");
        return notice;
    }));
}

bool is_closed_by_peer(stream& socket) {
    char byte = 0;
    error_code error;
    socket.non_blocking(true);
    socket.read_some(asio::buffer(&byte, 1), error);
    return error == asio::error::eof;
}

}  // namespace

TEST_CASE("however an isolate ends: frames, then state, then the notice, and the socket closes") {
    journal<std::string> const log;
    asio::io_context context;
    stream ours(context);
    stream theirs(context);
    sockets::connect_pair(ours, theirs);

    iso::runtime rt(reports().options());
    auto actor = rt.spawn_actor<reader>(iso::transfer(std::move(theirs)), log);
    auto notice = watch(actor.isolate(), log);
    REQUIRE(log.reaches(1));

    steps expected{"reading", "frame", "state", "notice"};
    auto reason = iso::exit_reason::normal;
    SUBCASE("idleness") {
        actor = {};
        asio::write(ours, asio::buffer("x", 1));
        expected.insert(expected.begin() + 1, "resumed");
    }
    SUBCASE("error") {
        actor.send(crash{});
        reason = iso::exit_reason::error;
    }
    SUBCASE("kill") {
        actor.isolate().kill();
        reason = iso::exit_reason::killed;
    }
    SUBCASE("kill while paused") {
        actor.isolate().pause();
        actor.isolate().kill(iso::priority::immediate);
        reason = iso::exit_reason::killed;
    }
    SUBCASE("stop") {
        actor.stop();
    }
    SUBCASE("shutdown") {
        CHECK(rt.shutdown(1h).killed.empty());
    }

    CHECK(get(std::move(notice)).reason == reason);
    CHECK(is_closed_by_peer(ours));
    rt.join();
    CHECK(log.entries() == expected);
}

TEST_CASE("a kill races the completion of a coroutine") {
    auto const finish_soon = [](counter waiting, long way, tracked) -> asio::awaitable<void> {
        asio::steady_timer io(iso::this_isolate::executor(), 1us * (way % 50));
        auto const child = iso::spawn_actor<echoer>();
        waiting.add();
        if (way % 4 == 0) {
            co_await io.async_wait(asio::use_awaitable);
        } else if (way % 4 == 1) {
            co_await asio::post(iso::this_isolate::executor(), asio::deferred);
        } else if (way % 4 == 2) {
            co_await child.async_request(echo{});
        } else {
            co_await iso::async_sleep(1us * (way % 50));
        }
    };
    long const count = scaled(20'000);
    journal<iso::exit_notice> const notices;
    counter const waiting;
    counter const destroyed;
    iso::runtime rt(reports().options());
    auto listener = rt.spawn_actor<recorder<iso::exit_notice>>(notices);

    for (long i = 1; i <= count; ++i) {
        auto const victim =
            rt.spawn({.on_exit = listener}, finish_soon, waiting, i, tracked(destroyed));
        REQUIRE(waiting.reaches(i));
        victim.kill(i % 3 == 0 ? iso::priority::before_next_event : iso::priority::immediate);
        REQUIRE(notices.reaches(i));
        REQUIRE(destroyed.get() == i);
    }
    listener = {};
    rt.join();

    CHECK(notices.size() == count);
    CHECK(rt.metrics().uncaught_errors == 0);
}

TEST_CASE("an exit listener that races the exit is told exactly once") {
    long const count = scaled(100'000);
    journal<long> const told;
    iso::runtime rt;
    auto listener = rt.spawn_actor<recorder<long>>(told);

    for (long i = 0; i < count; ++i) {
        auto const racer = rt.spawn([] {});
        if (i % 3 == 0) {
            racer.kill(iso::priority::immediate);
        }
        if (i % 2 == 0) {
            std::this_thread::yield();
        }
        racer.add_exit_listener(listener, i);
    }
    listener = {};
    rt.join();

    auto all = told.entries();
    std::ranges::sort(all);
    CHECK(std::ssize(all) == count);
    CHECK(std::ranges::adjacent_find(all) == all.end());
}

TEST_CASE("a kill overtakes a long backlog, but only with the right capability") {
    struct slow {
        using messages = iso::messages<long>;

        slow(counter const& begun, counter const& allowed) : started(begun), permits(allowed) {}

        void operator()(long number) const {
            started.add();
            permits.reaches(number);
        }

        counter started;
        counter permits;
    };
    long const count = scaled(1'000'000);
    counter const started;
    counter const permits;
    iso::runtime rt({.on_dead_letter = [](iso::dead_letter const&) {}});
    auto const actor = rt.spawn_actor<slow>(started, permits);
    for (long number = 1; number <= count; ++number) {
        actor.send(number);
    }
    iso::isolate const target = actor.isolate();

    for (iso::capability const wrong : {iso::capability{}, *target.pause_capability()}) {
        iso::isolate(target.control_port(), {}, wrong).kill(iso::priority::immediate);
    }
    permits.add(2);
    REQUIRE(started.reaches(3));
    CHECK(rt.metrics().refused_control == 2);

    SUBCASE("immediate") {
        target.kill(iso::priority::immediate);
    }
    SUBCASE("before the next event") {
        target.kill();
    }
    permits.add(count);
    rt.join();

    CHECK(started.get() == 3);
    CHECK(std::cmp_equal(rt.metrics().dead_letters, count - 3));
}

TEST_CASE("swallowing a kill neither undoes it nor lets anything out") {
    auto const defy = [](iso::send_port<long> const& out, counter const& started) {
        stay_alive();
        try {
            started.add();
            for (;;) {
                iso::this_isolate::checkpoint();
            }
        } catch (...) {
            out.send(1L);
        }
        iso::spawn([](iso::send_port<long> const& port) { port.send(2L); }, out);
        iso::this_isolate::handle().ping(out, 3L);
        iso::schedule_microtask([started] { started.add(); });
        iso::after(0s, [started] { started.add(); });
    };
    journal<long> const escaped;
    counter const started;
    reports const seen;
    iso::runtime rt(seen.options());
    auto const victim = rt.spawn(defy, rt.spawn_actor<recorder<long>>(escaped).port(), started);
    REQUIRE(started.reaches(1));

    victim.kill(iso::priority::immediate);
    rt.join();

    CHECK(join(victim).reason == iso::exit_reason::killed);
    CHECK(escaped.size() == 0);
    CHECK(started.get() == 1);
    CHECK(seen.diagnostics.size() == 0);
}

TEST_CASE("a handler that swallows its exit gives no reply") {
    struct quitter {
        using messages = iso::messages<echo>;

        long operator()(echo) const {
            try {
                iso::this_isolate::exit();
            } catch (...) {
                return 1;
            }
        }
    };
    iso::runtime rt;
    auto const actor = rt.spawn_actor<quitter>();

    CHECK(error_of([&] { actor.blocking_request(echo{}); }) == iso::error::died);
    CHECK(join(actor.isolate()).reason == iso::exit_reason::normal);
}

TEST_CASE("an operation that ignores cancellation delays the notice, but not for ever") {
    journal<std::string> const log;
    std::function<void()> complete;
    iso::runtime rt;

    auto const wait_deafly = [&]() -> asio::awaitable<void> {
        epitaph const frame{log, "frame"};
        iso::this_isolate::handle().kill();
        auto const keep = [&](auto handler) {
            complete = [kept = std::make_shared<decltype(handler)>(std::move(handler))] {
                asio::post(std::move(*kept));
            };
        };
        co_await asio::async_initiate<asio::use_awaitable_t<> const&, void()>(keep,
                                                                              asio::use_awaitable);
        log("resumed");
    };
    CHECK(error_of([&] { rt.run(wait_deafly); }) == iso::error::died);
    rt.join();
    CHECK(log.size() == 0);

    SUBCASE("it completes later") {
        complete();
    }
    SUBCASE("it is dropped later") {
        complete = nullptr;
    }
    REQUIRE(log.reaches(1));
    CHECK(log.only() == "frame");
}

TEST_CASE("a long chain of actors, each held by the next one's mail, ends without recursion") {
    struct holder {
        using messages = iso::messages<iso::actor_ref<holder>>;

        void operator()(iso::actor_ref<holder> other) { held = std::move(other); }

        iso::actor_ref<holder> held;
    };
    iso::runtime rt;
    iso::actor_ref<holder> last;
    for (long i = 0; i < scaled(200'000); ++i) {
        auto next = rt.spawn_actor<holder>();
        next.send(std::move(last));
        last = std::move(next);
    }

    last = {};
    rt.join();

    CHECK(rt.metrics().isolates == 0);
}

}  // namespace ending_test
