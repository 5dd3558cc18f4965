// Counts the mutexes that busy workers lock, with the linker's help. Every lock that a whole
// runtime shares is such a mutex, Asio's too; those of one worker or one shard are spin locks.
#include "faults.hpp"

#include <isolates/scheduler/pool/detail/worker.hpp>

#include <doctest/doctest.h>

#include <pthread.h>

#include <atomic>

namespace {

using namespace faults;

std::atomic<long> locks{0};
std::atomic<long> operations{0};

/// A worker is off its thread while the context polls for I/O.
void count_lock() {
    locks += iso::detail::this_thread_worker != nullptr ? 1 : 0;
}

struct mirror {
    using messages = iso::messages<iso::send_port<int>>;

    void operator()(iso::send_port<int> const& back) const { back.send(0); }
};

asio::awaitable<void> send_messages() {
    auto const partner = iso::spawn_actor<mirror>();
    for (iso::receive_port<int> answers;; ++operations) {
        partner.send(answers.sender());
        co_await answers.async_receive();
    }
}

asio::awaitable<void> wait_for_timers() {
    for (;; ++operations) {
        co_await iso::async_sleep(1us);
    }
}

asio::awaitable<void> make_requests() {
    for (auto const partner = iso::spawn_actor<echoer>();; ++operations) {
        co_await partner.async_request(echo{}, 1h);
    }
}

asio::awaitable<void> spawn_and_join() {
    for (;; ++operations) {
        iso::isolate const child = iso::spawn([] {});
        co_await child.async_join();
    }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
extern "C" {

int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
int __real_pthread_mutex_trylock(pthread_mutex_t* mutex);

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
    count_lock();
    return __real_pthread_mutex_lock(mutex);
}

int __wrap_pthread_mutex_trylock(pthread_mutex_t* mutex) {
    count_lock();
    return __real_pthread_mutex_trylock(mutex);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

TEST_CASE("the count sees a lock that a handler takes") {
    counter const locked;
    long const before = locks;
    iso::run([&] { locked.add(); });
    CHECK(locks > before);
}

TEST_CASE("64 busy workers take no shared lock for each operation") {
    asio::awaitable<void> (*loop)() = nullptr;
    SUBCASE("messages and turns") {
        loop = send_messages;
    }
    SUBCASE("timers") {
        loop = wait_for_timers;
    }
    SUBCASE("requests") {
        loop = make_requests;
    }
    SUBCASE("spawns and exits") {
        loop = spawn_and_join;
    }
    iso::runtime rt({.threads = 64,
                     .max_threads = 64,
                     .grace = 0s,
                     .on_diagnostic = [](auto const&) {},
                     .on_dead_letter = [](auto const&) {}});
    for (int i = 0; i < 1'024; ++i) {
        rt.spawn(loop);
    }

    // What is left is for waking workers, and for passing freed blocks between them in batches. A
    // lock for each operation would show in every round.
    constexpr long round = 20'000;
    CHECK(eventually([] {
        long const locks_before = locks;
        long const end = operations + round;
        return eventually([end] { return operations >= end; }) &&
               (locks - locks_before) * 100 < operations - end + round;
    }));
}
