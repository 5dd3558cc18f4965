#pragma once

#include <isolates/actors/spawn/detail/timer_ticket.hpp>

#include <utility>

namespace isolates::detail {

/// Holds a place among an actor's mail, as the ticket of a cancelled timer does. When its turn has
/// come, or it is rejected with the mail around it, it posts `call` to the isolate.
class mail_marker final : public timer_ticket {
public:
    mail_marker(isolate_cell& cell, event_ptr call)
        : timer_ticket(typeid(mail_marker)), cell_(&cell), call_(std::move(call)) {}

    ~mail_marker() override { cell_->post(*call_.release()); }

private:
    bool is_stale() const noexcept override { return true; }
    void redeem() override {}
    void take_back(envelope_ptr) noexcept override {}

    cell_ref cell_;
    event_ptr call_;
};

}  // namespace isolates::detail
