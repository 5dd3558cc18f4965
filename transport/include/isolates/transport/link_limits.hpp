#pragma once

#include <isolates/actors/core/error.hpp>

#include <cstddef>

namespace isolates {

/// Two ends that differ use the smaller sizes.
struct link_limits {
    /// The bytes of one encoded message or reply. At most 1 GiB, and a quarter of `waiting`.
    std::size_t message_size = std::size_t{64} << 20U;

    /// How deep a message may nest.
    std::size_t nesting = 100;

    /// The bytes that have been sent over one link, in one direction, and not handled yet. Each
    /// message counts as its encoded size plus about 100 bytes. The link refuses messages once it
    /// has no room for one of `message_size`. A port that already holds 1/256 of `waiting` is
    /// refused earlier, by an eighth of `waiting`, so that other ports still get through. With the
    /// defaults, a port that holds 1 MiB is full when the link holds 160 MiB, and any port at 192
    /// MiB. Room that a handler has made is reported with the next reply, or within 10 ms.
    ///
    /// Replies may exceed this limit. If more than twice the sum of `waiting` and `message_size` is
    /// queued for a peer, and it reads nothing for five seconds, its connection ends.
    std::size_t waiting = std::size_t{256} << 20U;
};

namespace detail {

/// A `message_size` that was left alone gives way to a small `waiting`.
inline void require_workable(link_limits const& limits) {
    if (limits.message_size < 1024 || limits.message_size > std::size_t{1} << 30U ||
        limits.waiting < 4096 || limits.waiting > std::size_t{1} << 40U || limits.nesting < 8) {
        throw_usage_error("a link's limits",
                          "must allow 1 KiB to 1 GiB a message, 4 KiB to 1 TiB waiting, and at "
                          "least 8 levels of nesting");
    }
    if (limits.message_size > limits.waiting / 4 &&
        limits.message_size != link_limits().message_size) {
        throw_usage_error("a link's limits",
                          "must allow four times as much waiting as one message");
    }
}

}  // namespace detail

}  // namespace isolates
