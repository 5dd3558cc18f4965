#pragma once

// A format says how one family of types is encoded. Each format is a class with these members:
//
//     using parts = type_list<...>;  // The type is encodable if these are.
//     static void write(output&, T const&);
//     static void read(input&, T&);
//
// Formats reach each other through the functions below, which choose_format.hpp defines.

#include <isolates/serialization/detail/shapes.hpp>
#include <isolates/serialization/wire/detail/input.hpp>
#include <isolates/serialization/wire/detail/output.hpp>

#include <type_traits>

namespace isolates::detail::encoding {

namespace shape = sending::shape;
using sending::is_instance_of;
using sending::one_of;
using sending::type_list;

/// The parts of a type that has none.
using leaf = type_list<>;

/// The parts of a type that can be written and read, but not be a field.
using never_a_field = type_list<void>;

/// A part that the reader has to make before it can read into it.
template <class T>
struct made {};

/// Stands for all the fields of an aggregate.
template <class T>
struct fields_of {};

template <class T>
void write_value(output& out, T const& value);

template <class T>
void read_value(input& in, T& value);

/// `Enclosing` are the types being asked about further out; meeting one again ends a recursion.
template <class T, class... Enclosing>
constexpr bool can_encode();

}  // namespace isolates::detail::encoding
