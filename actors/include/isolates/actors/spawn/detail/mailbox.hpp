#pragma once

#include <isolates/actors/core/detail/letter.hpp>

#include <cstddef>
#include <span>
#include <typeinfo>

namespace isolates::detail {

class cycle_finder;

/// What others know of a `waiting_room`, so that an actor without one compiles none.
class mail_keeper : public feature {
public:
    static constexpr feature_key key = feature_key::waiting_room;

    mail_keeper() noexcept : feature(key) {}

    /// Takes `mail` if it can't be handled now.
    virtual bool holds_back(letter_ptr& mail) noexcept = 0;

    /// What it holds back, oldest first.
    virtual event_queue const& waiting() const noexcept = 0;

    /// What its stash adds to the mailbox's load.
    virtual std::int32_t stashed_weight() const noexcept = 0;

    /// None of what it has will be handled.
    virtual void give_up() noexcept = 0;

    letter* handling = nullptr;      ///< What a coroutine handler has been given.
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
    virtual void handle(letter_ptr mail) = 0;

    /// The types that the actor's messages arrive as, in their order.
    virtual std::span<std::type_info const* const> arrival_types() const noexcept = 0;

    /// The actor's object.
    virtual std::span<std::byte const> storage() const noexcept = 0;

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
