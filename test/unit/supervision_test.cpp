#include "both.hpp"
#include "scale.hpp"
#include "sockets.hpp"

#include <array>
#include <atomic>
#include <optional>
#include <random>
#include <set>
#include <stdexcept>
#include <vector>

namespace supervision_test {

using namespace harness;
using iso::exit_reason;
using iso::restart;
using iso::strategy;

constexpr std::size_t unlimited = 1'000'000;

struct add {
    long amount = 1;
};

struct sum {
    using reply_type = long;
};

struct crash {
    using reply_type = void;
};

/// Keeps the handler suspended for a moment.
struct nap {};

struct hang {
    using reply_type = void;
    iso::send_port<int> begun{};
};

struct pause_and_crash {
    iso::capability resume_with;
};

/// Logs its construction as +name, its on_stop as .name and its destruction as -name.
struct worker {
    using messages = iso::messages<add, sum, crash, nap, hang, pause_and_crash>;

    explicit worker(journal into = {}, std::string called = "w")
        : log(std::move(into)), name(std::move(called)) {
        log.add('+' + name);
    }

    ~worker() { log.add('-' + name); }

    void on_stop() const { log.add('.' + name); }

    void operator()(add added) { total += added.amount; }
    long operator()(sum) const { return total; }
    void operator()(crash) const { throw std::runtime_error("crashed"); }
    coroutine operator()(nap) const { co_await iso::async_sleep(5ms); }

    coroutine operator()(hang asked) const {
        if (asked.begun) {
            asked.begun.send(0);
        }
        co_await iso::async_sleep(1h);
    }

    void operator()(pause_and_crash asked) const {
        iso::this_isolate::handle().pause(asked.resume_with);
        throw std::runtime_error("crashed");
    }

    journal log;
    std::string name;
    long total = 0;
};

using worker_ref = iso::actor_ref<worker>;

asio::awaitable<long> sum_of(worker_ref asked) {
    co_return co_await asked.async_request(sum{});
}

/// Returns once `victim` has thrown.
coroutine crash_now(worker_ref victim) {
    auto const [failure] = co_await victim.async_request(crash{}, no_throw);
    CHECK(failure == iso::error::handler_threw);
}

/// Spawns a worker for each letter of `names`, each once the one before it has started.
asio::awaitable<std::vector<worker_ref>> spawn_in_order(iso::supervisor boss, journal log,
                                                        std::string names) {
    std::vector<worker_ref> all;
    for (char const name : names) {
        all.push_back(boss.spawn_actor<worker>(log, std::string(1, name)));
        co_await sum_of(all.back());
    }
    co_return all;
}

TEST_CASE("a restart keeps the reference and the mailbox, and tells its cause") {
    on_both([]() -> coroutine {
        journal const log;
        iso::receive_port<iso::restart_notice> restarts;
        iso::receive_port<int> responses;
        auto const child = iso::spawn_supervisor().spawn_actor<worker>({.paused = true}, log);
        child.add_restart_listener(restarts.sender());
        child.add_restart_listener(responses.sender(), 7);

        child.send(add{100});
        child.send(crash{});
        child.send(add{2});
        resume_newborn(child.isolate());

        long const total = co_await sum_of(child);
        CHECK(total == 2);
        CHECK(log.text() == "+w -w +w");

        iso::restart_notice const notice = co_await next(restarts);
        CHECK(notice.id == child.isolate().id());
        CHECK(notice.count == 1);
        CHECK(notice.cause.reason == exit_reason::error);
        CHECK(mentions(notice.cause.detail, "crashed"));

        co_await crash_now(child);
        int const first = co_await next(responses);
        int const second = co_await next(responses);
        CHECK(first + second == 14);
    });
}

TEST_CASE("10,000 crashes under load fail only the crashing messages") {
    on_both([]() -> coroutine {
        auto const child = iso::spawn_supervisor({.max_restarts = unlimited}).spawn_actor<worker>();
        long const crashes = faults::scaled(10'000);
        auto const load = [](worker_ref target, long count) -> coroutine {
            for (long i = 0; i < count; ++i) {
                co_await sum_of(target);
            }
        };
        std::array const clients{iso::spawn(load, child, crashes),
                                 iso::spawn(load, child, crashes)};

        for (long i = 0; i < crashes; ++i) {
            co_await crash_now(child);
        }
        for (iso::isolate const& client : clients) {
            exit_reason const reason = co_await end_of(client);
            CHECK(reason == exit_reason::normal);
        }
    });
}

coroutine check_strategy(strategy chosen, char const* expected) {
    journal const log;
    auto const boss = iso::spawn_supervisor({.strategy = chosen});
    auto const all = co_await spawn_in_order(boss, log, "abcd");
    iso::receive_port<iso::restart_notice> restarts;
    worker_ref const& last = chosen == strategy::one_for_one ? all[1] : all[3];
    last.add_restart_listener(restarts.sender());

    all[1].send(crash{});
    iso::restart_notice const notice = co_await next(restarts);
    co_await sum_of(last);

    CHECK(log.text() == std::string("+a +b +c +d ") + expected);
    CHECK(notice.cause.reason == (last == all[1] ? exit_reason::error : exit_reason::killed));
}

TEST_CASE("a strategy ends its children youngest first, and starts them oldest first") {
    on_both([]() -> coroutine {
        co_await check_strategy(strategy::one_for_one, "-b +b");
        co_await check_strategy(strategy::rest_for_one, "-b -d -c +b +c +d");
        co_await check_strategy(strategy::one_for_all, "-b -d -c -a +a +b +c +d");
    });
}

enum class ending { crash, kill, stop };

asio::awaitable<bool> is_restarted(restart policy, ending how) {
    iso::receive_port<iso::restart_notice, iso::exit_notice> news;
    auto const child =
        iso::spawn_supervisor().spawn_actor<worker>({.on_exit = news.sender(), .restart = policy});
    child.add_restart_listener(news.sender());

    if (how == ending::crash) {
        child.send(crash{});
    } else if (how == ending::kill) {
        child.isolate().kill();
    } else {
        child.stop();
    }
    auto const first = co_await news.async_receive();
    co_return first.index() == 0;
}

TEST_CASE("the policy decides which ends are followed by a restart") {
    on_both([]() -> coroutine {
        for (ending const how : std::array{ending::crash, ending::kill, ending::stop}) {
            bool const always = co_await is_restarted(restart::always, how);
            bool const on_error = co_await is_restarted(restart::on_error, how);
            bool const never = co_await is_restarted(restart::never, how);
            CHECK(always);
            CHECK(on_error == (how == ending::crash));
            CHECK(!never);
        }
    });
}

TEST_CASE("restart::always holds for an on_stop that throws") {
    on_both([]() -> coroutine {
        iso::receive_port<iso::restart_notice, iso::exit_notice> news;
        auto const child = iso::spawn_supervisor().spawn(
            {.on_exit = news.sender(), .restart = restart::always},
            [](journal const& starts) {
                stay_alive();
                if (starts.text().empty()) {
                    iso::this_isolate::on_stop([] { throw std::runtime_error("on_stop"); });
                }
                starts.add("start");
            },
            journal());
        child.add_restart_listener(news.sender());
        child.stop();

        auto const first = co_await news.async_receive();
        CHECK(first.index() == 0);
    });
}

TEST_CASE("each start gets its own copy of the arguments") {
    on_both([]() -> coroutine {
        iso::receive_port<std::size_t> sizes;
        auto const boss = iso::spawn_supervisor({.max_restarts = 2});
        auto const entry = [](std::vector<int>&& numbers, iso::send_port<std::size_t> const& out) {
            numbers.push_back(0);
            out.send(numbers.size());
            throw std::runtime_error("crashed");
        };
        boss.spawn(entry, std::vector<int>(3), sizes.sender());

        for (int start = 0; start < 3; ++start) {
            std::size_t const size = co_await next(sizes);
            CHECK(size == 4);
        }
    });
}

TEST_CASE("a supervisor that gives up during a shutdown has lost nothing of its own") {
    iso::testing::simulation sim;
    iso::spawn_supervisor(sim, {.max_restarts = 0}).spawn([] {
        throw std::runtime_error("crashed");
    });

    CHECK(sim.shutdown().killed.empty());
    CHECK(sim.report().uncaught_errors.size() == 1);
}

TEST_CASE("past its limit a supervisor ends its children and fails") {
    on_both([]() -> coroutine {
        auto const boss = iso::spawn_supervisor({.max_restarts = 1, .within = 1h});
        auto const culprit = boss.spawn_actor<worker>({.name = "culprit"});
        auto const sibling = boss.spawn_actor<worker>();
        co_await crash_now(culprit);
        co_await crash_now(culprit);

        iso::isolate const own = boss.isolate();
        iso::exit_notice const notice = co_await own.async_join();
        CHECK(notice.reason == exit_reason::error);
        CHECK(mentions(notice.detail, "culprit"));

        exit_reason const reason = co_await end_of(sibling.isolate());
        CHECK(reason == exit_reason::killed);
        CHECK(sibling.try_send(add{}) == iso::error::closed);
        CHECK_THROWS_AS(boss.spawn_actor<worker>(), boost::system::system_error);
    });
}

TEST_CASE("the limit on restarts counts each child by itself") {
    on_both([]() -> coroutine {
        auto const boss = iso::spawn_supervisor({.max_restarts = 2, .within = 1h});
        auto const all = co_await spawn_in_order(boss, journal(), "abcdef");
        for (worker_ref const& each : all) {
            co_await crash_now(each);
            co_await crash_now(each);
        }
        for (worker_ref const& each : all) {
            co_await sum_of(each);
        }

        co_await crash_now(all[0]);
        exit_reason const reason = co_await end_of(boss.isolate());
        CHECK(reason == exit_reason::error);
    });
}

/// Names itself, and a helper that outlives it.
struct registrant {
    using messages = iso::messages<crash, sum>;

    void on_start() {
        iso::register_name("own", iso::self(this));
        iso::register_name("helper", iso::spawn_actor<worker>());
        CHECK_THROWS_AS(iso::register_name("own", iso::self(this)), boost::system::system_error);
    }

    void operator()(crash) const { throw std::runtime_error("crashed"); }
    long operator()(sum) const { return 7; }
};

TEST_CASE("a restarted actor may register its names again, and nobody else may") {
    on_both([]() -> coroutine {
        auto const child = iso::spawn_supervisor({.max_restarts = 1}).spawn_actor<registrant>();
        co_await child.async_request(sum{});
        auto const old_helper = iso::lookup<sum>("helper").value();

        co_await child.async_request(crash{}, no_throw);
        auto const found = iso::lookup<sum>("own").value();
        long const answer = co_await found.async_request(sum{});
        CHECK(answer == 7);
        CHECK(iso::lookup<sum>("helper").value() != old_helper);
        CHECK_THROWS_AS(iso::register_name("own", old_helper), boost::system::system_error);
    });
}

TEST_CASE("a failure escalates through nested supervisors, and references survive it") {
    on_both([]() -> coroutine {
        auto const top = iso::spawn_supervisor({.max_restarts = 1, .within = 1h});
        auto const middle = top.spawn_supervisor({.max_restarts = 0});
        auto const bottom = middle.spawn_supervisor({.max_restarts = 0});
        auto const cousin = middle.spawn_actor<worker>();
        auto const leaf = bottom.spawn_actor<worker>();
        iso::receive_port<iso::restart_notice> restarts;
        cousin.add_restart_listener(restarts.sender());

        co_await crash_now(leaf);
        co_await next(restarts);
        co_await sum_of(cousin);
        co_await sum_of(leaf);

        co_await crash_now(leaf);
        exit_reason const reason = co_await end_of(top.isolate());
        CHECK(reason == exit_reason::error);
        co_await end_of(leaf.isolate());
    });
}

TEST_CASE("the back-off doubles up to its limit, and starts afresh after a quiet time") {
    iso::testing::simulation sim;
    sim.run([]() -> coroutine {
        auto const child = iso::spawn_supervisor({.max_restarts = 9, .within = 5s, .backoff = 1s})
                               .spawn_actor<worker>();
        for (auto const expected : std::array{1s, 2s, 4s, 5s, 1s}) {
            if (expected == 1s) {
                co_await iso::async_sleep(1min);
            }
            auto const before = iso::now();
            co_await crash_now(child);
            co_await sum_of(child);
            CHECK(iso::now() - before == expected);
        }
    });
}

TEST_CASE("a kill does not wait out a back-off") {
    on_both([]() -> coroutine {
        for (auto const when :
             std::array{iso::priority::immediate, iso::priority::before_next_event}) {
            journal const log;
            auto const child = iso::spawn_supervisor({.backoff = 1h}).spawn_actor<worker>(log);
            co_await crash_now(child);
            co_await served(child.isolate());

            iso::isolate const own = child.isolate();
            own.kill(when);
            co_await own.async_join(iso::with_timeout(20s));
            CHECK(log.text() == "+w -w");
        }
    });
}

TEST_CASE("a stop during a back-off comes after the mail") {
    on_both([]() -> coroutine {
        journal const log;
        auto const child = iso::spawn_supervisor({.backoff = 5ms}).spawn_actor<worker>(log);
        co_await crash_now(child);
        child.send(add{});
        child.stop();

        exit_reason const reason = co_await end_of(child.isolate());
        CHECK(reason == exit_reason::normal);
        CHECK(log.text() == "+w -w +w .w -w");
    });
}

TEST_CASE("a pause that meets a crash holds the next incarnation") {
    on_both([]() -> coroutine {
        journal const log;
        iso::capability const resume_with;
        iso::receive_port<iso::restart_notice> restarts;
        auto const child = iso::spawn_supervisor({.backoff = 1ms}).spawn_actor<worker>(log);
        child.add_restart_listener(restarts.sender());

        child.send(pause_and_crash{resume_with});
        co_await next(restarts);
        auto const [failure, total] = co_await child.async_request(sum{}, 10ms, no_throw);
        CHECK(failure == iso::error::timed_out);
        CHECK(log.text() == "+w -w");

        child.isolate().resume(resume_with);
        co_await sum_of(child);
    });
}

TEST_CASE("nothing of an old incarnation reaches the new one") {
    on_both([]() -> coroutine {
        using channel = iso::send_port<int>;
        auto const entry = [](journal const& log, iso::send_port<channel> const& out) {
            auto const on_message = [log](int number) {
                if (number != 0) {
                    log.add(number);
                    return;
                }
                iso::after(0s, log.adder("timer"));
                iso::every(1ms, log.adder("period"));
                iso::schedule_microtask(log.adder("microtask"));
                asio::post(iso::this_isolate::executor(), log.adder("handler"));
                iso::this_isolate::on_stop(log.adder("on_stop"));
                iso::async_sleep(1ms, [log](error_code) { log.add("sleep"); });
                throw std::runtime_error("crashed");
            };
            out.send(iso::open_port<int>(on_message).sender());
        };
        journal const log;
        iso::receive_port<channel> channels;
        auto const child = iso::spawn_supervisor().spawn(entry, log, channels.sender());

        channel const old = co_await next(channels);
        old.send(0);
        old.send(1);
        channel const fresh = co_await next(channels);
        CHECK(old.try_send(2) == iso::error::closed);

        fresh.send(3);
        co_await iso::async_sleep(5ms);
        child.stop();
        co_await end_of(child);
        CHECK(log.text() == "3");
    });
}

TEST_CASE("a restart destroys a suspended handler, and keeps the mail behind it") {
    on_both([]() -> coroutine {
        auto const boss = iso::spawn_supervisor({.strategy = strategy::one_for_all});
        auto const stuck = boss.spawn_actor<worker>();
        auto const culprit = boss.spawn_actor<worker>();
        iso::receive_port<error_code> outcomes;
        iso::receive_port<int> begun;

        stuck.async_request(hang{begun.sender()},
                            [out = outcomes.sender()](error_code why) { out.send(why); });
        stuck.send(add{3});
        co_await next(begun);
        culprit.send(crash{});

        error_code const why = co_await next(outcomes);
        long const total = co_await sum_of(stuck);
        CHECK(why == iso::error::died);
        CHECK(total == 3);
    });
}

struct reader {
    using messages = iso::messages<iso::transferred<sockets::stream>, crash, sum>;

    void operator()(iso::transferred<sockets::stream> given) const {
        iso::launch([socket = given.open()]() mutable -> coroutine {
            std::array<char, 1> byte{};
            co_await socket.async_read_some(asio::buffer(byte), iso::with_timeout(1h));
            FAIL_CHECK("the read was resumed");
        });
    }

    void operator()(crash) const { throw std::runtime_error("crashed"); }
    long operator()(sum) const { return 0; }
};

TEST_CASE("a crash closes the socket that a coroutine was reading") {
    on_both([]() -> coroutine {
        sockets::stream ours(iso::this_isolate::executor());
        sockets::stream theirs(iso::this_isolate::executor());
        sockets::connect_pair(ours, theirs);
        auto const child = iso::spawn_supervisor().spawn_actor<reader>();
        child.send(iso::transfer(std::move(theirs)));
        child.send(crash{});

        std::array<char, 1> byte{};
        auto const [failure, size] = co_await ours.async_read_some(asio::buffer(byte), no_throw);
        CHECK(failure == asio::error::eof);
        co_await child.async_request(sum{});
    });
}

TEST_CASE("async_shutdown stops youngest first, through nested supervisors") {
    on_both([]() -> coroutine {
        journal const log;
        auto const top = iso::spawn_supervisor();
        co_await spawn_in_order(top, log, "a");
        auto const nested = top.spawn_supervisor();
        co_await spawn_in_order(nested, log, "bc");
        co_await spawn_in_order(top, log, "d");

        auto const report = co_await top.async_shutdown(30s);
        CHECK(report.killed.empty());
        CHECK(log.text() == "+a +b +c +d .d -d .c -c .b -b .a -a");

        auto const again = co_await top.async_shutdown(30s);
        CHECK(again.killed.empty());
    });
}

TEST_CASE("a drain answers the mail behind a crash, without a back-off") {
    on_both([]() -> coroutine {
        for (bool const is_held_back : std::array{false, true}) {
            journal const log;
            auto const boss = iso::spawn_supervisor({.backoff = 1h});
            auto const child = boss.spawn_actor<worker>(log);
            iso::receive_port<long> totals;

            if (is_held_back) {
                child.send(nap{});
            }
            child.send(crash{});
            child.send(add{4});
            child.async_request(
                sum{}, [out = totals.sender()](error_code, long total) { out.send(total); });

            auto const report = co_await boss.async_shutdown(20s);
            long const total = co_await next(totals);
            CHECK(report.killed.empty());
            CHECK(total == 4);
            CHECK(log.text() == "+w -w +w .w -w");
        }
    });
}

bool names(iso::shutdown_report const& report, std::string_view name) {
    return std::ranges::any_of(report.killed, [&](auto const& each) { return each.name == name; });
}

TEST_CASE("async_shutdown names whoever it kills with work left, at any depth") {
    on_both([]() -> coroutine {
        auto const top = iso::spawn_supervisor();
        auto const shallow = top.spawn_actor<worker>({.name = "near"});
        auto const deep = top.spawn_supervisor().spawn_actor<worker>({.name = "deep"});
        shallow.send(hang{});
        deep.send(hang{});

        auto const report = co_await top.async_shutdown(5ms);
        CHECK(names(report, "near"));
        CHECK(names(report, "deep"));
        CHECK(deep.try_send(add{}) == iso::error::closed);
    });
}

TEST_CASE("a runtime's shutdown goes through its supervisors") {
    outside_both([](iso::runtime& rt) {
        journal const log;
        auto const boss = iso::spawn_supervisor(rt);
        for (char const* const name : {"a", "b", "c"}) {
            boss.spawn_actor<worker>({.restart = restart::always}, log, std::string(name))
                .blocking_request(sum{});
        }
        CHECK(rt.shutdown().killed.empty());
        CHECK(log.text() == "+a +b +c .c -c .b -b .a -a");
    });
}

struct number_sink {
    using messages = iso::messages<int>;
    void operator()(int) const {}
};

TEST_CASE("a shutdown does not answer for the children of a supervisor that the program kills") {
    iso::testing::simulation sim;
    auto const boss = iso::spawn_supervisor(sim);
    boss.spawn_supervisor().spawn_actor<number_sink>({.paused = true}).send(1);
    sim.run_until_idle();

    boss.isolate().kill(iso::priority::immediate);
    CHECK(sim.shutdown().killed.empty());
}

TEST_CASE("a runtime's shutdown names supervised isolates whose mail it discards") {
    outside_both([](iso::runtime& rt) {
        auto const boss =
            iso::spawn_supervisor(rt, {.backoff = 1h}).spawn_supervisor({.backoff = 1h});
        auto const waiting = boss.spawn_actor<worker>({.name = "waiting"});
        CHECK_THROWS(waiting.blocking_request(crash{}));
        waiting.send(hang{});
        boss.spawn_actor<worker>({.name = "stuck"}).send(hang{});

        iso::shutdown_report const report = rt.shutdown(5ms);
        CHECK(names(report, "waiting"));
        CHECK(names(report, "stuck"));
    });
}

// Random faults in random trees

struct ledger {
    std::atomic<long> sent = 0;
    std::atomic<long> handled = 0;
    std::atomic<long> out_of_order = 0;
    std::array<long, 6> last{};  // Each is one isolate's own.
};

using shared_ledger = iso::shared<ledger>;

struct job {
    long number = 0;
    bool crashes = false;
};

struct slow_job {
    job work;
};

struct clerk {
    using messages = iso::messages<job, slow_job, sum>;

    clerk(shared_ledger kept, std::size_t own) : book(std::move(kept)), place(own) {}

    void operator()(job work) const {
        ++book->handled;
        book->out_of_order += std::exchange(book->last[place], work.number) >= work.number ? 1 : 0;
        if (work.crashes) {
            throw std::runtime_error("crashed");
        }
    }

    coroutine operator()(slow_job slow) const {
        (*this)(job{slow.work.number});
        co_await settle();
        if (slow.work.crashes) {
            throw std::runtime_error("crashed");
        }
    }

    long operator()(sum) const { return 0; }

    shared_ledger book;
    std::size_t place;
};

/// A `gentle` storm has only faults that every child must survive.
class storm {
public:
    storm(unsigned seed, bool gentle, shared_ledger book)
        : random_(seed), gentle_(gentle), book_(std::move(book)) {}

    coroutine run() {
        plant();
        for (int i = 0; i < 24; ++i) {
            strike();
            if (pick(2) == 0) {
                co_await settle();
            }
        }
        for (iso::isolate const& each : all_) {
            each.resume(resume_with_);
        }
        if (gentle_ && pick(2) == 0) {
            for (auto const& each : clerks_) {
                co_await each.async_request(sum{}, 20s);
            }
        }

        auto const before = iso::now();
        auto const [failure, report] = co_await bosses_[0].async_shutdown(20s, no_throw);
        ISOLATES_REQUIRE(iso::now() - before < 20s);
        ISOLATES_REQUIRE(!gentle_ || !failure);

        std::set<iso::isolate_id> exited;
        while (exited.size() < all_.size()) {
            iso::exit_notice const notice = co_await next(exits_);
            ISOLATES_REQUIRE(exited.insert(notice.id).second);
        }
    }

private:
    std::size_t pick(std::size_t count) { return random_() % count; }

    iso::spawn_options options() {
        return {.paused = true,
                .on_exit = exits_.sender(),
                .on_error = errors_.sender(),
                .restart = static_cast<restart>(pick(gentle_ ? 2 : 3))};
    }

    iso::supervisor_options rules() {
        return {.strategy = static_cast<strategy>(pick(3)),
                .max_restarts = gentle_ && bosses_.empty() ? unlimited : pick(4),
                .within = 4ms,
                .backoff = std::chrono::milliseconds(pick(2))};
    }

    void plant() {
        errors_.keep_alive(false);
        iso::supervisor_options const top = rules();
        iso::spawn_options unsupervised = options();
        unsupervised.restart = restart::never;
        bosses_.push_back(iso::spawn_supervisor(top, std::move(unsupervised)));
        all_.push_back(bosses_[0].isolate());

        while (clerks_.size() < book_->last.size()) {
            iso::supervisor const boss = bosses_[pick(bosses_.size())];
            iso::spawn_options const as = options();
            if (pick(4) == 0) {
                bosses_.push_back(boss.spawn_supervisor(rules(), as));
                all_.push_back(bosses_.back().isolate());
            } else {
                clerks_.push_back(boss.spawn_actor<clerk>(as, book_, clerks_.size()));
                all_.push_back(clerks_.back().isolate());
            }
        }
        std::ranges::for_each(all_, resume_newborn);
    }

    void strike() {
        iso::isolate const& victim = all_[pick(all_.size())];
        switch (pick(gentle_ ? 8 : 11)) {
        case 0:
            victim.pause(resume_with_);
            break;
        case 1:
            victim.resume(resume_with_);
            break;
        case 8:
            victim.kill();
            break;
        case 9:
            victim.kill(iso::priority::immediate);
            break;
        case 10:
            victim.stop();
            break;
        default:
            send_job();
        }
    }

    void send_job() {
        job const work{++book_->sent, pick(3) == 0};
        auto const& target = clerks_[pick(clerks_.size())];
        pick(3) == 0 ? target.send(slow_job{work}) : target.send(work);
    }

    std::mt19937 random_;
    bool gentle_;
    shared_ledger book_;
    iso::capability resume_with_;
    iso::receive_port<iso::exit_notice> exits_;
    iso::raw_receive_port<iso::error_notice> errors_ =
        iso::open_port<iso::error_notice>([](iso::error_notice const&) {});
    std::vector<iso::supervisor> bosses_;
    std::vector<iso::actor_ref<clerk>> clerks_;
    std::vector<iso::isolate> all_;
};

coroutine weather(unsigned seed, shared_ledger book) {
    storm raging(seed, seed % 2 == 0, std::move(book));
    co_await raging.run();
}

TEST_CASE("explored storms hang no tree, and lose or reorder no message") {
    for (unsigned seed = 0; std::cmp_less(seed, faults::scaled(400)); ++seed) {
        auto const scenario = [seed](iso::testing::simulation& sim) {
            auto const book = std::make_shared<ledger>();
            sim.run(weather, seed, iso::share(book));
            sim.join();

            auto const lost = std::ranges::count_if(
                sim.report().dead_letters, [](auto const& line) { return mentions(line, "job"); });
            ISOLATES_REQUIRE(book->sent == book->handled + lost);
            ISOLATES_REQUIRE(book->out_of_order == 0);
        };
        auto const result =
            iso::testing::explore({.runs = 12, .seed = seed, .stall = 10ms}, scenario);
        CAPTURE(seed);
        CHECK(result.error == "");
    }
}

TEST_CASE("storms on threads hang no tree, and lose or reorder no message") {
    std::atomic<long> lost = 0;
    auto const count_job = [&](iso::dead_letter const& letter) {
        lost += mentions(letter.type_name(), "job") ? 1 : 0;
    };
    iso::runtime rt{iso::runtime_options{
        .threads = 2, .on_diagnostic = [](iso::diagnostic const&) {}, .on_dead_letter = count_job}};

    for (unsigned seed = 0; std::cmp_less(seed, faults::scaled(2000)); ++seed) {
        CAPTURE(seed);
        auto const book = std::make_shared<ledger>();
        rt.run(weather, seed, iso::share(book));
        rt.join();
        CHECK(book->sent == book->handled + lost.exchange(0));
        CHECK(book->out_of_order == 0);
    }
}

}  // namespace supervision_test
