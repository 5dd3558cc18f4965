#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <typeinfo>
#include <utility>

namespace isolates::detail {

struct ticket_tag {};

/// Holds the place of a timer's message among an actor's mail. The timer keeps the message itself,
/// so it can call that off wherever the ticket is. Every ticket passes through the `mail_buffer`,
/// which spares actors without one a check.
class timer_ticket : public envelope_of<ticket_tag> {
public:
    static bool is_one(envelope const& mail) noexcept {
        return mail.is_notice && mail.content_type() == typeid(ticket_tag);
    }

    std::type_info const& message_type() const noexcept { return message_type_; }

    /// Whether its timer has been cancelled or restarted since.
    virtual bool is_stale() const noexcept = 0;

    /// Has the actor handle the message. The call may destroy this.
    /// @pre It is not stale.
    virtual void redeem() = 0;

    /// Gives the timer back its message, which the handler has stashed.
    /// @pre It is not stale.
    virtual void take_back(envelope_ptr message) noexcept = 0;

protected:
    explicit timer_ticket(std::type_info const& message)
        : envelope_of(std::in_place), message_type_(message) {
        is_notice = true;  // A timer that ends with its isolate is no loss.
    }

private:
    std::type_info const& type() const noexcept final { return message_type_; }

    std::type_info const& message_type_;
};

}  // namespace isolates::detail
