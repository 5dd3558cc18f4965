// Estimates the memory that a message owns, in a time that does not depend on its size.
//
// It errs on the low side, for too high a figure would refuse a sender that has done no wrong. So
// what is shared, such as an `immutable`, counts as nothing, and so does what can't be looked into.
#pragma once

#include <isolates/serialization/sendable.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <variant>

namespace isolates::detail {

/// The bytes that `whole` owns outside itself, through at most `depth` pointers.
template <class T>
std::size_t bytes_owned_by(T const& whole, int depth) noexcept;

template <class... Parts>
std::size_t bytes_owned_by_all([[maybe_unused]] int depth, Parts const&... parts) noexcept {
    return (std::size_t{0} + ... + detail::bytes_owned_by(parts, depth));
}

/// Looks at a few items, and takes the others to be like the smallest of those.
template <class Container>
std::size_t bytes_owned_by_items(Container const& items, int depth) noexcept {
    std::size_t const samples = std::min<std::size_t>(items.size(), 4);
    std::size_t sum = 0;
    std::size_t least = 0;
    auto item = items.begin();
    for (std::size_t i = 0; i < samples; ++i) {
        if constexpr (std::random_access_iterator<decltype(item)>) {
            item = items.begin() + static_cast<std::ptrdiff_t>(i * items.size() / samples);
        }
        std::size_t const bytes = detail::bytes_owned_by(*item++, depth);
        sum += bytes;
        least = i == 0 ? bytes : std::min(least, bytes);
    }
    return sum + (items.size() - samples) * least;
}

template <class Container>
std::size_t bytes_owned_by_container(Container const& items, int depth) noexcept {
    using item = typename Container::value_type;
    constexpr std::size_t node_links = 4 * sizeof(void*);

    std::size_t bytes = 0;
    if constexpr (!requires { items.capacity(); }) {
        bool const has_nodes = !std::random_access_iterator<decltype(items.begin())>;
        bytes = items.size() * (sizeof(item) + (has_nodes ? node_links : 0));
    } else if constexpr (std::is_same_v<item, bool>) {
        bytes = items.capacity() / 8;
    } else {
        bytes = items.capacity() * sizeof(item);
    }
    if constexpr (!std::is_trivially_destructible_v<item>) {
        bytes += depth > 1 ? detail::bytes_owned_by_items(items, depth - 1) : 0;
    }
    return bytes;
}

/// Whether a structured binding is sure to name the fields of a `T`.
template <class T>
concept has_bindable_fields =
    sending::flat_struct<T> && sent_by_move<T> && !requires { std::tuple_size<T>::value; };

#define ISOLATES_DETAIL_FOR_FIELDS(count, ...)                                                     \
    if constexpr (sending::field_count<T> == (count)) {                                            \
        auto const& [__VA_ARGS__] = whole;                                                         \
        bytes = detail::bytes_owned_by_all(depth, __VA_ARGS__);                                    \
    }

template <class T>
std::size_t bytes_owned_by_fields([[maybe_unused]] T const& whole,
                                  [[maybe_unused]] int depth) noexcept {
    std::size_t bytes = 0;
    ISOLATES_DETAIL_FOR_FIELDS(1, a)
    ISOLATES_DETAIL_FOR_FIELDS(2, a, b)
    ISOLATES_DETAIL_FOR_FIELDS(3, a, b, c)
    ISOLATES_DETAIL_FOR_FIELDS(4, a, b, c, d)
    ISOLATES_DETAIL_FOR_FIELDS(5, a, b, c, d, e)
    ISOLATES_DETAIL_FOR_FIELDS(6, a, b, c, d, e, f)
    ISOLATES_DETAIL_FOR_FIELDS(7, a, b, c, d, e, f, g)
    ISOLATES_DETAIL_FOR_FIELDS(8, a, b, c, d, e, f, g, h)
    ISOLATES_DETAIL_FOR_FIELDS(9, a, b, c, d, e, f, g, h, i)
    ISOLATES_DETAIL_FOR_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
    ISOLATES_DETAIL_FOR_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
    ISOLATES_DETAIL_FOR_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
    ISOLATES_DETAIL_FOR_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
    ISOLATES_DETAIL_FOR_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
    ISOLATES_DETAIL_FOR_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
    ISOLATES_DETAIL_FOR_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
    return bytes;
}

#undef ISOLATES_DETAIL_FOR_FIELDS

/// A class that can't be looked into may say how many bytes it owns.
template <class T>
concept tells_footprint = requires(T const& whole) {
    { whole.footprint() } -> std::same_as<std::size_t>;
};

template <class T>
concept sized_container =
    sending::shape::container<T> && requires(T const& items) { items.size(); };

template <class T>
std::size_t bytes_owned_by([[maybe_unused]] T const& whole, [[maybe_unused]] int depth) noexcept {
    if constexpr (std::is_trivially_destructible_v<T>) {
        return 0;
    } else if constexpr (tells_footprint<T>) {
        return whole.footprint();
    } else if constexpr (sized_container<T>) {
        return detail::bytes_owned_by_container(whole, depth);
    } else if constexpr (sending::is_std_array<T>) {
        return detail::bytes_owned_by_items(whole, depth);
    } else if constexpr (sending::tuple_like<T>) {
        return std::apply(
            [depth](auto const&... parts) { return detail::bytes_owned_by_all(depth, parts...); },
            whole);
    } else if constexpr (sending::is_instance_of<T, std::variant>) {
        auto const measure = [depth](auto const& held) {
            return detail::bytes_owned_by(held, depth);
        };
        return whole.valueless_by_exception() ? 0 : std::visit(measure, whole);
    } else if constexpr (sending::is_instance_of<T, std::optional>) {
        return whole ? detail::bytes_owned_by(*whole, depth) : 0;
    } else if constexpr (sending::is_instance_of<T, std::unique_ptr> &&
                         requires { sizeof(*whole); }) {
        return whole && depth > 1 ? sizeof(*whole) + detail::bytes_owned_by(*whole, depth - 1) : 0;
    } else if constexpr (sending::message_wrapper<T>) {
        return whole ? detail::bytes_owned_by(whole.message(), depth) : 0;
    } else if constexpr (has_bindable_fields<T>) {
        return detail::bytes_owned_by_fields(whole, depth);
    } else {
        return 0;
    }
}

/// About how many bytes `message` takes, with all that it owns.
template <class T>
std::size_t footprint_of(T const& message) noexcept {
    constexpr int depth = 4;  // It bounds the time for a tree.
    return sizeof(T) + detail::bytes_owned_by(message, depth);
}

}  // namespace isolates::detail
