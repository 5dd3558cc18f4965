#pragma once

#include <isolates/actors/core/detail/runtime_state.hpp>

#include <boost/asio/execution_context.hpp>
#include <boost/asio/io_context.hpp>

#include <memory>

namespace isolates::detail {

/// Tells whether any link of one context still waits for its first turn. Each link has one of
/// these, and counts as waiting until it calls `leave`.
class start_backlog {
public:
    /// In a simulation no time passes while a link waits, and a context would only slow it down.
    explicit start_backlog(runtime_state& runtime) {
        if (!runtime.is_simulated()) {
            boost::asio::execution_context& home = runtime.schedules->context();
            all_ = own_ = boost::asio::use_service<ticket_service>(home).ticket;
        }
    }

    void leave() noexcept { own_.reset(); }

    bool is_empty() const noexcept { return all_.use_count() <= 1; }  // One is the service's.

private:
    struct ticket_service final : boost::asio::execution_context::service {
        explicit ticket_service(boost::asio::execution_context& home) : service(home) {}

        void shutdown() override {}

        static inline boost::asio::execution_context::id id;

        std::shared_ptr<void> const ticket = std::make_shared<char>();
    };

    std::shared_ptr<void> own_;
    std::weak_ptr<void> all_;
};

}  // namespace isolates::detail
