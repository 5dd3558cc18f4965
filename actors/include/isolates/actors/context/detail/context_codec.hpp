// The bytes of a named context value. Strings and integers are text, so that a program which has
// only those need not compile the wire format.
#pragma once

#include <array>
#include <charconv>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>

namespace isolates::wire {

class buffer;
class reader;
class writer;

}  // namespace isolates::wire

namespace isolates::detail {

/// Both functions throw if they fail.
struct context_codec {
    std::type_info const* type;
    void (*encode)(void const* value, std::string& out);
    std::shared_ptr<void const> (*decode)(std::string_view bytes);
};

template <class T>
concept decimal_context_value = requires(char* text, T number) {
    std::to_chars(text, text, number, 10);
} && std::is_integral_v<T>;

/// `Class`, but looked at only once `T` is known, at the end of the source file.
template <class T, class Class>
using needed_for = std::conditional_t<std::is_void_v<T>, void, Class>;

template <class T>
void encode_context_value(void const* erased, std::string& out) {
    T const& value = *static_cast<T const*>(erased);
    if constexpr (std::is_same_v<T, std::string>) {
        out += value;
    } else if constexpr (decimal_context_value<T>) {
        std::array<char, 40> digits{};
        out.append(digits.data(), std::to_chars(digits.data(), &digits.back(), value).ptr);
    } else {
        static_assert(
            requires { sizeof(needed_for<T, wire::reader>); },
            "isolates: a named context_key that is neither a string nor an integer needs the wire "
            "format; include <isolates/serialization/wire.hpp>");
        needed_for<T, wire::buffer> bytes;
        needed_for<T, wire::writer>(bytes, {}).write(value);
        out.append(reinterpret_cast<char const*>(bytes.data()), bytes.size());
    }
}

template <class T>
std::shared_ptr<void const> decode_context_value(std::string_view bytes) {
    auto value = std::make_shared<T>();
    bool is_whole = true;
    if constexpr (std::is_same_v<T, std::string>) {
        *value = bytes;
    } else if constexpr (decimal_context_value<T>) {
        auto const read = std::from_chars(bytes.data(), bytes.data() + bytes.size(), *value);
        is_whole = read.ec == std::errc() && read.ptr == bytes.data() + bytes.size();
    } else if constexpr (requires { sizeof(needed_for<T, wire::reader>); }) {
        needed_for<T, wire::reader> from(std::as_bytes(std::span(bytes)), {});
        from.read(*value);
        is_whole = from.rest().empty();
    }
    if (!is_whole) {
        throw std::invalid_argument("it is of another type");
    }
    return value;
}

template <class T>
inline constexpr context_codec context_codec_of{&typeid(T), &encode_context_value<T>,
                                                &decode_context_value<T>};

}  // namespace isolates::detail
