// GCC 12 destroys an aggregate or a lambda twice if it is a temporary of a `co_await` expression.
// These let an operation refuse one there, and take `iso::moved(named)` in its place.
#pragma once

#include <isolates/actors/async/moved.hpp>

#include <type_traits>
#include <utility>

namespace isolates::streams::detail {

template <class Argument>
concept moved_argument = requires(Argument wrapped) {
    requires std::is_same_v<Argument, decltype(isolates::moved(wrapped.value))>;
};

/// Forwards `argument`, or moves what it was made from by `iso::moved`.
template <class Argument>
decltype(auto) pass(Argument&& argument) noexcept {
    if constexpr (moved_argument<Argument>) {
        return std::move(argument.value);
    } else {
        return std::forward<Argument>(argument);
    }
}

template <class Argument>
using passed = std::decay_t<decltype(detail::pass(std::declval<Argument>()))>;

// In both, `Argument` is as a forwarding reference deduced it, and `Result` is the operation's.

template <class Result, class Argument>
constexpr auto require_safe_value() {
    static_assert(!(destroys_temporaries_twice<Result> && std::is_aggregate_v<Argument> &&
                    !std::is_trivially_destructible_v<Argument>),
                  "isolates: GCC 12 destroys an aggregate temporary twice inside co_await; pass a "
                  "named value, or iso::moved(named), or use GCC 13 or Clang");
}

template <class Result, class Argument>
constexpr auto require_safe_function() {
    static_assert(!destroys_temporaries_twice<Result> || std::is_trivially_destructible_v<Argument>,
                  "isolates: GCC 12 destroys a lambda's captures twice inside co_await; capture by "
                  "reference, or name the lambda first, or use GCC 13 or Clang");
}

}  // namespace isolates::streams::detail
