#pragma once

#include <isolates/actors/entities/detail/stored_entity.hpp>
#include <isolates/actors/entities/detail/stored_values.hpp>
#include <isolates/actors/entities/detail/typed_set.hpp>

#include <chrono>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace isolates {

namespace detail::hosting {

template <class A>
concept is_stored = requires { typename A::state_type; };

template <class State>
class state_holder : public stored_entity {
public:
    using stored_entity::stored_entity;

    State state{};

protected:
    ~state_holder() = default;

private:
    void decode_state(stored::value const* value) final {
        state = value != nullptr ? from_stored<State>(*value) : State{};
    }

    stored::value encode_state() const final { return to_stored(state); }
};

template <class M, class... Ms>
constexpr bool is_among(std::type_identity<send_port<Ms...>>) noexcept {
    return (std::is_same_v<M, Ms> || ...);
}

/// A message for a stored entity of the class `Receiver`.
template <class Receiver, class M>
stored::value message_for(M const& message) {
    static_assert(is_stored<Receiver>, "isolates: only a stored entity can be told; give the "
                                       "receiver a state_type, or send to its port");
    static_assert(is_among<M>(std::type_identity<port_of<Receiver>>{}),
                  "isolates: the entity does not take that type of message; give it one of its "
                  "own types, or add this one to them");
    return to_stored(message);
}

}  // namespace detail::hosting

/// What an entity of the class `A` has of itself: its key and, if it is stored, its state. `A` may
/// be incomplete here.
///
/// Each `A` is built from one. It can be copied, and is for use inside that entity only, for as
/// long as the `A` exists.
///
/// What a handler changes by `edit`, `erase`, `tell`, `remind` and `forget` commits as one when it
/// ends, and is undone if it throws. These five throw `usage_error` anywhere else: in the
/// constructor, `on_start`, `on_stop`, a timer's callback, or a task. Only a task that the handler
/// has launched counts as a part of it, until the handler ends.
template <class A>
class entity {
public:
    /// The library makes these.
    explicit entity(detail::hosting::entity_base& manager) noexcept : manager_(&manager) {}

    std::string_view key() const noexcept { return manager_->key(); }

    /// The port of the entity `key` of the same set, as `entities::operator[]` gives it.
    auto port(std::string_view key) const {
        using set_type = detail::hosting::typed_set<detail::hosting::port_of<A>>;
        return static_cast<set_type&>(inside("entity::port").set()).port(key);
    }

    /// Ends this object after the running handler, and any mail that is waiting for that, with its
    /// `on_stop`. The next message makes a new one.
    void retire() const { inside("entity::retire").retire(); }

    /// The state, with the changes that are yet to commit. A new key's is `state_type{}`.
    auto const& state() const { return holder("entity::state").state; }

    /// The same, to be changed. Don't keep the reference past the handler.
    ///
    /// If the state then takes more than 16 MiB, the handler fails, and a request gets `too_large`.
    auto& edit() const {
        auto& own = holder("entity::edit");
        own.changes("entity::edit").state = stored::state_change::put;
        return own.state;
    }

    /// Deletes the state and the reminders, so that the key is as good as new. The store keeps the
    /// entity's version, and the ids that it remembers.
    void erase() const { holder("entity::erase").erase(); }

    /// Has the entity `key` of the same set handle `message` exactly once, if this handler commits.
    /// One sender's tells to one receiver keep their order.
    ///
    /// `message` must be a `wire_message`, and holds no ports. If it can't be encoded in 16 MiB,
    /// this throws `boost::system::system_error`. The reply to a request goes nowhere. The receiver
    /// can't stash it.
    template <class M>
    void tell(std::string_view key, M const& message) const {
        tell<A>(inside("entity::tell").set().name(), key, message);
    }

    /// The same for an entity of the class `B`, in the set called `name` of the same store.
    template <class B, class M>
    void tell(std::string_view name, std::string_view key, M const& message) const {
        auto& changes = holder("entity::tell").changes("entity::tell");
        detail::hosting::require_size(name, stored::max_name_size, "the name of entities");
        detail::hosting::require_key(key);
        changes.tells.push_back(
            {std::string(name), std::string(key), detail::hosting::message_for<B>(message)});
    }

    /// The time on the store's clock, which reminders go by.
    stored::time now() const { return holder("entity::now").set().clock->now(); }

    /// Stores a reminder, in place of any that has this `name`. No sooner than `when`, it activates
    /// the entity and has it handle `message`, which is as for `tell`. `when` is a
    /// `std::chrono::duration` from now, or a time of the system clock.
    ///
    /// With a `period`, it goes on firing at `when` plus its multiples, and once for all that it
    /// has missed. If its handler throws, it is tried again with back-off.
    template <class When, class M>
    void remind(std::string_view name, When when, duration period, M const& message) const {
        auto& changes = holder("entity::remind").changes("entity::remind");
        detail::hosting::require_size(name, stored::max_name_size, "a reminder's name");
        changes.reminders[std::string(name)] = stored::reminder{
            std::string(name), time_of(when), detail::hosting::later({}, period).time_since_epoch(),
            detail::hosting::message_for<A>(message)};
    }

    template <class When, class M>
    void remind(std::string_view name, When when, M const& message) const {
        remind(name, when, duration(), message);
    }

    /// Deletes the reminder called `name`, if there is one.
    void forget(std::string_view name) const {
        auto& changes = holder("entity::forget").changes("entity::forget");
        detail::hosting::require_size(name, stored::max_name_size, "a reminder's name");
        changes.reminders[std::string(name)].reset();
    }

private:
    detail::hosting::entity_base& inside(char const* caller) const {
        if (!manager_->is_inside()) {
            throw usage_error(std::string(caller) + " was called outside its entity");
        }
        return *manager_;
    }

    auto& holder(char const* caller) const {
        static_assert(detail::hosting::is_stored<A>,
                      "isolates: this needs a stored entity; add `using state_type = ...;` to its "
                      "class");
        return static_cast<detail::hosting::state_holder<typename A::state_type>&>(inside(caller));
    }

    stored::time time_of(duration delay) const { return detail::hosting::later(now(), delay); }

    template <class Ticks>
    static stored::time time_of(std::chrono::sys_time<Ticks> moment) {
        return detail::hosting::later({}, moment.time_since_epoch());
    }

    detail::hosting::entity_base* manager_;
};

}  // namespace isolates
