#pragma once

// Asio's addresses, networks and endpoints, and UUIDs.

#include <isolates/serialization/detail/third_party.hpp>
#include <isolates/serialization/wire/detail/formats/conversions.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>
#include <variant>

namespace isolates::detail::encoding {

/// A generic endpoint has neither a port nor a path, and its bytes are not portable.
template <class T>
concept portable_address = sending::asio_address<T> && (!requires(T& t) { t.protocol(); } ||
                                                        requires(T& t) { t.port(); } ||
                                                        requires(T& t) { t.path(); });

template <portable_address T>
struct conversion<T> {
    static auto to_wire(T const& from) {
        if constexpr (requires { from.port(); })
            return std::tuple(from.address(), from.port());
        else if constexpr (requires { from.path(); })
            return from.path();
        else if constexpr (requires { from.prefix_length(); })
            return std::tuple(from.address(), from.prefix_length());
        else if constexpr (requires { from.scope_id(); })
            return std::tuple(from.to_bytes(), static_cast<std::uint32_t>(from.scope_id()));
        else
            return from.to_bytes();
    }
};

/// `ip::address`, which is of either version.
template <portable_address T>
    requires requires(T& t) { t.is_v6(); }
struct conversion<T> {
    using either = std::variant<decltype(T().to_v4()), decltype(T().to_v6())>;

    static either to_wire(T const& address) {
        return address.is_v4() ? either(address.to_v4()) : either(address.to_v6());
    }

    static T from_wire(either const& found) {
        return std::visit([](auto const& address) { return T(address); }, found);
    }
};

template <sending::uuid T>
struct conversion<T> {
    using bytes = std::array<std::uint8_t, 16>;

    static bytes to_wire(T const& id) {
        bytes all{};
        std::copy(id.begin(), id.end(), all.begin());
        return all;
    }

    static T from_wire(bytes const& all) {
        T id{};
        std::copy(all.begin(), all.end(), id.begin());
        return id;
    }
};

}  // namespace isolates::detail::encoding
