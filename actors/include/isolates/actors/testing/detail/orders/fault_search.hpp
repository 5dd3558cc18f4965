// Decides where faults strike.
//
// A service's run has thousands of steps, and a bug needs its fault after one of a few. But the run
// has only some hundred kinds of step, and nearly all its steps are of the few kinds that make up
// heartbeats. So the search aims at kinds. A trial repeats an earlier run up to a choice that this
// had, and answers it differently. Of every ten trials:
//
// - four inject at the least tried kind of choice that runs without faults have;
// - three at the least tried kind that only follows a fault, which is where recovery happens;
// - two add an injection to a recent run, often soon after its last;
// - one injects many at random.
#pragma once

#include <isolates/actors/testing/detail/orders/trial.hpp>

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

namespace isolates::detail {

class fault_search {
public:
    explicit fault_search(std::uint64_t seed) noexcept : random_(random_bits::mix(seed + 1)) {}

    bool has_seen_choices() const noexcept { return has_seen_choices_; }
    bool has_seen_faults() const noexcept { return has_seen_faults_; }

    /// `done` has the injections that were made, and `later` the choices that followed them.
    void learn(trial done, std::vector<choice_tally> later) {
        has_seen_choices_ |= !later.empty();
        has_seen_faults_ |= std::ranges::any_of(later, &choice_tally::is_fault);
        if (later.empty() || !done.repeats() || done.noise != 0) {
            return;
        }
        auto const run =
            std::make_shared<past_run const>(past_run{std::move(done), std::move(later)});
        for (choice_tally const& choices : run->later) {
            auto const [place, is_new] = places_.try_emplace(choices.kind, targets_.size());
            if (is_new) {
                targets_.push_back({.is_fault = choices.is_fault});
            }
            consider(targets_[place->second], {run, &choices});
        }
        if (run->depth() != 0) {
            recent_.resize(std::min(recent_.size() + 1, most_recent));
            recent_[injected_runs_++ % most_recent] = run;
        }
    }

    trial next() {
        if (!std::exchange(has_run_steadily_, true)) {
            return {};
        }
        std::size_t const lot = random_.below(10);
        if (lot == 0) {
            return noisy();
        }
        if (lot <= 2 && !recent_.empty()) {
            return follow_up();
        }
        target* aim = least_tried(/*follows_fault=*/lot <= 5);
        aim = aim != nullptr ? aim : least_tried(/*follows_fault=*/false);
        if (aim == nullptr) {
            return noisy();
        }
        if (cost_of(*aim) >= well_tried && !recent_.empty() && random_.below(2) == 0) {
            return follow_up();
        }
        bool const is_steady = aim->steady.run && (!aim->random.run || random_.below(3) != 0);
        ++aim->tries;
        return inject(is_steady ? aim->steady : aim->random, /*at_first=*/false);
    }

private:
    static constexpr std::size_t most_recent = 128;
    static constexpr std::size_t well_tried = 16;

    struct past_run {
        trial plan;
        std::vector<choice_tally> later;

        std::size_t depth() const noexcept { return plan.injections.size(); }
    };

    /// A run that had some kind of choice.
    struct example {
        std::shared_ptr<past_run const> run;
        choice_tally const* choices = nullptr;

        std::size_t occurrences() const noexcept {
            return choices->count - choices->first_occurrence;
        }
    };

    /// A kind of choice, and the runs with the fewest injections that have had it.
    struct target {
        bool is_fault = false;
        example steady{};
        example random{};
        std::size_t depth = SIZE_MAX;
        std::size_t occurrences = 0;
        std::size_t examples = 0;
        std::size_t tries = 0;
    };

    /// Of the runs that are as good, each is equally likely to be kept.
    void consider(target& aim, example found) {
        if (found.run->depth() < aim.depth) {
            aim = {.is_fault = aim.is_fault, .depth = found.run->depth(), .tries = aim.tries};
        }
        if (found.run->depth() == aim.depth) {
            example& kept = found.run->plan.order == strategy::steady ? aim.steady : aim.random;
            aim.occurrences = std::max(aim.occurrences, found.occurrences());
            if (random_.below(++aim.examples) == 0 || !kept.run) {
                kept = std::move(found);
            }
        }
    }

    /// The lower, the sooner it is tried. Rare kinds come first. Those that recur, as a request
    /// does, or that have many answers, are tried more often; those that keep recurring are
    /// heartbeats, all much the same.
    static std::size_t cost_of(target const& aim) noexcept {
        constexpr std::size_t heartbeat = 64;
        std::size_t const first = aim.occurrences > heartbeat ? 4 : aim.occurrences > 8 ? 1 : 0;
        bool const varies = !aim.is_fault || (aim.occurrences > 1 && aim.occurrences <= heartbeat);
        return first + (aim.steady.run ? 0 : 3) + aim.depth + aim.tries * (varies ? 3 : 8);
    }

    /// Faults get three turns in four, so that many kinds of choice can't crowd them out.
    target* least_tried(bool follows_fault) {
        bool const wants_fault = random_.below(4) != 0;
        target* best = nullptr;
        std::pair<bool, std::size_t> lowest;
        for (target& each : targets_) {
            if ((each.depth != 0) == follows_fault) {
                std::pair const rank(each.is_fault != wants_fault,
                                     256 * cost_of(each) + random_.below(512));
                if (best == nullptr || rank < lowest) {
                    best = &each;
                    lowest = rank;
                }
            }
        }
        return best;
    }

    trial follow_up() {
        auto const& run = recent_[random_.below(recent_.size())];
        bool const is_soon = random_.below(2) == 0;
        std::size_t const kinds = run->later.size();
        std::size_t const kind =
            is_soon ? draw_magnitude(random_, kinds) - 1 : random_.below(kinds);
        return inject({run, &run->later[kind]}, /*at_first=*/is_soon);
    }

    trial inject(example const& like, bool at_first) {
        choice_tally const& choices = *like.choices;
        std::size_t const later = at_first ? 0 : random_.below(like.occurrences());
        trial planned = like.run->plan;
        planned.injections.push_back({choices.kind, choices.first_occurrence + later,
                                      draw_answer(random_, choices.answers)});
        return planned;
    }

    trial noisy() {
        return {.order = random_.below(2) == 0 ? strategy::steady : strategy::uniform,
                .seed = random_.next(),
                .noise = random_.next() | 1};
    }

    random_bits random_;
    std::vector<target> targets_;  // In the order of their finding, which is the same everywhere.
    std::unordered_map<signature, std::size_t> places_;
    std::vector<std::shared_ptr<past_run const>> recent_;  // With injections.
    std::size_t injected_runs_ = 0;
    bool has_seen_choices_ = false;
    bool has_seen_faults_ = false;
    bool has_run_steadily_ = false;
};

}  // namespace isolates::detail
