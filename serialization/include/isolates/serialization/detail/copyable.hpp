#pragma once

// Says how a deep copy treats a type that can't simply be moved. rebuild.hpp does the copying.

#include <isolates/serialization/detail/classify.hpp>
#include <isolates/serialization/detail/fields.hpp>
#include <isolates/serialization/detail/has_serialize.hpp>

#include <type_traits>
#include <utility>

namespace isolates::detail::sending {

/// Boost has functions for the library's containers and pointers too, but only where their headers
/// are included. Those never count here.
template <class T>
concept user_class = one_of<classification<T>, plain_struct, refused<refusal::private_state>,
                            refused<refusal::stateful_callable>, refused<refusal::view>> ||
                     is_instance_of<classification<T>, subclass_of> || boost_container<T>;

/// Boost.Serialization copies a `T`, and all that it holds.
template <class T>
concept serialized = user_class<T> && has_serialize<T>;

/// Boost.Serialization copies what a `T` points to, as its dynamic type.
template <class T>
concept serialized_pointer =
    plain_unique_ptr<T> && serialized<std::remove_cv_t<typename T::element_type>>;

template <class Derived>
struct base_probe {
    template <class Base>
        requires std::is_base_of_v<Base, Derived>
    operator Base() const {
        std::abort();
    }
};

template <class T, class Indices>
inline constexpr bool is_flat = false;

/// Braces would spread probes over a C array; parentheses don't.
template <class T, std::size_t... Rest>
inline constexpr bool is_flat<T, std::index_sequence<Rest...>> = !requires {
    T{base_probe<T>{}, probe<any_field, Rest>()...};
} && (sizeof...(Rest) == 0 || requires { T(probe<any_field, 0>(), probe<any_field, Rest>()...); });

/// `T` has no base, no C array and not too many fields for Boost.PFR.
template <class T>
concept flat_fields =
    field_count<T> <= 100 && is_flat<T, std::make_index_sequence<field_count<T> - 1>>;

template <class T>
concept flat_struct = std::is_same_v<classification<T>, plain_struct> && flat_fields<T>;

template <class T>
concept tuple_like =
    is_array_of<T, std::array> || is_instance_of<T, std::pair> || is_instance_of<T, std::tuple>;

template <class T>
concept insertable_container = plain_container<T> && requires(T& t, typename T::value_type&& item) {
    t.insert(t.end(), std::move(item));
};

/// A wrapper of the library's own around one message.
template <class T>
concept message_wrapper = requires(T& t) {
    typename sendable_parts<T>::type;
    t.message();
};

/// A loop can rebuild a `T`. The compiler stalls on an argument for each item of a large array.
template <class T>
concept assignable_array = fixed_array<T> && std::is_default_constructible_v<T> &&
                           std::is_move_assignable_v<typename T::value_type>;

/// A new `T` can be put together from copies of its parts.
template <class T>
concept rebuildable = flat_struct<T> || tuple_like<T> || assignable_array<T> ||
                      insertable_container<T> || optional_like<T> ||
                      is_instance_of<T, std::variant> || message_wrapper<T> || plain_unique_ptr<T>;

}  // namespace isolates::detail::sending
