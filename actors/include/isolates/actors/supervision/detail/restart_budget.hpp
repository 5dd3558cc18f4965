#pragma once

#include <isolates/actors/supervision/supervisor_options.hpp>

#include <algorithm>
#include <vector>

namespace isolates::detail {

/// The times of one child's restarts that still count against its supervisor's limit.
class restart_budget {
public:
    /// Counts one. Returns false if that is one too many.
    bool spend(supervisor_options const& options, time_point now) {
        auto const has_lapsed = [&](time_point then) { return options.within.after(then) <= now; };
        times_.erase(times_.begin(), std::ranges::partition_point(times_, has_lapsed));
        times_.push_back(now);
        return times_.size() <= options.max_restarts;
    }

    void reset() noexcept { times_.clear(); }

private:
    std::vector<time_point> times_;
};

/// One child's back-off.
class backoff {
public:
    /// How long the restart that is due `now` waits.
    duration next(supervisor_options const& options, time_point now) noexcept {
        auto const longest = std::max(options.within.as_ticks(), options.backoff.as_ticks());
        auto const last = last_.as_ticks();
        bool const has_recovered = last_.is_zero() || options.within.after(restarted_) <= now;
        last_ = has_recovered ? options.backoff : duration(last > longest / 2 ? longest : 2 * last);
        restarted_ = last_.after(now);
        return last_;
    }

private:
    duration last_;
    time_point restarted_;
};

}  // namespace isolates::detail
