#pragma once

#include <isolates/actors/spawn/detail/state_machine.hpp>

#include <type_traits>
#include <utility>

namespace isolates {

/// Makes an actor a state machine: `using states = iso::states<connecting, active>;`.
///
/// A state is a movable class, whose object exists while the actor is in that state. The actor
/// starts in the first, which is default-constructed, and does so again after a restart.
///
/// In a state `S`, an `M` goes to `operator()(S&, M)`, or failing that to `operator()(M)`. Either
/// may have any form of a handler. A pair of state and message that has neither does not compile.
///
/// `on_enter(S&)` and `on_leave(S&)` are optional, must be public, and are no coroutines. The first
/// state is entered after `on_start`. The last one is destroyed just before the actor, without
/// `on_leave`. If a hook throws and the actor survives that, the change goes on.
///
/// A state may have a `timeout`, static or not, which is read after its `on_enter`. If the actor is
/// still in that entry of the state so long afterwards, `on_timeout(S&)` is called, once. That is a
/// handler, and may be a coroutine. The timeout arrives as a message of `send_after` does, and
/// keeps the actor alive until then. One of `duration::max()` stands for none.
template <class... Ss>
struct states {
    static_assert(sizeof...(Ss) > 0 && (detail::one_of<Ss, Ss...> && ...),
                  "isolates: iso::states takes one or more classes, and each only once");
};

/// Changes the state of the current actor, given its `this`, when the running handler ends. That is
/// before a reply that it returns is sent, and for a coroutine at its very end. The steps are
/// `on_leave`, the old state's destruction, `on_enter`, and an `unstash`. They are the same if the
/// new state is of the same class, so that starts its timeout afresh.
///
/// The last call counts, and none does if the handler throws. A call from `on_enter` makes a
/// further change at once. One from a callback or a task takes effect when that returns or
/// suspends, unless a handler is suspended, whose end it then waits for. Throws `usage_error`
/// outside the actor.
template <class A, class State>
void become(A const* /*actor*/, State&& state) {
    static_assert(detail::has_states<A>, "isolates: become needs an actor that has states; add "
                                         "`using states = iso::states<...>;`");
    if constexpr (detail::has_states<A>) {
        using storage = detail::state_storage<typename A::states>;
        constexpr bool is_listed = storage::template lists<std::remove_cvref_t<State>>;
        static_assert(is_listed, "isolates: become was given a type that is not among the actor's "
                                 "states; add it to its iso::states<...>");
        if constexpr (is_listed) {
            storage::of_current_actor().set_next(std::forward<State>(state));
        }
    }
}

}  // namespace isolates
