#pragma once

#include <isolates/actors/spawn/actor_ref.hpp>
#include <isolates/actors/spawn/detail/actor_cell.hpp>
#include <isolates/actors/spawn/detail/spawn_setup.hpp>
#include <isolates/actors/spawn/spawn_options.hpp>

#include <span>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace isolates {

namespace detail {

template <class A, class... Args>
constexpr auto require_actor() {
    static_assert(
        requires { typename A::messages; },
        "isolates: an actor class lists what it handles; add `using messages = "
        "iso::messages<...>;`");
    if constexpr (has_states<A>) {
        state_rules<A>::require();
    } else {
        require_handlers<A>(typename A::messages{});
    }
    require_callable_hooks<A>();
    static_assert(
        std::is_constructible_v<A, sent_as<Args>...>,
        "isolates: the actor can't be built from these arguments; they arrive as rvalues, "
        "so take them by value or by const reference");
}

template <class A, class Options, class... Args>
auto spawn_actor_in(runtime_state& runtime, Options options, Args&&... args) {
    auto sent = send_arguments(std::forward<Args>(args)...);
    require_actor<A, Args...>();

    event_ptr first = make_entry_event([sent = std::move(sent)]() mutable {
        static_cast<actor_cell<A>&>(*current_cell).create(sent);
    });
    spawn_setup setup(runtime, std::move(options));
    auto& cell = *new actor_cell<A>(setup.basics);
    auto reference = access::make<actor_ref<A>>(adopt<port>(&cell));
    setup.start(cell, std::move(first));
    return reference;
}

/// The mailbox of `cell`, if its actor has `base` as a part, and takes messages by the same indices
/// as `expected` gives them. Otherwise it throws.
ISOLATES_COMPILED mailbox& mailbox_of_derived(isolate_cell& cell, void const* base,
                                              std::span<std::type_info const* const> expected);

template <class A>
mailbox& mailbox_of_self(isolate_cell& cell, A const* actor) {
    if constexpr (requires { typename A::messages; }) {
        if constexpr (!std::is_abstract_v<A>) {
            if (typeid(cell) == typeid(actor_cell<A>)) {
                return static_cast<actor_cell<A>&>(cell);
            }
        }
        return mailbox_of_derived(cell, actor, arrival_types_of(typename A::messages{}));
    } else {
        return mailbox_of_derived(cell, actor, {});
    }
}

}  // namespace detail

/// Builds an `A` from `args` inside a new isolate of the current one's runtime. Each argument is
/// sent, during this call. The result can be used at once.
///
/// `A` has `using messages = iso::messages<Ms...>` and an `operator()` for each, in any of the
/// forms that `open_port` describes. While a coroutine handler is suspended, further messages wait.
/// `on_start()` runs before any message and `on_stop()` on a normal end; both are optional, must
/// be public, and may be coroutines. If the constructor throws, the isolate ends with that error.
/// For an actor that is a state machine, see `states`.
template <class A, class... Args>
actor_ref<A> spawn_actor(spawn_options options, Args&&... args) {
    return detail::spawn_actor_in<A>(detail::require_isolate("spawn_actor").runtime(),
                                     std::move(options), std::forward<Args>(args)...);
}

template <class A, class... Args>
    requires(!detail::starts_with_options<Args...>)
actor_ref<A> spawn_actor(Args&&... args) {
    return detail::spawn_actor_in<A>(detail::require_isolate("spawn_actor").runtime(),
                                     detail::no_options{}, std::forward<Args>(args)...);
}

/// The reference of the current actor, given its `this`, from the constructor on. An actor that
/// keeps the result is never forgotten, and so lives until it is stopped.
///
/// In a base class, the actor's `messages` must begin with those of that class. Otherwise, and
/// outside the actor, this throws `usage_error`.
// The result is const only so that GCC 12 can tell it from that of a spawn; see moved.hpp.
template <class A>
actor_ref<A> const self(A const* actor) {  // NOLINT(readability-const-return-type)
    detail::isolate_cell& cell = detail::require_isolate("self");
    return detail::access::make<actor_ref<A>>(detail::mailbox_of_self(cell, actor).refer());
}

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/spawn/detail/spawn_actor.ipp>
#endif
