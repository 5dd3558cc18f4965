#pragma once

namespace isolates {

/// Overrules the check of what may be sent, for one type or a family of types.
///
/// Derive a specialization from `std::true_type` to vouch that a moved or copied `T` shares no
/// unguarded memory with the original, or from `std::false_type` to forbid sending it. Declare it
/// before anything sends a `T`. To ask whether a type may be sent, use the concept `sendable`.
template <class T>
struct is_sendable {};

namespace detail {

/// Specialized with `using type = std::tuple<Parts...>` for a wrapper that is sendable exactly when
/// all of `Parts` are.
template <class T>
struct sendable_parts {};

/// Specialized as true for a type that only works in the isolate that made it.
template <class T>
inline constexpr bool is_isolate_bound = false;

/// Specialized as true for a type that points into another object.
template <class T>
inline constexpr bool is_view = false;

/// Specialized for a handle that a send moves even from an lvalue, with a `static void check(T
/// const&)` that throws if it has been spent already.
template <class T>
struct spent_by_sending {};

}  // namespace detail
}  // namespace isolates
