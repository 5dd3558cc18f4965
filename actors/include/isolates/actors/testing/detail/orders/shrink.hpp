#pragma once

#include <isolates/actors/testing/detail/orders/schedule.hpp>

#include <functional>
#include <optional>
#include <utility>
#include <vector>

namespace isolates::detail {

/// Looks for a schedule with fewer switches that fails in the same way.
class shrinker {
public:
    /// Runs a script. If that fails as the original did, returns the part that was followed.
    using attempt = std::function<std::optional<schedule>(std::vector<stretch>)>;

    shrinker(schedule failing, attempt try_script, std::size_t most_attempts)
        : best_(std::move(failing)),
          try_script_(std::move(try_script)),
          attempts_left_(most_attempts) {}

    schedule shrink() && {
        std::size_t before = 0;
        while (std::exchange(before, size()) != size() && attempts_left_ != 0) {
            remove_stretches();
            join_stretches();
        }
        return std::move(best_);
    }

private:
    using script = std::vector<stretch>;

    std::size_t size() const noexcept { return best_.stretches.size(); }

    static script::iterator at(script& stretches, std::size_t position) noexcept {
        return stretches.begin() + static_cast<std::ptrdiff_t>(position);
    }

    bool improves(script candidate) {
        --attempts_left_;
        std::optional<schedule> followed = try_script_(std::move(candidate));
        if (!followed || followed->stretches.size() >= size()) {
            return false;
        }
        best_ = std::move(*followed);
        return true;
    }

    /// From the end, and big pieces first.
    void remove_stretches() {
        for (std::size_t count = size(); count != 0; count /= 2) {
            for (std::size_t end = size(); end >= count && attempts_left_ != 0;) {
                script candidate = best_.stretches;
                candidate.erase(at(candidate, end - count), at(candidate, end));
                improves(std::move(candidate));
                end = std::min(end - count, size());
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

    script joined(std::size_t kept, std::size_t removed) const {
        script candidate = best_.stretches;
        candidate[kept].steps += candidate[removed].steps;
        candidate.erase(at(candidate, removed));
        return candidate;
    }

    schedule best_;
    attempt try_script_;
    std::size_t attempts_left_;
};

}  // namespace isolates::detail
