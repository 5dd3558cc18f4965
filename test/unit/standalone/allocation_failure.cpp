// Replaces operator new and pthread_create, to fail them in turn and to see what is given back.

// Recycled blocks would never reach operator new.
#define ISOLATES_DETAIL_NO_BLOCK_CACHE

#include "faults.hpp"
#include "scale.hpp"

#include <boost/align/aligned_alloc.hpp>
#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <optional>
#include <vector>

#if defined(__linux__)
#include <dlfcn.h>
#include <pthread.h>
#endif

using namespace faults;

namespace {

namespace aligned = boost::alignment;

/// Makes one call out of many fail.
class fuse {
public:
    void light(long calls_to_pass) noexcept { left_ = calls_to_pass; }

    /// Returns whether a call has failed since `light`.
    bool put_out() noexcept { return left_.exchange(unlit) < 0; }

    bool blows() noexcept { return left_.fetch_sub(1) == 0; }

private:
    static constexpr long unlit = 1L << 30;

    std::atomic<long> left_{unlit};
};

constinit fuse allocations;
constinit fuse thread_starts;
constinit std::atomic<long> live_blocks{0};

void* allocate(std::size_t size, std::size_t alignment) {
    void* const memory =
        allocations.blows() ? nullptr : aligned::aligned_alloc(alignment, size + 1);
    if (memory == nullptr) {
        throw std::bad_alloc();
    }
    ++live_blocks;
    return memory;
}

BOOST_NOINLINE void deallocate(void* memory) noexcept {
    live_blocks -= memory != nullptr ? 1 : 0;
    aligned::aligned_free(memory);
}

}  // namespace

void* operator new(std::size_t size) {
    return allocate(size, alignof(std::max_align_t));
}

void* operator new(std::size_t size, std::align_val_t alignment) {
    return allocate(size, static_cast<std::size_t>(alignment));
}

// The standard one calls the one above, but a sanitizer's does not.
void* operator new(std::size_t size, std::align_val_t alignment, std::nothrow_t const&) noexcept {
    try {
        return operator new(size, alignment);
    } catch (std::bad_alloc const&) {
        return nullptr;
    }
}

void operator delete(void* memory) noexcept {
    deallocate(memory);
}

void operator delete(void* memory, std::size_t) noexcept {
    deallocate(memory);
}

void operator delete(void* memory, std::align_val_t) noexcept {
    deallocate(memory);
}

void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
    deallocate(memory);
}

namespace {

struct adder {
    using messages = iso::messages<long>;

    explicit adder(counter const& into) : sum(into) {}

    void operator()(long amount) const { sum.add(amount); }

    counter sum;
};

struct exit_counter {
    using messages = iso::messages<iso::exit_notice>;

    explicit exit_counter(counter const& into) : notices(into) {}

    void operator()(iso::exit_notice const&) const { notices.add(); }

    counter notices;
};

iso::runtime_options quiet() {
    return {.threads = 1, .max_threads = 1, .on_diagnostic = [](iso::diagnostic const&) {}};
}

template <class Call>
bool succeeds(Call call) {
    try {
        call();
        return true;
    } catch (std::bad_alloc const&) {
        return false;
    }
}

/// Repeats `attempt(n)`, which lets `n` allocations pass and returns whether one failed, until none
/// does. Returns how many blocks they have leaked.
template <class Attempt>
long count_leaks(Attempt attempt) {
    attempt(1'000'000);

    long leaked = 0;
    long passing = 0;
    for (bool failed = true; failed; ++passing) {
        CAPTURE(passing);
        long const before = live_blocks;
        failed = attempt(passing);
        leaked += std::max(0L, live_blocks - before);
    }
    CHECK(passing > 1);
    return leaked;
}

template <class Attempt>
void for_each_allocation(Attempt attempt) {
    CHECK(count_leaks(attempt) == 0);
}

/// Whichever allocation fails, an isolate that runs `entry` gives one notice if it was spawned.
template <class Entry>
void check_one_notice(Entry entry) {
    for_each_allocation([&](long passing) {
        counter const notices;
        iso::runtime rt(quiet());
        auto listener = rt.spawn_actor<exit_counter>(notices);

        allocations.light(passing);
        bool const spawned = succeeds([&] {
            rt.spawn({.name = "a name too long for a small string", .on_exit = listener}, entry);
        });
        bool const told = !spawned || notices.reaches(1);
        bool const failed = allocations.put_out();

        listener = {};
        rt.shutdown(0s);
        REQUIRE(told);
        REQUIRE(notices.get() == (spawned ? 1 : 0));
        return failed;
    });
}

}  // namespace

TEST_CASE("a send that can't allocate changes nothing") {
    for_each_allocation([](long passing) {
        counter const sum;
        iso::runtime rt(quiet());
        auto actor = rt.spawn_actor<adder>({.paused = true}, sum);
        long sent = 0;

        allocations.light(passing);
        for (long bit = 1; bit <= 128; bit *= 2) {
            sent += succeeds([&] { actor.send(bit); }) ? bit : 0;
        }
        bool const failed = allocations.put_out();

        actor.isolate().resume(*actor.isolate().pause_capability());
        actor = {};
        rt.join();
        REQUIRE(sum.get() == sent);
        REQUIRE(rt.metrics().dead_letters == 0);
        return failed;
    });
}

TEST_CASE("whichever allocation fails, an isolate gives one exit notice") {
    SUBCASE("ports, timers and microtasks") {
        check_one_notice([] {
            auto const port = iso::open_port<std::string>(nullptr);
            port.set_handler([port](std::string const&) { port.close(); });
            iso::after(0s, [port] { port.sender().send(std::string(100, 'x')); });
            iso::every(1ms, [](iso::timer& self) { self.cancel(); });
            iso::schedule_microtask([] {});
            iso::this_isolate::on_stop([] {});
        });
    }
    SUBCASE("requests and control") {
        check_one_notice([] {
            auto const child = iso::spawn_actor<echoer>();
            child.async_request(echo{}, 1h, [child](error_code, long) {
                child.isolate().async_join([](error_code, iso::exit_notice) {});
                child.isolate().resume(child.isolate().pause());
                child.isolate().kill(iso::priority::immediate);
            });
        });
    }
    SUBCASE("an uncaught error") {
        check_one_notice([] { throw std::runtime_error("a text too long for a small string"); });
    }
    SUBCASE("a coroutine that finishes") {
        check_one_notice([]() -> asio::awaitable<void> {
            iso::receive_port<long> inbox;
            inbox.sender().send(1L);
            co_await inbox.async_receive();
            co_await iso::async_sleep(1ms);
            auto const child = iso::spawn_actor<echoer>();
            co_await child.async_request(echo{});
        });
    }
}

// Asio posts from a destructor to free the frames.
TEST_CASE("whichever allocation fails, a killed coroutine gives one notice") {
    check_one_notice([]() -> asio::awaitable<void> {
        iso::this_isolate::handle().kill();
        co_await iso::async_sleep(1h);
    });
}

TEST_CASE("control that waits for the next event is served without memory") {
    for_each_allocation([](long passing) {
        counter const sum;
        counter const notices;
        iso::runtime rt(quiet());
        auto const pongs = rt.spawn_actor<adder>(sum);
        auto const listener = rt.spawn_actor<exit_counter>(notices);
        auto const actor = rt.spawn_actor<adder>({.on_exit = listener}, sum);

        allocations.light(passing);
        bool const pinged =
            succeeds([&] { actor.isolate().ping(pongs, 1L, iso::priority::before_next_event); });
        bool const killed = succeeds([&] { actor.isolate().kill(); });
        bool const served = (!pinged || sum.reaches(1)) && (!killed || notices.reaches(1));
        bool const failed = allocations.put_out();

        rt.shutdown(0s);
        REQUIRE(served);
        REQUIRE(sum.get() == (pinged ? 1 : 0));
        return failed;
    });
}

TEST_CASE("whichever allocation fails, a runtime is made, run and destroyed") {
    // In Boost 1.91, a context whose constructor fails leaks its registry of services.
    long const leaked_by_asio = count_leaks([](long passing) {
        allocations.light(passing);
        succeeds([] { asio::io_context const context; });
        return allocations.put_out();
    });

    long const leaked = count_leaks([](long passing) {
        iso::runtime_options options = quiet();
        int result = 7;

        allocations.light(passing);
        bool const ran = succeeds([&] {
            result = iso::run(std::move(options), [] {
                iso::spawn(stay_alive);
                return 8;
            });
        });
        bool const failed = allocations.put_out();

        REQUIRE(result == (ran ? 8 : 7));
        return failed;
    });
    CHECK(leaked <= leaked_by_asio);
}

TEST_CASE("abandoned actors end, and their memory returns") {
    long const count = scaled(1'000'000);
    counter const sum;
    long const before = live_blocks;
    {
        iso::runtime rt({.threads = 2, .max_threads = 2});
        rt.run([&] {
            for (long i = 0; i < count; ++i) {
                iso::spawn_actor<adder>(sum).send(1L);
            }
        });
        rt.join();

        CHECK(sum.get() == count);
        CHECK(eventually([&] { return live_blocks - before < 100; }));
    }
    CHECK(live_blocks <= before);
}

TEST_CASE("an actor that only takes mail is one block of three cache lines, and its state") {
    static_assert(sizeof(iso::detail::actor_cell<adder>) <= 192 + sizeof(adder));

    long const count = 1000;
    counter const sum;
    iso::runtime rt(quiet());
    std::vector<iso::actor_ref<adder>> actors(count);
    long const before = live_blocks;

    for (auto& actor : actors) {
        actor = rt.spawn_actor<adder>(sum);
        actor.send(1L);
    }
    REQUIRE(sum.reaches(count));

    // An actor whose handler the monitor has sampled has a second block.
    CHECK(live_blocks - before < count * 3 / 2);
}

TEST_CASE("answered requests keep no memory while the caller lives on") {
    long const count = scaled(100'000);

    long const growth = iso::run(quiet(), [&]() -> asio::awaitable<long> {
        auto const target = iso::spawn_actor<echoer>();
        long const before = live_blocks;
        for (long i = 0; i < count; ++i) {
            co_await target.async_request(echo{}, 1h);
        }
        co_return live_blocks - before;
    });

    CHECK(growth < 100);
}

TEST_CASE("timed-out requests return their memory while both sides live on") {
    long const count = scaled(100'000);

    long const growth = iso::run(quiet(), [&]() -> asio::awaitable<long> {
        std::vector<iso::request<echo>> started;
        started.reserve(static_cast<std::size_t>(count));
        auto const keeping = iso::open_port<echo>(
            [&started](iso::request<echo> asked) { started.push_back(std::move(asked)); });
        iso::receive_port<echo> buffering;
        iso::receive_port<error_code> outcomes;
        long const before = live_blocks;

        for (long i = 0; i < count; ++i) {
            auto const target = i % 2 == 0 ? keeping.sender() : buffering.sender();
            target.async_request(
                echo{}, 1ms, [&outcomes](error_code why, long) { outcomes.sender().send(why); });
            co_await iso::async_sleep(0s);  // So that it is started before it times out.
        }
        long timed_out = 0;
        for (long i = 0; i < count; ++i) {
            error_code const why = co_await outcomes.async_receive();
            timed_out += why == iso::error::timed_out ? 1 : 0;
        }
        CHECK(timed_out == count);
        CHECK_FALSE(started.empty());

        for (auto& late : started) {
            late.reply(0);
        }
        started.clear();
        buffering.sender().send(echo{});
        co_await buffering.async_receive();  // It passes over those that nobody waits for.
        co_await iso::async_sleep(0s);
        keeping.close();
        co_return live_blocks - before;
    });

    CHECK(growth < 100);
}

#if defined(__linux__)

extern "C" int pthread_create(pthread_t* thread, pthread_attr_t const* attributes,
                              void* (*start)(void*), void* argument) noexcept {
    static auto const real =
        reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
    return thread_starts.blows() ? EAGAIN : real(thread, attributes, start, argument);
}

TEST_CASE("a runtime that can't start one of its threads throws") {
    for (long passing = 0; passing < 4; ++passing) {
        CAPTURE(passing);
        thread_starts.light(passing);
        CHECK_THROWS_AS(iso::runtime({.threads = 3}), std::system_error);
        CHECK(thread_starts.put_out());
    }
}

TEST_CASE("a pool that can't grow tries again") {
    counter const arrived;
    iso::runtime rt({.threads = 1});
    thread_starts.light(0);

    CHECK(rt.run([&] {
        iso::spawn([](counter const& here) { here.add(); }, arrived);
        return arrived.reaches(1);
    }));
    CHECK(thread_starts.put_out());
}

#endif
