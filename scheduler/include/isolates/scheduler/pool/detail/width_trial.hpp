#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace isolates::detail {

/// Finds out by trial whether one worker gets more done than several.
///
/// It does when tiny handlers all talk to each other: moving a message between processors then
/// costs more than handling it. The question is only asked while the workers are saturated with
/// tiny steps, and the first sample that shows anything else brings all workers back.
class width_trial {
public:
    /// One interval of the monitor.
    struct sample {
        std::size_t workers = 0;  ///< That ran.
        std::uint64_t rate = 0;   ///< Of all their steps, in a millisecond.
        bool any_blocked = false;
    };

    /// Returns whether to run on one worker until the next sample.
    bool wants_one_worker(sample const& seen) noexcept {
        if (might_suit_one_worker(seen)) {
            count(seen);
        } else if (is_narrow_) {
            is_trying_ ? end_trial(false) : switch_for(shortest_stay);
        } else {
            is_trying_ = false;
            begin(std::max(shortest_stay, left_));
        }
        return is_narrow_;
    }

private:
    static constexpr std::uint64_t tiny_steps = 4'000;           // 250 ns each.
    static constexpr std::uint64_t beyond_one_worker = 250'000;  // 4 ns each.

    // All in samples. A trial first waits for workers to come or go, and for a solo to begin.
    static constexpr unsigned measured_samples = 2;
    static constexpr unsigned narrow_trial = 3 + measured_samples;
    static constexpr unsigned wide_trial = 1 + measured_samples;
    static constexpr unsigned shortest_stay = 3;
    static constexpr unsigned stay_after_win = 32;
    static constexpr unsigned longest_stay = 512;

    bool might_suit_one_worker(sample const& seen) const noexcept {
        std::size_t const workers = is_narrow_ ? 1 : std::max<std::size_t>(seen.workers, 1);
        return !seen.any_blocked && seen.rate >= tiny_steps * workers &&
               seen.rate <= beyond_one_worker;
    }

    void count(sample const& seen) noexcept {
        if (--left_ < measured_samples) {
            score_ += seen.rate;
        }
        if (left_ != 0) {
            return;
        }
        if (is_trying_) {
            end_trial(score_ > score_to_beat_);
        } else if (is_narrow_ || seen.workers > 1) {
            is_trying_ = true;
            score_to_beat_ = score_;
            switch_for(is_narrow_ ? wide_trial : narrow_trial);
        } else {
            begin(shortest_stay);  // There is nothing to compare.
        }
    }

    /// Each trial that is lost puts the next one further off.
    void end_trial(bool is_won) noexcept {
        is_trying_ = false;
        stay_ = is_won ? stay_after_win : std::min(4 * stay_, longest_stay);
        is_won ? begin(stay_) : switch_for(stay_);
    }

    void switch_for(unsigned samples) noexcept {
        is_narrow_ = !is_narrow_;
        begin(samples);
    }

    void begin(unsigned samples) noexcept {
        left_ = samples;
        score_ = 0;
    }

    bool is_narrow_ = false;
    bool is_trying_ = false;
    unsigned left_ = shortest_stay;  // Of this stay or trial.
    unsigned stay_ = shortest_stay;
    std::uint64_t score_ = 0;  // From its last samples.
    std::uint64_t score_to_beat_ = 0;
};

}  // namespace isolates::detail
