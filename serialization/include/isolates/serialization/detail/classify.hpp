#pragma once

// Says what one type is, without looking inside its parts.

#include <isolates/serialization/detail/library_types.hpp>
#include <isolates/serialization/detail/refusal.hpp>
#include <isolates/serialization/detail/shapes.hpp>
#include <isolates/serialization/detail/third_party.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace isolates::detail::sending {

// The possible answers. A `type_list` is one too: the type is sendable if the listed parts are.

using accepted = type_list<>;

template <refusal Why>
struct refused {};

/// Sendable if `Pointee` is, but constness does not reach it.
template <class Pointee>
struct owning_pointer {};

/// Sendable if its bases and fields are.
struct plain_struct {};

/// Sendable if `Base` is, to which it adds no data.
template <class Base>
struct subclass_of : type_list<Base> {};

/// Sendable once `use_default_storage` has run on it.
struct json_value {};

template <class T>
concept complete = requires { sizeof(T); };

template <class T>
concept character = one_of<std::remove_cv_t<T>, char, wchar_t, char8_t, char16_t, char32_t>;

template <class T>
concept holds_its_template_arguments =
    is_instance_of<T, std::pair> || is_instance_of<T, std::tuple> || optional_like<T> ||
    is_instance_of<T, std::variant> || shape::container_adaptor<T> || shape::expected<T> ||
    shape::complex<T> || shape::valarray<T>;

template <class T>
concept shaped_like_a_value = shape::duration<T> || shape::time_point<T> || shape::time_of_day<T> ||
                              shape::bitset<T> || shape::path<T> || shape::error_code<T>;

template <class T>
concept self_contained_value =
    shape::calendar_date<T> || (shaped_like_a_value<T> && library_type<T>);

template <class T>
concept shaped_like_a_library_type =
    shape::container<T> || holds_its_template_arguments<T> || shaped_like_a_value<T>;

template <class T>
constexpr refusal refusal_of_opaque_class() {
    if (shape::reference_wrapper<T>)
        return refusal::reference;
    if (shape::view<T> || is_view<T>)
        return refusal::view;
    if (shape::shared_pointer<T>)
        return refusal::shared_pointer;
    if (shape::io_object<T>)
        return refusal::io_object;
    if (shape::callable<T>)
        return refusal::stateful_callable;
    return refusal::private_state;
}

template <class T>
constexpr auto classify_unique_ptr() {
    using pointee = typename T::element_type;

    if constexpr (!is_instance_of<typename T::deleter_type, std::default_delete>)
        return refused<refusal::custom_deleter>{};
    else if constexpr (!complete<pointee>)
        return refused<refusal::incomplete>{};
    else if constexpr (std::is_polymorphic_v<pointee>)
        return refused<refusal::polymorphic_pointee>{};
    else
        return owning_pointer<pointee>{};
}

template <class T>
concept custom_allocator =
    requires(T& t) { t.allocate(1); } && !is_instance_of<T, std::allocator> &&
    !sending::is_among(type_name<T>, "boost::container::", {"new_allocator"});

/// `Parts` include the comparator or the hash, which may have state too.
template <class Allocator, class... Parts>
constexpr auto classify_container(type_list<Parts...> parts) {
    if constexpr (is_instance_of<Allocator, std::allocator>)
        return parts;
    else if constexpr (sending::is_declared_in<Allocator>("boost::container::") &&
                       !(custom_allocator<Parts> || ...))
        return parts;
    else
        return refused<refusal::custom_allocator>{};
}

template <class T>
constexpr auto classify_third_party() {
    if constexpr (boost_json<T>)
        return json_value{};
    else if constexpr (nlohmann_json<T>)
        return sending::classify_container<typename T::allocator_type>(
            decltype(sending::json_arguments(std::declval<T*>())){});
    else if constexpr (beast_buffer<T>)
        return sending::classify_container<typename T::allocator_type>(
            typename template_arguments<T>::type{});
    else if constexpr (http_header<T>)
        return type_list<typename T::fields_type>{};
    else if constexpr (http_message<T>)
        return type_list<typename T::fields_type, typename T::body_type::value_type>{};
    else if constexpr (asio_address<T> || uuid<T> || protobuf_message<T>)
        return accepted{};
    else
        return refused<refusal_of_opaque_class<T>()>{};
}

template <class T>
constexpr auto classify_by_shape() {
    if constexpr (library_type<T> && shape::container<T>)
        return sending::classify_container<typename T::allocator_type>(
            typename template_arguments<T>::type{});
    else if constexpr (library_type<T> && holds_its_template_arguments<T>)
        return typename template_arguments<T>::type{};
    else if constexpr (self_contained_value<T>)
        return accepted{};
    else if constexpr (bare_subclass<T>)
        return subclass_of<shaping_base<T>>{};
    else
        return refused<refusal::private_state>{};
}

template <class T>
constexpr auto classify_class() {
    if constexpr (!complete<T>)
        return refused<refusal::incomplete>{};
    else if constexpr (fixed_array<T>)
        return type_list<typename T::value_type>{};
    else if constexpr (std::is_empty_v<T> && !is_instance_of<T, std::tuple>)
        return accepted{};
    else if constexpr (std::is_aggregate_v<T> && !std::is_union_v<T>)
        return plain_struct{};
    else if constexpr (is_instance_of<T, std::unique_ptr>)
        return classify_unique_ptr<T>();
    else if constexpr (shaped_like_a_library_type<T> || shape::calendar_date<T>)
        return classify_by_shape<T>();
    else
        return classify_third_party<T>();
}

template <class T>
constexpr refusal refusal_of_indirection() {
    using target = std::remove_pointer_t<std::decay_t<T>>;

    if (std::is_pointer_v<std::decay_t<T>> && character<target>)
        return refusal::c_string;
    return std::is_reference_v<T> ? refusal::reference : refusal::pointer;
}

template <class T>
constexpr auto classify() {
    if constexpr (requires { is_sendable<T>::value; })
        return std::conditional_t<is_sendable<T>::value, accepted, refused<refusal::forbidden>>{};
    else if constexpr (is_isolate_bound<T>)
        return refused<refusal::isolate_bound>{};
    else if constexpr (requires { typename sendable_parts<T>::type; })
        return typename template_arguments<typename sendable_parts<T>::type>::type{};
    else if constexpr (std::is_class_v<T> || std::is_union_v<T>)
        return classify_class<T>();
    else if constexpr (std::is_function_v<std::remove_pointer_t<T>>)
        return accepted{};
    else if constexpr (std::is_reference_v<T> || std::is_pointer_v<T> || std::is_array_v<T>)
        return refused<refusal_of_indirection<T>()>{};
    else
        return accepted{};
}

template <class T>
using classification = decltype(sending::classify<T>());

}  // namespace isolates::detail::sending
