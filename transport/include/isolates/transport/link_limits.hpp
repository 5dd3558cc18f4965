#pragma once

#include <cstddef>

namespace isolates {

/// Two ends that differ use the smaller sizes.
struct link_limits {
    /// The bytes of one encoded message or reply. At most 1 GiB.
    std::size_t message_size = std::size_t{64} << 20U;

    /// How deep a message may nest.
    std::size_t nesting = 100;

    /// The bytes that have been sent over one link, in one direction, and not handled yet.
    std::size_t waiting = std::size_t{256} << 20U;
};

}  // namespace isolates
