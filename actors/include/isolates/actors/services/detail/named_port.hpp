#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <cstdint>
#include <typeinfo>
#include <vector>

namespace isolates::detail {

/// A port, and where each of its types is among those of the isolate that opened it.
struct named_port {
    struct accepted {
        std::type_info const* type;
        std::uint8_t index;
    };

    port_ref target;
    std::vector<accepted> types;
};

}  // namespace isolates::detail
