#pragma once

#include <isolates/actors/testing/detail/orders/injections.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace isolates::detail {

enum class strategy {
    steady,  ///< The order of an empty schedule, which is what shrinking aims for.
    uniform,
    priorities,
    coverage,
    systematic,
};

/// The plan of one run.
struct trial {
    strategy order = strategy::steady;
    std::uint64_t seed = 0;   ///< Of the order.
    std::size_t changes = 0;  ///< Of priority, and
    std::size_t length = 0;   ///< over about how many choices of agent they are spread.
    std::vector<injection> injections{};
    std::uint64_t noise = 0;  ///< See `planned_choices`.

    /// Otherwise its order depends on what earlier runs have done.
    bool repeats() const noexcept {
        return order != strategy::coverage && order != strategy::systematic;
    }
};

}  // namespace isolates::detail
