#pragma once

#include <isolates/scheduler/config.hpp>

#include <atomic>
#include <cstdint>

namespace isolates::detail {

ISOLATES_VISIBLE inline constinit std::atomic<std::uint64_t> serials_handed_out{0};
ISOLATES_VISIBLE inline constinit thread_local std::uint64_t last_serial_of_this_thread = 0;

/// While a simulation exists on this thread, the count that its capabilities come from.
ISOLATES_VISIBLE inline constinit thread_local std::uint64_t* simulated_serials = nullptr;

/// A number that this process has not used before, and not zero.
inline std::uint64_t next_serial() noexcept {
    constexpr std::uint64_t block = 1000;
    if (last_serial_of_this_thread % block == 0) {
        // Threads take whole blocks. Relaxed: only uniqueness matters.
        last_serial_of_this_thread = serials_handed_out.fetch_add(block, std::memory_order_relaxed);
    }
    return ++last_serial_of_this_thread;
}

}  // namespace isolates::detail
