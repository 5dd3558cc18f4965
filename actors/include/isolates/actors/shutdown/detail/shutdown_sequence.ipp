#pragma once

#include <isolates/actors/shutdown/detail/shutdown_sequence.hpp>

namespace isolates::detail {

void shutdown_sequence::ring() noexcept {
    std::unique_lock lock(mutex_);
    if (waiters_.empty()) {
        return;
    }
    std::vector<cell_ref> stuck;
    try {
        if (step(stuck)) {
            finish(lock);
            return;
        }
    } catch (std::bad_alloc const&) {  // The next step goes on.
    }
    pause_ = std::min(2 * pause_, longest_pause);
    runtime_.schedules->arm(*this, runtime_.schedules->now() + pause_);
    lock.unlock();

    for (cell_ref const& cell : stuck) {
        runtime_.reports.report(diagnostic_kind::stuck_handler, cell->id(), [&] {
            return "shutdown is waiting for a handler of " + cell->describe() +
                   " to return; a long handler should call this_isolate::checkpoint()";
        });
    }
}

}  // namespace isolates::detail
