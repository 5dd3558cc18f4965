// What a message adds to the load of its port, in one byte. It carries that along and gives it back
// when it is taken, so the load never drifts.
//
// A weight has two parts. The count is the number of messages that the message stands for: none,
// itself, or a whole sample. The bulk is the further places that it takes for its size.
#pragma once

#include <isolates/scheduler/config.hpp>

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace isolates::detail {

/// One message in this many is sampled, and stands for them all.
inline constexpr std::uint32_t sample_size = 64;

ISOLATES_VISIBLE inline constinit thread_local std::uint32_t sampling_state = 0;
ISOLATES_VISIBLE inline constinit std::atomic<std::uint64_t> sampling_seeds{0};

/// Threads must not share a sequence: those that send little would all see the same few draws.
ISOLATES_COLD void seed_sampling() noexcept {
    // Relaxed: any number will do. The multiplications spread neighbours over the whole range.
    std::uint64_t seed = sampling_seeds.fetch_add(1, std::memory_order_relaxed) + 1;
    for (int round = 0; round < 3; ++round) {
        seed *= 0x9e37'79b9'7f4a'7c15;
        seed ^= seed >> 32;
    }
    sampling_state = static_cast<std::uint32_t>(seed);
}

/// True for one call in `sample_size`, at random.
ISOLATES_INLINE bool is_sampled() noexcept {
    constexpr std::uint32_t hits = std::uint32_t{1} << 26;
    static_assert(hits * std::uint64_t{sample_size} == std::uint64_t{1} << 32);

    sampling_state = sampling_state * 1'664'525 + 1;
    if (sampling_state >= hits) [[likely]] {
        return false;
    }
    // A thread's first draw gives 1, so that only a hit has to look for the missing seed.
    if (sampling_state == 1) [[unlikely]] {
        seed_sampling();
    }
    return sampling_state < hits;
}

/// The low two bits of a weight are its count. The other six are its bulk, as a floating-point
/// number with two bits of fraction.
struct weights {
    static constexpr std::uint8_t none = 0;
    static constexpr std::uint8_t single = 1;
    static constexpr std::uint8_t sample = 2;
    static constexpr std::uint8_t reserved = 3;  ///< A single one, in the reserve for urgent mail.

    static constexpr std::uint32_t least_bulk = sample_size;
    static constexpr std::uint32_t most_bulk = 640 * 1024;

    static constexpr std::uint32_t count_of(std::uint8_t weight) noexcept {
        return weight % 4 == sample ? sample_size : weight & single;
    }

    static constexpr bool is_reserved(std::uint8_t weight) noexcept {
        return weight % 4 == reserved;
    }

    static constexpr std::uint32_t bulk_of(std::uint8_t weight) noexcept {
        std::uint32_t const code = weight >> 2U;
        return code == 0 ? 0 : (4 + code % 4) << (code / 4 + 3);
    }

    /// A weight of no count and about `places` of bulk, rounded up.
    static constexpr std::uint8_t of_bulk(std::size_t places) noexcept {
        places = places < least_bulk ? least_bulk : places > most_bulk ? most_bulk : places;
        auto const below = static_cast<std::uint32_t>(places) - 1;
        auto const shift = static_cast<std::uint32_t>(32 - std::countl_zero(below)) - 3;
        return static_cast<std::uint8_t>((4 * (shift - 3) + (below >> shift) - 3) << 2U);
    }
};

static_assert(weights::bulk_of(weights::of_bulk(weights::least_bulk)) == weights::least_bulk);
static_assert(weights::bulk_of(weights::of_bulk(1000)) == 1024);
static_assert(weights::bulk_of(weights::of_bulk(weights::most_bulk)) == weights::most_bulk);

}  // namespace isolates::detail
