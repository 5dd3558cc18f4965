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

    static constexpr double last_share = 0.75;

private:
    time_point start_;
    time_point deadline_ = time_point::max();
};

/// Tells when the next wave of stops is due although the last is not over, and how large it is.
///
/// Waves wait for each other for half of the time, and for longer while the rest will fit. Only a
/// pace that was measured over many ends that sooner. From then on they are hurried: each has a
/// share of the time until the last call, and they double until the rest will fit.
class wave_schedule {
public:
    void begin(time_point now) noexcept { start_ = wave_began_ = now; }

    /// Leaves time out in which nothing could run.
    void postpone(duration lost) noexcept {
        start_ = lost.after(start_);
        wave_began_ = lost.after(wave_began_);
    }

    bool is_hurried() const noexcept { return is_hurried_; }

    /// When the next wave stops waiting for the last.
    time_point limit(time_point deadline, std::size_t unasked) const noexcept {
        stop_pace const pace(start_, deadline);
        if (deadline == time_point::max()) {
            return deadline;
        }
        if (is_hurried_) {
            return stop_pace(wave_began_, last_wave(deadline)).at(1 / (waves_for(unasked) + 1));
        }
        double const done = ratio(asked_, asked_ + unasked);
        double const least = is_too_slow(pace.last_call(), unasked) ? 0.1 : 0.5;
        return pace.at(std::clamp(done, least, stop_pace::last_share));
    }

    /// The size of a wave that begins now.
    std::size_t plan(time_point now, time_point deadline, std::size_t unasked) noexcept {
        bool const is_overdue = now >= limit(deadline, unasked);
        if (!is_hurried_) {
            is_hurried_ = is_overdue;
            return 1;
        }
        bool const fits = (now - wave_began_) * ratio(unasked, width_) < last_wave(deadline) - now;
        return fits && !is_overdue ? width_ : 2 * width_;
    }

    /// Notes a wave that begins now.
    void add(time_point now, std::size_t size) noexcept {
        if (size == 0) {
            return;
        }
        if (is_hurried_) {
            width_ = std::min(size, 2 * width_);
        } else if (asked_ != 0) {
            ++finished_;
            measured_ += now - wave_began_;
            longest_ = std::max<duration::ticks>(longest_, now - wave_began_);
        }
        asked_ += size;
        wave_began_ = now;
    }

    /// A hurried wave takes at most half of those that are `left`, so that the oldest stay in
    /// order.
    static std::size_t narrowed(std::size_t width, std::size_t left) noexcept {
        return std::max<std::size_t>(std::min(width, left / 2), 1);
    }

private:
    static constexpr std::size_t many_waves = 16;

    static double ratio(std::size_t part, std::size_t whole) noexcept {
        return static_cast<double>(part) / static_cast<double>(std::max<std::size_t>(whole, 1));
    }

    /// The slowest wave says nothing of the others, so it is left out.
    bool is_too_slow(time_point last_call, std::size_t unasked) const noexcept {
        return finished_ >= many_waves &&
               (measured_ - longest_) * ratio(unasked, asked_) > last_call - wave_began_;
    }

    /// The last call, or sooner if that would not leave as long as a wave has taken so far.
    time_point last_wave(time_point deadline) const noexcept {
        auto const usual =
            std::chrono::duration_cast<duration::ticks>(measured_ * (1.25 * ratio(1, finished_)));
        return std::min(stop_pace(start_, deadline).last_call(), deadline - usual);
    }

    /// How many waves that takes if each is overdue.
    double waves_for(std::size_t left) const noexcept {
        int waves = 0;
        for (std::size_t width = width_; left != 0; left -= width, ++waves) {
            width = narrowed(2 * width, left);
        }
        return std::max(waves, 1);
    }

    time_point start_;
    time_point wave_began_;
    std::size_t asked_ = 0;
    std::size_t width_ = 1;  // Of the last hurried wave.
    bool is_hurried_ = false;

    // The waves that were over before the hurry.
    std::size_t finished_ = 0;
    duration::ticks measured_{};
    duration::ticks longest_{};
};

}  // namespace isolates::detail
