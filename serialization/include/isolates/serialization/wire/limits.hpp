#pragma once

#include <cstddef>

namespace isolates::wire {

/// What one message may cost. Writers and readers apply the same limits, so what was written can be
/// read back as the same type.
struct limits {
    /// The most bytes of one message. Once decoded, its containers and pointers may hold four times
    /// as much, or 1 MiB if that is more.
    std::size_t message_size = std::size_t{64} << 20;

    /// The most structs, containers, optionals, variants and pointers inside one another.
    std::size_t nesting = 100;
};

}  // namespace isolates::wire
