#pragma once

#include <isolates/actors/testing/detail/orders/choice.hpp>

#include <cstddef>
#include <functional>
#include <string>

namespace isolates::detail {

/// What a `fault_window` shares with its simulation.
struct allowed_fault {
    std::string label;
    std::size_t calls_left = 0;
    std::function<void()> strike;
    signature topic = hash_label(label);
    std::size_t calls = 0;
};

}  // namespace isolates::detail
