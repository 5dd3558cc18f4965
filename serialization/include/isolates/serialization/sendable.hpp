#pragma once

#include <isolates/serialization/detail/inspect.hpp>
#include <isolates/serialization/detail/json_storage.hpp>
#include <isolates/serialization/is_plain_container.hpp>
#include <isolates/serialization/is_sendable.hpp>

namespace isolates {
namespace detail {

/// Whether `T` owns all that it holds, so that moving it is enough to send it.
template <class T>
concept sent_by_move = sending::owns_its_parts<T>;

/// Whether `T` is deep-copied instead: what it does not own, a `serialize` function reaches.
template <class T>
concept sent_by_copy =
    !sent_by_move<T> && sending::refusal_of<T, sending::usage::copied> == sending::refusal::none;

}  // namespace detail

/// Whether a `T` may be sent to another isolate: nothing in it, at any depth, can alias the
/// sender's memory, or a Boost `serialize` function copies it. `const` is ignored; a reference type
/// is never sendable.
///
/// `T` and its parts must be complete, and their `serialize` functions and specializations of
/// `is_sendable` declared, where this is first asked.
template <class T>
concept sendable = detail::sent_by_move<T> || detail::sent_by_copy<T>;

namespace detail {

/// Does nothing if `T` is sendable. Otherwise it fails to compile, with one sentence that names the
/// cause and the remedy. The deduced return type, `void`, puts that error ahead of the caller's.
template <class T>
constexpr auto require_sendable() {
    if constexpr (!sendable<T>)
        sending::report_refusal<T, sending::usage::copied>();
}

/// Defined by deep_copy.hpp.
template <class T>
struct deep_copier;

/// What the receiver's `T` is built from, when `argument` is sent as a `T`.
template <class T, class Argument>
decltype(auto) to_send(Argument&& argument) {
    if constexpr (requires { spent_by_sending<T>::check(argument); }) {
        static_assert(!std::is_const_v<std::remove_reference_t<Argument>>,
                      "isolates: sending this handle spends it, so it must not be const");
        spent_by_sending<T>::check(argument);
        return static_cast<T&&>(argument);
    } else if constexpr (sent_by_copy<T>) {
        static_assert(
            requires { sizeof(deep_copier<T>); },
            "isolates: this message is deep-copied by its serialize function; include "
            "<isolates/serialization/deep_copy.hpp> and link isolates::serialization");
        return deep_copier<T>::copy(static_cast<Argument&&>(argument));
    } else if constexpr (sent_by_move<T> && sending::holds_boost_json<T>) {
        T message(static_cast<Argument&&>(argument));
        sending::use_default_storage(message);
        return message;
    } else {
        return static_cast<Argument&&>(argument);
    }
}

}  // namespace detail
}  // namespace isolates
