#pragma once

// Takes apart, at run time, the types that hold a fixed number of values. Every program compiles
// this, so it does without Boost.PFR, which with_fields.hpp uses for larger structs.

#include <isolates/serialization/detail/copyable.hpp>

#include <tuple>
#include <variant>

namespace isolates::detail::sending {

/// A structured binding names the fields of a `T`. The sentence in refusal.hpp repeats the number.
template <class T>
concept bindable_struct =
    flat_struct<T> && field_count<T> <= 16 && !requires { std::tuple_size<T>::value; };

#define ISOLATES_DETAIL_BIND(count, ...)                                                           \
    if constexpr (field_count<T> == (count)) {                                                     \
        auto const& [__VA_ARGS__] = whole;                                                         \
        visit(__VA_ARGS__);                                                                        \
    }

// The four counts after `base`, for which `...` has one name more than `base`.
#define ISOLATES_DETAIL_BIND_FOUR(base, ...)                                                       \
    ISOLATES_DETAIL_BIND((base) + 1, __VA_ARGS__)                                                  \
    ISOLATES_DETAIL_BIND((base) + 2, __VA_ARGS__, x)                                               \
    ISOLATES_DETAIL_BIND((base) + 3, __VA_ARGS__, x, y)                                            \
    ISOLATES_DETAIL_BIND((base) + 4, __VA_ARGS__, x, y, z)

template <class T, class Visit>
void visit_fields(T const& whole, Visit const& visit) {
    ISOLATES_DETAIL_BIND_FOUR(0, a)
    ISOLATES_DETAIL_BIND_FOUR(4, a, b, c, d, e)
    ISOLATES_DETAIL_BIND_FOUR(8, a, b, c, d, e, f, g, h, i)
    ISOLATES_DETAIL_BIND_FOUR(12, a, b, c, d, e, f, g, h, i, j, k, l, m)
}

#undef ISOLATES_DETAIL_BIND_FOUR
#undef ISOLATES_DETAIL_BIND

template <class T>
concept composite =
    bindable_struct<T> || tuple_like<T> || optional_like<T> || is_instance_of<T, std::variant> ||
    message_wrapper<T> || (shape::expected<T> && library_type<T>) || http_message<T>;

/// Calls `visit` with all the values that `whole` holds, unless it is empty.
template <composite T, class Visit>
void visit_parts(T const& whole, Visit const& visit) {
    if constexpr (bindable_struct<T>) {
        sending::visit_fields(whole, visit);
    } else if constexpr (tuple_like<T>) {
        std::apply(visit, whole);
    } else if constexpr (is_instance_of<T, std::variant>) {
        if (!whole.valueless_by_exception())
            std::visit(visit, whole);
    } else if constexpr (message_wrapper<T>) {
        if (whole)
            visit(whole.message());
    } else if constexpr (optional_like<T>) {
        if (whole)
            visit(*whole);
    } else if constexpr (shape::expected<T>) {
        if (!whole.has_value())
            visit(whole.error());
        else if constexpr (!std::is_void_v<typename T::value_type>)
            visit(*whole);
    } else {
        visit(whole.body());
    }
}

/// A loop, `*` or `visit_parts` reaches all that a `T` holds.
template <class T>
concept traversable = composite<T> || fixed_array<T> || shape::container<T> || plain_unique_ptr<T>;

}  // namespace isolates::detail::sending
