#pragma once

#include <type_traits>

namespace isolates {

/// Has a container from another library treated as the standard's and Boost's are: it is sendable
/// if its template arguments are, and is encoded and deep-copied as its items.
///
/// Derive a specialization from `std::true_type` to vouch that `T` owns its items and has no other
/// state, so that inserting them into a new `T` gives an equal one. `T` must have the members of a
/// standard container, and its allocator as a template argument. Declare the specialization before
/// anything sends or encodes a `T`.
template <class T>
struct is_plain_container : std::false_type {};

}  // namespace isolates
