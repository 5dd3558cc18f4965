#include "harness.hpp"

#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <atomic>
#include <future>
#include <list>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <thread>
#include <vector>

namespace compute_test {

namespace {

using namespace harness;

struct failure : std::runtime_error {
    using runtime_error::runtime_error;
};

struct record {
    std::string text;
};

using counter = iso::shared<std::atomic<int>>;

counter make_counter() {
    return iso::share(std::make_shared<std::atomic<int>>(0));
}

void await_count(std::atomic<int> const& count, int expected) {
    while (count < expected) {
        std::this_thread::yield();
    }
}

std::string describe(std::exception_ptr const& thrown) {
    try {
        std::rethrow_exception(thrown);
    } catch (failure const& own) {
        return std::string("own: ") + own.what();
    } catch (iso::remote_error const& remote) {
        return std::string("remote: ") + remote.what();
    } catch (boost::system::system_error const& other) {
        return other.code() == aborted ? "aborted" : other.what();
    }
}

std::vector<int> up_to(int count) {
    std::vector<int> numbers(static_cast<std::size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

int twice(int number) {
    return 2 * number;
}

asio::awaitable<int> twice_later(int const& number) {
    co_await settle();
    co_return 2 * number;
}

iso::isolate_id own_id() {
    return iso::this_isolate::handle().id();
}

void spin_until_killed(iso::send_port<iso::isolate> const& started) {
    started.send(iso::this_isolate::handle());
    for (;;) {
        iso::this_isolate::checkpoint();
    }
}

coroutine wait_forever() {
    iso::receive_port<int> silent;
    co_await silent.async_receive();
}

}  // namespace

TEST_CASE_FIXTURE(world, "async_compute gives the result of a function or a coroutine") {
    run([]() -> coroutine {
        CHECK(co_await iso::async_compute(twice, 21) == 42);
        CHECK(co_await iso::async_compute(twice_later, 4, asio::use_awaitable) == 8);
        co_await iso::async_compute([] {});
        co_await iso::async_compute(settle);

        auto const name = [] { return std::string(iso::this_isolate::handle().name()); };
        std::string const short_one = co_await iso::async_compute({.name = "x"}, name);
        std::string const long_one =
            co_await iso::async_compute({.name = std::string(62, 'a') + "\xc3\xa9"}, name);
        CHECK(short_one == "x");
        CHECK(long_one == std::string(62, 'a'));
    });
}

TEST_CASE_FIXTURE(world, "async_compute sends its arguments and its result") {
    run([]() -> coroutine {
        record sent{long_text};
        auto const wrap = [](record got, std::string const& more, std::unique_ptr<int> number) {
            return std::make_unique<std::string>(got.text + more + std::to_string(*number));
        };
        auto const text =
            co_await iso::async_compute(wrap, iso::moved(sent), "!", std::make_unique<int>(1));
        CHECK(*text == std::string(long_text) + "!1");
    });
}

TEST_CASE_FIXTURE(world, "a last argument that the function takes is no token") {
    struct callable {
        void operator()(std::exception_ptr const&, int) const {}
    };
    run([]() -> coroutine {
        int const result = co_await iso::async_compute([](callable) { return 1; }, callable{});
        CHECK(result == 1);
    });
}

TEST_CASE_FIXTURE(world, "a computation's leftovers don't run") {
    auto const litter = [](journal const& said) {
        stay_alive();
        iso::after(0ms, said.adder("timer"));
        iso::schedule_microtask(said.adder("microtask"));
        iso::this_isolate::on_stop(said.adder("on_stop"));
    };
    iso::async_compute(rt, litter, log, asio::use_future).get();
    rt.join();
    CHECK(log.text() == "");
}

TEST_CASE_FIXTURE(world, "a computation's own exception is told from the end of its isolate") {
    iso::worker_pool pool(rt, {.size = 1});
    auto const check = [&](auto function, std::string const& expected) {
        rt.run([&]() -> coroutine {
            auto const [alone] = co_await iso::async_compute(function, no_throw);
            auto const [pooled] = co_await pool.async_compute(function, no_throw);
            CHECK(describe(alone) == expected);
            CHECK(describe(pooled) == expected);
            CHECK(co_await pool.async_compute(twice, 1) == 2);
        });
    };

    check(+[] { throw failure("direct"); }, "own: direct");
    check(+[] { iso::this_isolate::exit(); }, "remote: the computation ended without a result");
    check(
        +[] { iso::this_isolate::handle().kill(iso::priority::immediate); },
        "remote: the computation was killed");

    auto const throws_later = []() -> coroutine {
        co_await settle();
        throw failure("delayed");
    };
    auto const has_stray_error = [] {
        iso::after(0ms, [] { throw failure("stray"); });
        return wait_forever();
    };
    check(+throws_later, "own: delayed");
    check(+has_stray_error, "remote: stray");
}

TEST_CASE_FIXTURE(world, "cancellation kills a computation") {
    run([]() -> coroutine {
        iso::worker_pool pool{{.size = 1}};
        iso::receive_port<iso::isolate> started;

        for (bool const pooled : {false, true}) {
            iso::task const waiting = iso::launch([&]() -> coroutine {
                if (pooled) {
                    co_await pool.async_compute(spin_until_killed, started.sender());
                } else {
                    co_await iso::async_compute(spin_until_killed, started.sender());
                }
            });
            iso::isolate const victim = co_await started.async_receive();
            waiting.cancel();

            auto const [outcome] = co_await waiting.async_join(no_throw);
            iso::exit_notice const notice = co_await victim.async_join();
            CHECK(outcome == aborted);
            CHECK(notice.reason == iso::exit_reason::killed);
        }
        CHECK(co_await pool.async_compute(twice, 1) == 2);
    });
}

TEST_CASE_FIXTURE(world, "the caller's death kills a computation") {
    run([]() -> coroutine {
        iso::receive_port<iso::isolate> started;
        iso::isolate const caller = iso::spawn(
            [](iso::send_port<iso::isolate> port) -> coroutine {
                co_await iso::async_compute(spin_until_killed, port);
            },
            started.sender());

        iso::isolate const victim = co_await started.async_receive();
        caller.kill();
        iso::exit_notice const notice = co_await victim.async_join();
        CHECK(notice.reason == iso::exit_reason::killed);
    });
}

TEST_CASE("computations stay off a borrowed context's threads, and complete on them") {
    asio::io_context context;
    iso::runtime rt(context);
    iso::worker_pool pool(rt);
    auto const thread = [] { return std::hash<std::thread::id>()(std::this_thread::get_id()); };

    int left = 2;
    auto const check = [&](std::exception_ptr const& thrown, std::size_t computed_on) {
        CHECK(!thrown);
        CHECK(computed_on != thread());
        CHECK(context.get_executor().running_in_this_thread());
        if (--left == 0) {
            pool = iso::worker_pool(rt);
        }
    };
    iso::async_compute(rt, {.name = "first"}, thread, check);
    pool.async_compute(thread, check);
    context.run();
    CHECK(left == 0);
}

TEST_CASE_FIXTURE(world, "a pool reuses its workers, also after an exception") {
    run([]() -> coroutine {
        iso::worker_pool pool{{.size = 1}};
        iso::isolate_id const first = co_await pool.async_compute(own_id);
        co_await pool.async_compute(+[] { throw failure("own"); }, no_throw);
        iso::isolate_id const second = co_await pool.async_compute(own_id);
        CHECK(first == second);
    });
}

TEST_CASE_FIXTURE(world, "async_map keeps the order, and reports progress in the caller") {
    run([]() -> coroutine {
        iso::worker_pool pool{{.size = 3}};
        iso::isolate_id const caller = own_id();
        std::size_t last = 0;
        auto const on_progress = [&](std::size_t done, std::size_t total) {
            CHECK((own_id() == caller && last < done && total == 20'000));
            last = done;
        };

        std::vector<int> expected = up_to(20'000);
        std::transform(expected.begin(), expected.end(), expected.begin(), twice);
        auto const results =
            co_await pool.async_map(twice, up_to(20'000), {.on_progress = on_progress});
        CHECK(results == expected);
        CHECK(last == 20'000);

        last = 0;
        iso::map_options const named{.on_progress = on_progress};
        auto const awaited = co_await pool.async_map(twice_later, up_to(20'000), named);
        CHECK(awaited == expected);
        CHECK(last == 20'000);
    });
}

TEST_CASE_FIXTURE(world, "async_map takes any range and any result") {
    run([this]() -> coroutine {
        iso::worker_pool pool;
        CHECK((co_await pool.async_map(twice, std::vector<int>())).empty());

        std::vector<bool> const flags{true, false, true};
        std::vector<bool> const opposite{false, true, false};
        auto const negated = co_await pool.async_map([](bool flag) { return !flag; }, flags);
        CHECK(negated == opposite);

        std::vector<std::string> texts{long_text};
        co_await pool.async_map([](std::string) {}, std::span(texts));
        CHECK(texts[0] == long_text);

        std::list<std::unique_ptr<journal>> owners;
        owners.push_back(std::make_unique<journal>(log));
        co_await pool.async_map([](std::unique_ptr<journal> said) { said->add("moved"); },
                                std::move(owners));
    });
    CHECK(log.text() == "moved");
}

TEST_CASE_FIXTURE(world, "an exception ends the rest of a map") {
    static std::atomic<int> started;
    started = 0;
    auto const work = [](int item) {
        ++started;
        if (item == 0) {
            await_count(started, 2);
            throw failure("first");
        }
        for (;;) {
            iso::this_isolate::checkpoint();
        }
    };
    {
        iso::worker_pool pool(rt, {.size = 2});
        rt.run([&]() -> coroutine {
            auto const [thrown] = co_await pool.async_map(work, up_to(100), no_throw);
            CHECK(describe(thrown) == "own: first");
        });
    }
    rt.join();
    CHECK(started == 2);
}

TEST_CASE_FIXTURE(world, "all workers of a pool run at once") {
    auto const meet = [](counter const& arrived) {
        ++*arrived;
        await_count(*arrived, 4);
    };
    iso::worker_pool pool(rt, {.size = 4});
    pool.async_map(meet, std::vector(4, make_counter()), asio::use_future).get();
}

TEST_CASE_FIXTURE(world, "a short job does not wait for the whole of a long one") {
    iso::worker_pool pool(rt, {.size = 1});
    counter const gate = make_counter();
    counter const done = make_counter();
    auto const step = [](std::pair<counter, counter> const& counts) {
        await_count(*counts.first, 1);
        ++*counts.second;
    };

    auto slow = pool.async_map(step, std::vector(1000, std::pair(gate, done)), asio::use_future);
    auto quick = pool.async_compute([](counter const& seen) { return seen->load(); }, done,
                                    asio::use_future);
    ++*gate;
    CHECK(quick.get() < 10);
    slow.get();
}

TEST_CASE_FIXTURE(world, "destroying a pool fails what is running and what is queued") {
    run([this]() -> coroutine {
        auto pool = std::make_optional<iso::worker_pool>(iso::worker_pool_options{.size = 1});
        iso::receive_port<iso::isolate> started;
        auto const note = [this](std::exception_ptr const& thrown) { log.add(describe(thrown)); };

        pool->async_compute(spin_until_killed, started.sender(), note);
        pool->async_compute(wait_forever, note);
        co_await started.async_receive();
        pool.reset();
    });
    CHECK(log.text() == "aborted aborted");
}

TEST_CASE_FIXTURE(world, "an idle pool does not hold up a shutdown, and works after it") {
    iso::worker_pool pool(rt, {.size = 2});
    for (int round = 0; round < 2; ++round) {
        CHECK(pool.async_map(twice, up_to(10), asio::use_future).get().size() == 10);
        CHECK(rt.shutdown(1h).killed.empty());
    }
}

TEST_CASE_FIXTURE(world, "a pool refuses what can't work") {
    iso::worker_pool pool(rt);
    auto const ignore = [](std::exception_ptr const&, std::vector<int> const&) {};
    auto const on_progress = [](std::size_t, std::size_t) {};

    CHECK_THROWS_AS(pool.async_map(twice, up_to(1), {.on_progress = on_progress}, ignore),
                    iso::usage_error);
    CHECK_THROWS_AS(iso::worker_pool(), iso::usage_error);
    CHECK_THROWS_AS((void)iso::async_compute(twice, 1), iso::usage_error);
}

}  // namespace compute_test
