// Decides where faults strike.
//
// A service's run has thousands of steps, and a bug needs its fault after one of a few. But the run
// has only some hundred kinds of step, and nearly all its steps are of the few kinds that make up
// heartbeats. So the search aims at kinds. Of every ten trials:
//
// - five have most windows strike twice, at kinds that the steady run has, since a run that has
//   many faults tries many moments and combinations at once;
// - two answer all choices at random;
// - two repeat an earlier run up to the least tried kind of choice that only follows a fault, which
//   is where recovery happens, and inject there;
// - one does that for the least tried kind that runs without faults have.
#pragma once

#include <isolates/actors/testing/detail/orders/trial.hpp>

#include <algorithm>
#include <map>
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
        if (run->plan.order == order_kind::steady && run->plan.injections.empty()) {
            sort_by_window(run->later);
        }
    }

    trial next() {
        if (!std::exchange(has_run_steadily_, true)) {
            return {};
        }
        std::size_t const lot = random_.below(10);
        if (lot < 5 && !windows_.empty()) {
            return scattered();
        }
        if (lot == 5 || lot == 6) {
            return noisy();
        }
        target* aim = least_tried(/*follows_fault=*/lot == 7 || lot == 8);
        aim = aim != nullptr ? aim : least_tried(/*follows_fault=*/false);
        if (aim == nullptr) {
            return noisy();
        }
        bool const is_steady = aim->steady.run && (!aim->random.run || random_.below(3) != 0);
        example const& like = is_steady ? aim->steady : aim->random;
        return inject(like, random_.below(like.occurrences()),
                      answer_for(aim->tries++, like.choices->answers));
    }

private:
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
    };

    /// The moments of one kind at which a window may strike.
    struct moments {
        signature kind;
        std::size_t count;
    };

    /// Of the runs that are as good, each is equally likely to be kept.
    void consider(target& aim, example found, std::size_t depth) {
        if (depth < aim.depth) {
            aim = {.is_fault = aim.is_fault, .depth = depth, .tries = aim.tries};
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

    /// The two extremes come first.
    std::size_t answer_for(std::size_t tries, std::size_t answers) noexcept {
        return tries == 0 ? 1 : tries == 1 ? answers - 1 : draw_answer(random_, answers);
    }

    trial inject(example const& like, std::size_t skipped, std::size_t answer) {
        trial planned = like.run->plan;
        planned.injections.push_back(
            {like.choices->kind, like.choices->first_occurrence + skipped, answer});
        planned.extra = {.seed = random_.next() | 1, .inherited = like.run->plan.injections.size()};
        return planned;
    }

    void sort_by_window(std::vector<choice_tally> const& choices) {
        windows_.clear();
        for (choice_tally const& each : choices) {
            if (each.type == choice_type::fault) {
                // Heartbeats count for no more than a step that comes this often.
                constexpr std::size_t most_weight = 16;
                std::vector<moments>& own = windows_[each.topic];
                own.insert(own.end(), std::min(each.count, most_weight), {each.kind, each.count});
            }
        }
    }

    /// A window is left out at times, since one fault often hides another.
    trial scattered() {
        trial planned{.extra = {.seed = random_.next() | 1}};
        std::size_t const certain = random_.below(windows_.size());
        for (std::size_t place = 0; auto const& [topic, kinds] : windows_) {
            if (place++ == certain || random_.below(4) != 0) {
                for (int strikes = 0; strikes < 2; ++strikes) {
                    moments const& alike = kinds[random_.below(kinds.size())];
                    planned.injections.push_back({alike.kind, random_.below(alike.count), 1});
                }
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

    // Of the steady run, by the window's label. A kind is listed once for each unit of its weight.
    std::map<signature, std::vector<moments>> windows_;
    bool has_seen_choices_ = false;
    bool has_seen_faults_ = false;
    bool has_run_steadily_ = false;
};

}  // namespace isolates::detail
