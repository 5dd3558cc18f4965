#pragma once

#include <isolates/actors/shutdown/detail/shutdown_sequence.hpp>

namespace isolates::detail {

void shutdown_sequence::ring() noexcept {
    std::unique_lock lock(mutex_);
    if (!progress_) {
        return;
    }
    std::vector<cell_ref> stuck;
    try {
        if (step(*progress_, stuck)) {
            finish(lock);
            return;
        }
    } catch (std::bad_alloc const&) {  // The next step goes on.
    }
    pause_ = std::min(2 * pause_, longest_pause);

    // However short the grace period is, no limit within it is missed by much.
    time_point const now = runtime_.schedules->now();
    time_point const soon = std::max(stop_pace(now, deadline_).at(0.1), now + shortest_pause);
    progress_->next_step = now < deadline_ ? std::min(now + pause_, soon) : now + pause_;
    runtime_.schedules->arm(*this, progress_->next_step);
    lock.unlock();

    for (cell_ref const& cell : stuck) {
        runtime_.reports.report(diagnostic_kind::stuck_handler, cell->id(), [&] {
            return "shutdown is waiting for a handler of " + cell->describe() +
                   " to return; a long handler should call this_isolate::checkpoint()";
        });
    }
}

}  // namespace isolates::detail
