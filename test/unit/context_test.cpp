// Context values: where they follow, and where they don't.

#include "both.hpp"
#include "sockets.hpp"

#include <isolates/patterns.hpp>
#include <isolates/streams.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>

#include <array>
#include <map>
#include <random>
#include <stdexcept>

namespace context_test {

using namespace harness;

namespace {

iso::context_key<std::string> const label;
iso::context_key<int> const number;

std::string seen() {
    return label.get() != nullptr ? *label.get() : "none";
}

using witness = iso::send_port<std::string>;

struct look {
    using reply_type = std::string;
};

struct look_later {
    using reply_type = std::string;
};

struct tell {
    witness to;
};

struct open {};

struct looker {
    using messages = iso::messages<look, look_later, tell>;

    std::string operator()(look) const { return seen(); }

    asio::awaitable<std::string> operator()(look_later) const {
        std::string const before = seen();
        auto const own = label.scoped("the handler's");
        co_await iso::async_sleep(1ms);
        co_return before + ", then " + seen();
    }

    void operator()(tell const& m) const { m.to.send(seen()); }
};

struct forwarder {
    using messages = iso::messages<tell>;

    void operator()(tell m) const { next.send(std::move(m)); }

    iso::send_port<tell> next;
};

/// Has `witness` told what a callback sees, by each way to be called back.
constexpr std::array<void (*)(witness const&), 10> ways_to_be_called{
    [](witness const& to) { iso::schedule_microtask([to] { to.send(seen()); }); },
    [](witness const& to) { iso::after(1ms, [to] { to.send(seen()); }); },
    [](witness const& to) { asio::post(iso::this_isolate::executor(), [to] { to.send(seen()); }); },
    [](witness const& to) { iso::async_sleep(1ms, [to](error_code) { to.send(seen()); }); },
    [](witness const& to) { iso::spawn([](witness const& told) { told.send(seen()); }, to); },
    [](witness const& to) { iso::spawn_actor<looker>().send(tell{to}); },
    [](witness const& to) {
        iso::launch([to]() -> coroutine {
            co_await (iso::async_sleep(1ms, asio::use_awaitable) ||
                      iso::async_sleep(1h, asio::use_awaitable));
            to.send(seen());
        });
    },
    [](witness const& to) {
        iso::async_compute(seen, [to](std::exception_ptr const&, std::string computed) {
            to.send(std::move(computed));
        });
    },
    [](witness const& to) {
        iso::zone::current().fork({}).run([&] { iso::after(1ms, [to] { to.send(seen()); }); });
    },
    [](witness const& to) {
        auto const last = iso::spawn_actor<looker>();
        iso::spawn_actor<forwarder>(iso::send_port<tell>(last)).send(tell{to});
    },
};

struct counted {
    explicit counted(std::atomic<int>& live) : count(&live) { ++*count; }
    counted(counted const& other) : counted(*other.count) {}
    counted& operator=(counted const&) = delete;
    ~counted() { --*count; }

    std::atomic<int>* count;
};

}  // namespace

}  // namespace context_test

template <>
struct isolates::is_sendable<context_test::counted> : std::true_type {};

namespace context_test {

TEST_CASE("a guard gives a key a value, and then restores the earlier one") {
    CHECK(label.get() == nullptr);
    {
        auto const outer = label.scoped("outer");
        auto const other = number.scoped(7);
        {
            auto const inner = label.scoped("inner");
            CHECK(seen() == "inner");
            CHECK(*number.get() == 7);

            auto const none = iso::context_values().scoped();
            CHECK(number.get() == nullptr);
            CHECK(iso::context_values::current().empty());
        }
        CHECK(seen() == "outer");
    }
    CHECK(iso::context_values::current().empty());
}

TEST_CASE("keys with one name are one key") {
    static constexpr iso::context_key<int> first{"test.same"};
    static constexpr iso::context_key<int> second{"test.same"};
    static constexpr iso::context_key<std::string> of_another_type{"test.same"};

    auto const guard = first.scoped(3);
    REQUIRE(second.get() != nullptr);
    CHECK(*second.get() == 3);
    CHECK(of_another_type.get() == nullptr);
}

TEST_CASE("nested guards of several keys agree with a map") {
    static std::array<iso::context_key<unsigned>, 4> const keys{};
    std::mt19937 random(1);

    auto const descend = [&](auto const& self, std::map<std::size_t, unsigned> model,
                             int depth) -> void {
        std::size_t const chosen = random() % keys.size();
        model[chosen] = static_cast<unsigned>(random() % 1000);
        auto const guard = keys.at(chosen).scoped(model[chosen]);
        for (int child = 0; child < 2 && depth != 0; ++child) {
            self(self, model, depth - 1);
        }
        for (std::size_t i = 0; i < keys.size(); ++i) {
            unsigned const* const value = keys.at(i).get();
            REQUIRE((value != nullptr ? model.at(i) == *value : !model.contains(i)));
        }
    };
    descend(descend, {}, 7);
}

TEST_CASE("a value follows what is begun in its scope, and nothing else") {
    on_both([]() -> coroutine {
        iso::receive_port<std::string> told;
        for (auto const begin : ways_to_be_called) {
            {
                auto const guard = label.scoped("cause");
                begin(told.sender());
            }
            CHECK(co_await next(told) == "cause");
            CHECK(seen() == "none");

            begin(told.sender());
            auto const later = label.scoped("unrelated");
            CHECK(co_await next(told) == "none");
            CHECK(seen() == "unrelated");
        }
    });
}

TEST_CASE("each message has its own values, also while it waits for a suspended handler") {
    on_both([]() -> coroutine {
        auto const actor = iso::spawn_actor<looker>();
        iso::receive_port<std::string> told;

        // Enough for the actor to reuse its coroutine.
        constexpr int count = 40;
        for (int i = 0; i < count; ++i) {
            auto const guard = i % 2 == 0 ? label.scoped(std::to_string(i)) : number.scoped(i);
            actor.async_request(look_later{}, [to = told.sender()](error_code, std::string reply) {
                to.send(reply + " for " + seen());
            });
        }
        for (int i = 0; i < count; ++i) {
            std::string const own = i % 2 == 0 ? std::to_string(i) : "none";
            std::string expected = own + ", then the handler's for ";
            expected += own;
            CHECK(co_await next(told) == expected);
        }
    });
}

TEST_CASE("a suspended coroutine keeps its guard to itself") {
    on_both([]() -> coroutine {
        auto const own = label.scoped("parent");
        auto const child = []() -> coroutine {
            auto const guard = label.scoped("child");
            co_await iso::async_sleep(1ms);
            CHECK(seen() == "child");
        };

        iso::task const launched = iso::launch(child);
        CHECK(seen() == "parent");
        asio::co_spawn(iso::this_isolate::executor(), child, asio::detached);
        CHECK(seen() == "parent");
        co_await (child() && child());
        CHECK(seen() == "parent");
        co_await launched.async_join();
        CHECK(seen() == "parent");
    });
}

TEST_CASE("Asio's operations resume with the values and the zone that they began with") {
    iso::run([]() -> coroutine {
        sockets::stream ours(iso::this_isolate::executor());
        sockets::stream theirs(iso::this_isolate::executor());
        sockets::connect_pair(ours, theirs);

        iso::zone const forked = iso::zone::current().fork({});
        iso::task const reader = forked.run([&]() -> coroutine {
            auto const guard = label.scoped("reader");
            co_await ours.async_wait(sockets::stream::wait_read, asio::use_awaitable);
            CHECK(seen() == "reader");
            CHECK(iso::zone::current() == forked);
        });

        auto const guard = label.scoped("writer");
        asio::steady_timer timer(iso::this_isolate::executor(), 0ms);
        co_await timer.async_wait(asio::use_awaitable);
        CHECK(seen() == "writer");
        theirs.close();
        co_await reader.async_join();
    });
}

TEST_CASE("a listener runs with the values of each message") {
    on_both([]() -> coroutine {
        iso::receive_port<std::string> told;
        iso::receive_port<int> listened;
        auto const input = listened.sender();
        iso::subscription reading;
        {
            auto const guard = label.scoped("the listener's");
            reading = std::move(listened).listen([&](int) { told.sender().send(seen()); });
        }

        input.send(1);
        auto const guard = label.scoped("the message's");
        input.send(2);
        CHECK(co_await next(told) == "none");
        CHECK(co_await next(told) == "the message's");
        reading.cancel();
    });
}

TEST_CASE("a stashed message keeps its values") {
    struct gate {
        using messages = iso::messages<tell, open>;

        void operator()(tell m) const { is_open ? m.to.send(seen()) : iso::stash(std::move(m)); }

        void operator()(open) {
            is_open = true;
            iso::unstash();
        }

        bool is_open = false;
    };

    on_both([]() -> coroutine {
        auto const actor = iso::spawn_actor<gate>();
        iso::receive_port<std::string> told;
        actor.send(tell{told.sender()});
        auto const first = label.scoped("stashed");
        actor.send(tell{told.sender()});
        auto const second = label.scoped("opener");
        actor.send(open{});
        CHECK(co_await next(told) == "none");
        CHECK(co_await next(told) == "stashed");
    });
}

TEST_CASE("a spawn's values cover the start, but not mail, a restart or the stop") {
    struct lifelong {
        using messages = iso::messages<open>;

        explicit lifelong(witness told) : to(std::move(told)) { to.send("built " + seen()); }
        void on_start() const { to.send("started " + seen()); }
        void operator()(open) const { throw std::runtime_error("failed"); }
        void on_stop() const { to.send("stopped " + seen()); }

        witness to;
    };

    on_both([]() -> coroutine {
        iso::receive_port<std::string> told;
        iso::supervisor const parent = iso::spawn_supervisor({});
        auto const actor = [&] {
            auto const guard = label.scoped("spawn");
            return parent.spawn_actor<lifelong>(told.sender());
        }();

        actor.send(open{});
        for (char const* expected :
             {"built spawn", "started spawn", "built none", "started none"}) {
            CHECK(co_await next(told) == expected);
        }
        parent.isolate().stop();
        CHECK(co_await next(told) == "stopped none");
    });
}

TEST_CASE("a restarted timer has the values of the restart") {
    on_both([]() -> coroutine {
        iso::receive_port<std::string> told;
        auto const first = label.scoped("first");
        iso::timer const timer = iso::after(1h, [&] { told.sender().send(seen()); });
        auto const second = label.scoped("second");
        timer.restart(1ms);
        CHECK(co_await next(told) == "second");
    });
}

struct machine {
    struct idle {};
    struct waiting {
        std::chrono::milliseconds timeout = 1ms;
    };

    using messages = iso::messages<open, int>;
    using states = iso::states<idle, waiting>;

    void operator()(open) {
        auto const guard = label.scoped("timed");
        iso::send_after(this, 1ms, 0);
    }

    void operator()(int) {
        to.send(seen());
        iso::become(this, waiting{});
    }

    void on_timeout(waiting&) { to.send("timeout " + seen()); }

    witness to;
};

TEST_CASE("a timer's message and a state's timeout have the values that they were timed with") {
    on_both([]() -> coroutine {
        iso::receive_port<std::string> told;
        iso::spawn_actor<machine>(told.sender()).send(open{});
        CHECK(co_await next(told) == "timed");
        CHECK(co_await next(told) == "timeout timed");
    });
}

TEST_CASE("each attempt of a retry has its caller's values, and a subscriber the publisher's") {
    on_both([]() -> coroutine {
        iso::receive_port<std::string> told;
        iso::topics<tell> const news;
        news.subscribe(">", iso::spawn_actor<looker>());

        auto const guard = label.scoped("the caller's");
        iso::circuit_breaker const breaker;
        auto const attempt = [&]() -> coroutine {
            news.publish("topic", tell{told.sender()});
            auto const own = label.scoped("the attempt's");
            co_await iso::async_sleep(1ms);
            throw boost::system::system_error(iso::error::full);
        };
        co_await iso::async_retry(
            {.attempts = 3, .delay = 1ms}, [&] { return breaker.async_call(attempt); }, no_throw);
        CHECK(seen() == "the caller's");
        for (int left = 3; left > 0; --left) {
            CHECK((co_await next(told)) == "the caller's");
        }
    });
}

struct watch {
    using reply_type = iso::stream<std::string>;
};

iso::stream<std::string> sightings() {
    namespace st = iso::streams;
    return st::periodic(1ms) | st::map([](auto) { return seen(); });
}

struct watcher {
    using messages = iso::messages<watch>;

    iso::stream<std::string> operator()(watch) const { return sightings(); }
};

TEST_CASE("a stream's steps have the values of their reader, or of the request that made it") {
    on_both([]() -> coroutine {
        auto const actor = iso::spawn_actor<watcher>();
        auto const maker = label.scoped("maker");
        iso::stream<std::string> here = sightings();
        iso::stream<std::string> there = co_await actor.async_request(watch{});

        for (std::string const reader : {"1", "2", "3", "4", "5"}) {
            auto const guard = label.scoped(reader);
            CHECK((co_await here.async_next()) == reader);
            CHECK((co_await there.async_next()) == "maker");
            CHECK(seen() == reader);
        }
    });
}

TEST_CASE("a pool's job has the values of its caller") {
    on_both([]() -> coroutine {
        iso::worker_pool pool({.size = 1});
        for (char const* caller : {"first", "second"}) {
            auto const guard = label.scoped(caller);
            CHECK(co_await pool.async_compute(seen) == caller);
        }
        CHECK(co_await pool.async_compute(seen) == "none");
    });
}

TEST_CASE("values come from a plain thread, and reach the report of an error") {
    journal const log;
    iso::runtime rt{{.on_diagnostic = [log](iso::diagnostic const&) { log.add(seen()); }}};

    auto const guard = label.scoped("main");
    CHECK(rt.spawn_actor<looker>().blocking_request(look{}) == "main");
    rt.spawn([] { throw std::runtime_error("failed"); }).blocking_join();
    CHECK(log.text() == "main");
    CHECK(seen() == "main");
}

TEST_CASE("a chain of handlers that each set a key keeps only the newest values") {
    static std::array<iso::context_key<counted>, 2> const keys{};
    static std::atomic<int> live;

    struct player {
        using messages = iso::messages<int>;

        void operator()(int left) const {
            CHECK(live <= 8);
            if (left != 0) {
                auto const guard =
                    keys.at(static_cast<std::size_t>(left % 2)).scoped(counted(live));
                iso::self(this).send(left - 1);
            }
        }
    };

    iso::testing::simulation sim;
    sim.spawn_actor<player>().send(200);
    sim.run_until_idle();
    CHECK(live == 0);
}

TEST_CASE("the guard of a killed coroutine frees its value, and changes nobody else's") {
    static iso::context_key<counted> const key;
    static std::atomic<int> live;

    on_both([]() -> coroutine {
        iso::receive_port<std::string> told;
        iso::isolate const victim = iso::spawn(
            [](witness to) -> coroutine {
                auto const guard = key.scoped(counted(live));
                to.send("waiting");
                co_await iso::async_sleep(1h);
            },
            told.sender());

        co_await next(told);
        auto const own = label.scoped("killer");
        victim.kill();
        co_await victim.async_join();
        CHECK(seen() == "killer");
    });
    CHECK(live == 0);
}

}  // namespace context_test
