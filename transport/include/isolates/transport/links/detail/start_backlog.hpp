#pragma once

#include <isolates/actors/core/detail/runtime_state.hpp>

#include <boost/asio/execution_context.hpp>
#include <boost/asio/io_context.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace isolates::detail {

/// Counts the links of one context that still wait for their first turn. Each link has one of
/// these, and is counted until it calls `leave`.
class start_backlog {
public:
    explicit start_backlog(runtime_state& runtime) : count_(counter_of(runtime)) {
        count_->fetch_add(1, std::memory_order_relaxed);
    }

    start_backlog(start_backlog const&) = delete;
    start_backlog& operator=(start_backlog const&) = delete;
    ~start_backlog() { leave(); }

    void leave() noexcept {
        if (std::exchange(is_counted_, false)) {
            count_->fetch_sub(1, std::memory_order_relaxed);
        }
    }

    bool is_empty() const noexcept { return count_->load(std::memory_order_relaxed) == 0; }

private:
    using counter = std::atomic<std::size_t>;  // Relaxed: it is a hint.

    struct keeper final : boost::asio::execution_context::service {
        explicit keeper(boost::asio::execution_context& home) : service(home) {}

        void shutdown() override {}

        static inline boost::asio::execution_context::id id;

        std::shared_ptr<counter> const count = std::make_shared<counter>(0);
    };

    /// In a simulation no time passes while a link waits, and a context would only slow it down.
    static std::shared_ptr<counter> counter_of(runtime_state& runtime) {
        if (runtime.is_simulated()) {
            return std::make_shared<counter>(0);
        }
        boost::asio::execution_context& home = runtime.schedules->context();
        return boost::asio::use_service<keeper>(home).count;
    }

    std::shared_ptr<counter> const count_;  // A link's memory may outlast the context.
    bool is_counted_ = true;
};

}  // namespace isolates::detail
