#pragma once

// Booleans, integers, characters, enums and floating-point numbers.

#include <isolates/serialization/detail/classify.hpp>
#include <isolates/serialization/wire/detail/format.hpp>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace isolates::detail::encoding {

/// The integer or floating-point type that `T` travels as. Characters are unsigned everywhere.
template <class T>
constexpr auto as_plain_number() {
    if constexpr (std::is_enum_v<T>)
        return as_plain_number<std::underlying_type_t<T>>();
    else if constexpr (sending::character<T>)
        return std::make_unsigned_t<T>{};
    else if constexpr (std::is_same_v<T, bool>)
        return std::uint8_t{};
    else
        return T{};
}

template <class T>
using plain_number = decltype(encoding::as_plain_number<T>());

template <class T>
concept number = (std::is_integral_v<T> || std::is_enum_v<T> || one_of<T, float, double>) &&
                 !std::is_same_v<T, bool> && sizeof(T) <= sizeof(std::uint64_t);

template <class Plain>
head head_of_number(Plain plain) noexcept {
    if constexpr (std::is_same_v<Plain, float>) {
        return {kind::float32, std::bit_cast<std::uint32_t>(plain)};
    } else if constexpr (std::is_same_v<Plain, double>) {
        return {kind::float64, std::bit_cast<std::uint64_t>(plain)};
    } else if constexpr (std::is_signed_v<Plain>) {
        auto const bits = static_cast<std::uint64_t>(std::int64_t{plain});
        return {plain < 0 ? kind::negative : kind::natural, plain < 0 ? ~bits : bits};
    } else {
        return {kind::natural, plain};
    }
}

template <class Integer>
Integer integer_from(head found, std::uint64_t most) {
    if (found.what > kind::negative)
        input::refuse(found.what);

    bool const is_negative = found.what == kind::negative;
    if (found.argument > most || (is_negative && std::is_unsigned_v<Integer>))
        fail(wire::error::out_of_range);
    return static_cast<Integer>(is_negative ? ~found.argument : found.argument);
}

/// A double is read as a float only if that loses nothing.
template <class Real>
Real real_from(head found) {
    if (found.what == kind::float32) {
        if (found.argument > UINT32_MAX)
            fail(wire::error::malformed);
        return std::bit_cast<float>(static_cast<std::uint32_t>(found.argument));
    }
    if (found.what != kind::float64)
        input::refuse(found.what);

    auto const wide = std::bit_cast<double>(found.argument);
    if (std::is_same_v<Real, float> && std::isfinite(wide) &&
        (std::abs(wide) > std::numeric_limits<Real>::max() || static_cast<Real>(wide) != wide))
        fail(wire::error::out_of_range);
    return static_cast<Real>(wide);
}

template <class T>
concept enum_of_bool = std::is_enum_v<T> && std::is_same_v<std::underlying_type_t<T>, bool>;

template <number T>
T number_from(head found) {
    using plain = plain_number<T>;

    if constexpr (std::is_floating_point_v<T>) {
        return real_from<T>(found);
    } else {
        constexpr std::uint64_t most = enum_of_bool<T> ? 1 : std::numeric_limits<plain>::max();
        return std::bit_cast<T>(integer_from<plain>(found, most));
    }
}

template <number T>
struct number_format {
    using parts = leaf;

    static void write(output& out, T value) {
        head const written = head_of_number(std::bit_cast<plain_number<T>>(value));
        out.put_head(written.what, written.argument);
    }

    static void read(input& in, T& value) { value = number_from<T>(in.take_head()); }
};

struct boolean_format {
    using parts = leaf;

    static void write(output& out, bool value) { out.put_head(kind::boolean, value ? 1 : 0); }
    static void read(input& in, bool& value) { value = in.expect_flag(kind::boolean); }
};

}  // namespace isolates::detail::encoding
