#pragma once

// Converts between C++ types and the parts of a value that contain no others.

#include <isolates/actors/control/capability.hpp>
#include <isolates/actors/ports/send_port.hpp>
#include <isolates/actors/values/detail/graph.hpp>
#include <isolates/actors/values/value_error.hpp>

#include <boost/assert.hpp>

#include <bit>
#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace isolates::detail::values {

struct list_tag {};
struct map_tag {};

template <class T>
concept integer = std::integral<T> && !std::same_as<T, bool> && !sending::character<T>;

template <class T>
concept typed_port = sending::is_instance_of<T, send_port>;

/// The types that `is` and `as` take.
template <class T>
concept readable_type = integer<T> || typed_port<T> ||
                        sending::one_of<T, std::nullptr_t, bool, double, std::string,
                                        std::string_view, std::vector<std::byte>,
                                        std::span<std::byte const>, list_tag, map_tag, capability>;

/// The types that convert to a value.
template <class T>
concept storable_type = readable_type<T> || sending::one_of<T, float, char const*, char*>;

template <class T>
constexpr value_kind kind_for() noexcept {
    if (std::same_as<T, std::nullptr_t>)
        return value_kind::null;
    if (std::same_as<T, bool>)
        return value_kind::boolean;
    if (integer<T>)
        return value_kind::integer;
    if (std::floating_point<T>)
        return value_kind::real;
    if (std::convertible_to<T, std::string_view>)
        return value_kind::string;
    if (std::same_as<T, list_tag>)
        return value_kind::list;
    if (std::same_as<T, map_tag>)
        return value_kind::map;
    if (typed_port<T>)
        return value_kind::port;
    return std::same_as<T, capability> ? value_kind::capability : value_kind::bytes;
}

template <class T>
slot store(graph& home, T const& content) {
    constexpr value_kind kind = kind_for<std::decay_t<T const>>();

    if constexpr (kind == value_kind::null) {
        return {};
    } else if constexpr (kind == value_kind::boolean) {
        return {kind, 0, content ? 1U : 0U};
    } else if constexpr (kind == value_kind::integer) {
        if (!std::in_range<std::int64_t>(content))
            throw value_error("the integer " + std::to_string(content) + " is too big for a value");
        return {kind, 0, static_cast<std::uint64_t>(content)};
    } else if constexpr (kind == value_kind::real) {
        return {kind, 0, std::bit_cast<std::uint64_t>(double{content})};
    } else if constexpr (kind == value_kind::string) {
        return home.add_text(kind, content);
    } else if constexpr (kind == value_kind::bytes) {
        return home.add_text(kind, {reinterpret_cast<char const*>(content.data()), content.size()});
    } else if constexpr (kind == value_kind::port) {
        return home.add_port(
            {std::make_shared<T>(content), &typeid(T), access::inside(content).get()});
    } else if constexpr (kind == value_kind::capability) {
        auto const& bits = access::inside(content);
        return home.add_text(kind, {reinterpret_cast<char const*>(&bits), sizeof bits});
    } else {
        return home.add_container(kind);
    }
}

template <class T>
bool holds(located at) noexcept {
    if (at.part.kind != kind_for<T>())
        return false;

    if constexpr (integer<T>)
        return std::in_range<T>(static_cast<std::int64_t>(at.part.bits));
    else if constexpr (typed_port<T>)
        return *at.home->port(at.part).type == typeid(T);
    else
        return true;
}

[[noreturn]] ISOLATES_COLD void throw_mismatch(slot found, value_kind wanted) {
    if (found.kind != wanted) {
        throw value_error(std::string("the value is ") + name_of(found.kind) + ", not " +
                          name_of(wanted));
    }
    if (wanted == value_kind::port)
        throw value_error("the value is a port for other message types");

    throw value_error("the integer " + std::to_string(static_cast<std::int64_t>(found.bits)) +
                      " does not fit the requested type");
}

/// @pre `holds<T>(at)`
template <class T>
T load(located at) {
    BOOST_ASSERT(holds<T>(at));
    constexpr value_kind kind = kind_for<T>();

    if constexpr (kind == value_kind::null) {
        return nullptr;
    } else if constexpr (kind == value_kind::real) {
        return std::bit_cast<double>(at.part.bits);
    } else if constexpr (kind == value_kind::string) {
        return T(at.home->text(at.part));
    } else if constexpr (kind == value_kind::bytes) {
        auto const* const first = reinterpret_cast<std::byte const*>(at.home->text(at.part).data());
        return T(first, first + at.part.length);
    } else if constexpr (kind == value_kind::port) {
        return *static_cast<T const*>(at.home->port(at.part).handle.get());
    } else if constexpr (kind == value_kind::capability) {
        capability_bits bits;
        at.home->text(at.part).copy(reinterpret_cast<char*>(&bits), sizeof bits);
        return access::make<capability>(bits);
    } else {
        return static_cast<T>(at.part.bits);
    }
}

}  // namespace isolates::detail::values
