#pragma once

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace faults {

/// All of `count` if ISOLATES_STRESS=1, and otherwise one part in `divisor`.
inline long scaled(long count, long divisor = 10) {
    char const* const stress = std::getenv("ISOLATES_STRESS");
    bool const in_full = stress != nullptr && std::string_view(stress) == "1";
    return in_full ? count : std::max(1L, count / divisor);
}

}  // namespace faults
