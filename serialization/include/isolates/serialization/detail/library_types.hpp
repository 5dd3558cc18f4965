#pragma once

// Tells a library's types from those that only have their shape. A subclass or an imitation has the
// same members, and may have state that none of them reaches.

#include <isolates/serialization/detail/shapes.hpp>
#include <isolates/serialization/is_plain_container.hpp>

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>

namespace boost {

template <class T>
class optional;

template <class T, std::size_t Size>
class array;

}  // namespace boost

namespace isolates::detail::sending {

template <class T, template <class, std::size_t> class Template>
inline constexpr bool is_array_of = false;

template <template <class, std::size_t> class Template, class Item, std::size_t Size>
inline constexpr bool is_array_of<Template<Item, Size>, Template> = true;

template <class T>
concept boost_array = is_array_of<T, boost::array>;

template <class T>
concept fixed_array = is_array_of<T, std::array> || boost_array<T>;

template <class T>
concept optional_like = is_instance_of<T, std::optional> || is_instance_of<T, boost::optional>;

/// A `unique_ptr` to one object, with the default deleter.
template <class T>
concept plain_unique_ptr = std::is_same_v<T, std::unique_ptr<typename T::element_type>>;

/// The shape of `T` can be trusted: if it looks like a type that owns what it holds, it is one.
template <class T>
concept library_type = sending::is_declared_in<T>("std::") ||
                       sending::is_declared_in<T>("boost::") || is_plain_container<T>::value;

/// `T` is nothing but its items. Not so all of Boost's: a circular buffer has a capacity.
template <class T>
concept plain_container =
    shape::container<T> &&
    (sending::is_declared_in<T>("std::") || sending::is_declared_in<T>("boost::container::") ||
     sending::is_declared_in<T>("boost::unordered::") || is_plain_container<T>::value);

template <class Result, class Owner>
std::type_identity<Owner> owner_of(Result (Owner::*)() const);

/// A pointer to an inherited member is a pointer to a member of the base.
template <class T>
constexpr auto find_shaping_base() {
    if constexpr (requires { sending::owner_of(&T::empty); })
        return decltype(sending::owner_of(&T::empty)){};
    else if constexpr (requires { sending::owner_of(&T::category); })
        return decltype(sending::owner_of(&T::category)){};
    else if constexpr (requires { sending::owner_of(&T::count); })
        return decltype(sending::owner_of(&T::count)){};
    else
        return std::type_identity<T>{};
}

/// The container, error code or duration that `T` is derived from, or else `T`.
template <class T>
using shaping_base = typename decltype(sending::find_shaping_base<T>())::type;

template <class Base>
struct with_one_more_byte : Base {
    char byte;
};

/// `T` adds no data to a library's type, not even in the padding at the end of that.
template <class T>
concept bare_subclass =
    !std::is_same_v<shaping_base<T>, T> && library_type<shaping_base<T>> &&
    std::is_convertible_v<T*, shaping_base<T>*> && sizeof(T) == sizeof(shaping_base<T>) &&
    sizeof(T) < sizeof(with_one_more_byte<shaping_base<T>>);

}  // namespace isolates::detail::sending
