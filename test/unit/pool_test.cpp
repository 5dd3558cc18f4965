#include "faults.hpp"
#include "scale.hpp"

#include <boost/asio/steady_timer.hpp>
#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#if defined(__linux__)
#include <sched.h>
#endif

#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace pool_test {

using namespace faults;
namespace fs = std::filesystem;

namespace {

void flood_own_mailbox(counter const& started) {
    auto const port = iso::open_port<long>(nullptr);
    port.set_handler([self = port.sender()](long) { self.send(0L); });
    for (int i = 0; i < 1'000; ++i) {
        port.sender().send(0L);
    }
    started.add();
}

void reschedule() {
    iso::schedule_microtask(reschedule);
}

void spin_on_microtasks(counter const& started) {
    reschedule();
    started.add();
}

void rally_with_a_child(counter const& started) {
    iso::launch([started]() -> asio::awaitable<void> {
        auto const child = iso::spawn_actor<echoer>();
        started.add();
        for (;;) {
            co_await child.async_request(echo{});
        }
    });
}

void block(counter const& blocked, counter const& released) {
    blocked.add();
    released.reaches(1);
}

/// A folder that stands in for the root of the file system.
class fake_root {
public:
    fake_root() { fs::create_directories(path_); }
    ~fake_root() { fs::remove_all(path_); }

    void write(std::string const& file, std::string const& text) const {
        fs::create_directories((path_ / file).parent_path());
        std::ofstream(path_ / file) << text;
    }

    std::size_t threads(std::size_t processors) const {
        return iso::default_thread_count(path_.string(), processors);
    }

private:
    fs::path path_ =
        fs::temp_directory_path() / ("isolates-root-" + std::to_string(std::random_device{}()));
};

}  // namespace

TEST_CASE("on one thread, an isolate that is never idle starves nobody and can be killed") {
    void (*hog)(counter const&) = nullptr;
    SUBCASE("a full mailbox") {
        hog = flood_own_mailbox;
    }
    SUBCASE("a microtask that reschedules itself") {
        hog = spin_on_microtasks;
    }
    SUBCASE("two isolates that wake each other") {
        hog = rally_with_a_child;
    }
    counter const started;
    iso::runtime rt(reports().options({.threads = 1, .max_threads = 1}));
    auto const busy = rt.spawn(hog, started);
    REQUIRE(started.reaches(1));

    long const answer = rt.run([]() -> asio::awaitable<long> {
        co_await iso::async_sleep(1ms);
        asio::steady_timer io(iso::this_isolate::executor(), 1ms);
        co_await io.async_wait(asio::deferred);
        auto const neighbour = iso::spawn_actor<echoer>();
        co_return co_await neighbour.async_request(echo{9});
    });
    busy.kill(iso::priority::immediate);

    CHECK(answer == 9);
    CHECK(join(busy).reason == iso::exit_reason::killed);
}

TEST_CASE("on one thread, a flooded isolate's own timer and I/O run") {
    counter const started;
    counter const rung;
    iso::runtime rt(reports().options({.threads = 1, .max_threads = 1}));
    auto const busy = rt.spawn(
        [](counter const& has_started, counter const& rings) {
            flood_own_mailbox(has_started);
            iso::every(1ms, [rings](iso::timer& ticking) {
                if (ticking.tick() >= 3) {
                    ticking.cancel();
                    rings.add();
                }
            });
            iso::launch([rings]() -> asio::awaitable<void> {
                asio::steady_timer io(iso::this_isolate::executor(), 1ms);
                co_await io.async_wait(asio::deferred);
                rings.add();
            });
        },
        started, rung);

    CHECK(rung.reaches(2));
    busy.kill(iso::priority::immediate);
    CHECK(join(busy).reason == iso::exit_reason::killed);
}

TEST_CASE("a message is handled while its sender blocks") {
    iso::runtime_options options;
    SUBCASE("by a thread that was idle") {
        options = {.threads = 2, .max_threads = 2};
    }
    SUBCASE("by a new thread") {
        options = {.threads = 1};
    }
    journal<long> const arrived;
    iso::runtime rt(options);
    auto const receiver = rt.spawn_actor<recorder<long>>(arrived);

    for (long round = 1; round <= 20; ++round) {
        REQUIRE(rt.run([&] {
            receiver.send(round);
            return arrived.reaches(round);
        }));
    }
}

TEST_CASE("the pool grows past blocked isolates, and shrinks afterwards") {
    counter const blocked;
    counter const released;
    iso::runtime rt({.threads = 2});
    for (int i = 0; i < 8; ++i) {
        rt.spawn(block, blocked, released);
    }
    CHECK(blocked.reaches(8));

    for (long i = 0; i < scaled(1'000); ++i) {
        CHECK(rt.spawn_actor<echoer>().blocking_request(echo{i}) == i);
    }
    CHECK(rt.metrics().threads >= 8);

    released.add();
    CHECK(eventually([&] { return rt.metrics().threads == 2; }));
    CHECK(rt.run([] { return 1; }) == 1);
}

TEST_CASE("the pool stops growing at its limit, and timeouts still pass") {
    counter const blocked;
    counter const released;
    iso::runtime rt(reports().options({.threads = 1, .max_threads = 3}));
    for (int i = 0; i < 5; ++i) {
        rt.spawn(block, blocked, released);
    }
    CHECK(blocked.reaches(3));

    auto const starved = rt.spawn_actor<echoer>({.paused = true});
    CHECK(error_of([&] { starved.blocking_request(echo{}, 50ms); }) == iso::error::timed_out);
    CHECK(blocked.get() == 3);
    CHECK(rt.metrics().threads <= 3);

    starved.isolate().kill(iso::priority::immediate);
    released.add();
    CHECK(blocked.reaches(5));
}

TEST_CASE("I/O completes while every usual thread is blocked") {
    counter const fired;
    iso::runtime rt({.threads = 1});
    rt.spawn(
        [](counter has_fired) -> asio::awaitable<void> {
            asio::steady_timer io(iso::this_isolate::executor(), 20ms);
            co_await io.async_wait(asio::deferred);
            has_fired.add();
        },
        fired);

    CHECK(rt.run([&] { return fired.reaches(1); }));
}

TEST_CASE("the default size is the smaller of a version 2 quota and the processors") {
    fake_root const root;
    CHECK(root.threads(8) == 8);
    CHECK(root.threads(0) == 1);

    root.write("proc/self/cgroup", "0::/pod/app\n");
    auto const with_quota = [&](std::string const& text, std::size_t processors = 8) {
        root.write("sys/fs/cgroup/pod/app/cpu.max", text);
        return root.threads(processors);
    };

    CHECK(with_quota("150000 100000\n") == 2);
    CHECK(with_quota("150000 100000\n", 1) == 1);
    CHECK(with_quota("400000 100000\n") == 4);
    CHECK(with_quota("1000 100000\n") == 1);
    for (char const* const no_limit : {"max 100000\n", "", "cheese", "150000", "150000 0", "-5 -5",
                                       "99999999999999999999999 1"}) {
        CAPTURE(no_limit);
        CHECK(with_quota(no_limit) == 8);
    }

    root.write("sys/fs/cgroup/pod/cpu.max", "300000 100000\n");
    CHECK(with_quota("600000 100000\n") == 3);
}

TEST_CASE("the default size follows a version 1 quota, and a container's own root") {
    fake_root const root;
    root.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/app\n");
    root.write("sys/fs/cgroup/cpu/app/cpu.cfs_period_us", "100000\n");

    root.write("sys/fs/cgroup/cpu/app/cpu.cfs_quota_us", "-1\n");
    CHECK(root.threads(8) == 8);

    root.write("sys/fs/cgroup/cpu/app/cpu.cfs_quota_us", "250000\n");
    CHECK(root.threads(8) == 3);

    root.write("proc/self/cgroup", "0::/\n");
    root.write("sys/fs/cgroup/cpu.max", "200000 100000\n");
    CHECK(root.threads(8) == 2);
}

#if defined(__GLIBC__)

TEST_CASE("a runtime that falls idle gives back the blocks of abandoned actors") {
    auto const bytes_in_use = [] {
        auto const heap = mallinfo2();
        return heap.uordblks + heap.hblkhd;
    };
    iso::runtime rt({.threads = 2, .max_threads = 2});
    std::size_t const before = bytes_in_use();

    rt.run([] {
        std::vector<iso::actor_ref<echoer>> abandoned;
        for (long i = scaled(1'000'000); i > 0; --i) {
            abandoned.push_back(iso::spawn_actor<echoer>());
        }
    });
    rt.join();

    CHECK(eventually([&] { return bytes_in_use() < before + (std::size_t{8} << 20); }));
}

#endif

#if defined(__linux__)

namespace {

/// The state and the context switches of each of the library's threads.
std::map<std::string, std::string> thread_activity() {
    std::map<std::string, std::string> activity;
    for (auto const& task : fs::directory_iterator("/proc/self/task")) {
        std::ifstream status(task.path() / "status");
        std::string line;
        if (!std::getline(status, line) || !contains(line, "iso-")) {
            continue;
        }
        while (std::getline(status, line)) {
            if (line.starts_with("State") || contains(line, "ctxt_switches")) {
                activity[task.path().string()] += line;
            }
        }
    }
    return activity;
}

}  // namespace

TEST_CASE("idle isolates use no processor and wake no thread") {
    iso::runtime rt;
    std::vector<iso::actor_ref<echoer>> idle;
    for (long i = 0; i < scaled(10'000); ++i) {
        idle.push_back(rt.spawn_actor<echoer>());
        idle.back().blocking_request(echo{});
    }
    rt.spawn(stay_alive);

    CHECK(eventually([] {
        auto const before = thread_activity();
        std::this_thread::sleep_for(1ms * scaled(5'000));
        auto const is_running = [](auto const& each) { return contains(each.second, "running"); };
        return !before.empty() && thread_activity() == before &&
               std::ranges::none_of(before, is_running);
    }));
}

TEST_CASE("the default size follows the affinity mask") {
    auto const on_one_processor = [] {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(static_cast<std::size_t>(sched_getcpu()), &only);
        return sched_setaffinity(0, sizeof only, &only) == 0 ? iso::runtime().metrics().threads : 0;
    };

    CHECK(get(std::async(std::launch::async, on_one_processor)) == 1);
}

#endif

}  // namespace pool_test
