#pragma once

#include <isolates/actors/runtime/runtime.hpp>

#include <cstdint>
#include <random>

namespace isolates {

namespace detail {

inline std::uint64_t random_bits_in(runtime_state& runtime) {
    if (runtime.is_simulated()) {
        return runtime.simulation->next_random_bits();
    }
    thread_local std::mt19937_64 generator = [] {
        std::random_device source;
        std::seed_seq seeds{source(), source(), source(), source()};
        return std::mt19937_64(seeds);
    }();
    return generator();
}

}  // namespace detail

/// 64 random bits, which are not fit for secrets. In a simulation they follow from its seed.
inline std::uint64_t random_bits() {
    return detail::random_bits_in(detail::require_isolate("random_bits").runtime());
}

/// The same from outside an isolate.
inline std::uint64_t random_bits(runtime& rt) {
    return detail::random_bits_in(*detail::access::inside(rt));
}

}  // namespace isolates
