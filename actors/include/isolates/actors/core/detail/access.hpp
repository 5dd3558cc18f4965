#pragma once

#include <utility>

namespace isolates::detail {

/// The library's way into its public classes.
struct access {
    template <class Public, class... Args>
    static Public make(Args&&... args) {
        return Public(std::forward<Args>(args)...);
    }

    template <class Public>
    static auto& inside(Public& object) noexcept {
        return object.inside_;
    }
};

}  // namespace isolates::detail
