#pragma once

#include <isolates/serialization/wire/detail/names.hpp>
#include <isolates/serialization/wire/encodable.hpp>

#include <string_view>
#include <type_traits>

namespace isolates {

/// `M` can be stored, or sent to another process: it has a name, is `wire::encodable`, and is
/// default-constructible.
///
/// The name is its `static constexpr wire_name`, or the `name` of its `wire::codec`. Numbers,
/// strings and byte vectors have one already. Names that start with "isolates." are reserved.
template <class M>
concept wire_message =
    detail::encoding::named<M> && wire::encodable<M> && std::is_default_constructible_v<M>;

namespace wire {

template <wire_message M>
inline constexpr std::string_view name_of = detail::encoding::find_name<M>();

}  // namespace wire

namespace detail {

/// Fails to compile, with the remedy, unless `M` is a `wire_message`. The deduced return type makes
/// the error appear at the call, ahead of any that follow from it.
template <class M>
constexpr auto require_wire_message() {
    if constexpr (!encoding::named<M>) {
        static_assert(encoding::named<M>,
                      "isolates: a message that leaves the process needs a stable name; add "
                      "static constexpr std::string_view wire_name = \"...\" to its struct");
    } else if constexpr (!wire::encodable<M>) {
        static_assert(wire::encodable<M>,
                      "isolates: this message has a wire_name, but holds something that the wire "
                      "format can't carry, such as a pointer, a view, a const member, a base or a "
                      "C array; use plain structs of values, give it a serialize function, or "
                      "specialize wire::codec");
    } else {
        static_assert(std::is_default_constructible_v<M>,
                      "isolates: a message is decoded into a new object; give it a default "
                      "constructor");
    }
}

}  // namespace detail
}  // namespace isolates
