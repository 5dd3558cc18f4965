// Decides where faults strike.
//
// A service's run has thousands of steps, and a bug needs its fault after one of a few. But the run
// has only some hundred kinds of step, and nearly all its steps are of the few kinds that make up
// heartbeats. So the search aims at kinds. A trial repeats an earlier run up to a choice that this
// had, and answers it differently. Of every ten trials:
//
// - four inject at the least tried kind of choice that runs without faults have, and two of
//   those at several such kinds, which covers a big service sooner;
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

    /// How many runs in four it should get. With a few choices only, orders matter more.
    std::size_t quarters_wanted() const noexcept {
        constexpr std::size_t few = 16;
        return has_seen_faults_ ? 3 : targets_.size() > few ? 2 : has_seen_choices_ ? 1 : 0;
    }

    /// `done` has the injections that were made, and `later` the choices that followed them.
    void learn(trial done, std::vector<choice_tally> later) {
        has_seen_choices_ |= !later.empty();
        has_seen_faults_ |= std::ranges::count(later, choice_type::fault, &choice_tally::type) != 0;
        for (injection const& each : done.injections) {
            if (auto const found = places_.find(each.kind);
                done.is_batch && found != places_.end()) {
                ++targets_[found->second].batches;
            }
        }
        if (later.empty() || !done.repeats() || done.extra.is_noisy) {
            return;
        }
        auto const run =
            std::make_shared<past_run const>(past_run{std::move(done), std::move(later)});
        std::size_t const depth = run->depth();
        for (choice_tally const& choices : run->later) {
            auto const [place, is_new] = places_.try_emplace(choices.kind, targets_.size());
            if (is_new) {
                targets_.push_back({.is_fault = choices.type == choice_type::fault});
            }
            consider(targets_[place->second], {run, &choices}, depth);
        }
        if (depth != 0) {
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
        if (lot >= 8) {
            return batch();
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
        example const& like = is_steady ? aim->steady : aim->random;
        return inject(like, random_.below(like.occurrences()),
                      answer_for(aim->tries++, like.choices->answers));
    }

private:
    static constexpr std::size_t most_recent = 128;
    static constexpr std::size_t batch_size = 8;
    static constexpr std::size_t well_tried = 16;

    struct past_run {
        trial plan;
        std::vector<choice_tally> later;

        std::size_t depth() const noexcept {
            return static_cast<std::size_t>(
                std::ranges::count_if(plan.injections, [](injection const& each) {
                    return each.type != choice_type::parameter;
                }));
        }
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
        std::size_t batches = 0;  // In which it was injected.
    };

    /// Of the runs that are as good, each is equally likely to be kept.
    void consider(target& aim, example found, std::size_t depth) {
        if (depth < aim.depth) {
            aim = {.is_fault = aim.is_fault,
                   .depth = depth,
                   .tries = aim.tries,
                   .batches = aim.batches};
        }
        if (depth == aim.depth) {
            example& kept = found.run->plan.order == order_kind::steady ? aim.steady : aim.random;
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
        return first + (aim.steady.run ? 0 : 3) + aim.depth +
               (aim.tries + aim.batches) * (varies ? 3 : 8);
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
        example const like{run, &run->later[kind]};
        std::size_t const skipped = is_soon ? 0 : random_.below(like.occurrences());
        return inject(like, skipped, draw_answer(random_, like.choices->answers));
    }

    /// The two extremes come first.
    std::size_t answer_for(std::size_t tries, std::size_t answers) noexcept {
        return tries == 0 ? 1 : tries == 1 ? answers - 1 : draw_answer(random_, answers);
    }

    trial inject(example const& like, std::size_t skipped, std::size_t answer) {
        trial planned = like.run->plan;
        planned.injections.push_back(
            {like.choices->kind, like.choices->first_occurrence + skipped, answer});
        planned.extra = {.seed = random_.next() | 1, .inherited = like.run->plan.injections.size()};
        planned.is_batch = false;
        return planned;
    }

    /// An earlier fault may keep a later one from striking, so these count only once they have.
    trial batch() {
        trial planned{.extra = {.seed = random_.next() | 1}, .is_batch = true};
        for (std::size_t i = 0; i < batch_size; ++i) {
            if (target const* const aim = least_tried(/*follows_fault=*/false);
                aim != nullptr && aim->steady.run) {
                choice_tally const& choices = *aim->steady.choices;
                planned.injections.push_back(
                    {choices.kind, random_.below(choices.count),
                     answer_for(aim->tries + aim->batches, choices.answers)});
            }
        }
        return planned;
    }

    trial noisy() {
        return {.order = random_.below(2) == 0 ? order_kind::steady : order_kind::uniform,
                .seed = random_.next(),
                .extra = {.seed = random_.next() | 1, .is_noisy = true}};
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
