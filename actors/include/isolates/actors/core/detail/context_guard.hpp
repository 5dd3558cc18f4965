// Keeps isolates that have exited with Asio operations pending from touching a context that is
// gone.
//
// Such an operation may come back at any time and on any thread. Destroying its handler destroys
// sockets and timers, which use their context. So that is done only in a visit, and the context's
// destruction waits for the visits that are under way, and allows no more.
#pragma once

#include <isolates/scheduler/config.hpp>

#include <boost/asio/execution_context.hpp>

#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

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

/// Tells of a context's destruction. Asio first destroys all the handlers that the context has, and
/// then its services, the newest first. So this comes after the handlers, and ahead of the services
/// of the I/O objects that exist by now.
class context_end final : public boost::asio::execution_context::service {
public:
    using key_type = context_end;

    static inline boost::asio::execution_context::id id;

    /// `listener` must not throw.
    static void listen(boost::asio::execution_context& context, std::function<void()> listener) {
        auto& own = boost::asio::use_service<context_end>(context);
        std::lock_guard const lock(own.mutex_);
        own.listeners_.push_back(std::move(listener));
    }

    explicit context_end(boost::asio::execution_context& context) : service(context) {}

    ~context_end() override {
        for (auto const& each : listeners_) {
            each();
        }
    }

private:
    void shutdown() override {}

    std::mutex mutex_;  // Guards listeners_, for runtimes that borrow the same context.
    std::vector<std::function<void()>> listeners_;
};

}  // namespace isolates::detail
