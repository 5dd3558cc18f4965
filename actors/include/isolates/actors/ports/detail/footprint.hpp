// Estimates the memory that a message owns, in a time that does not depend on its size.
//
// The estimate errs on the low side, since too high a figure would refuse a sender that is within
// the limit. So shared data, such as an `immutable`, counts as nothing, and so do opaque classes.
#pragma once

#include <isolates/serialization/detail/parts.hpp>
#include <isolates/serialization/sendable.hpp>

#include <concepts>
#include <cstddef>
#include <iterator>
#include <memory>
#include <type_traits>

namespace isolates::detail {

/// The bytes that `whole` owns outside itself, through at most `depth` pointers.
template <class T>
std::size_t bytes_owned_by(T const& whole, int depth) noexcept;

/// Looks at a few items, and takes the others to be like the smallest of those.
template <class Container>
std::size_t bytes_owned_by_items(Container const& items, int depth) noexcept {
    std::size_t const samples = items.size() < 4 ? items.size() : 4;
    std::size_t sum = 0;
    std::size_t least = 0;
    auto item = items.begin();
    for (std::size_t i = 0; i < samples; ++i) {
        if constexpr (std::random_access_iterator<decltype(item)>) {
            item = items.begin() + static_cast<std::ptrdiff_t>(i * items.size() / samples);
        }
        std::size_t const bytes = detail::bytes_owned_by(*item++, depth);
        sum += bytes;
        least = i == 0 || bytes < least ? bytes : least;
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
    } else if constexpr (std::is_same_v<item, bool> && !sending::boost_container<Container>) {
        bytes = items.capacity() / 8;
    } else {
        bytes = items.capacity() * sizeof(item);
        if (sending::boost_container<Container> && bytes <= sizeof(Container)) {
            bytes = 0;  // The items are inside a `small_vector` or a `static_vector`.
        }
    }
    if constexpr (!std::is_trivially_destructible_v<item>) {
        bytes += depth > 1 ? detail::bytes_owned_by_items(items, depth - 1) : 0;
    }
    return bytes;
}

/// A struct that has not passed the check may have an anonymous union, which no binding can name.
template <class T>
concept has_measurable_parts =
    sending::composite<T> && (!std::is_aggregate_v<T> || sent_by_move<T>);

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
    } else if constexpr (sending::fixed_array<T>) {
        return detail::bytes_owned_by_items(whole, depth);
    } else if constexpr (sending::is_instance_of<T, std::unique_ptr> &&
                         requires { sizeof(*whole); }) {
        return whole && depth > 1 ? sizeof(*whole) + detail::bytes_owned_by(*whole, depth - 1) : 0;
    } else if constexpr (has_measurable_parts<T>) {
        std::size_t bytes = 0;
        sending::visit_parts(whole, [&](auto const&... parts) {
            bytes = (bytes + ... + detail::bytes_owned_by(parts, depth));
        });
        return bytes;
    } else {
        return 0;
    }
}

/// About how many bytes `message` takes, with all that it owns.
template <class T>
std::size_t footprint_of(T const& message) noexcept {
    constexpr int depth = 4;  // Bounds the time for a tree.
    return sizeof(T) + detail::bytes_owned_by(message, depth);
}

}  // namespace isolates::detail
