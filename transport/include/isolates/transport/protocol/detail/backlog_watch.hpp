// Finds a peer that asks for more than it reads.
//
// Credit bounds the messages in an outbox, but neither replies nor bookkeeping. A reply is never
// dropped, since its handler has done its work, and a handler may answer any number of requests
// that it has kept. So replies may take the outbox past its bound for as long as the peer reads.
#pragma once

#include <isolates/scheduler/scheduler.hpp>
#include <isolates/transport/link_limits.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>

namespace isolates::detail {

/// The session's mutex guards the watch. `backlog` is the size of the outbox.
class backlog_watch {
public:
    explicit backlog_watch(link_limits const& limits) noexcept
        : bound_(2 * (limits.waiting + limits.message_size)) {}

    /// For a reply that is added although the link is full.
    void exempt(std::size_t bytes) noexcept { exempt_ += bytes; }

    bool is_overrun(std::size_t backlog) const noexcept { return backlog > bound_ + exempt_; }

    /// Follows each attempt to write. Returns whether the outbox is past its bound, and has not
    /// moved for too long.
    bool is_stalled(std::size_t backlog, bool has_moved, scheduler& clock) noexcept {
        exempt_ = std::min(exempt_, backlog);
        if (has_moved || backlog <= bound_) {
            still_since_.reset();
            return false;
        }
        still_since_ = still_since_.value_or(clock.now());
        return clock.now() - *still_since_ > stall_timeout;
    }

private:
    /// As long as a peer may be silent by default.
    static constexpr std::chrono::seconds stall_timeout{5};

    std::size_t bound_;
    std::size_t exempt_ = 0;
    std::optional<time_point> still_since_;
};

}  // namespace isolates::detail
