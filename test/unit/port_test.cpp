#include "harness.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <numeric>
#include <random>
#include <thread>
#include <unordered_set>
#include <vector>

namespace port_test {

using namespace harness;

namespace {

struct never_defined;

struct chain {
    iso::send_port<chain> next;
    iso::send_port<never_defined> unused;
};

std::vector<int> first_numbers(int count) {
    std::vector<int> numbers(static_cast<std::size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

void send_numbers(iso::send_port<int> to, int count) {
    for (int i = 0; i < count; ++i) {
        to.send(i);
    }
}

}  // namespace

TEST_CASE_FIXTURE(world, "a port receives each of its types as a variant, in order") {
    run([]() -> coroutine {
        iso::receive_port<long, std::string, std::unique_ptr<int>> port;
        std::string const kept = long_text;
        port.sender().send(7);
        port.sender().send(kept);
        port.sender().send(std::make_unique<int>(8));

        auto const number = co_await port.async_receive();
        auto const text = co_await port.async_receive();
        auto const owner = co_await port.async_receive();
        CHECK(std::get<long>(number) == 7);
        CHECK(std::get<std::string>(text) == kept);
        CHECK(*std::get<2>(owner) == 8);
    });
}

TEST_CASE_FIXTURE(world, "a send port converts to fewer types, in any order, again and again") {
    static_assert(!std::is_convertible_v<iso::send_port<int>, iso::send_port<int, char>>);

    run([]() -> coroutine {
        iso::receive_port<int, char, std::string> port;
        iso::send_port<std::string, char> const two = port.sender();
        iso::send_port<char> const one = two;
        two.send("text");
        one.send('c');

        auto const first = co_await port.async_receive();
        auto const second = co_await port.async_receive();
        CHECK(std::get<std::string>(first) == "text");
        CHECK(std::get<char>(second) == 'c');
        CHECK(one == port.sender());
    });
}

TEST_CASE_FIXTURE(world, "a message can hold a port for its own type, or an incomplete one") {
    run([]() -> coroutine {
        iso::receive_port<chain> port;
        port.sender().send(chain{port.sender(), {}});

        chain const link = co_await port.async_receive();
        CHECK(link.next == port.sender());
        CHECK(!link.unused);
    });
}

TEST_CASE("send ports compare, hash and send safely after their runtime is gone") {
    auto const ports = iso::run([] {
        iso::receive_port<int> const first;
        iso::receive_port<int> const second;
        return std::vector{first.sender(), first.sender(), second.sender()};
    });

    ports[0].send(1);
    CHECK(ports[0] == ports[1]);
    CHECK(ports[0] != ports[2]);
    CHECK(std::unordered_set(ports.begin(), ports.end()).size() == 2);
}

TEST_CASE("empty port handles say so") {
    iso::send_port<int> const sender;
    CHECK(!sender);
    CHECK_THROWS_AS(sender.send(1), iso::usage_error);

    iso::raw_receive_port<int> const raw;
    raw.close();
    CHECK(!raw);
    CHECK(!raw.sender());
    CHECK(!raw.keep_alive());

    iso::subscription const listening;
    listening.pause();
    listening.cancel();
    CHECK(!listening);
    CHECK(!listening.paused());
}

TEST_CASE_FIXTURE(world, "ports are made and used inside their isolate only") {
    CHECK_THROWS_AS(iso::receive_port<int>(), iso::usage_error);
    CHECK_THROWS_AS(iso::open_port<int>(), iso::usage_error);

    iso::raw_receive_port<int> escaped;
    run([&] {
        escaped = iso::open_port<int>();
        std::thread([&] { CHECK_THROWS_AS(escaped.close(), iso::usage_error); }).join();
        escaped.keep_alive(false);
    });
    CHECK_NOTHROW(escaped.close());
}

TEST_CASE_FIXTURE(world, "a closed port gives what it has buffered, and then fails") {
    run([]() -> coroutine {
        iso::receive_port<int> port;
        port.sender().send(1);
        co_await settle();
        port.sender().send(2);
        port.close();
        port.sender().send(3);

        int const buffered = co_await port.async_receive();
        auto const [error, nothing] = co_await port.async_receive(no_throw);
        CHECK(buffered == 1);
        CHECK(error == iso::error::closed);
        CHECK(nothing == 0);
    });
    CHECK(dead_letters.text() == "closed closed");
}

TEST_CASE_FIXTURE(world, "waits are served in order, and the rest fail when the port goes") {
    run([&]() -> coroutine {
        iso::receive_port<int> port;
        for (std::string const name : {"a", "b", "c"}) {
            port.async_receive([this, name](error_code error, int value) {
                log.add(name + (error == iso::error::closed ? "-" : std::to_string(value)));
            });
        }
        send_numbers(port.sender(), 2);
        co_await settle();
    });
    CHECK(log.text() == "a0 b1 c-");
}

TEST_CASE_FIXTURE(world, "a receive completes on a future, or on the handler's own strand") {
    asio::io_context elsewhere;
    auto const strand = asio::make_strand(elsewhere);
    std::future<int> future;

    run([&]() -> coroutine {
        iso::receive_port<int> port;
        future = port.async_receive(asio::use_future);
        port.async_receive(asio::bind_executor(strand, [&](error_code, int value) {
            CHECK(strand.running_in_this_thread());
            log.add(value);
        }));
        send_numbers(port.sender(), 2);
        co_await settle();
    });

    elsewhere.run();
    CHECK(future.get() == 0);
    CHECK(log.text() == "1");
}

TEST_CASE_FIXTURE(world, "a cancelled receive leaves a buffered message for the next") {
    run([&]() -> coroutine {
        iso::receive_port<int> port;
        port.sender().send(1);
        co_await settle();

        asio::cancellation_signal signal;
        port.async_receive(asio::bind_cancellation_slot(signal.slot(), [&](error_code error, int) {
            log.add(error == aborted ? "aborted" : "received");
        }));
        signal.emit(asio::cancellation_type::total);
        log.add("emitted");

        int const kept = co_await port.async_receive();
        CHECK(kept == 1);
    });
    CHECK(log.text() == "emitted aborted");
}

TEST_CASE_FIXTURE(world, "receives that race a timer lose nothing") {
    static constexpr int count = 500;

    run([]() -> coroutine {
        iso::receive_port<int> port;
        iso::spawn(send_numbers, port.sender(), count);

        std::vector<int> seen;
        for (int round = 0; seen.empty() || seen.back() != count - 1; ++round) {
            auto const winner = co_await (iso::async_sleep(round % 3 * 1us, asio::use_awaitable) ||
                                          port.async_receive(asio::use_awaitable));
            if (winner.index() == 1) {
                seen.push_back(std::get<1>(winner));
            }
        }
        CHECK(seen == first_numbers(count));
    });
}

TEST_CASE_FIXTURE(world, "of two ports that are both ready, a race takes from one only") {
    run([]() -> coroutine {
        iso::receive_port<int> left;
        iso::receive_port<int> right;
        send_numbers(left.sender(), 2);
        send_numbers(right.sender(), 2);
        co_await settle();

        co_await (left.async_receive(asio::use_awaitable) ||
                  right.async_receive(asio::use_awaitable));
        auto group =
            asio::experimental::make_parallel_group(left.async_receive(), right.async_receive());
        co_await std::move(group).async_wait(asio::experimental::wait_for_one(), asio::deferred);

        int remaining = 0;
        for (auto* const port : {&left, &right}) {
            std::move(*port).listen([&](int) { ++remaining; }).close();
        }
        co_await settle();
        CHECK(remaining == 2);
    });
    CHECK(dead_letters.text() == "");
}

TEST_CASE_FIXTURE(world, "a listener gets the buffer after the call, then on_done") {
    run([&]() -> coroutine {
        iso::receive_port<int> port;
        send_numbers(port.sender(), 2);
        co_await settle();

        std::move(port).listen([&](int value) { log.add(value); }, log.adder("done")).close();
        log.add("closed");

        // NOLINTNEXTLINE(bugprone-use-after-move)
        CHECK_THROWS_AS(std::move(port).listen([](int) {}), iso::usage_error);
    });
    CHECK(log.text() == "closed 0 1 done");
}

TEST_CASE_FIXTURE(world, "a listener that cancels gets no more messages and no on_done") {
    iso::subscription listening;
    run([&]() -> coroutine {
        iso::receive_port<int> port;
        send_numbers(port.sender(), 3);
        co_await settle();

        auto const take_one = [&, text = std::string(long_text)](int) {
            listening.cancel();
            log.add(text);
        };
        listening = std::move(port).listen(take_one, log.adder("done"));
    });
    CHECK(log.text() == long_text);
    CHECK(dead_letters.text() == "closed closed");
}

TEST_CASE_FIXTURE(world, "a subscription's pauses are counted, as in a model") {
    for (unsigned seed = 0; seed < 20; ++seed) {
        CAPTURE(seed);
        run([seed]() -> coroutine {
            std::mt19937 random(seed);
            iso::receive_port<int> port;
            auto const sender = port.sender();
            std::vector<int> seen;
            auto const listening = std::move(port).listen([&](int n) { seen.push_back(n); });

            int sent = 0;
            int delivered = 0;
            int pauses = 0;
            for (int step = 0; step < 100; ++step) {
                auto const choice = random() % 8;
                if (choice < 3) {
                    sender.send(sent++);
                } else if (choice == 3) {
                    listening.pause();
                    ++pauses;
                } else if (choice < 6) {
                    listening.resume();
                    pauses = std::max(pauses - 1, 0);
                } else {
                    co_await settle();
                    delivered = pauses == 0 ? sent : delivered;
                }
                CHECK(listening.paused() == (pauses != 0));
                CHECK(seen == first_numbers(delivered));
            }
            listening.cancel();
        });
    }
}

TEST_CASE_FIXTURE(world, "a raw port's handler can be replaced or removed while it runs") {
    iso::raw_receive_port<int> port;
    run([&] {
        port = iso::open_port<int>([&, text = std::make_unique<std::string>("first")](int) {
            port.set_handler([&](int const& value) {
                port.set_handler(nullptr);
                log.add(value);
            });
            log.add(*text);
        });
        CHECK(port.keep_alive());
        port.keep_alive(false);
        send_numbers(port.sender(), 3);
    });
    CHECK(log.text() == "first 1");
    CHECK(dead_letters.text() == "dropped");
}

TEST_CASE_FIXTURE(world, "a port's coroutine handlers overlap, and outlive the port") {
    run([&]() -> coroutine {
        auto const port = iso::open_port<int>([log = log](int const& value) -> coroutine {
            log.add(value);
            co_await settle();
            log.add(value + 10);
        });
        send_numbers(port.sender(), 2);
        co_await settle();
        port.close();
    });
    CHECK(log.text() == "0 1 10 11");
}

TEST_CASE_FIXTURE(world, "a receive_port adopts a raw port once, with what is queued") {
    run([]() -> coroutine {
        auto const raw = iso::open_port<int>([](int) { FAIL_CHECK("the old handler ran"); });
        raw.sender().send(1);
        iso::receive_port<int> port{raw};

        CHECK_THROWS_AS(iso::receive_port<int>{raw}, iso::usage_error);
        CHECK_THROWS_AS(raw.set_handler([](int) {}), iso::usage_error);
        int const queued = co_await port.async_receive();
        CHECK(queued == 1);
    });
}

}  // namespace port_test
