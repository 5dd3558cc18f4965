// How many messages may wait in a port.
#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/weight.hpp>

#include <cstdint>

namespace isolates::detail {

inline constexpr std::uint32_t default_capacity = 10'000'000;
inline constexpr std::uint32_t largest_capacity = 2'000'000'000;
inline constexpr std::uint32_t largest_exact_capacity = 1'000'000;

/// Stands for `default_capacity`, with the bound on memory.
inline constexpr std::uint32_t unspecified_capacity = largest_capacity + 1;

/// With `default_capacity`, this makes a gigabyte.
inline constexpr std::size_t bytes_per_place = 100;

/// How far an isolate's own sends may go past the capacity. It only stops a runaway.
inline constexpr std::int32_t places_for_own_sends = 1'000'000;

/// How many urgent messages a full port still takes.
inline constexpr std::uint8_t places_for_urgent_mail = 100;

static_assert(weights::most_bulk < places_for_own_sends, "one message must not use them up");

/// Zero stands for the default.
inline std::uint32_t checked_capacity(std::size_t capacity) {
    if (capacity > largest_capacity) {
        throw_usage_error("a capacity", "can be at most 2,000,000,000 messages");
    }
    return capacity == 0 ? unspecified_capacity : static_cast<std::uint32_t>(capacity);
}

/// Keeps `spawn_options::capacity` for the isolate's ports.
struct port_capacity final : keyed_feature<"capacity"> {
    static std::uint32_t of(isolate_cell& cell) noexcept {
        auto const* const set = cell.features().find<port_capacity>();
        return set != nullptr ? set->messages : unspecified_capacity;
    }

    explicit port_capacity(std::size_t most) : messages(checked_capacity(most)) {}

    std::uint32_t messages;
};

}  // namespace isolates::detail
