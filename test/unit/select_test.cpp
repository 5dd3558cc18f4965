// Waiting for the first of several things, and loops whose every wait is over at once.

#include "both.hpp"
#include "sockets.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>

#include <array>
#include <utility>

namespace select_test {

using namespace harness;

namespace {

using ports = std::array<iso::receive_port<int>, 4>;

auto receive(iso::receive_port<int>& port) {
    return port.async_receive(asio::use_awaitable);
}

/// Has `select` take 1 to 4 messages at a time from every subset of the ports, whether they are
/// buffered before it begins or arrive while it waits. Returns how many were lost.
asio::awaitable<int> count_lost(coroutine (*select)(ports&)) {
    ports all;
    int owed = 0;
    for (unsigned round = 1; round < 32; ++round) {
        bool const is_buffered = round >= 16;
        for (unsigned i = 0; i < all.size(); ++i) {
            if ((round >> i & 1U) != 0) {
                all.at(i).sender().send(0);
                ++owed;
            }
        }
        if (is_buffered) {
            co_await settle();
        }
        // All is in this isolate's queue, so the guard is only reached if a message is gone.
        while (owed > 0) {
            auto const first = co_await (select(all) || iso::async_sleep(5s, asio::use_awaitable));
            if (first.index() != 0) {
                co_return owed;
            }
            --owed;
        }
    }
    co_return owed;
}

coroutine check_none_lost(coroutine (*select)(ports&)) {
    int const lost = co_await count_lost(select);
    CHECK(lost == 0);
}

struct question {
    using reply_type = int;
};

}  // namespace

TEST_CASE("|| over four receives loses no message") {
    on_both([] {
        return check_none_lost([](ports& p) -> coroutine {
            co_await (receive(p[0]) || receive(p[1]) || receive(p[2]) || receive(p[3]));
        });
    });
}

TEST_CASE("|| loses no message if it is nested, or its receives are in coroutines") {
    on_both([] {
        return check_none_lost([](ports& p) -> coroutine {
            co_await ((next(p[0]) || next(p[1])) || (next(p[2]) || receive(p[3])));
        });
    });
}

TEST_CASE("|| loses no message with a sleep, a request and a time limit among the receives") {
    on_both([] {
        return check_none_lost([](ports& p) -> coroutine {
            iso::receive_port<question> const silent;
            auto const asked = silent.sender();
            co_await (next(p[0]) || iso::async_sleep(1h, asio::use_awaitable) ||
                      p[1].async_receive(iso::with_timeout(1h, asio::use_awaitable)) ||
                      asked.async_request(question{}, asio::use_awaitable) || next(p[2]) ||
                      next(p[3]));
        });
    });
}

TEST_CASE("|| loses no message with a socket and Asio's timers among the receives") {
    on_both([] {
        return check_none_lost([](ports& p) -> coroutine {
            sockets::stream ours(iso::this_isolate::executor());
            sockets::stream theirs(iso::this_isolate::executor());
            sockets::connect_pair(ours, theirs);
            std::array<char, 1> byte{};
            asio::steady_timer first(iso::this_isolate::executor(), 1h);
            asio::steady_timer second(iso::this_isolate::executor(), 1h);

            co_await (first.async_wait(asio::use_awaitable) || receive(p[0]) ||
                      ours.async_read_some(asio::buffer(byte), asio::use_awaitable) ||
                      (receive(p[1]) || second.async_wait(asio::use_awaitable) ||
                       p[2].async_receive(asio::as_tuple(asio::use_awaitable))) ||
                      receive(p[3]));
        });
    });
}

TEST_CASE("an operand that is slow to give up lets no other win over a message") {
    on_both([]() -> coroutine {
        iso::receive_port<int> first;
        iso::receive_port<int> second;
        iso::receive_port<int> lost_race;
        auto const slow = [&]() -> coroutine {
            co_await asio::this_coro::throw_if_cancelled(false);
            co_await iso::async_sleep(1h, no_throw);
            second.sender().send(2);
            lost_race.sender().send(0);
            co_await iso::async_sleep(1ms);
        };
        first.sender().send(1);

        auto stored = receive(first) || slow() || receive(second) || next(lost_race);
        auto const won = co_await std::move(stored);
        REQUIRE(won.index() == 0);
        CHECK(std::get<0>(won) == 1);
        int const kept = co_await next(second);
        CHECK(kept == 2);
    });
}

TEST_CASE("|| passes over a closed port, and a receive works wherever an awaitable does") {
    on_both([]() -> coroutine {
        iso::receive_port<int> closed;
        iso::receive_port<int> open;
        closed.close();
        for (int i = 1; i <= 5; ++i) {
            open.sender().send(i);
        }
        auto const won = co_await (receive(closed) || receive(open));
        CHECK(std::get<1>(won) == 1);

        auto const both = co_await (receive(open) && receive(open));
        CHECK(both == std::tuple(2, 3));

        auto const make = [&open] { return receive(open); };
        int const spawned =
            co_await asio::co_spawn(iso::this_isolate::executor(), make, asio::use_awaitable);
        CHECK(spawned == 4);

        auto const server = iso::open_port<question>([&open](question) { return receive(open); });
        auto const asked = server.sender();
        int const answer = co_await asked.async_request(question{});
        CHECK(answer == 5);
        server.close();
    });
}

TEST_CASE("a sleep that is due does not win over a message that has been taken") {
    on_both([]() -> coroutine {
        iso::receive_port<int> first;
        iso::receive_port<int> second;
        first.sender().send(7);
        auto const won =
            co_await (next(first) || next(second) || iso::async_sleep(0s, asio::use_awaitable));
        CHECK(won.index() == 0);
    });
}

TEST_CASE("a loop on a closed port lets its isolate's other events run") {
    on_both([]() -> coroutine {
        constexpr int endless = 100'000;
        iso::receive_port<int> closed;
        closed.close();

        int rounds = 0;
        auto const loop = [&]() -> coroutine {
            for (; rounds < endless; ++rounds) {
                co_await closed.async_receive(no_throw);
            }
        };
        std::array const loops{iso::launch(loop), iso::launch(loop)};
        co_await iso::async_sleep(0s);
        co_await settle();
        CHECK(rounds < 100);

        for (iso::task const& each : loops) {
            each.cancel();
            auto const [outcome] = co_await each.async_join(no_throw);
            CHECK(outcome == aborted);
        }
    });
}

}  // namespace select_test
