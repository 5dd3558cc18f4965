#pragma once

#include <isolates/scheduler/time.hpp>

#include <algorithm>
#include <cstddef>

namespace isolates::detail {

/// Tells for how long isolates may be stopped one after another, so that the last is still asked
/// well before the deadline.
class stop_pace {
public:
    stop_pace() = default;

    stop_pace(time_point start, time_point deadline) noexcept
        : start_(start), deadline_(std::max(start, deadline)) {}

    /// The moment by which that share of the time, which is less than one, has passed.
    time_point at(double share) const noexcept {
        if (deadline_ == time_point::max()) {
            return deadline_;
        }
        return start_ + std::chrono::duration_cast<duration::ticks>((deadline_ - start_) * share);
    }

    /// Whoever is asked then has a quarter of the time.
    time_point last_call() const noexcept { return at(last_share); }

    /// If the `asked` ones have not all stopped by then, the rest won't fit at the same pace. The
    /// first tenth of the time is too short to judge that by.
    time_point limit(std::size_t asked, std::size_t unasked) const noexcept {
        double const all = static_cast<double>(std::max<std::size_t>(asked + unasked, 1));
        return at(std::clamp(static_cast<double>(asked) / all, 0.1, last_share));
    }

private:
    static constexpr double last_share = 0.75;

    time_point start_;
    time_point deadline_ = time_point::max();
};

}  // namespace isolates::detail
