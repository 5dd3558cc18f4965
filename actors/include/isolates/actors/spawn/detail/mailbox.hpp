#pragma once

#include <isolates/actors/core/detail/letter.hpp>

#include <cstddef>
#include <typeinfo>

namespace isolates::detail {

/// What a mailbox knows of its `waiting_room`, so that an actor without one compiles none.
class mail_keeper : public feature {
public:
    static constexpr feature_key key = feature_key::waiting_room;

    mail_keeper() noexcept : feature(key) {}

    /// Takes `mail` if it can't be handled now.
    virtual bool holds_back(letter_ptr& mail) noexcept = 0;

    virtual std::int32_t stashed_weight() const noexcept = 0;

    /// None of what it has will be handled.
    virtual void give_up() noexcept = 0;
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
    mail_keeper* room() const noexcept {
        return has_room_ ? owner().features().find<mail_keeper>() : nullptr;
    }

    mail_keeper& add_room(owner_ptr<mail_keeper> made) noexcept {
        has_room_ = true;
        return owner().features().find_or(std::move(made));
    }

protected:
    /// It starts with one reference.
    explicit mailbox(isolate_cell& cell) noexcept : port(cell, port_capacity::of(cell), true) {
        cell.add_first_ref();
    }

    ~mailbox() = default;

    /// For mail that comes too late for this incarnation.
    ISOLATES_COLD void turn_away(letter_ptr mail) noexcept {
        if (is_open() && owner().view.restarts_always) {
            owner().household().backlog.push_back(*mail.release());
        } else {
            vacate(mail->weight);
            letter::reject(std::move(mail), owner(), error::closed);
        }
    }

    bool has_actor : 1 = false;  ///< Built, and not destroyed.

private:
    void on_unreferenced() noexcept final {
        isolate_cell& cell = owner();
        if (!cell.is_current() && !is_closed()) {
            cell.nudge();
        }
        cell.release();
    }

    bool has_room_ : 1 = false;
};

}  // namespace isolates::detail
