#pragma once

#include <isolates/serialization/wire/error.hpp>

#include <cstddef>
#include <cstdint>

namespace isolates::detail::encoding {

/// Keeps the filling of one hash table linear. A writer that knows the hash could otherwise choose
/// keys that each have to be compared with all before them.
class collision_budget {
public:
    explicit collision_budget(std::size_t keys) noexcept : left_(per_key * keys) {}

    /// Accounts for a look-up that has gone past `others` keys.
    void charge(std::size_t others) {
        if (others > left_)
            fail(wire::error::too_large);
        left_ -= others;
    }

private:
    /// A fair hash needs less than one.
    static constexpr std::uint64_t per_key = 64;

    std::uint64_t left_;
};

}  // namespace isolates::detail::encoding
