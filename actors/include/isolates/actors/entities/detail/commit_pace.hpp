#pragma once

#include <isolates/actors/async/timer.hpp>

#include <cstddef>
#include <utility>

namespace isolates::detail::hosting {

/// Says how long the next commit waits for company.
///
/// Callers that a commit has answered come back one by one. If the first started the next commit
/// alone, they would form two groups that take turns, and each request would wait for two syncs. So
/// a commit waits until there are as many as were in play at the end of the last one, but no longer
/// than half of the time that that took. A lone caller never waits.
class commit_pace {
public:
    void begin() { began_ = now(); }

    /// `in_play` counts those who are answered now, and those who wait for the next commit.
    void end(std::size_t in_play) {
        time_point const ended = now();
        expected_ = in_play;
        limit_ = ended + (ended - began_) / 2;
    }

    /// Returns whether a commit for `present` is to wait. If so, `wake` is called when that is
    /// over.
    template <class Wake>
    bool waits(std::size_t present, Wake wake) {
        if (present >= expected_ || now() >= limit_) {
            timer_.cancel();
            return false;
        }
        if (!timer_.active()) {
            timer_ = after(limit_ - now(), std::move(wake));
        }
        return true;
    }

private:
    time_point began_;
    time_point limit_;
    std::size_t expected_ = 0;
    timer timer_;
};

}  // namespace isolates::detail::hosting
