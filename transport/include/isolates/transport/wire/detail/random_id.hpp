#pragma once

#include <isolates/actors/control/capability.hpp>

#include <boost/container_hash/hash.hpp>
#include <boost/system/system_error.hpp>

#include <sys/random.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace isolates::detail {

/// 128 bits that nobody can guess.
using random_id = std::array<std::byte, 16>;

inline random_id make_random_id() {
    random_id made;
    if (::getentropy(made.data(), made.size()) != 0) {
        throw boost::system::system_error(errno, boost::system::system_category(), "getentropy");
    }
    return made;
}

/// A simulation counts instead, so that its runs repeat.
inline random_id make_random_id(runtime_state const& runtime) {
    return runtime.is_simulated()
               ? std::bit_cast<random_id>(std::array<std::uint64_t, 2>{next_capability_serial(), 0})
               : make_random_id();
}

struct random_id_hash {
    std::size_t operator()(random_id const& id) const noexcept {
        return boost::hash_value(std::bit_cast<std::array<std::uint64_t, 2>>(id));
    }
};

}  // namespace isolates::detail
