// Asio operations that an isolate's end can't cancel.

#include "faults.hpp"
#include "sockets.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <doctest/doctest.h>

#include <array>
#include <memory>
#include <optional>

namespace lingering_test {

using namespace faults;

namespace {

using sockets::stream;

struct crash {};

/// Blocking work on a pool of the application's own, which goes on until it is released.
struct offload {
    asio::awaitable<void> work(std::string const& used) const {
        begun.add();
        released.reaches(1);
        finished.add(std::ssize(used));
        co_return;
    }

    asio::awaitable<void> await_work(std::string const& used) {
        co_await asio::co_spawn(pool, work(used), asio::use_awaitable);
    }

    void finish() {
        released.add();
        pool.join();
    }

    counter begun;
    counter released;
    counter finished;
    asio::thread_pool pool{1};
};

/// Its task offloads work that uses its state, while a callback waits on a timer of its state.
struct offloader {
    using messages = iso::messages<int, crash, echo>;

    offloader(iso::shared<offload> given, counter const& destroyed)
        : elsewhere(std::move(given)), state(destroyed) {}

    void operator()(int) {
        iso::launch([this] {
            timer.async_wait([](error_code) {});
            return elsewhere->await_work(text);
        });
    }

    void operator()(crash) const { throw std::runtime_error("crash"); }
    long operator()(echo asked) const { return asked.value; }

    iso::shared<offload> elsewhere;
    tracked state;
    std::string text = std::string(100, 'x');
    asio::steady_timer timer{iso::this_isolate::executor(), 1h};
};

struct own_slot_reader {
    using messages = iso::messages<>;

    own_slot_reader(iso::transferred<stream> given, counter const& begun, counter const& destroyed)
        : state(destroyed), socket(given.open()) {
        iso::launch([this, begun, destroyed] { return read(begun, destroyed); });
    }

    asio::awaitable<void> read(counter begun, counter destroyed) {
        tracked const frame(destroyed);
        auto token = asio::bind_cancellation_slot(stop_reading.slot(), asio::use_awaitable);
        begun.add();
        co_await socket.async_read_some(asio::buffer(bytes), std::move(token));
    }

    tracked state;
    asio::cancellation_signal stop_reading;
    std::array<char, 8> bytes{};
    stream socket;
};

struct session : std::enable_shared_from_this<session> {
    explicit session(stream given) : socket(std::move(given)) {}

    void read() {
        socket.async_read_some(asio::buffer(bytes),
                               [self = shared_from_this()](error_code failed, std::size_t) {
                                   if (!failed) {
                                       self->read();
                                   }
                               });
    }

    std::array<char, 8> bytes{};
    stream socket;
};

asio::awaitable<void> read_for_ever(stream socket) {
    std::array<char, 8> bytes{};
    for (;;) {
        co_await socket.async_read_some(asio::buffer(bytes), asio::use_awaitable);
    }
}

/// Two connected sockets, of which one is for an isolate.
struct connection {
    connection() { sockets::connect_pair(ours, theirs); }

    bool is_closed_by_peer() {
        char byte = 0;
        error_code error;
        ours.non_blocking(true);
        ours.read_some(asio::buffer(&byte, 1), error);
        return error == asio::error::eof;
    }

    asio::io_context context;
    stream ours{context};
    stream theirs{context};
};

}  // namespace

TEST_CASE("work that ignores cancellation delays its own actor's restart, and nothing else") {
    auto const elsewhere = std::make_shared<offload>();
    counter const destroyed;
    reports const seen;
    iso::runtime rt(seen.options());
    auto const boss = iso::spawn_supervisor(rt, {.strategy = iso::strategy::one_for_all});
    auto const child = boss.spawn_actor<offloader>(iso::share(elsewhere), destroyed);
    auto const sibling = boss.spawn_actor<echoer>();
    journal<iso::restart_notice> const restarts;
    sibling.add_restart_listener(rt.spawn_actor<recorder<iso::restart_notice>>(restarts).port());

    child.send(0);
    REQUIRE(elsewhere->begun.reaches(1));
    child.send(crash{});
    auto answer = child.async_request(echo{1}, hang_limit, asio::use_future);

    CHECK(restarts.reaches(1));
    CHECK(sibling.blocking_request(echo{2}) == 2);
    CHECK(destroyed.get() == 0);

    elsewhere->finish();
    CHECK(get(std::move(answer)) == 1);
    CHECK(elsewhere->finished.get() == 100);
    CHECK(destroyed.get() == 1);
    CHECK(seen.diagnostics.entries().front().kind == iso::diagnostic_kind::left_pending);
}

TEST_CASE("state that is still in use when the context ends is leaked, and never touched") {
    auto const elsewhere = std::make_shared<offload>();
    counter const destroyed;
    reports const seen;
    std::optional<asio::io_context> context;
    std::optional<iso::runtime> rt;
    SUBCASE("the runtime's own") {
        rt.emplace(seen.options());
    }
    SUBCASE("a borrowed one") {
        rt.emplace(context.emplace(), seen.options());
    }
    auto const actor = rt->spawn_actor<offloader>(iso::share(elsewhere), destroyed);
    actor.send(0);
    while (context && elsewhere->begun.get() == 0) {
        context->run_one_for(1ms);
    }
    REQUIRE(elsewhere->begun.reaches(1));

    rt.reset();
    if (!context) {
        CHECK(contains(seen.diagnostics.entries().back().text, "leaked"));
    }
    context.reset();
    elsewhere->finish();

    CHECK(elsewhere->finished.get() == 100);
    CHECK(destroyed.get() == 0);
    CHECK(actor.isolate().blocking_join().reason != iso::exit_reason::error);
}

TEST_CASE(
    "a read that owns its socket is reported after a kill, and ends with its next completion") {
    connection pair;
    counter const reading;
    reports const seen;
    iso::runtime rt(seen.options());
    auto const start = [](iso::transferred<stream> given, counter const& begun, bool by_callback) {
        if (by_callback) {
            std::make_shared<session>(given.open())->read();
        } else {
            asio::co_spawn(iso::this_isolate::executor(), read_for_ever(given.open()),
                           asio::detached);
        }
        begun.add();
    };
    bool by_callback = false;
    SUBCASE("a session that owns itself") {
        by_callback = true;
    }
    SUBCASE("a coroutine from co_spawn") {}
    auto const reader =
        rt.spawn(start, iso::transfer(std::move(pair.theirs)), reading, by_callback);
    REQUIRE(reading.reaches(1));

    reader.kill();
    REQUIRE(seen.diagnostics.reaches(1));
    CHECK(seen.diagnostics.only().kind == iso::diagnostic_kind::left_pending);
    CHECK(seen.diagnostics.only().id == reader.id());

    asio::write(pair.ours, asio::buffer("x", 1));
    CHECK(eventually([&] { return pair.is_closed_by_peer(); }));
}

TEST_CASE("a callback's operation ends with the state that owns its timer, and is not reported") {
    struct waiter {
        using messages = iso::messages<echo>;

        long operator()(echo) {
            timer.async_wait([](error_code) {});
            return 0;
        }

        asio::steady_timer timer{iso::this_isolate::executor(), 1h};
    };
    reports const seen;
    iso::runtime rt(seen.options());
    auto const actor = rt.spawn_actor<waiter>();
    actor.blocking_request(echo{});
    actor.isolate().kill();
    rt.join();

    // By the time that a later one has been reported, this one would have been.
    auto const later = rt.spawn([] {
        auto const timer = std::make_shared<asio::steady_timer>(iso::this_isolate::executor(), 1h);
        timer->async_wait([timer](error_code) {});
        iso::this_isolate::exit();
    });
    REQUIRE(seen.diagnostics.reaches(1));
    CHECK(seen.diagnostics.only().id == later.id());
}

TEST_CASE(
    "an actor is destroyed to end a read on its socket that has a cancellation slot of its own") {
    connection pair;
    counter const reading;
    counter const destroyed;
    reports const seen;
    iso::runtime rt(seen.options());
    auto const actor =
        rt.spawn_actor<own_slot_reader>(iso::transfer(std::move(pair.theirs)), reading, destroyed);
    REQUIRE(reading.reaches(1));

    actor.isolate().kill();
    join(actor.isolate());
    CHECK(pair.is_closed_by_peer());
    CHECK(destroyed.reaches(2));
    CHECK(seen.diagnostics.size() == 0);
}

}  // namespace lingering_test
