#pragma once

#include <boost/asio/execution_context.hpp>

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace isolates::detail {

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
