#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <cstddef>
#include <span>
#include <typeinfo>

namespace isolates::detail {

class cycle_finder;

/// What others know of a `mail_buffer`, so that an actor without one compiles none.
class mail_buffer_base : public keyed_feature<"mail buffer"> {
public:
    /// Takes `mail` if it can't be handled now.
    virtual bool holds_back(envelope_ptr& mail) noexcept = 0;

    /// What it holds back, in the order in which it will be handled.
    virtual event_queue const& waiting() const noexcept = 0;

    /// What its stash adds to the mailbox's load.
    virtual std::int32_t stashed_weight() const noexcept = 0;

    /// None of what it has will be handled.
    virtual void give_up() noexcept = 0;

    envelope* handling = nullptr;    ///< What a coroutine handler has been given.
    cycle_finder* finder = nullptr;  ///< Null until the actor has blocked another.
};

/// An actor's port. It keeps the isolate alive for as long as anything refers to it.
class mailbox : public port {
public:
    /// A new reference, made inside the actor, which may have had none left.
    port_ref refer() noexcept {
        if (refs.add()) {
            owner().add_ref();
        }
        return adopt<port>(this);
    }

    /// Calls the actor's handler.
    virtual void handle(envelope_ptr mail) = 0;

    /// Has `call` run a handler for `mail`, which is none of the actor's messages.
    virtual void handle_unlisted(envelope_ptr mail, void (*call)(mailbox&, envelope_ptr)) {
        call(*this, std::move(mail));
    }

    /// A coroutine handler or `on_start` has finished, or is being destroyed.
    virtual void on_coroutine_ended() noexcept {}

    bool has_object() const noexcept { return has_actor; }

    /// The types that the actor's messages arrive as, in their order.
    virtual std::span<std::type_info const* const> arrival_types() const noexcept = 0;

    /// The actor's object.
    virtual std::span<std::byte const> storage() const noexcept = 0;

    /// Null until the actor first has a coroutine handler, or stashes.
    mail_buffer_base* buffer() const noexcept {
        return has_buffer_ ? owner().features().find<mail_buffer_base>() : nullptr;
    }

    mail_buffer_base& add_buffer(owner_ptr<mail_buffer_base> made) noexcept {
        has_buffer_ = true;
        return owner().features().find_or(std::move(made));
    }

protected:
    /// It starts with one reference.
    explicit mailbox(isolate_cell& cell) noexcept : port(cell, port_capacity::of(cell), true) {
        cell.add_first_ref();
    }

    ~mailbox() = default;

    /// For mail that comes too late for this incarnation.
    ISOLATES_COLD void turn_away(envelope_ptr mail) noexcept {
        if (is_open() && restarts_after_stop(owner())) {
            owner().async_state().backlog.push_back(*mail.release());
        } else {
            vacate(mail->weight);
            envelope::reject(std::move(mail), owner(), error::closed);
        }
    }

    bool has_actor : 1 = false;  ///< Built, and not destroyed.

private:
    bool can_deliver() const noexcept override { return has_actor; }

    void on_unreferenced() noexcept final {
        isolate_cell& cell = owner();
        if (!cell.is_current() && !is_closed()) {
            cell.nudge();
        }
        cell.release();
    }

    bool has_buffer_ : 1 = false;
};

}  // namespace isolates::detail
