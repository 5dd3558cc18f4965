#pragma once

#include <isolates/scheduler/config.hpp>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace isolates::detail {

/// About what it costs to put a thread to sleep and wake it again.
inline constexpr std::chrono::microseconds spin_time{40};

/// Whether a spinning thread lends its processor to the thread that it waits for, in case that has
/// no other. A thread that has more to do would keep it for a millisecond.
enum class lending { no, yes };

/// Waits for `is_done()` without sleeping, for `longest` at most. Returns whether it is done.
template <class Condition>
bool spin_until(Condition is_done, lending lends,
                std::chrono::microseconds longest = spin_time) noexcept {
    auto const end = std::chrono::steady_clock::now() + longest;
    while (!is_done()) {
        if (std::chrono::steady_clock::now() > end) {
            return false;
        }
        if (lends == lending::yes) {
            std::this_thread::yield();
        }
    }
    return true;
}

/// Waits for what another thread will finish as soon as it runs. It ends up sleeping, because that
/// thread may have a lower priority.
template <class Condition>
BOOST_NOINLINE void wait_until(Condition is_done) noexcept {
    if (!spin_until(is_done, lending::no)) {
        while (!is_done()) {
            std::this_thread::sleep_for(spin_time);
        }
    }
}

/// A lock that is held for a moment and is seldom contended. Nobody wakes a waiter: it polls.
class brief_lock {
public:
    void lock() noexcept {
        if (!try_lock()) {
            wait_until([this] { return !is_held_.load(std::memory_order_relaxed) && try_lock(); });
        }
    }

    // Acquire sees what the last holder wrote before the release in `unlock`.
    bool try_lock() noexcept { return !is_held_.exchange(true, std::memory_order_acquire); }

    void unlock() noexcept { is_held_.store(false, std::memory_order_release); }

private:
    std::atomic<bool> is_held_{false};
};

/// A mutex that is held for much less than it costs to sleep, and so is tried for a moment first.
class spinning_mutex : public std::mutex {
public:
    void lock() noexcept {
        if (!try_lock()) {
            lock_contended();
        }
    }

private:
    BOOST_NOINLINE void lock_contended() noexcept {
        constexpr std::chrono::microseconds moment{3};
        if (!spin_until([this] { return try_lock(); }, lending::no, moment)) {
            std::mutex::lock();
        }
    }
};

}  // namespace isolates::detail
