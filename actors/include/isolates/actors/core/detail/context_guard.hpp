// Keeps isolates that have exited with Asio operations pending from touching a context that is
// gone.
//
// Such an operation may come back at any time and on any thread. Destroying its handler destroys
// sockets and timers, which use their context. So that is done only in a visit, and the context's
// destruction waits for the visits that are under way, and allows no more.
#pragma once

#include <isolates/scheduler/config.hpp>

#include <atomic>
#include <cstddef>
#include <thread>

namespace isolates::detail {

class context_guard {
public:
    /// Returns false if the context is gone. Otherwise it stays until `leave`.
    [[nodiscard]] bool try_enter() noexcept {
        // Both are sequential: either we see the closing, or `close` sees our visit.
        visits_.fetch_add(1);
        if (is_closed_.load()) {
            leave();
            return false;
        }
        return true;
    }

    // Release puts the visit before the context's destruction.
    void leave() noexcept { visits_.fetch_sub(1, std::memory_order_release); }

    void close() noexcept {
        is_closed_.store(true);
        while (visits_.load() != 0) {
            std::this_thread::yield();
        }
    }

    /// How many isolates have exited, and still have operations pending. Relaxed: it is read after
    /// they have retired, or after their visits.
    std::atomic<std::size_t> lingering{0};

private:
    std::atomic<std::size_t> visits_{0};
    std::atomic<bool> is_closed_{false};
};

}  // namespace isolates::detail
