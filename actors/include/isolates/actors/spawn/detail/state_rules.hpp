// Which of an actor's functions a message reaches in a state, and what does not compile.
#pragma once

#include <isolates/actors/ports/detail/dispatch.hpp>
#include <isolates/actors/spawn/detail/actor_cell.hpp>
#include <isolates/scheduler/time.hpp>

#include <exception>
#include <type_traits>
#include <utility>

namespace isolates {

template <class... Ss>
struct states;

namespace detail {

template <class... Ss>
inline constexpr bool is_state_list<states<Ss...>> = true;

template <class S>
concept has_timeout = requires(S& state) { state.timeout; };

template <class A, class S>
concept has_on_enter = requires(A& actor, S& state) { actor.on_enter(state); };

template <class A, class S>
concept has_on_leave = requires(A& actor, S& state) { actor.on_leave(state); };

template <class A, class S>
concept has_on_timeout = requires(A& actor, S& state) { actor.on_timeout(state); };

template <class A, class Result, class... Parameters>
concept has_signature = requires {
    static_cast<Result (A::*)(Parameters...)>(&A::operator());
} || requires { static_cast<Result (A::*)(Parameters...) const>(&A::operator()); };

template <class A, class State, class Argument, class Result>
concept has_signature_for =
    has_signature<A, Result, State, Argument> || has_signature<A, Result, State, Argument&&> ||
    has_signature<A, Result, State, Argument const&>;

// As in conversions.hpp, for a handler that takes a state first.

template <class A, class S, class Argument, class Result = std::invoke_result_t<A&, S&, Argument>>
concept takes_exactly_in =
    has_signature_for<A, S&, Argument, Result> ||
    has_signature_for<A, S const&, Argument, Result> || has_signature_for<A, S, Argument, Result>;

template <class A, class S, class Argument>
concept narrows_in = std::is_convertible_v<Argument, long double> &&
                     !requires(A& actor, S& state) { actor(state, {std::declval<Argument>()}); };

template <class A, class S, class Argument, class Other>
concept strays_to = !std::is_same_v<Argument, Other> && std::is_convertible_v<Argument, Other> &&
                    std::is_invocable_v<A&, S&, Other> && takes_exactly_in<A, S, Other>;

/// Whether `S` has a handler of its own for `Argument`. That of another message does not count.
template <class A, class S, class Argument, class... Ms>
constexpr bool has_handler_in(flat_list<Ms...>) {
    if constexpr (!std::is_invocable_v<A&, S&, Argument>) {
        return false;
    } else if constexpr (takes_exactly_in<A, S, Argument>) {
        return true;
    } else {
        return !narrows_in<A, S, Argument> && !(strays_to<A, S, Argument, Ms> || ...);
    }
}

template <class A, class S, class Argument>
concept handles_in = has_handler_in<A, S, Argument>(typename A::messages{});

/// The message that the timeout of `S` arrives as. Traces show this name.
template <class S>
struct timeout_of {};

template <class A, class S, class M>
concept has_own_handler = handles_in<A, S, arrival<M>> || handles_in<A, S, M>;

/// How an `M` is handled in the state `S`: the `argument` that is passed, and the `result`. This
/// one is for a handler that takes no state.
template <class A, class S, class M>
struct route {
    using argument = handler_argument<A, M>;
    using result = std::invoke_result_t<A&, argument>;
    static constexpr bool takes_state = false;
};

template <class A, class S, class M>
    requires(!std::is_same_v<M, timeout_of<S>> && has_own_handler<A, S, M>)
struct route<A, S, M> {
    using argument = std::conditional_t<handles_in<A, S, arrival<M>>, arrival<M>, M>;
    using result = std::invoke_result_t<A&, S&, argument>;
    static constexpr bool takes_state = true;
};

template <class A, class S>
struct route<A, S, timeout_of<S>> {
    using argument = timeout_of<S>;
    using result = decltype(std::declval<A&>().on_timeout(std::declval<S&>()));
    static constexpr bool takes_state = true;
};

/// Has the signature of a route's function, so that the checks of any handler apply to it.
template <class Route>
struct signature_of {
    typename Route::result operator()(typename Route::argument&&) const { std::terminate(); }
};

/// The compiler's trace names the `S` and the `M` that fail.
template <class A, class S, class M>
constexpr auto require_handler_in() {
    if constexpr (has_own_handler<A, S, M>) {
        require_handler_for<signature_of<route<A, S, M>>, M, flat_list<>>();
    } else if constexpr (std::is_invocable_v<A&, handler_argument<A, M>>) {
        require_handler_for<A, M, typename A::messages>();
    } else {
        static_assert(has_own_handler<A, S, M>,
                      "isolates: a message type has no handler in one of the actor's states; add "
                      "an operator() that takes the state and the message, or the message alone");
    }
}

template <class A, class S, class... Ms>
constexpr auto require_state(flat_list<Ms...>) {
    (require_handler_in<A, S, Ms>(), ...);

    static_assert(!has_timeout<S> || has_on_timeout<A, S>,
                  "isolates: a state has a timeout that nothing handles; give the actor a public "
                  "on_timeout that takes the state");
    if constexpr (has_timeout<S> && has_on_timeout<A, S>) {
        static_assert(std::is_convertible_v<decltype(std::declval<S&>().timeout), duration>,
                      "isolates: a state's timeout must be a std::chrono duration");
        using timeout = timeout_of<S>;
        require_handler_for<signature_of<route<A, S, timeout>>, timeout, flat_list<>>();
    }
    static_assert(
        !requires(A& actor, S& state) { requires is_awaitable<decltype(actor.on_enter(state))>; } &&
            !requires(A& actor, S& state) {
                requires is_awaitable<decltype(actor.on_leave(state))>;
            },
        "isolates: on_enter and on_leave can't be coroutines; have them launch a task, or send the "
        "actor a message");
}

struct state_hook_names {
    void on_enter();
    void on_leave();
};

/// As `with_second_hooks`.
template <class A>
struct with_second_state_hooks : A, state_hook_names {};

template <class A>
concept names_on_enter = requires {
    &A::on_enter;
} || (!std::is_final_v<A> && !requires { &with_second_state_hooks<A>::on_enter; });

template <class A>
concept names_on_leave = requires {
    &A::on_leave;
} || (!std::is_final_v<A> && !requires { &with_second_state_hooks<A>::on_leave; });

template <class A, class First, class... Others>
constexpr auto require_states(states<First, Others...>) {
    static_assert(std::is_default_constructible_v<First>,
                  "isolates: an actor starts in the first of its states, so give that one a "
                  "default constructor");
    require_state<A, First>(typename A::messages{});
    (require_state<A, Others>(typename A::messages{}), ...);

    static_assert((has_on_enter<A, First> || ... || has_on_enter<A, Others>) || !names_on_enter<A>,
                  "isolates: this actor's on_enter would never be called; make it public and "
                  "have it take a state by reference, or rename it");
    static_assert((has_on_leave<A, First> || ... || has_on_leave<A, Others>) || !names_on_leave<A>,
                  "isolates: this actor's on_leave would never be called; make it public and "
                  "have it take a state by reference, or rename it");
}

template <class A>
struct state_rules {
    static constexpr auto require() { require_states<A>(typename A::states{}); }
};

}  // namespace detail

}  // namespace isolates
