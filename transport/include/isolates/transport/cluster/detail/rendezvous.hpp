// Rendezvous hashing: a key belongs to the member that scores highest for it. So a member that
// joins takes only the keys that it wins, and one that leaves moves only its own.
//
// Nodes of any platform and version must agree, so none of this may change.
#pragma once

#include <cstdint>
#include <string_view>

namespace isolates::detail {

/// The finalizer of SplitMix64.
constexpr std::uint64_t mix_bits(std::uint64_t bits) noexcept {
    bits = (bits ^ (bits >> 30U)) * 0xbf58'476d'1ce4'e5b9ULL;
    bits = (bits ^ (bits >> 27U)) * 0x94d0'49bb'1331'11ebULL;
    return bits ^ (bits >> 31U);
}

/// 64-bit FNV-1a, mixed.
constexpr std::uint64_t portable_hash(std::string_view text) noexcept {
    std::uint64_t hash = 0xcbf2'9ce4'8422'2325ULL;
    for (char const each : text) {
        hash = (hash ^ static_cast<unsigned char>(each)) * 0x100'0000'01b3ULL;
    }
    return mix_bits(hash);
}

/// Of the hashes of a key and of a member's name.
constexpr std::uint64_t rendezvous_score(std::uint64_t key, std::uint64_t member) noexcept {
    return mix_bits(key + member);
}

}  // namespace isolates::detail
