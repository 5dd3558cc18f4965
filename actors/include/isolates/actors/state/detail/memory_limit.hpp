#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <cstddef>
#include <limits>

namespace isolates::detail {

/// Keeps `spawn_options::memory_limit` for a heap that may never be made.
struct memory_limit final : keyed_feature<"memory limit"> {
    static std::size_t of(isolate_cell& cell) noexcept {
        auto const* const limit = cell.features().find<memory_limit>();
        return limit != nullptr ? limit->bytes : std::numeric_limits<std::size_t>::max();
    }

    explicit memory_limit(std::size_t most) noexcept : bytes(most) {}

    std::size_t bytes;
};

}  // namespace isolates::detail
