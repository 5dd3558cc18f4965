// GCC 12 destroys an aggregate temporary twice if it is made inside a `co_await` expression. So on
// that compiler, the spellings of our operations that could hold one don't compile.
//
// The whole expression around the `co_await` is affected. A plain call with one among its
// arguments, as in `spawn({.name = "x"}, f, co_await g())`, can't be told from any other, and so
// can't be refused: await into a variable first.
#pragma once

#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>

#include <type_traits>
#include <utility>

namespace isolates {

namespace detail {

template <class T>
struct moved_value {
    T& value;
};

template <class T>
inline constexpr bool is_awaitable = false;

template <class T, class Executor>
inline constexpr bool is_awaitable<boost::asio::awaitable<T, Executor>> = true;

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
template <class Result>
inline constexpr bool breaks_temporaries =
    is_awaitable<Result> || boost::asio::is_async_operation<Result>::value;
#else
template <class Result>
inline constexpr bool breaks_temporaries = false;
#endif

template <>
inline constexpr bool breaks_temporaries<void> = false;

/// `Result` is what the operation returns, and `Argument` is as a forwarding reference deduced it.
template <class Result, class Argument>
constexpr auto require_safe_argument() {
    static_assert(!(breaks_temporaries<Result> && std::is_aggregate_v<Argument> &&
                    !std::is_trivially_destructible_v<Argument>),
                  "isolates: GCC 12 destroys an aggregate temporary twice inside co_await; pass a "
                  "named value, or iso::moved(named), or use GCC 13 or Clang");
}

template <class Result>
constexpr auto require_named_handle() {
    static_assert(!breaks_temporaries<Result>,
                  "isolates: GCC 12 destroys the options and arguments of a spawn or launch twice "
                  "inside co_await; give the handle a name first, or use GCC 13 or Clang");
}

template <class T>
T&& unwrap(T&& value) noexcept {
    return static_cast<T&&>(value);
}

template <class T>
T&& unwrap(moved_value<T>&& wrapped) noexcept {
    return static_cast<T&&>(wrapped.value);
}

template <class Argument>
using unwrapped = decltype(detail::unwrap(std::declval<Argument>()));

}  // namespace detail

/// Whether this compiler could destroy a temporary twice, if it is an argument of a call that
/// returns `Result`. An operation of your own can assert that this is false for such an argument.
template <class Result>
inline constexpr bool destroys_temporaries_twice = detail::breaks_temporaries<Result>;

/// `std::move` for a message that is passed inside `co_await`, which also compiles on GCC 12.
template <class T>
detail::moved_value<T> moved(T& named) noexcept {
    return {named};
}

}  // namespace isolates
