#pragma once

#include <isolates/actors/testing/detail/orders/schedule.hpp>

#include <array>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

namespace isolates::detail {

/// Looks for a schedule with fewer injections, then fewer switches, that fails in the same way.
class shrinker {
public:
    /// An attempt notes no more than this beyond its script: a schedule has to fit in a command.
    static constexpr std::size_t noted_stretches = 100;

    /// Runs a script. If that fails as the original did, returns the part that was followed.
    using attempt = std::function<std::optional<schedule>(schedule)>;

    shrinker(schedule failing, attempt try_script, std::size_t most_attempts)
        : best_(std::move(failing)),
          try_script_(std::move(try_script)),
          attempts_left_(most_attempts) {}

    schedule shrink() && {
        // Many a fault needs no particular order, and then a long run's order can't be simpler.
        bool const is_steady = improves(with_stretches({}));
        for (cost before{}; std::exchange(before, cost_of(best_)) != cost_of(best_);) {
            remove_parts(&schedule::injections);
            lower_answers();
            if (!is_steady || size() < noted_stretches) {
                remove_parts(&schedule::stretches);
                join_stretches();
            }
        }
        return std::move(best_);
    }

private:
    using script = std::vector<stretch>;

    std::size_t size() const noexcept { return best_.stretches.size(); }

    /// Injections, switches, and the sum of the answers.
    using cost = std::array<std::size_t, 3>;

    static cost cost_of(schedule const& plan) noexcept {
        cost total{plan.injections.size(), plan.stretches.size(), 0};
        for (injection const& each : plan.injections) {
            total[2] += each.answer;
        }
        return total;
    }

    template <class Parts>
    static auto at(Parts& parts, std::size_t position) noexcept {
        return parts.begin() + static_cast<std::ptrdiff_t>(position);
    }

    schedule with_stretches(script stretches) const {
        return {.stretches = std::move(stretches), .injections = best_.injections};
    }

    bool improves(schedule candidate) {
        if (attempts_left_ == 0) {
            return false;
        }
        --attempts_left_;
        std::optional<schedule> followed = try_script_(std::move(candidate));
        if (!followed || cost_of(*followed) >= cost_of(best_)) {
            return false;
        }
        best_ = std::move(*followed);
        return true;
    }

    /// From the end, and big pieces first.
    template <class Parts>
    void remove_parts(Parts schedule::* parts) {
        for (std::size_t count = (best_.*parts).size(); count != 0; count /= 2) {
            for (std::size_t end = (best_.*parts).size(); end >= count && attempts_left_ != 0;) {
                schedule candidate = best_;
                Parts& fewer = candidate.*parts;
                fewer.erase(at(fewer, end - count), at(fewer, end));
                improves(std::move(candidate));
                end = std::min(end - count, (best_.*parts).size());
            }
        }
    }

    void lower_answers() {
        for (std::size_t i = 0; i < best_.injections.size(); ++i) {
            for (std::size_t lower = 1;
                 i < best_.injections.size() && lower < best_.injections[i].answer; lower *= 2) {
                schedule candidate = best_;
                candidate.injections[i].answer = lower;
                improves(std::move(candidate));
            }
        }
    }

    /// Gives one of an agent's stretches the steps of its next one, or the other way round.
    void join_stretches() {
        for (std::size_t first = 0; first < size() && attempts_left_ > 1; ++first) {
            std::size_t second = first + 1;
            while (second < size() &&
                   best_.stretches[second].agent != best_.stretches[first].agent) {
                ++second;
            }
            if (second < size() && !improves(joined(first, second))) {
                improves(joined(second, first));
            }
        }
    }

    schedule joined(std::size_t kept, std::size_t removed) const {
        script candidate = best_.stretches;
        candidate[kept].steps += candidate[removed].steps;
        candidate.erase(at(candidate, removed));
        return with_stretches(std::move(candidate));
    }

    schedule best_;
    attempt try_script_;
    std::size_t attempts_left_;
};

}  // namespace isolates::detail
