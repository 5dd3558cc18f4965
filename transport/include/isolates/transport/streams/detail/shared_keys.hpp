#pragma once

#include <cstdint>
#include <string>

namespace isolates::detail {

enum class which_key : std::uint8_t { current, previous };

/// A node accepts both. There is a `previous` only while the nodes change their key.
struct shared_keys {
    std::string const& operator[](which_key which) const noexcept {
        return which == which_key::current ? current : previous;
    }

    std::string current{};
    std::string previous{};
};

}  // namespace isolates::detail
