// What a full port does with its own isolate's mail, with large messages and with moved ones.

#include "both.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/use_future.hpp>

#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <variant>
#include <vector>

namespace capacity_test {

using namespace harness;
using iso::error;

/// It claims memory that it does not take, so that a test can fill a gigabyte.
struct ballast {
    std::size_t footprint() const noexcept { return bytes; }

    std::size_t bytes = 0;
    std::string keeps_it_from_being_trivial{};
};

struct heavy_question {
    using reply_type = void;
    ballast load;
};

struct nested {
    int id = 0;
    std::map<int, std::vector<std::optional<ballast>>> parts;
};

using box = std::unique_ptr<int>;

struct parcel {
    box content;
};

template <class... Ms>
struct sink {
    using messages = iso::messages<Ms...>;

    template <class M>
    void operator()(M const&) const {}
};

constexpr std::size_t megabyte = 1'000'000;

/// How many of the messages that `make` gives a port takes, or `most`.
template <class Port, class Make>
std::size_t fill(Port const& port, Make make, std::size_t most) {
    std::size_t taken = 0;
    while (taken < most && !port.try_send(make())) {
        ++taken;
    }
    return taken;
}

// An isolate's own mail

struct tick {};
struct awaited_tick {};

struct ticks {
    using reply_type = int;
};

struct ticker {
    using messages = iso::messages<int, awaited_tick, tick, ticks>;

    void operator()(int times) {
        auto const own = iso::self(this);
        for (int i = 0; i < times; ++i) {
            own.send(tick{});
        }
        CHECK(own.try_send(tick{}) == error::full);
    }

    coroutine operator()(awaited_tick) {
        auto const own = iso::self(this);
        for (int i = 0; i < 5; ++i) {
            co_await own.async_send(tick{});
        }
    }

    void operator()(tick) { ++count; }
    int operator()(ticks) const { return count; }

    int count = 0;
};

asio::awaitable<int> ticks_of(iso::actor_ref<ticker> asked) {
    co_await asked.async_send(tick{});  // With room for one, this follows all the others.
    for (;;) {
        auto const [failure, count] = co_await asked.async_request(ticks{}, no_throw);
        if (failure != error::full) {
            co_return count - 1;
        }
        co_await served(asked.isolate());
    }
}

TEST_CASE("an actor's sends to itself need no room, even if others are waiting for it") {
    on_both([]() -> coroutine {
        auto const actor = iso::spawn_actor<ticker>({.paused = true, .capacity = 1});
        actor.send(10);
        actor.async_send(awaited_tick{}, [](error_code failure) { CHECK_FALSE(failure); });
        CHECK_THROWS_AS(actor.send(tick{}), boost::system::system_error);

        resume_newborn(actor.isolate());
        int const count = co_await ticks_of(actor);
        CHECK(count == 15);
    });
}

TEST_CASE("an isolate's sends to its own port need no room, but a runaway is stopped") {
    iso::runtime rt({.threads = 1, .on_dead_letter = [](iso::dead_letter const&) {}});
    rt.run([] {
        iso::receive_port<char> const port(10);
        auto const own = port.sender();
        int sent = 0;
        auto const run_away = [&] {
            for (; sent < 2'000'000; ++sent) {
                own.send('x');
            }
        };
        CHECK_THROWS_AS(run_away(), boost::system::system_error);
        CHECK(sent == 1'000'010);
    });
}

// The default capacity, in bytes

TEST_CASE("the default capacity takes about a gigabyte of messages, small or large") {
    outside_both([](iso::runtime& rt) {
        for (std::size_t const bytes : {megabyte / 50, megabyte, 50 * megabyte}) {
            CAPTURE(bytes);
            auto const full = rt.spawn_actor<sink<ballast>>({.paused = true});
            std::size_t const taken =
                fill(full, [&] { return ballast{bytes}; }, 2000 * megabyte / bytes);
            CHECK(taken * bytes > 600 * megabyte);
            CHECK(taken * bytes < 1300 * megabyte);
            CHECK_THROWS_AS(full.send(ballast{}), boost::system::system_error);
            full.isolate().kill(iso::priority::immediate);
        }
    });
}

TEST_CASE("the bytes are found in fields, containers and variants") {
    outside_both([](iso::runtime& rt) {
        using either = std::variant<int, std::unique_ptr<nested>>;
        auto const make = [] {
            auto whole = std::make_unique<nested>();
            whole->parts[0].assign(10, ballast{megabyte});
            return either(std::move(whole));
        };
        auto const full = rt.spawn_actor<sink<either>>({.paused = true});
        std::size_t const taken = fill(full, make, 1000);
        CHECK(taken >= 80);
        CHECK(taken <= 101);
        full.isolate().kill(iso::priority::immediate);
    });
}

TEST_CASE("a few huge messages fit, and a capacity that was given counts no bytes") {
    outside_both([](iso::runtime& rt) {
        auto const huge = [] { return ballast{2000 * megabyte}; };
        auto const plain = rt.spawn_actor<sink<ballast>>({.paused = true});
        auto const given = rt.spawn_actor<sink<ballast>>({.paused = true, .capacity = 10'000'000});
        CHECK(fill(plain, huge, 1000) == 16);
        CHECK(fill(given, huge, 1000) == 1000);
        plain.isolate().kill(iso::priority::immediate);
        given.isolate().kill(iso::priority::immediate);
    });
}

TEST_CASE("each way of sending counts its bytes, and they come back with the message") {
    on_both([]() -> coroutine {
        iso::receive_port<heavy_question> port;
        auto const out = port.sender();
        heavy_question const heavy{{100 * megabyte}};
        auto const make = [&] { return heavy_question(heavy); };

        for (int round = 0; round < 3; ++round) {
            for (int i = 0; i < 4; ++i) {
                out.send(heavy);
                out.async_request(heavy, [](error_code) {});
                out.async_send(make(), [](error_code) {});
                co_await out.async_send(heavy);
            }
            CHECK(fill(out, make, 100) == 0);

            out.async_send(heavy, [](error_code failure) { CHECK_FALSE(failure); });
            for (int i = 0; i < 17; ++i) {
                co_await port.async_receive();
            }
        }
        CHECK(fill(out, make, 100) == 16);
    });
}

TEST_CASE("a large capacity counts the messages of threads that send only a few") {
    constexpr long capacity = 1'000'001;
    constexpr long by_threads = 200'000;
    iso::runtime rt({.threads = 1, .on_dead_letter = [](iso::dead_letter const&) {}});
    auto const full = rt.spawn_actor<sink<char>>({.paused = true, .capacity = capacity});
    for (long sent = 0; sent < by_threads; sent += 100) {
        std::thread([&full] {
            for (int i = 0; i < 100; ++i) {
                full.send('x');
            }
        }).join();
    }

    // `try_send` counts each. The error of the sample has a standard deviation of 3,600.
    auto const rest = static_cast<long>(fill(full, [] { return 'x'; }, capacity));
    CHECK(std::abs(by_threads + rest - capacity) < 30'000);
    full.isolate().kill(iso::priority::immediate);
}

// A failed async_send
// NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

TEST_CASE("an async_send to a closed port leaves a moved message with its caller") {
    on_both([]() -> coroutine {
        iso::receive_port<box, parcel, iso::transferable_bytes> port;
        auto const closed = port.sender();
        port.close();

        box boxed = std::make_unique<int>(1);
        auto const [failure] = co_await closed.async_send(std::move(boxed), no_throw);
        CHECK(failure == error::closed);
        CHECK(boxed != nullptr);

        closed.async_send(std::move(boxed), [](error_code) {});
        CHECK(boxed != nullptr);

        parcel whole{std::move(boxed)};
        CHECK_THROWS(co_await closed.async_send(iso::moved(whole), asio::use_awaitable));
        CHECK(whole.content != nullptr);

        iso::transferable_bytes bytes(std::string("abc"));
        co_await closed.async_send(bytes, no_throw);
        CHECK_FALSE(bytes.spent());
    });
}

TEST_CASE("so does one that has waited, until a time limit or the end of its target") {
    on_both([]() -> coroutine {
        auto const full = iso::spawn_actor<sink<box>>({.paused = true, .capacity = 1});
        full.send(box());

        box boxed = std::make_unique<int>(1);
        auto const [late] =
            co_await full.async_send(std::move(boxed), iso::with_timeout(1ms, no_throw));
        CHECK(late == error::timed_out);
        CHECK(boxed != nullptr);

        co_await (full.async_send(iso::moved(boxed), asio::use_awaitable) || settle());
        CHECK(boxed != nullptr);

        iso::after(0s, [full] { full.isolate().kill(iso::priority::immediate); });
        auto const [failure] = co_await full.async_send(std::move(boxed), no_throw);
        CHECK(failure == error::closed);
        CHECK(boxed != nullptr);
    });
}

TEST_CASE("a batch that has been filled again is not overwritten by one that comes back") {
    on_both([]() -> coroutine {
        using batch = std::vector<int>;
        auto const full = iso::spawn_actor<sink<batch>>({.paused = true, .capacity = 1});
        full.send(batch());

        batch rows{1};
        iso::after(0s, [&rows, full] {
            rows.assign(1, 2);
            full.isolate().kill(iso::priority::immediate);
        });
        co_await full.async_send(iso::moved(rows), no_throw);
        CHECK(rows == batch{2});
    });
}

TEST_CASE("a moved message is delivered or given back, never both, when a cancellation races") {
    on_both([]() -> coroutine {
        auto const consume = [](iso::send_port<iso::send_port<box>> hello,
                                iso::send_port<int> total) -> coroutine {
            iso::receive_port<box> narrow(1);
            hello.send(narrow.sender());
            int count = 0;
            for (box got = co_await next(narrow); got; got = co_await next(narrow)) {
                ++count;
            }
            total.send(count);
        };
        iso::receive_port<iso::send_port<box>> hello;
        iso::receive_port<int> total;
        iso::spawn(consume, hello.sender(), total.sender());
        auto const out = co_await next(hello);

        int sent = 0;
        int untrue = 0;
        for (int i = 0; i < 1000; ++i) {
            box boxed = std::make_unique<int>(i);
            auto const [failure] =
                co_await out.async_send(std::move(boxed), iso::with_timeout(0s, no_throw));
            sent += failure ? 0 : 1;
            untrue += failure.failed() == (boxed != nullptr) ? 0 : 1;
        }
        co_await out.async_send(box());
        int const arrived = co_await next(total);
        CHECK(untrue == 0);
        CHECK(arrived == sent);
    });
}

TEST_CASE("nothing is given back to an argument whose expression is over") {
    on_both([]() -> coroutine {
        auto const full = iso::spawn_actor<sink<std::string>>({.paused = true, .capacity = 1});
        full.send("");
        iso::receive_port<error_code> outcomes;

        std::string text = long_text;
        full.async_send(std::move(text), [&](error_code why) { outcomes.sender().send(why); });
        text = "used again";
        auto later = full.async_send(std::string(long_text), no_throw);

        full.isolate().kill(iso::priority::immediate);
        error_code const first = co_await next(outcomes);
        auto const [second] = co_await std::move(later);
        CHECK(first == error::closed);
        CHECK(second == error::closed);
        CHECK(text == "used again");
    });
}

TEST_CASE("a plain thread that waits for its async_send gets its message back") {
    iso::runtime rt({.threads = 2, .on_dead_letter = [](iso::dead_letter const&) {}});
    auto const full = rt.spawn_actor<sink<box>>({.paused = true, .capacity = 1});
    full.send(box());
    auto const kill_and_wait = [&full](std::future<void> sent) {
        full.isolate().kill(iso::priority::immediate);
        sent.get();
    };

    box boxed = std::make_unique<int>(1);
    CHECK_THROWS(kill_and_wait(full.async_send(iso::moved(boxed), asio::use_future)));
    CHECK(boxed != nullptr);
}

// NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

// Dead letters

TEST_CASE("a burst of dead letters is told in full, without another loss or a shutdown") {
    constexpr long lost = 10'000;
    long told = 0;
    int summaries = 0;
    std::promise<void> all_told;
    iso::runtime rt({.threads = 2, .on_diagnostic = [&](iso::diagnostic const& said) {
                         ++summaries;
                         told += std::stol(said.text);
                         if (told == lost) {
                             all_told.set_value();
                         }
                     }});
    auto const victim = rt.spawn_actor<sink<int>>({.paused = true});
    fill(victim, [] { return 0; }, lost);
    victim.isolate().kill(iso::priority::immediate);

    REQUIRE(all_told.get_future().wait_for(60s) == std::future_status::ready);
    CHECK(summaries < 60);
}

}  // namespace capacity_test
