#pragma once

#include <isolates/scheduler/config.hpp>

#include <chrono>
#include <thread>

namespace isolates::detail {

/// About what it costs to put a thread to sleep and wake it again.
inline constexpr std::chrono::microseconds spin_time{40};

/// Waits for `is_done()` without sleeping, for `spin_time` at most.
template <class Condition>
void spin_until(Condition is_done) noexcept {
    auto const end = std::chrono::steady_clock::now() + spin_time;
    while (!is_done() && std::chrono::steady_clock::now() < end) {
        std::this_thread::yield();
    }
}

/// Waits for what another thread will finish as soon as it runs. It ends up sleeping, because that
/// thread may have a lower priority.
template <class Condition>
BOOST_NOINLINE void wait_until(Condition is_done) noexcept {
    auto const end = std::chrono::steady_clock::now() + spin_time;
    while (!is_done()) {
        if (std::chrono::steady_clock::now() > end) {
            std::this_thread::sleep_for(spin_time);
        }
    }
}

}  // namespace isolates::detail
