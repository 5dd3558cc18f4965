#pragma once

#include <isolates/serialization/wire/error.hpp>
#include <isolates/serialization/wire/limits.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace isolates::detail::encoding {

/// The stack and the heap that decoding a message may still take. A writer keeps the same account
/// as a reader, so that it refuses what could not be read back.
class budget {
public:
    explicit budget(wire::limits const& limits) noexcept
        : levels_(limits.nesting),
          memory_(std::clamp(limits.message_size, least_memory / growth, SIZE_MAX / growth) *
                  growth) {}

    void enter() {
        if (levels_ == 0)
            fail(wire::error::too_deep);
        --levels_;
    }

    void leave() noexcept { ++levels_; }

    /// Accounts for `count` objects of `size` bytes on the heap.
    void charge(std::size_t count, std::size_t size) {
        if (count > memory_ / size)
            fail(wire::error::too_large);
        memory_ -= count * size;
    }

private:
    static constexpr std::size_t growth = 4;
    static constexpr std::size_t least_memory = std::size_t{1} << 20;

    std::size_t levels_;
    std::size_t memory_;
};

}  // namespace isolates::detail::encoding
