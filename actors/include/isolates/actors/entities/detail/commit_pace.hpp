#pragma once

#include <isolates/actors/async/timer.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>

namespace isolates::detail::hosting {

/// Says how long the next commit waits for company.
///
/// Callers that a commit has answered come back one by one. If the first started the next commit
/// alone, they would form two groups that take turns, and each request would wait for two syncs. So
/// a commit waits until there are as many as were in play at the end of the last one. It waits no
/// longer than that one took, for beyond this a second commit costs less. A lone caller never
/// waits.
///
/// Where callers don't come back, the wait only delays them. So the more waits have been in vain,
/// the more commits go without one.
class commit_pace {
public:
    /// A commit for `present` callers begins.
    void begin(std::size_t present) {
        began_ = now();
        if (expected_ == 0) {
            waits_to_skip_ -= std::min(waits_to_skip_, 1U);
        } else if (present >= expected_) {
            failures_ -= std::min(failures_, 1U);
        } else {
            // It counts twice, since a steady stream of new callers fills every other batch too.
            waits_to_skip_ = failures_ / 2;
            failures_ = std::min(failures_ + 2, 2 * most_skipped);
        }
    }

    /// `in_play` counts those who are answered now, and those who wait for the next commit.
    void end(std::size_t in_play) {
        time_point const ended = now();
        expected_ = waits_to_skip_ == 0 ? in_play : 0;
        limit_ = ended + (ended - began_);
    }

    /// How many callers end the wait.
    std::size_t expected() const noexcept { return expected_; }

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
    /// The wait then costs little, and callers that begin to come back are soon noticed.
    static constexpr unsigned most_skipped = 16;

    time_point began_;
    time_point limit_;
    std::size_t expected_ = 0;
    unsigned failures_ = 0;
    unsigned waits_to_skip_ = 0;
    timer timer_;
};

}  // namespace isolates::detail::hosting
