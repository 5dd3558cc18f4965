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
                     is_instance_of<classification<T>, subclass_of>;

/// Boost.Serialization copies it, and all that it holds.
template <class T>
concept serialized = user_class<T> && has_serialize<T>;

/// Boost.Serialization copies what it points to, as the class that it really is.
template <class T>
concept serialized_pointer = is_instance_of<T, std::unique_ptr> &&
                             std::is_same_v<T, std::unique_ptr<typename T::element_type>> &&
                             serialized<std::remove_cv_t<typename T::element_type>>;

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

/// Boost.PFR can take it apart: it has no base, no C array and not too many fields.
template <class T>
concept flat_fields =
    field_count<T> <= 100 && is_flat<T, std::make_index_sequence<field_count<T> - 1>>;

template <class T>
concept flat_struct = std::is_same_v<classification<T>, plain_struct> && flat_fields<T>;

template <class T>
concept tuple_like =
    is_std_array<T> || is_instance_of<T, std::pair> || is_instance_of<T, std::tuple>;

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

/// A new one can be put together from copies of its parts.
template <class T>
concept rebuildable =
    flat_struct<T> || tuple_like<T> || insertable_container<T> ||
    is_instance_of<T, std::optional> || is_instance_of<T, std::variant> || message_wrapper<T> ||
    std::is_same_v<T, std::unique_ptr<typename T::element_type>>;

}  // namespace isolates::detail::sending
