#pragma once

#include <isolates/actors/ports/messages.hpp>
#include <isolates/actors/spawn/detail/current_state.hpp>

#include <cstddef>
#include <utility>
#include <variant>

namespace isolates {

template <class... Ss>
struct states;

namespace detail {

template <class States>
class state_storage;

/// An actor's current state and the next one. It is all that `become` needs, and does not depend on
/// the actor's class, so that a base or a member of the actor can change the state too.
template <class... Ss>
class state_storage<states<Ss...>> : public current_state {
public:
    template <class S>
    static constexpr bool lists = one_of<S, Ss...>;

    /// Throws `usage_error` unless the current isolate is an actor with these states.
    static state_storage& of_current_actor() {
        auto* const found = require_isolate("become").features().template find<current_state>();
        if (found == nullptr || found->list != typeid(states<Ss...>)) [[unlikely]] {
            throw_usage_error("become", "was not given the current actor's `this`");
        }
        return static_cast<state_storage&>(*found);
    }

    template <class State>
    void set_next(State&& state) {
        if (!is_in_handler_ && !has_next_) [[unlikely]] {
            change_after_event();
        }
        has_next_ = false;  // In case the next line throws.
        next_->template emplace<slot_index<std::remove_cvref_t<State>>>(std::forward<State>(state));
        has_next_ = true;
    }

protected:
    state_storage() noexcept : current_state(typeid(states<Ss...>)) {}

    /// For a `become` that no handler's end will follow.
    virtual void change_after_event() = 0;

    /// @pre The current state is an `S`.
    template <class S>
    S& current() noexcept {
        return *std::get_if<slot_index<S>>(current_);
    }

    /// Calls `visit(state)` with the current state.
    template <class Visit>
    ISOLATES_INLINE void visit_current(Visit visit) {
        visit_message(flat_list<Ss...>{}, current_->index() - 1,
                      [&]<class Entry>(Entry) { visit(current<typename Entry::type>()); });
    }

    void make_first() { current_->template emplace<1>(); }

    /// Destroys the current state, and makes the next one current without moving it.
    void advance() noexcept {
        std::swap(current_, next_);
        drop_next();
    }

    bool has_next() const noexcept { return has_next_; }

    void drop_next() noexcept {
        has_next_ = false;
        next_->template emplace<0>();
    }

    void destroy_states() noexcept {
        show(nullptr);
        drop_next();
        current_->template emplace<0>();
    }

    bool is_in_handler_ = false;

private:
    using slot = std::variant<std::monostate, Ss...>;

    template <class S>
    static constexpr std::size_t slot_index = entry_of<S, Ss...>::index + 1;

    bool has_next_ = false;
    slot* current_ = &first_slot_;
    slot* next_ = &second_slot_;
    slot first_slot_;
    slot second_slot_;
};

}  // namespace detail

}  // namespace isolates
