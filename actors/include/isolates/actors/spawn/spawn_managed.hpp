#pragma once

#include <isolates/actors/spawn/actor_manager.hpp>
#include <isolates/actors/spawn/detail/managed_cell.hpp>
#include <isolates/actors/spawn/spawn_actor.hpp>
#include <isolates/actors/spawn/states.hpp>

#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates {

namespace detail {

template <class A, class M, class... Ss>
constexpr bool keeps_request_in(states<Ss...>) {
    return ((has_own_handler<A, Ss, M> ? handles_in<A, Ss, request<M>>
                                       : std::is_invocable_v<A&, request<M>>) ||
            ...);
}

template <class A, class M>
constexpr bool keeps_request() {
    if constexpr (!request_message<M>) {
        return false;
    } else if constexpr (has_states<A>) {
        return keeps_request_in<A, M>(typename A::states{});
    } else {
        return !returns_reply<A, M>;
    }
}

template <class A, class... Ms>
constexpr bool keeps_requests(flat_list<Ms...>) {
    return (keeps_request<A, Ms>() || ...);
}

template <class A, class... Args>
constexpr auto require_managed(std::type_identity<std::tuple<Args...>>) {
    require_actor<A, Args...>();
}

}  // namespace detail

/// No handler of the actor `A` takes a `request<M>`, so each has answered by the time that it ends.
template <class A>
concept returns_its_replies = !detail::keeps_requests<A>(typename A::messages{});

/// Starts an actor whose objects a `Manager` controls, and returns the actor's port and a handle.
///
/// `Manager` derives from `actor_manager`, is not final, and is built from `args` during this call,
/// which must not throw. They are not sent, so it may share state with its maker. Its `arguments()`
/// gives a `std::tuple` of what each `A` is built from.
///
/// The actor runs in the runtime of `parent`, which must not have gone, and inherits from `parent`
/// what a spawn inherits from its spawner. As for a supervisor's child, a shutdown leaves it to
/// `parent` to stop the actor, and kills it only at the deadline. The result's `port` keeps the
/// isolate alive.
template <class A, class Manager, class... Args>
auto spawn_managed(isolate const& parent, spawn_options options, Args&&... args) {
    using arguments = decltype(std::declval<Manager&>().arguments());
    detail::require_managed<A>(std::type_identity<arguments>{});
    static_assert(!Manager::holds_replies || returns_its_replies<A>,
                  "isolates: a reply that is held can't be given later; have each handler take the "
                  "message itself and return the reply");

    detail::cell_ref const& above = detail::access::inside(parent);
    detail::spawn_setup setup(*above, std::move(options));
    auto& policy = setup.basics.features.find_or(detail::make_owned<detail::manager_policy>(above));
    detail::event_ptr first = detail::make_event([] {});

    auto& cell = *new detail::managed_cell<A, Manager>(setup.basics, std::forward<Args>(args)...);
    policy.manager = &cell.manager();
    struct spawned {
        decltype(actor_ref<A>().port()) port;
        managed_ref<Manager> handle;
    } result{detail::port_for(typename A::messages{}, detail::adopt<detail::port>(&cell)),
             detail::access::make<managed_ref<Manager>>(cell, cell.manager())};
    setup.start_for_parent(cell, std::move(first));
    return result;
}

}  // namespace isolates
