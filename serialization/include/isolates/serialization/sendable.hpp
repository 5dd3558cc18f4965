#pragma once

#include <isolates/serialization/detail/inspect.hpp>
#include <isolates/serialization/is_sendable.hpp>

namespace isolates {
namespace detail {

/// Whether `T` owns all that it holds, so that moving it is enough to send it.
template <class T>
concept sent_by_move = sending::refusal_of<T, sending::usage::sent> == sending::refusal::none;

}  // namespace detail

/// Whether a `T` may be sent to another isolate: nothing in it, at any depth, can alias the
/// sender's memory. `const` is ignored; a reference type is never sendable.
///
/// `T` and its parts must be complete, and their specializations of `is_sendable` declared, where
/// this is first asked.
template <class T>
concept sendable = detail::sent_by_move<T>;  // Each way of sending is one alternative here.

namespace detail {

/// Does nothing if `T` is sendable. Otherwise it fails to compile, with one sentence that names the
/// cause and the remedy. The deduced return type, `void`, puts that error ahead of the caller's.
template <class T>
constexpr auto require_sendable() {
    if constexpr (!sendable<T>)
        sending::report_refusal<T, sending::usage::sent>();
}

/// What the receiver's `T` is built from, when `argument` is sent as a `T`.
template <class T, class Argument>
Argument&& to_send(Argument&& argument) noexcept {
    return static_cast<Argument&&>(argument);
}

}  // namespace detail
}  // namespace isolates
