#pragma once

#include <isolates/actors/testing/detail/orders/injections.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace isolates::detail {

enum class order_kind {
    steady,  ///< The order of an empty schedule, which is what shrinking aims for.
    uniform,
    priorities,
    coverage,
    systematic,
};

/// The plan of one run.
struct trial {
    order_kind order = order_kind::steady;
    std::uint64_t seed = 0;   ///< Of the order.
    std::size_t changes = 0;  ///< Of priority, and
    std::size_t length = 0;   ///< over about how many choices of agent they are spread.
    std::vector<injection> injections{};
    improvisation extra{};

    /// Otherwise its order depends on what earlier runs have done.
    bool repeats() const noexcept {
        return order != order_kind::coverage && order != order_kind::systematic;
    }
};

}  // namespace isolates::detail
