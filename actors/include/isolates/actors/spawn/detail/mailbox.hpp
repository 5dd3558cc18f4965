#pragma once

#include <isolates/actors/core/detail/letter.hpp>

#include <cstddef>
#include <typeinfo>

namespace isolates::detail {

/// What a mailbox knows of its `waiting_room`, so that an actor without one compiles none.
class mail_keeper {
public:
    /// Takes `mail` if it can't be handled now.
    virtual bool holds_back(letter_ptr& mail) noexcept = 0;

    virtual std::int32_t stashed_weight() const noexcept = 0;

    /// None of what it has will be handled.
    virtual void give_up() noexcept = 0;

protected:
    ~mail_keeper() = default;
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
    virtual void handle(letter_ptr mail) = 0;

    /// The position among the actor's messages of the one that arrives as `content`, or `no_index`.
    virtual std::size_t index_of(std::type_info const& content) const noexcept = 0;

    /// Null until the actor first has a coroutine handler, or stashes.
    mail_keeper* room = nullptr;

protected:
    /// It starts with one reference.
    explicit mailbox(isolate_cell& cell) noexcept : port(cell, port_capacity::of(cell), true) {
        cell.add_ref();
    }

    ~mailbox() = default;

    /// For mail that comes too late for this incarnation.
    ISOLATES_COLD void turn_away(letter_ptr mail) noexcept {
        if (is_open() && owner().view.restarts_always) {
            owner().set_aside(*mail.release());
        } else {
            vacate(mail->weight);
            letter::reject(std::move(mail), owner(), error::closed);
        }
    }

private:
    void on_unreferenced() noexcept final {
        isolate_cell& cell = owner();
        if (!cell.is_current()) {
            cell.nudge();
        }
        cell.release();
    }
};

}  // namespace isolates::detail
