#include "simulated.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <stdexcept>

namespace request_test {

using namespace harness;

namespace {

struct twice {
    using reply_type = int;
    int value;
};

struct echo {
    using reply_type = std::string;
    std::string text;
};

struct pass_back {
    using reply_type = std::unique_ptr<int>;
    std::unique_ptr<int> owner;
};

struct flush {
    using reply_type = void;
};

struct unanswered {
    using reply_type = int;
};

struct server {
    using messages = iso::messages<twice, echo, pass_back, flush, unanswered>;

    int operator()(twice asked) const { return 2 * asked.value; }
    std::unique_ptr<int> operator()(pass_back asked) const { return std::move(asked.owner); }
    void operator()(flush) const {}
    void operator()(iso::request<unanswered> asked) { kept.push_back(std::move(asked)); }

    asio::awaitable<std::string> operator()(echo const& asked) const {
        co_await settle();
        co_return asked.text;
    }

    std::vector<iso::request<unanswered>> kept;
};

/// How a request to a port with this handler ends.
template <class Handler>
error_code outcome_with(iso::runtime& rt, Handler handler) {
    return rt.run([&]() -> asio::awaitable<error_code> {
        iso::this_isolate::handle().set_errors_fatal(false);
        auto const errors = iso::open_port<iso::error_notice>([](iso::error_notice) {});
        errors.keep_alive(false);
        iso::this_isolate::handle().add_error_listener(errors.sender());

        auto const port = iso::open_port<flush>(handler);
        auto const [error] = co_await port.sender().async_request(flush{}, no_throw);
        port.close();
        co_return error;
    });
}

void fail_now() {
    throw std::runtime_error("failed");
}

}  // namespace

TEST_CASE_FIXTURE(world, "a request in an isolate completes by each awaitable token") {
    run([]() -> coroutine {
        auto const actor = iso::spawn_actor<server>();

        int const deferred = co_await actor.async_request(twice{1});
        int const awaited = co_await actor.async_request(twice{2}, asio::use_awaitable);
        auto const [error, tupled] = co_await actor.async_request(twice{3}, 1h, no_throw);
        co_await actor.async_request(flush{});

        CHECK(deferred == 2);
        CHECK(awaited == 4);
        CHECK(!error);
        CHECK(tupled == 6);
    });
}

TEST_CASE_FIXTURE(world, "a request's callback runs later in its isolate, and keeps it alive") {
    run([&] {
        auto const actor = iso::spawn_actor<server>();
        auto const home = iso::this_isolate::handle();
        actor.async_request(twice{1}, [this, home](error_code, int reply) {
            CHECK(iso::this_isolate::handle() == home);
            log.add(reply);
        });
        log.add("asked");
    });
    CHECK(log.text() == "asked 2");
}

TEST_CASE_FIXTURE(world, "futures and strands get their replies, inside an isolate or outside") {
    asio::io_context elsewhere;
    auto const strand = asio::make_strand(elsewhere);
    auto const actor = rt.spawn_actor<server>();

    auto const ask = [&] {
        actor.async_request(twice{1}, asio::bind_executor(strand, [&](error_code, int reply) {
                                CHECK(strand.running_in_this_thread());
                                log.add(reply);
                            }));
        return actor.async_request(twice{2}, asio::use_future);
    };

    CHECK(ask().get() == 4);
    CHECK(rt.run(ask).get() == 4);
    elsewhere.run();
    CHECK(log.text() == "2 2");
}

TEST_CASE_FIXTURE(world, "a request outside isolates completes by callback, or blocks") {
    auto const actor = rt.spawn_actor<server>();

    std::promise<int> called;
    auto reply = called.get_future();
    actor.async_request(twice{1}, [called = std::move(called)](error_code, int value) mutable {
        CHECK_THROWS_AS(iso::this_isolate::handle(), iso::usage_error);
        called.set_value(value);
    });
    CHECK(reply.get() == 2);

    CHECK(actor.blocking_request(echo{long_text}) == long_text);
    CHECK(*actor.blocking_request(pass_back{std::make_unique<int>(3)}) == 3);
    CHECK_NOTHROW(actor.blocking_request(flush{}));
    CHECK_THROWS_AS(actor.blocking_request(unanswered{}, 1ms), boost::system::system_error);
}

TEST_CASE_FIXTURE(world, "a request is awaited and cancelled, inside an isolate or outside") {
    auto const actor = rt.spawn_actor<server>();
    auto const race = [&]() -> coroutine {
        auto const winner = co_await (actor.async_request(unanswered{}, 1h, asio::use_awaitable) ||
                                      actor.async_request(twice{1}, asio::use_awaitable));
        log.add(std::get<1>(winner));
    };

    rt.run(race);

    asio::io_context elsewhere;
    auto finished = asio::co_spawn(elsewhere, race, asio::use_future);
    elsewhere.run();
    finished.get();
    CHECK(log.text() == "2 2");
}

TEST_CASE_FIXTURE(world, "a deferred request starts when it is awaited, or never") {
    run([&]() -> coroutine {
        auto const port = iso::open_port<twice>([&](twice asked) {
            log.add(asked.value);
            return 0;
        });
        [[maybe_unused]] auto const forgotten = port.sender().async_request(twice{1});
        auto postponed = port.sender().async_request(twice{2});

        co_await port.sender().async_request(twice{3});
        co_await std::move(postponed);
        port.close();
    });
    CHECK(log.text() == "3 2");
}

TEST_CASE_FIXTURE(world, "each spelling that GCC 12 accepts destroys its message once") {
    run([]() -> coroutine {
        auto const actor = iso::spawn_actor<server>({.name = long_text});
        echo named{long_text};

        auto const copied = co_await actor.async_request(named);
        auto const awaited = co_await actor.port().async_request(named, 1h, asio::use_awaitable);
        auto const moved = co_await actor.async_request(iso::moved(named));
        CHECK(copied == long_text);
        CHECK(awaited == long_text);
        CHECK(moved == long_text);

        pass_back unique{std::make_unique<int>(1)};
        auto const owner = co_await actor.async_request(iso::moved(unique), asio::use_awaitable);
        CHECK(*owner == 1);

        actor.stop();
        co_await actor.isolate().async_join();
    });
}

TEST_CASE_FIXTURE(world, "each way for a handler to end gives the caller its own outcome") {
    using asked = iso::request<flush>;

    CHECK(!outcome_with(rt, [](asked request) { request.reply(); }));
    CHECK(!outcome_with(rt, [](flush) { return settle(); }));
    CHECK(outcome_with(rt, [](asked request) { request.fail(aborted); }) == aborted);
    CHECK(outcome_with(rt, nullptr) == iso::error::dropped);
    CHECK(outcome_with(rt, [](asked const&) {}) == iso::error::dropped);
    CHECK(outcome_with(rt, [](asked) -> coroutine { co_await settle(); }) == iso::error::dropped);

    auto const plain = [](flush) { fail_now(); };
    auto const awaiting = [](flush) -> coroutine {
        co_await settle();
        fail_now();
    };
    auto const owning = [](asked) -> coroutine {
        co_await settle();
        fail_now();
    };
    CHECK(outcome_with(rt, plain) == iso::error::handler_threw);
    CHECK(outcome_with(rt, awaiting) == iso::error::handler_threw);
    CHECK(outcome_with(rt, owning) == iso::error::handler_threw);
}

TEST_CASE_FIXTURE(world, "a request that is passed on is answered to the first caller") {
    run([]() -> coroutine {
        auto const front =
            iso::open_port<twice>([back = iso::spawn_actor<server>()](iso::request<twice> asked) {
                asked.message().value += 10;
                back.send(std::move(asked));
            });

        int const reply = co_await front.sender().async_request(twice{1});
        CHECK(reply == 22);
        front.close();
    });
}

TEST_CASE_FIXTURE(world, "a received request is answered once, even if it has no caller") {
    run([]() -> coroutine {
        iso::receive_port<twice> port;
        port.sender().send(twice{1});

        iso::request<twice> asked = co_await port.async_receive();
        CHECK_THROWS_AS(asked.fail({}), iso::usage_error);
        CHECK(asked);
        asked.reply(2);
        CHECK(!asked);
        CHECK(asked.message().value == 1);
        CHECK_THROWS_AS(asked.reply(3), iso::usage_error);
        CHECK_THROWS_AS(iso::request<twice>().reply(4), iso::usage_error);
    });
}

TEST_CASE_FIXTURE(simulated_world, "a request that has timed out or was cancelled never starts") {
    run([&]() -> coroutine {
        iso::receive_port<twice> port;
        auto const [error, reply] = co_await port.sender().async_request(twice{1}, 1ms, no_throw);
        CHECK(error == iso::error::timed_out);
        CHECK(reply == 0);

        asio::cancellation_signal signal;
        auto const note = [&](error_code why, int) { log.add(why == aborted ? "aborted" : "ran"); };
        port.sender().async_request(twice{2}, asio::bind_cancellation_slot(signal.slot(), note));
        signal.emit(asio::cancellation_type::terminal);

        port.sender().send(twice{3});
        auto const started = co_await port.async_receive();
        CHECK(started.message().value == 3);
    });
    CHECK(log.text() == "aborted");
    CHECK(dead_letters() == "timed_out timed_out");
}

TEST_CASE_FIXTURE(world, "a request refuses to block an isolate, or to use an empty port") {
    run([] {
        error_code refusal;
        try {
            iso::spawn_actor<server>().blocking_request(twice{1});
        } catch (boost::system::system_error const& thrown) {
            refusal = thrown.code();
        }
        CHECK(refusal == iso::error::would_deadlock);
    });

    iso::send_port<twice> const empty;
    CHECK_THROWS_AS(empty.blocking_request(twice{1}), iso::usage_error);
    CHECK_THROWS_AS(empty.async_request(twice{1}, [](error_code, int) {}), iso::usage_error);
}

TEST_CASE("a request to a runtime that is gone fails with closed") {
    auto const actor = iso::runtime().spawn_actor<server>();

    std::promise<error_code> called;
    auto outcome = called.get_future();
    actor.async_request(flush{}, [called = std::move(called)](error_code error) mutable {
        called.set_value(error);
    });

    REQUIRE(outcome.wait_for(30s) == std::future_status::ready);
    CHECK(outcome.get() == iso::error::closed);
    CHECK_THROWS_AS(actor.blocking_request(flush{}), boost::system::system_error);
}

}  // namespace request_test
