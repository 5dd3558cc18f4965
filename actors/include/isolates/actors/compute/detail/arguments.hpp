// Checks `f, args...[, token]`, and makes an asynchronous operation of them.
#pragma once

#include <isolates/actors/async/moved.hpp>
#include <isolates/actors/compute/detail/attempt.hpp>
#include <isolates/actors/compute/detail/outcome.hpp>
#include <isolates/actors/spawn/detail/spawn_setup.hpp>

#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates::detail {

/// What a function is called with, for an argument that a forwarding reference deduced as `Arg`.
template <class Arg>
using arriving = sent_as<unwrapped<Arg>>;

template <class Function, class... Received>
constexpr auto require_computable() {
    static_assert(std::is_empty_v<Function> || std::is_function_v<std::remove_pointer_t<Function>>,
                  "isolates: a computation's captures would be shared with another isolate; use a "
                  "function or a lambda without captures, and pass the values as arguments");
    (require_sendable<Received>(), ...);
    static_assert(std::is_invocable_v<Function&, Received...>,
                  "isolates: the function can't be called with these arguments; they arrive as "
                  "rvalues, so take them by value or by const reference");
    if constexpr (!std::is_void_v<computed<Function, Received...>>) {
        require_sendable<computed<Function, Received...>>();
    }
}

template <class Launch, class Token, class Function, class... Args>
auto compute_with_token(Launch launch, Token&& token, Function function, Args&&... args) {
    require_computable<Function, arriving<Args>...>();
    using unpack = outcome_of_envelope<computed<Function, arriving<Args>...>>;

    auto call = [function, sent = send_arguments(unwrap(std::forward<Args>(args))...)]() mutable {
        return std::apply(function, std::move(sent));
    };
    auto start = [launch = std::move(launch),
                  call = std::move(call)](completion_ptr waiting) mutable {
        launch(std::move(call), std::move(waiting));
    };

    using operation =
        decltype(async_operation<unpack>(std::move(start), std::forward<Token>(token)));
    (require_safe_argument<operation, Args>(), ...);
    return async_operation<unpack>(std::move(start), std::forward<Token>(token));
}

template <class Token, class Function, class... Args>
concept token_after = boost::asio::completion_token_for<
    Token, typename outcome_signature<computed<Function, arriving<Args>...>>::signature>;

/// The operation that calls `launch(call, completion)`, where `call()` is `function(args...)`. The
/// last argument is the token, if it is one and the function does not take it.
template <class Launch, class Function, class... Args>
auto compute_operation(Launch launch, Function function, Args&&... args) {
    using types = std::tuple<Args...>;
    auto all = std::forward_as_tuple(std::forward<Args>(args)...);
    auto const with_first = [&]<std::size_t... I>(std::index_sequence<I...>, auto&& token) {
        return compute_with_token(
            std::move(launch), std::forward<decltype(token)>(token), function,
            std::forward<std::tuple_element_t<I, types>>(std::get<I>(all))...);
    };

    constexpr std::size_t count = sizeof...(Args);
    constexpr bool ends_in_token = [] {
        if constexpr (count == 0 || std::is_invocable_v<Function&, arriving<Args>...>) {
            return false;
        } else {
            return []<std::size_t... I>(std::index_sequence<I...>) {
                return token_after<std::tuple_element_t<count - 1, types>, Function,
                                   std::tuple_element_t<I, types>...>;
            }(std::make_index_sequence<count - 1>());
        }
    }();

    if constexpr (ends_in_token) {
        return with_first(
            std::make_index_sequence<count - 1>(),
            std::forward<std::tuple_element_t<count - 1, types>>(std::get<count - 1>(all)));
    } else {
        return with_first(std::make_index_sequence<count>(), boost::asio::deferred_t());
    }
}

}  // namespace isolates::detail
