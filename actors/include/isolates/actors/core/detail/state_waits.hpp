#pragma once

#include <isolates/actors/core/detail/plug_ins.hpp>

#include <atomic>
#include <cstdint>

namespace isolates::detail {

/// Counts the operations that an actor's coroutines await on I/O objects that are members of the
/// actor. Destroying the actor ends these, also where a cancellation does not reach them.
struct state_waits final : feature {
    static constexpr feature_key key = feature_key::state_waits;

    state_waits() noexcept : feature(key) {}

    /// An operation ends on any thread. Relaxed: it is compared with the holds, which are ordered.
    std::atomic<std::uint32_t> count{0};
};

}  // namespace isolates::detail
