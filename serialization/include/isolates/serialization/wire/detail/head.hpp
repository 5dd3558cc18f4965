#pragma once

// Every value starts with a head: a byte with the kind in its upper half, and a number called the
// argument. The lower half is the argument itself, or says that it follows in 1, 2, 4 or 8 bytes.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace isolates::detail::encoding {

/// Each comment says what the argument is, and what follows the head.
enum class kind : std::uint8_t {
    natural,    ///< The number.
    negative,   ///< -1 minus the number.
    boolean,    ///< 0 or 1.
    float32,    ///< The bits.
    float64,    ///< The bits.
    text,       ///< A length; that many bytes.
    bytes,      ///< A length; that many bytes.
    numbers,    ///< A length; that many bytes, of which the first gives the type of the numbers.
    list,       ///< A count; that many values.
    record,     ///< A count; that many values.
    versioned,  ///< A class version; a record.
    option,     ///< 0 or 1; that many values.
    choice,     ///< The index of an alternative; one value.
};

struct head {
    kind what;
    std::uint64_t argument;
};

/// The least argument that does not fit into the first byte.
inline constexpr unsigned first_wide = 12;

inline constexpr std::size_t max_head_size = 9;

/// Converts between this machine's byte order and the format's, in either direction.
template <class Number>
Number little_endian(Number number) noexcept {
    if constexpr (std::endian::native == std::endian::little) {
        return number;
    } else {
        auto bytes = std::bit_cast<std::array<std::byte, sizeof(Number)>>(number);
        std::reverse(bytes.begin(), bytes.end());
        return std::bit_cast<Number>(bytes);
    }
}

template <class Number>
void store(std::byte* to, Number number) noexcept {
    number = encoding::little_endian(number);
    std::memcpy(to, &number, sizeof(Number));
}

template <class Number>
Number load(std::byte const* from) noexcept {
    Number number;
    std::memcpy(&number, from, sizeof(Number));
    return encoding::little_endian(number);
}

/// Stores the shortest form of a head, and returns its size. Up to `max_head_size` bytes at `to`
/// are overwritten, even if the head is shorter.
inline std::size_t store_head(std::byte* to, kind what, std::uint64_t argument) noexcept {
    unsigned const upper = static_cast<unsigned>(what) << 4U;

    if (argument < first_wide) {
        *to = static_cast<std::byte>(upper | argument);
        return 1;
    }

    unsigned const log_width =
        unsigned{argument > 0xff} + unsigned{argument > 0xffff} + unsigned{argument > 0xffff'ffff};
    *to = static_cast<std::byte>(upper | (first_wide + log_width));
    store(to + 1, argument);
    return 1 + (std::size_t{1} << log_width);
}

}  // namespace isolates::detail::encoding
