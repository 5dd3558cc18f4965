#pragma once

#include "../bench.hpp"

#include <cstdint>

namespace workloads {

/// Runs a xorshift generator, which a compiler can neither skip nor vectorize.
inline bench::i64 crunch(bench::i64 rounds) {
    std::uint64_t state = 88172645463325252u;
    for (bench::i64 i = 0; i < rounds; ++i) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    return static_cast<bench::i64>(state >> 32);
}

}  // namespace workloads
