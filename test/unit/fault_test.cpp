#include "faults.hpp"
#include "scale.hpp"
#include "sockets.hpp"

#include <boost/asio/write.hpp>
#include <doctest/doctest.h>

#include <array>
#include <limits>
#include <optional>
#include <random>

namespace fault_test {

using namespace faults;

namespace {

struct count_held {
    using reply_type = long;
};

struct answer_all {};

/// Keeps requests unanswered until it is told otherwise.
struct hoarder {
    using messages = iso::messages<echo, count_held, answer_all>;

    void operator()(iso::request<echo> asked) { held.push_back(std::move(asked)); }

    long operator()(count_held) const { return static_cast<long>(held.size()); }

    void operator()(answer_all) {
        for (auto& asked : std::exchange(held, {})) {
            asked.reply(0);
        }
    }

    std::vector<iso::request<echo>> held;
};

/// Throws from the move or copy that burns the fuse down.
struct brittle {
    using reply_type = long;

    explicit brittle(int moves) : fuse(moves) {}

    brittle(brittle const& other) : fuse(other.fuse - 1) {
        if (fuse == 0) {
            throw std::runtime_error("broke");
        }
    }

    int fuse;
};

struct numbered {
    std::size_t sender = 0;
    long number = 0;
};

using sockets::stream;

}  // namespace

}  // namespace fault_test

template <>
struct isolates::is_sendable<fault_test::brittle> : std::true_type {};

namespace fault_test {

TEST_CASE("answered requests leave no deadline behind") {
    long const count = scaled(100'000);
    long sum = 0;
    iso::runtime rt;

    rt.run([&] {
        auto const target = iso::spawn_actor<echoer>();
        for (long i = 0; i < count; ++i) {
            target.async_request(echo{1}, 1h, [&](error_code, long value) { sum += value; });
        }
    });
    rt.join();

    CHECK(sum == count);
    CHECK(rt.metrics().dead_letters == 0);
}

TEST_CASE("late replies are counted") {
    long const count = scaled(100'000);
    counter const timed_out;
    reports const seen;
    iso::runtime rt(seen.options());
    auto target = rt.spawn_actor<hoarder>();

    // A request that times out in the queue never starts, so it may take several rounds.
    long sent = 0;
    long held = 0;
    for (auto timeout = 20ms; held < count; timeout *= 2) {
        rt.run([&] {
            for (long i = held; i < count; ++i, ++sent) {
                target.async_request(echo{}, timeout, [&](error_code error, long) {
                    timed_out.add(error == iso::error::timed_out ? 1 : 0);
                });
            }
        });
        held = target.blocking_request(count_held{});
    }
    target.send(answer_all{});
    target = {};
    rt.join();

    auto const is_reply = [](iso::dead_letter const& each) { return *each.type == typeid(long); };
    CHECK(timed_out.get() == sent);
    CHECK(seen.dead_letters.size() == sent);
    CHECK(std::ranges::count_if(seen.dead_letters.entries(), is_reply) == count);
}

TEST_CASE("a request that can't be answered fails at once, with its own error") {
    enum way : long { throws, drops, keeps };
    struct unhelpful {
        using messages = iso::messages<echo>;

        void operator()(iso::request<echo> asked) {
            if (asked.message().value == throws) {
                throw std::runtime_error("no");
            }
            if (asked.message().value == keeps) {
                kept = std::move(asked);
                iso::this_isolate::handle().kill();
            }
        }

        iso::request<echo> kept;
    };
    iso::runtime rt(reports().options());

    for (bool const from_isolate : {false, true}) {
        CAPTURE(from_isolate);
        auto const outcome = [&](iso::actor_ref<unhelpful> const& target, way how, auto then) {
            journal<error_code> const errors;
            auto const ask = [&] {
                target.async_request(echo{how}, 1h, [=](error_code error, long) { errors(error); });
                then();
            };
            from_isolate ? rt.run(ask) : ask();
            errors.reaches(1);
            return errors.only();
        };
        auto const wait = [] {};
        auto const paused = rt.spawn_actor<unhelpful>({.paused = true});
        auto const kill = [&] { paused.isolate().kill(iso::priority::immediate); };

        CHECK(outcome(paused, drops, kill) == iso::error::died);
        CHECK(outcome(paused, drops, wait) == iso::error::closed);
        CHECK(outcome(rt.spawn_actor<unhelpful>(), throws, wait) == iso::error::handler_threw);
        CHECK(outcome(rt.spawn_actor<unhelpful>(), drops, wait) == iso::error::dropped);
        CHECK(outcome(rt.spawn_actor<unhelpful>(), keeps, wait) == iso::error::died);
    }
}

TEST_CASE("among kills and closes, each message is handled or a dead letter, and destroyed once") {
    struct opened {
        iso::send_port<tracked> port;
        iso::isolate owner;
    };
    auto const receive = [](iso::send_port<opened> const& to, counter const& handled, long quota) {
        auto const port = iso::open_port<tracked>(nullptr);
        port.set_handler([port, handled, quota](tracked) mutable {
            handled.add();
            if (--quota == 0) {
                port.close();
            }
        });
        to.send(opened{port.sender(), iso::this_isolate::handle()});
    };
    struct pelter {
        using messages = iso::messages<opened>;

        explicit pelter(counter const& count) : destroyed(count) {}

        void operator()(opened const& target) {
            ++round;
            for (long i = 0; i < 100; ++i) {
                target.port.send(tracked(destroyed));
                if (round % 2 == 0 && i == round % 100) {
                    target.owner.kill(iso::priority::immediate);
                }
            }
        }

        counter destroyed;
        long round = 0;
    };
    long const targets = scaled(10'000);
    counter const handled;
    counter const destroyed;
    counter const dead;
    iso::runtime rt({.threads = 3, .on_dead_letter = [&](iso::dead_letter const&) { dead.add(); }});

    for (long i = 0; i < targets; i += 100) {
        auto const sender = rt.spawn_actor<pelter>(destroyed);
        for (long quota = 1; quota <= 100; ++quota) {
            rt.spawn(receive, sender.port(), handled, quota);
        }
    }
    rt.join();

    CHECK(handled.get() + dead.get() == targets * 100);
    CHECK(destroyed.get() == targets * 100);
    CHECK(std::cmp_equal(rt.metrics().dead_letters, dead.get()));
}

TEST_CASE("a transferred socket calls back in its receiver, whatever becomes of the sender") {
    struct acceptor {
        using messages = iso::messages<iso::transferred<stream>>;

        explicit acceptor(journal<bool> const& record) : at_home(record) {}

        void operator()(iso::transferred<stream> given) {
            auto const socket = std::make_shared<stream>(given.open());
            socket->async_wait(stream::wait_read, [this, socket](error_code error) {
                at_home(!error && iso::this_isolate::handle() == home && socket->available() == 1);
            });
        }

        journal<bool> at_home;
        iso::isolate home = iso::this_isolate::handle();
    };
    auto const hand_over = [](iso::actor_ref<acceptor> const& to, bool dies) {
        stream ours(iso::this_isolate::executor());
        stream theirs(iso::this_isolate::executor());
        sockets::connect_pair(ours, theirs);
        to.send(iso::transfer(std::move(theirs)));
        asio::write(ours, asio::buffer("x", 1));
        if (dies) {
            iso::this_isolate::handle().kill(iso::priority::immediate);
        }
    };
    long const count = scaled(5'000);
    journal<bool> const at_home;
    iso::runtime rt;
    auto const receiver = rt.spawn_actor<acceptor>(at_home);

    for (long i = 0; i < count; ++i) {
        rt.spawn(hand_over, receiver, i % 2 == 0);
        REQUIRE(at_home.reaches(i - 50));  // Stays within the limit on open files.
    }

    REQUIRE(at_home.reaches(count));
    CHECK(std::ranges::count(at_home.entries(), true) == count);
}

TEST_CASE("every timer takes the largest, a negative and a zero duration in any unit") {
    using seconds = std::chrono::duration<double>;
    using limits = std::numeric_limits<double>;
    std::vector<iso::duration> const endless{
        std::chrono::nanoseconds::max(),
        std::chrono::nanoseconds::max() - 1ns,
        std::chrono::milliseconds::max(),
        std::chrono::hours::max(),
        std::chrono::years::max(),
        std::chrono::duration<unsigned long long>::max(),
        std::chrono::duration<long long, std::pico>::max(),
        std::chrono::duration<long long, std::ratio<1, 3>>::max(),
        seconds::max(),
        seconds(limits::infinity())};
    std::vector<iso::duration> const instant{0ns,
                                             0h,
                                             -1ms,
                                             std::chrono::nanoseconds::min(),
                                             std::chrono::hours::min(),
                                             seconds(-limits::infinity()),
                                             seconds(limits::quiet_NaN())};
    reports const seen;
    iso::runtime rt(seen.options());
    auto const answerer = rt.spawn_actor<echoer>();
    auto const silent = rt.spawn_actor<hoarder>();

    auto const start_five = [&](iso::duration length, counter const& fired) {
        iso::after(length, [=] { fired.add(); });
        iso::every(length, [=](iso::timer& self) {
            fired.add();
            self.cancel();
        });
        iso::after(1h, [=] { fired.add(); }).restart(length);
        iso::async_sleep(length, [=](error_code) { fired.add(); });
        silent.async_request(echo{}, length, [=](error_code, long) { fired.add(); });
    };

    for (iso::duration const length : instant) {
        counter const fired;
        rt.run([&] { start_five(length, fired); });
        CHECK(fired.get() == 5);
        CHECK(error_of([&] { silent.blocking_request(echo{}, length); }) == iso::error::timed_out);
    }

    for (iso::duration const length : endless) {
        counter const fired;
        rt.run([&] {
            start_five(length, fired);
            iso::after(2ms, [] { iso::this_isolate::exit(); });
        });
        CHECK(fired.get() == 0);
        CHECK(answerer.blocking_request(echo{1}, length) == 1);
    }

    for (iso::duration const length : endless) {
        rt.spawn(stay_alive);
        CHECK(rt.shutdown(length).killed.empty());
    }
    for (iso::duration const length : instant) {
        rt.spawn({.paused = true}, stay_alive);
        CHECK(rt.shutdown(length).killed.size() == 1);
    }
}

TEST_CASE("each move of a message fails in turn") {
    struct taker {
        using messages = iso::messages<brittle>;

        explicit taker(counter const& count) : handled(count) {}

        long operator()(brittle) const {
            handled.add();
            return 1;
        }

        counter handled;
    };

    for (int fuse = 1; fuse <= 12; ++fuse) {
        CAPTURE(fuse);
        journal<iso::exit_notice> const notices;
        counter const handled;
        iso::runtime rt(reports().options());
        auto listener = rt.spawn_actor<recorder<iso::exit_notice>>(notices);
        long spawned = 0;
        long refused = 0;
        auto const attempt = [&](auto send) {
            try {
                send();
                ++spawned;
            } catch (std::runtime_error const&) {
                ++refused;
            }
        };

        attempt([&] { rt.spawn({.on_exit = listener}, [](brittle) {}, brittle(fuse)); });
        attempt([&] {
            rt.spawn(
                {.on_exit = listener}, [](brittle) -> asio::awaitable<void> { co_return; },
                brittle(fuse));
        });
        long const isolates = spawned + 2;

        attempt([&] { rt.spawn_actor<taker>({.on_exit = listener}, handled).send(brittle(fuse)); });
        attempt([&] {
            rt.spawn_actor<taker>({.on_exit = listener}, handled)
                .blocking_request(brittle(fuse), 1h);
        });
        listener = {};
        rt.join();

        CHECK(notices.size() == isolates);
        CHECK(handled.get() <= spawned);
        if (fuse == 1) {
            CHECK(refused == 4);
            CHECK(rt.metrics().dead_letters + rt.metrics().uncaught_errors == 0);
        } else if (fuse == 12) {
            CHECK(handled.get() == 2);
        }
    }
}

TEST_CASE("each sender's messages stay in order under random pauses") {
    constexpr std::size_t senders = 4;
    constexpr long count = 500;

    auto const send_all = [](iso::actor_ref<recorder<numbered>> to, std::size_t sender,
                             unsigned seed) -> asio::awaitable<void> {
        std::mt19937 random(seed);
        std::vector<iso::capability> pauses;
        for (long number = 0; number < count; ++number) {
            to.send(numbered{sender, number});
            auto const choice = random() % 16;
            if (choice == 0) {
                pauses.push_back(to.isolate().pause());
            } else if (choice == 1) {
                co_await iso::async_sleep(0s);
            } else if (choice < 8 && !pauses.empty()) {
                to.isolate().resume(pauses.back());
                pauses.pop_back();
            }
        }
        for (iso::capability const& pause : pauses) {
            to.isolate().resume(pause);
        }
    };

    for (unsigned seed = 0; std::cmp_less(seed, scaled(300)); ++seed) {
        CAPTURE(seed);
        journal<numbered> const arrived;
        iso::runtime rt({.threads = 1 + seed % 4});
        auto receiver = rt.spawn_actor<recorder<numbered>>(arrived);
        for (unsigned sender = 0; sender < senders; ++sender) {
            rt.spawn(send_all, receiver, sender, seed * 16 + sender);
        }
        receiver = {};
        rt.join();

        std::array<long, senders> next{};
        auto const is_next = [&](numbered each) { return each.number == next[each.sender]++; };
        REQUIRE(std::ranges::all_of(arrived.entries(), is_next));
        REQUIRE(arrived.size() == count * long{senders});
    }
}

}  // namespace fault_test
