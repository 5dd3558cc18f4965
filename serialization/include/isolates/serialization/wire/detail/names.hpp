#pragma once

#include <isolates/serialization/wire/codec.hpp>
#include <isolates/serialization/wire/detail/formats/numbers.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace isolates::detail::encoding {

inline constexpr std::string_view number_names[] = {
    "isolates.uint8", "isolates.uint16", "isolates.uint32", "isolates.uint64",  "isolates.int8",
    "isolates.int16", "isolates.int32",  "isolates.int64",  "isolates.float32", "isolates.float64",
};

inline bool names_a_number(std::string_view name) noexcept {
    return std::ranges::find(number_names, name) != std::end(number_names);
}

template <class T>
constexpr std::string_view name_of_number() {
    constexpr auto log_size = static_cast<std::size_t>(std::countr_zero(sizeof(T)));

    if constexpr (std::is_floating_point_v<T>)
        return number_names[6 + log_size];
    else
        return number_names[(std::is_signed_v<plain_number<T>> ? 4 : 0) + log_size];
}

template <class T>
concept names_itself = requires {
    typename std::integral_constant<std::size_t, std::string_view(T::wire_name).size()>;
};

/// Empty if `T` has no name.
template <class T>
constexpr std::string_view find_name() {
    if constexpr (requires { wire::codec<T>::name; })
        return wire::codec<T>::name;
    else if constexpr (names_itself<T>)
        return T::wire_name;
    else if constexpr (std::is_same_v<T, bool>)
        return "isolates.bool";
    else if constexpr (std::is_same_v<T, char>)
        return "isolates.char";
    else if constexpr (number<T> && !std::is_enum_v<T>)
        return name_of_number<T>();
    else if constexpr (one_of<T, std::string, std::u8string>)
        return "isolates.string";
    else if constexpr (one_of<T, std::vector<std::byte>, std::vector<unsigned char>,
                              std::vector<char>>)
        return "isolates.bytes";
    else
        return {};
}

template <class T>
concept named = !encoding::find_name<T>().empty();

}  // namespace isolates::detail::encoding
