#pragma once

// Says which format a type has, and whether all its parts have one too.

#include <isolates/serialization/detail/classify.hpp>
#include <isolates/serialization/detail/has_serialize.hpp>
#include <isolates/serialization/detail/inspect.hpp>
#include <isolates/serialization/wire/codec.hpp>
#include <isolates/serialization/wire/detail/format.hpp>
#include <isolates/serialization/wire/detail/formats/addresses.hpp>
#include <isolates/serialization/wire/detail/formats/alternatives.hpp>
#include <isolates/serialization/wire/detail/formats/boost_vocabulary.hpp>
#include <isolates/serialization/wire/detail/formats/classes.hpp>
#include <isolates/serialization/wire/detail/formats/containers.hpp>
#include <isolates/serialization/wire/detail/formats/conversions.hpp>
#include <isolates/serialization/wire/detail/formats/custom_containers.hpp>
#include <isolates/serialization/wire/detail/formats/error_codes.hpp>
#include <isolates/serialization/wire/detail/formats/http.hpp>
#include <isolates/serialization/wire/detail/formats/json.hpp>
#include <isolates/serialization/wire/detail/formats/numbers.hpp>
#include <isolates/serialization/wire/detail/formats/protobuf.hpp>
#include <isolates/serialization/wire/detail/formats/records.hpp>
#include <isolates/serialization/wire/detail/formats/text.hpp>
#include <isolates/serialization/wire/detail/formats/times.hpp>

#include <type_traits>

namespace isolates::detail::encoding {

/// Converts between a `writer` or `reader` and the `output` or `input` that it is built on.
struct access {
    template <class To, class From>
    static To& as(From& from) noexcept {
        return static_cast<To&>(from);
    }
};

template <class Codec>
struct declared_parts {
    using type = leaf;
};

template <class Codec>
    requires requires { typename Codec::parts; }
struct declared_parts<Codec> : sending::template_arguments<typename Codec::parts> {};

template <class T>
struct codec_format {
    using parts = typename declared_parts<wire::codec<T>>::type;

    template <class Output>
    static void write(Output& out, T const& value) {
        wire::codec<T>::write(access::as<wire::writer>(out), value);
    }

    template <class Input>
    static void read(Input& in, T& value) {
        wire::codec<T>::read(access::as<wire::reader>(in), value);
    }
};

struct no_format {
    using parts = never_a_field;
};

/// `Known` is `T`, or the base to which that adds no data.
template <class T, class Known>
constexpr auto choose_container_format() {
    if constexpr (sequence<T> && sending::plain_container<Known>)
        return sequence_format<Known>{};
    else if constexpr (keyed_container<T> && sending::plain_container<Known>)
        return keyed_format<Known>{};
    else if constexpr (stateless_adaptor<T> && sending::library_type<Known>)
        return adaptor_format<Known>{};
    else
        return no_format{};
}

template <class T>
constexpr auto choose_library_format() {
    if constexpr (narrow_string<T>)
        return string_format<T>{};
    else if constexpr (has_conversion<T>)
        return converted_format<T>{};
    else if constexpr (shape::container<T> || shape::container_adaptor<T>)
        return choose_container_format<T, T>();
    else if constexpr (is_instance_of<T, std::pair> || is_instance_of<T, std::tuple>)
        return tuple_format<T>{};
    else if constexpr (is_instance_of<T, std::optional> || is_instance_of<T, immutable> ||
                       owning_pointer<T>)
        return option_format<T>{};
    else if constexpr (is_instance_of<T, std::variant>)
        return variant_format<T>{};
    else if constexpr (one_of<T, std::error_code, boost::system::error_code>)
        return error_code_format<T>{};
    else if constexpr (std::is_same_v<T, std::string_view>)
        return string_view_format{};
    else if constexpr (std::is_same_v<T, std::span<std::byte const>>)
        return byte_span_format{};
    else if constexpr (is_instance_of<T, std::chrono::duration>)
        return duration_format<T>{};
    else if constexpr (!sending::library_type<T>)
        return no_format{};
    else if constexpr (shape::expected<T>)
        return expected_format<T>{};
    else if constexpr (shape::valarray<T>)
        return valarray_format<T>{};
    else if constexpr (shape::path<T>)
        return path_format<T>{};
    else
        return no_format{};
}

/// A class that has a `serialize` function.
template <class T>
using serialized_format =
    std::conditional_t<container_like<T>, custom_container_format<T>, class_format<T>>;

template <class T>
constexpr auto choose_third_party_format() {
    if constexpr (sending::boost_array<T>)
        return boost_vocabulary_format<T, array_format<T, typename T::value_type>>{};
    else if constexpr (sending::optional_like<T>)
        return std::conditional_t<std::is_object_v<typename T::value_type>,
                                  boost_vocabulary_format<T, option_format<T>>, no_format>{};
    else if constexpr (sending::has_serialize<T>)
        return serialized_format<T>{};  // The only encoding that 1.0.0 had for these types.
    else if constexpr (one_of<T, boost::json::value, boost::json::array, boost::json::object>)
        return json_format<typename boost_json_value<T>::type>{};
    else if constexpr (sending::nlohmann_json<T>)
        return json_format<T>{};
    else if constexpr (sending::http_message<T>)
        return http_message_format<T>{};
    else if constexpr (sending::protobuf_message<T>)
        return protobuf_format<T>{};
    else
        return choose_library_format<T>();
}

/// Boost has functions for these too where their headers are included, but those follow pointers,
/// or leave a comparator behind.
template <class T>
concept serialized_by_boost =
    shape::shared_pointer<T> || is_instance_of<T, std::unique_ptr> || sending::plain_container<T> ||
    (shape::container_adaptor<T> && sending::library_type<T>);

template <class T>
concept has_own_serialize = !serialized_by_boost<T> && sending::has_serialize<T>;

template <class T>
concept bare_container_subclass = container_like<T> && sending::bare_subclass<T>;

template <class T>
constexpr auto choose_class_format() {
    if constexpr (sending::is_array_of<T, std::array>)
        return array_format<T, typename T::value_type>{};
    else if constexpr (sending::third_party_type<T>)
        return choose_third_party_format<T>();
    else if constexpr (std::is_aggregate_v<T> && sending::has_serialize<T>)
        return serialized_format<T>{};
    else if constexpr (plain_aggregate<T>)
        return aggregate_format<T>{};
    else if constexpr (!std::is_same_v<decltype(choose_library_format<T>()), no_format>)
        return choose_library_format<T>();
    else if constexpr (has_own_serialize<T>)
        return serialized_format<T>{};
    else if constexpr (bare_container_subclass<T>)
        return choose_container_format<T, sending::shaping_base<T>>();
    else
        return no_format{};
}

template <class T>
constexpr auto choose_format() {
    if constexpr (!std::is_object_v<T> || !std::is_same_v<T, std::remove_cv_t<T>>)
        return no_format{};
    else if constexpr (has_codec<T>)
        return codec_format<T>{};
    else if constexpr (!sending::complete<T>)
        return no_format{};
    else if constexpr (std::is_same_v<T, bool>)
        return boolean_format{};
    else if constexpr (number<T>)
        return number_format<T>{};
    else if constexpr (std::is_null_pointer_v<T>)
        return null_format{};
    else if constexpr (std::is_array_v<T>)
        return array_format<T, std::remove_extent_t<T>>{};
    else if constexpr (std::is_class_v<T> || std::is_union_v<T>)
        return choose_class_format<T>();
    else
        return no_format{};
}

template <class T>
using format_of = decltype(encoding::choose_format<T>());

template <class T>
constexpr bool check_format() {
    constexpr bool has_format = !std::is_same_v<format_of<T>, no_format>;
    static_assert(has_format, "isolates: the wire format can't carry this type; use a plain struct "
                              "of values, give it a serialize function, or specialize wire::codec");
    return has_format;
}

template <class T>
void write_value(output& out, T const& value) {
    if constexpr (check_format<T>())
        format_of<T>::write(out, value);
}

template <class T>
void read_value(input& in, T& value) {
    if constexpr (check_format<T>())
        format_of<T>::read(in, value);
}

template <class... Enclosing>
struct unencodable_fields {
    template <class Field>
    static constexpr bool rejects = !can_encode<Field, Enclosing...>();
};

template <class... Enclosing, class Part>
constexpr bool can_encode_part(std::type_identity<Part>) {
    return can_encode<Part, Enclosing...>();
}

template <class... Enclosing, class Part>
constexpr bool can_encode_part(std::type_identity<made<Part>>) {
    if constexpr (can_encode<Part, Enclosing...>())
        return std::is_default_constructible_v<Part>;
    else
        return false;
}

template <class... Enclosing, class... Parts>
constexpr bool can_encode_parts(type_list<Parts...>) {
    return (encoding::can_encode_part<Enclosing...>(std::type_identity<Parts>()) && ...);
}

template <class... Enclosing, class T>
constexpr bool can_encode_parts(fields_of<T>) {
    return sending::passes<T, unencodable_fields<Enclosing...>>;
}

template <class T, class... Enclosing>
constexpr bool can_encode() {
    using parts = typename format_of<T>::parts;

    if constexpr (std::is_same_v<parts, never_a_field>)
        return false;
    else if constexpr (std::is_same_v<parts, leaf> || one_of<T, Enclosing...>)
        return true;
    else
        return encoding::can_encode_parts<Enclosing..., T>(parts{});
}

}  // namespace isolates::detail::encoding
