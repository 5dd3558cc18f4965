// Finds an actor's `on_start` and `on_stop`, and refuses those that could not be called.
#pragma once

#include <isolates/actors/async/moved.hpp>

#include <type_traits>
#include <utility>

namespace isolates::detail {

template <class A>
concept has_on_start = requires(A& actor) { actor.on_start(); };

template <class A>
concept has_on_stop = requires(A& actor) { actor.on_stop(); };

template <class A>
concept starts_slowly = has_on_start<A> && is_awaitable<decltype(std::declval<A&>().on_start())>;

struct hook_names {
    void on_start();
    void on_stop();
};

/// A hook's name is ambiguous in this exactly when `A` has it too, be it private or overloaded.
template <class A>
struct with_second_hooks : A, hook_names {};

// Of a final class, the language shows only the public members.

template <class A>
concept names_on_start = requires { &A::on_start; } ||
                         (!std::is_final_v<A> && !requires { &with_second_hooks<A>::on_start; });

template <class A>
concept names_on_stop = requires { &A::on_stop; } ||
                        (!std::is_final_v<A> && !requires { &with_second_hooks<A>::on_stop; });

template <class A>
constexpr auto require_callable_hooks() {
    static_assert(has_on_start<A> || !names_on_start<A>,
                  "isolates: this actor's on_start would never be called; make it public and "
                  "give it no parameters, or rename it");
    static_assert(has_on_stop<A> || !names_on_stop<A>,
                  "isolates: this actor's on_stop would never be called; make it public and "
                  "give it no parameters, or rename it");
}

}  // namespace isolates::detail
