// Whom a shutdown asks to stop and when, what it waits for, and what its report names.

#include "both.hpp"
#include "scale.hpp"

#include <boost/asio/use_future.hpp>

#include <atomic>
#include <future>
#include <stdexcept>
#include <vector>

namespace shutdown_order_test {

using namespace harness;
using iso::testing::simulation;

namespace {

using count = iso::shared<std::atomic<long>>;

count make_count() {
    return iso::share(std::make_shared<std::atomic<long>>(0));
}

/// Adds up what it is sent, and makes that known only in its `on_stop`.
struct writer {
    using messages = iso::messages<long>;

    void operator()(long amount) { pending += amount; }
    void on_stop() const { *written += pending; }

    count written;
    long pending = 0;
};

/// Passes its sum on when it stops. Its port is on the heap, where a shutdown can't see it.
struct batcher {
    using messages = iso::messages<long>;

    explicit batcher(iso::send_port<long> to) : out{std::move(to)} {}

    void operator()(long amount) { pending += amount; }
    void on_stop() const { out.front().send(pending); }

    std::vector<iso::send_port<long>> out;
    long pending = 0;
};

struct forwarder {
    using messages = iso::messages<long>;

    coroutine operator()(long amount) const {
        co_await iso::async_sleep(1ms);
        out.send(amount);
    }

    iso::send_port<long> out;
};

/// Is busy for `length` in every 100 ms, and then reports to `out`, if there is one.
struct poller {
    using messages = iso::messages<int>;

    void on_start() {
        iso::every(100ms, [this] { iso::self(this).send(0); });
    }

    coroutine operator()(int) const {
        co_await iso::async_sleep(length);
        if (out) {
            out.send(0L);
        }
    }

    std::chrono::milliseconds length;
    iso::send_port<long> out;
};

struct slow_stopper {
    using messages = iso::messages<long>;

    void operator()(long) const {}

    coroutine on_stop() const {
        co_await iso::async_sleep(length);
        ++*stopped;
    }

    count stopped;
    std::chrono::milliseconds length;
};

struct slow_writer {
    using messages = iso::messages<long>;

    coroutine operator()(long amount) const {
        co_await iso::async_sleep(1s);
        *written += amount;
    }

    count written;
};

struct thrower {
    using messages = iso::messages<int>;

    void operator()(int) const {}
    static void on_stop() { throw std::runtime_error("disk full"); }
};

struct late_thrower {
    using messages = iso::messages<int>;

    void operator()(int) const {}

    static coroutine on_stop() {
        co_await iso::async_sleep(1ms);
        throw std::runtime_error("disk gone");
    }
};

struct dreamer {
    using messages = iso::messages<>;

    static void on_start() {
        iso::after(1ms, []() -> coroutine { co_await iso::async_sleep(1h); });
    }
};

struct owner {
    using messages = iso::messages<>;

    void on_start() const {
        auto const port = iso::open_port<int>([seen = handled](int) { ++*seen; });
        iso::register_name("inbox", port.sender());
    }

    count handled;
};

/// Sends 1 at the end of its `on_stop`, through a port that a shutdown can't see.
struct slow_flusher {
    using messages = iso::messages<long>;

    slow_flusher(iso::send_port<long> to, std::chrono::milliseconds delay)
        : out{std::move(to)}, length(delay) {}

    void operator()(long) const {}

    coroutine on_stop() const {
        co_await iso::async_sleep(length);
        out.front().send(1L);
    }

    std::vector<iso::send_port<long>> out;
    std::chrono::milliseconds length;
};

struct deposit {
    using reply_type = long;
    long amount;
};

struct account {
    using messages = iso::messages<deposit>;

    asio::awaitable<long> operator()(deposit paid) const {
        co_await iso::async_sleep(10ms);
        co_return * balance += paid.amount;
    }

    count balance;
};

/// Deposits 1 twice when it stops, and awaits neither.
struct depositor {
    using messages = iso::messages<int>;

    enum class way { callbacks, task, after_a_sleep };

    void operator()(int) const {}

    coroutine on_stop() const {
        if (how == way::task) {
            iso::launch([to = out]() -> coroutine {
                co_await to.async_request(deposit{1});
                co_await to.async_request(deposit{1});
            });
            co_return;
        }
        if (how == way::after_a_sleep) {
            co_await iso::async_sleep(1ms);
        }
        out.async_request(deposit{1}, [](auto, long) {});
        out.async_request(deposit{1}, [](auto, long) {});
    }

    iso::actor_ref<account> out;
    way how;
};

/// Spawns into a simulation, and shuts down, in one of the three ways that there are.
struct each_shutdown {
    each_shutdown() {
        SUBCASE("of a runtime") {}
        SUBCASE("of a group") {
            team = iso::group(iso::group_options{});
        }
        SUBCASE("of a supervisor") {
            boss = iso::spawn_supervisor(sim);
        }
    }

    template <class A, class... Args>
    iso::actor_ref<A> spawn(iso::spawn_options options, Args... args) {
        options.group = team;
        return boss ? boss.spawn_actor<A>(options, args...) : sim.spawn_actor<A>(options, args...);
    }

    iso::shutdown_report shut_down(iso::duration grace = 5s) {
        return boss   ? boss.async_shutdown(grace, sim.use_pending()).get()
               : team ? team.async_shutdown(grace, sim.use_pending()).get()
                      : sim.shutdown(grace);
    }

    simulation sim{{.step_limit = 100'000'000}};
    iso::group team;
    iso::supervisor boss;
    count total = make_count();
};

/// Each isolate of the report with its reason, so that a failed check shows them.
std::string text_of(iso::shutdown_report const& report) {
    std::string text;
    for (iso::killed_isolate const& each : report.killed) {
        text.append(each.name).append(": ").append(each.why).append(";");
    }
    return text;
}

}  // namespace

TEST_CASE_FIXTURE(each_shutdown, "pollers that are never all idle keep nobody from its on_stop") {
    for (bool const is_reported_to : {false, true}) {
        CAPTURE(is_reported_to);
        if (boss) {
            boss = iso::spawn_supervisor(sim);
        }
        *total = 0;
        auto const store = spawn<writer>({}, total);
        store.send(7L);
        std::vector<iso::actor_ref<poller>> pollers;
        for (int i = 0; i < 20; ++i) {
            auto const out = is_reported_to ? store.port() : iso::send_port<long>();
            pollers.push_back(spawn<poller>({}, 30ms, out));
            sim.advance(5ms);
        }
        sim.advance(200ms);
        auto const began = sim.now();

        CHECK(text_of(shut_down()) == "");
        CHECK(*total == 7);
        CHECK(sim.now() - began < (is_reported_to ? 4s : 1s));
    }
}

TEST_CASE("iso::run ends cleanly among pollers") {
    count const total = make_count();
    iso::run({.threads = 2, .grace = 1min}, [&]() -> coroutine {
        iso::register_name("store", iso::spawn_actor<writer>(total));
        iso::lookup<long>("store")->send(7L);
        for (int i = 0; i < 20; ++i) {
            iso::spawn_actor<poller>(30ms, iso::send_port<long>());
            co_await iso::async_sleep(5ms);
        }
    });
    CHECK(*total == 7);
}

TEST_CASE_FIXTURE(each_shutdown, "a chain flushes although a bystander never finishes") {
    auto const last = spawn<writer>({}, total);
    auto const middle = spawn<forwarder>({}, last.port());
    auto const first = spawn<batcher>({}, middle.port());
    first.send(7L);
    auto const stuck =
        sim.spawn_actor<writer>({.name = "stuck", .paused = true, .group = team}, total);

    CHECK(text_of(shut_down()) == (boss ? "" : "stuck: it was paused with messages waiting;"));
    CHECK(*total == 7);
}

TEST_CASE("a long chain flushes from on_stop, whoever else refers to its actors") {
    outside_both([](iso::runtime& rt) {
        for (bool const keeps_all : {false, true}) {
            count const total = make_count();
            std::vector<iso::send_port<long>> kept{rt.spawn_actor<writer>(total)};
            for (int i = 0; i < 40; ++i) {
                kept.push_back(i % 10 == 5 ? rt.spawn_actor<forwarder>(kept.back()).port()
                                           : rt.spawn_actor<batcher>(kept.back()).port());
                kept.back().send(1L);
                if (!keeps_all) {
                    kept.erase(kept.begin());
                }
            }
            CHECK(text_of(rt.shutdown(1min)) == "");
            CHECK(*total == 40);
        }
    });
}

TEST_CASE("an actor stops ahead of younger ones that its members refer to") {
    struct late_batcher {
        using messages = iso::messages<iso::send_port<long>, long>;

        void operator()(iso::send_port<long> to) { out = std::move(to); }
        void operator()(long amount) { pending += amount; }
        void on_stop() const { out.send(pending); }

        iso::send_port<long> out;
        long pending = 1;
    };

    outside_both([](iso::runtime& rt) {
        count const total = make_count();
        auto const first = rt.spawn_actor<late_batcher>();
        auto const second = rt.spawn_actor<late_batcher>();
        auto const last = iso::spawn_supervisor(rt).spawn_actor<writer>(total);
        first.send(rt.spawn_actor<forwarder>(iso::send_port<long>(second)).port());
        second.send(last.port());

        CHECK(text_of(rt.shutdown(1min)) == "");
        CHECK(*total == 2);
    });
}

TEST_CASE_FIXTURE(each_shutdown,
                  "an actor with a timer stops ahead of the one that it reports to") {
    auto const store = spawn<slow_stopper>({}, total, 1000ms);
    auto const reporter = spawn<poller>({}, 30ms, store.port());
    sim.run_until_idle();

    CHECK(text_of(shut_down()) == "");
}

TEST_CASE("a flush reaches an older isolate that is no actor") {
    outside_both([](iso::runtime& rt) {
        count const total = make_count();
        auto const collect = [](count const& written) {
            auto const port = iso::open_port<long>([written](long amount) { *written += amount; });
            iso::register_name("writer", port.sender());
            iso::this_isolate::on_stop([written] { *written += 100; });
        };
        rt.spawn(collect, total);
        while (!iso::lookup<long>(rt, "writer")) {
            rt.run([] {});
        }
        auto const first = rt.spawn_actor<batcher>(*iso::lookup<long>(rt, "writer"));
        first.send(7L);

        CHECK(text_of(rt.shutdown(1min)) == "");
        CHECK(*total == 107);
    });
}

TEST_CASE_FIXTURE(each_shutdown, "mail in a cycle is reported") {
    struct ring_member {
        using messages = iso::messages<iso::send_port<long>, long>;

        void operator()(iso::send_port<long> other) { next = std::move(other); }
        void operator()(long) const {}
        void on_stop() const { next.send(1L); }

        iso::send_port<long> next;
    };
    auto const older = spawn<ring_member>({.name = "older"});
    auto const younger = spawn<ring_member>({.name = "younger"});
    older.send(iso::send_port<long>(younger));
    younger.send(iso::send_port<long>(older));

    CHECK(text_of(shut_down()) ==
          "younger: 1 message(s) for it came too late, such as one of type long;");
}

TEST_CASE_FIXTURE(each_shutdown, "an on_stop that throws is reported") {
    auto const fatal = spawn<thrower>({.name = "a"});
    auto const tolerant = spawn<thrower>({.name = "b", .errors_are_fatal = false});
    auto const late = spawn<late_thrower>({.name = "c"});

    CHECK(text_of(shut_down()) == "a: it failed in its on_stop: disk full;"
                                  "b: it failed in its on_stop: disk full;"
                                  "c: it failed in its on_stop: disk gone;");
    CHECK(sim.report().uncaught_errors.size() == 3);
}

TEST_CASE("a runtime's report names what its supervised actors lose") {
    struct hoarder {
        using messages = iso::messages<int>;
        void operator()(int number) const { iso::stash(number); }
    };
    simulation sim;
    iso::spawn_supervisor(sim).spawn_supervisor().spawn_actor<hoarder>({.name = "deep"}).send(1);

    CHECK(mentions(text_of(sim.shutdown()), "deep: it had messages that were stashed"));
}

TEST_CASE_FIXTURE(each_shutdown, "a tick that an actor sends itself while it stops is no loss") {
    auto const busy = spawn<poller>({}, 90ms, iso::send_port<long>());
    sim.advance(110ms);
    busy.send(0);

    CHECK(text_of(shut_down()) == "");
}

TEST_CASE_FIXTURE(each_shutdown, "a flush is finished, however it was begun") {
    enum class way { timer, task, port };

    struct flusher {
        using messages = iso::messages<way>;

        void operator()(way how) const {
            auto const flush = [to = out](auto...) -> coroutine {
                for (int i = 0; i < 3; ++i) {
                    co_await to.async_send(1L);
                }
            };
            if (how == way::timer) {
                iso::after(1ms, [flush] { return flush(); });
            } else if (how == way::task) {
                iso::launch([flush] { return flush(); });
            } else {
                iso::open_port<int>([flush](int) { return flush(); }).sender().send(0);
            }
        }

        iso::send_port<long> out;
    };

    for (way const how : {way::timer, way::task, way::port}) {
        CAPTURE(how);
        if (boss) {
            boss = iso::spawn_supervisor(sim);
        }
        *total = 0;
        auto const out = spawn<slow_writer>({.capacity = 1}, total);
        spawn<flusher>({}, out.port()).send(how);
        sim.advance(10ms);

        CHECK(text_of(shut_down(20s)) == "");
        CHECK(*total == 3);
    }
}

TEST_CASE_FIXTURE(each_shutdown, "a timer's callback that outlasts the grace period is reported") {
    spawn<dreamer>({.name = "dreamer"});
    sim.advance(10ms);

    CHECK(mentions(text_of(shut_down()), "timer's callback was still suspended"));
}

TEST_CASE("a stop waits for a timer's callback, also if its periods overlap") {
    count const unfinished = make_count();
    simulation sim;
    iso::isolate const ticker = sim.spawn(
        [](count const& running) {
            iso::every(100ms, [running]() -> coroutine {
                ++*running;
                co_await iso::async_sleep(250ms);
                --*running;
            });
        },
        unfinished);
    sim.advance(1s);
    REQUIRE(*unfinished > 1);

    ticker.stop();
    sim.advance(1s);
    CHECK(sim.metrics().isolates == 0);
    CHECK(*unfinished == 0);
}

TEST_CASE_FIXTURE(each_shutdown, "isolates that don't fit one after another stop together") {
    long const many = faults::scaled(10'000);
    std::vector<iso::actor_ref<slow_stopper>> all;
    for (auto const length : {10ms, 2000ms}) {
        CAPTURE(length.count());
        if (boss) {
            boss = iso::spawn_supervisor(sim).spawn_supervisor();
        }
        *total = 0;
        for (long i = 0; i < many; ++i) {
            all.push_back(spawn<slow_stopper>({}, total, length));
        }
        sim.run_until_idle();

        CHECK(text_of(shut_down()) == "");
        CHECK(*total == many);
    }
}

TEST_CASE_FIXTURE(each_shutdown, "the oldest stops last, however slow the others are") {
    struct shape {
        long flushers;
        std::chrono::milliseconds youngest;
        std::chrono::milliseconds others;
    };

    for (shape const each :
         {shape{12, 600ms, 1ms}, shape{100, 2400ms, 1ms}, shape{500, 20ms, 20ms}}) {
        CAPTURE(each.flushers);
        if (boss) {
            boss = iso::spawn_supervisor(sim);
        }
        *total = 0;
        auto const store = spawn<writer>({}, total);
        std::vector<iso::actor_ref<slow_flusher>> all;
        for (long left = each.flushers; left > 0; --left) {
            auto const length = left == 1 ? each.youngest : each.others;
            all.push_back(spawn<slow_flusher>({}, store.port(), length));
        }
        sim.run_until_idle();

        CHECK(text_of(shut_down()) == "");
        CHECK(*total == each.flushers);
    }
}

TEST_CASE_FIXTURE(each_shutdown, "the oldest stops last although an on_stop never ends") {
    auto const store = spawn<writer>({}, total);
    std::vector<iso::actor_ref<slow_flusher>> all;
    all.reserve(12);
    for (int i = 0; i < 12; ++i) {
        all.push_back(spawn<slow_flusher>({}, store.port(), 1ms));
    }
    auto const stuck = spawn<slow_stopper>({.name = "stuck"}, total, 3'600'000ms);

    CHECK(text_of(shut_down()) == "stuck: its on_stop or a timer's callback was still suspended;");
    CHECK(*total == 12);
}

TEST_CASE_FIXTURE(each_shutdown, "the requests of an on_stop are handled, though it awaits none") {
    using enum depositor::way;
    for (depositor::way const how : {callbacks, task, after_a_sleep}) {
        CAPTURE(how);
        if (boss) {
            boss = iso::spawn_supervisor(sim);
        }
        *total = 0;
        auto const payer = spawn<depositor>({}, spawn<account>({}, total), how);

        CHECK(text_of(shut_down()) == "");
        CHECK(*total == 2);
    }
}

TEST_CASE("an actor that nothing refers to any more finishes the requests of its on_stop") {
    count const total = make_count();
    simulation sim;
    sim.spawn_actor<depositor>(sim.spawn_actor<account>(total), depositor::way::task);
    sim.advance(1s);

    CHECK(*total == 2);
    CHECK(sim.metrics().isolates == 0);
}

TEST_CASE_FIXTURE(each_shutdown, "a task that makes requests for ever holds up no shutdown") {
    struct endless_payer {
        using messages [[maybe_unused]] = iso::messages<int>;

        void on_start() const {
            iso::launch([to = out]() -> coroutine {
                for (;;) {
                    co_await to.async_request(deposit{1});
                }
            });
        }

        void operator()(int) const {}
        static coroutine on_stop() { co_await iso::async_sleep(25ms); }

        iso::actor_ref<account> out;
    };
    auto const payer = spawn<endless_payer>({}, spawn<account>({}, total));

    CHECK(text_of(shut_down()) == "");
    CHECK(sim.now() < iso::duration(3s).after({}));
}

TEST_CASE("a consumer that is cut short between two receives is named in a diagnostic") {
    count const named = make_count();
    iso::runtime rt({.threads = 1, .on_diagnostic = [named](iso::diagnostic const& said) {
                         *named += said.kind == iso::diagnostic_kind::cut_short ? 1 : 0;
                     }});
    rt.spawn([]() -> coroutine {
        iso::receive_port<int> inbox;
        inbox.sender().send(1);
        co_await inbox.async_receive();
        co_await iso::async_sleep(1h);
    });

    CHECK(text_of(rt.shutdown(1min)) == "");
    CHECK(*named == 1);
}

TEST_CASE("an on_stop that is skipped for the restart of a sibling is reported") {
    struct crasher {
        using messages = iso::messages<int>;

        coroutine operator()(int) const {
            co_await iso::async_sleep(10ms);
            throw std::runtime_error("broken");
        }
    };
    simulation sim;
    auto const boss = iso::spawn_supervisor(sim, {.strategy = iso::strategy::one_for_all});
    boss.spawn_actor<writer>({.name = "healthy"}, make_count()).send(7L);
    boss.spawn_actor<crasher>().send(0);
    sim.advance(1ms);

    CHECK(text_of(sim.shutdown()) == "healthy: a restart skipped its on_stop;");
}

TEST_CASE("a supervisor is as young as its youngest descendant") {
    count const total = make_count();
    simulation sim;
    auto const inner = iso::spawn_supervisor(sim).spawn_supervisor();
    auto const store = sim.spawn_actor<writer>(total);
    inner.spawn_actor<batcher>(store.port()).send(7L);

    CHECK(text_of(sim.shutdown()) == "");
    CHECK(*total == 7);
}

TEST_CASE("a runtime's grace period sets the pace of its supervisors, at any depth") {
    count const total = make_count();
    simulation sim;
    auto const inner = iso::spawn_supervisor(sim).spawn_supervisor();
    for (int i = 0; i < 100; ++i) {
        inner.spawn_actor<slow_stopper>(total, 1000ms);
    }

    CHECK(text_of(sim.shutdown(5s)) == "");
    CHECK(*total == 100);
}

TEST_CASE("a supervisor keeps its order while the children fit") {
    count const total = make_count();
    simulation sim;
    auto const boss = iso::spawn_supervisor(sim);
    for (int i = 0; i < 30; ++i) {
        boss.spawn_actor<slow_stopper>(total, 100ms);
    }

    CHECK(text_of(boss.async_shutdown(5s, sim.use_pending()).get()) == "");
    CHECK(sim.now() == iso::duration(3s).after({}));
}

TEST_CASE("a supervisor that could not run in time still asks its children before it kills") {
    count const total = make_count();
    simulation sim;
    auto const boss = iso::spawn_supervisor(sim);
    boss.spawn_actor<slow_stopper>(total, 1000ms);
    boss.spawn_actor<slow_stopper>(total, 1000ms);
    auto report = boss.async_shutdown(5s, sim.use_pending());
    sim.advance(10ms);

    auto const paused = boss.isolate().pause();
    sim.advance(1min);
    boss.isolate().resume(paused);

    CHECK(text_of(report.get()) == "");
    CHECK(*total == 2);
}

TEST_CASE("many peers don't wait for each other, however long the grace period is") {
    count const total = make_count();
    simulation sim;
    std::vector<iso::actor_ref<slow_stopper>> all;
    all.reserve(500);
    for (int i = 0; i < 500; ++i) {
        all.push_back(sim.spawn_actor<slow_stopper>(total, 100ms));
    }

    CHECK(text_of(sim.shutdown(1h)) == "");
    CHECK(sim.now() < iso::duration(3s).after({}));
}

TEST_CASE("a second stop does not make a drain quadratic") {
    // To look through the rest after each of these would take longer than the test may.
    long const many = 300'000;
    count const handled = make_count();
    iso::runtime rt({.threads = 1});
    auto const actor = rt.spawn_actor<owner>(handled);
    while (!iso::lookup<int>(rt, "inbox")) {
        rt.run([] {});
    }
    auto const inbox = *iso::lookup<int>(rt, "inbox");

    auto const paused = actor.isolate().pause();
    actor.stop();
    for (long i = 0; i < many; ++i) {
        inbox.send(0);
    }
    actor.stop();
    actor.isolate().resume(paused);

    auto ended = actor.isolate().async_join(asio::use_future);
    REQUIRE(ended.wait_for(1min) == std::future_status::ready);
    CHECK(*handled == many);
}

}  // namespace shutdown_order_test
