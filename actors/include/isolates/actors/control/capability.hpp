#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/core/detail/serial.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>

namespace isolates {

namespace detail {

/// What a capability is for. An isolate's own two follow from its id, and so take no memory.
enum class right : std::uint64_t { unspecified, pause, terminate };

/// All zeros stand for no capability.
struct capability_bits {
    friend auto operator<=>(capability_bits const&, capability_bits const&) = default;

    std::uint64_t number = 0;
    std::uint64_t seal = 0;  ///< Of the process that made it; zero if that is this one.
};

constexpr capability_bits capability_for(std::uint64_t serial, right purpose) noexcept {
    return {serial << 2 | static_cast<std::uint64_t>(purpose)};
}

inline std::uint64_t next_capability_serial() noexcept {
    constexpr std::uint64_t simulated = std::uint64_t{1} << 60;  // Apart from all real ones.
    return simulated_serials != nullptr ? simulated | ++*simulated_serials : next_serial();
}

}  // namespace detail

/// A token that equals only its own copies. There is no way to make one that equals a given one.
class capability {
public:
    /// A new token.
    capability() noexcept
        : inside_(detail::capability_for(detail::next_capability_serial(),
                                         detail::right::unspecified)) {}

    friend std::strong_ordering operator<=>(capability const&, capability const&) = default;

private:
    friend detail::access;

    explicit capability(detail::capability_bits bits) noexcept : inside_(bits) {}

    detail::capability_bits inside_;
};

namespace detail {

inline std::optional<capability> capability_of(capability_bits bits) noexcept {
    return bits.number != 0 ? std::optional(access::make<capability>(bits)) : std::nullopt;
}

}  // namespace detail

template <>
struct is_sendable<capability> : std::true_type {};

}  // namespace isolates

template <>
struct std::hash<isolates::capability> {
    std::size_t operator()(isolates::capability const& token) const noexcept {
        auto const [number, seal] = isolates::detail::access::inside(token);
        return std::hash<std::uint64_t>{}(number ^ seal);
    }
};
