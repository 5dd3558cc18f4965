// The answers other than zero that a run gives to its choices.
#pragma once

#include <isolates/actors/testing/detail/orders/choice.hpp>

#include <algorithm>
#include <bit>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// A choice is found by its kind and by how many of that kind came before. So it keeps its meaning
/// when other steps are added, removed or reordered, as they are in shrinking. A signature means
/// nothing to another process, so a replay finds the choice by its position instead.
struct injection {
    signature kind = 0;
    std::size_t occurrence = 0;
    std::size_t answer = 0;
    std::size_t position = 0;  ///< Among all choices of the run.
    choice_type type = choice_type::plain;
};

/// The choices of one kind that a run has had.
struct choice_tally {
    signature topic = 0;
    signature kind = 0;
    std::size_t answers = 0;
    choice_type type = choice_type::plain;
    std::size_t count = 0;

    // These three are about the choices since the last injection.
    std::size_t injections_before = 0;
    std::size_t first_occurrence = 0;
    std::size_t first_position = 0;
};

/// Of `1` to `most`, with each order of magnitude equally likely.
inline std::size_t draw_magnitude(random_bits& random, std::size_t most) noexcept {
    most = std::min<std::size_t>(most, UINT32_MAX);
    std::size_t const low = std::size_t{1}
                            << random.below(static_cast<std::size_t>(std::bit_width(most)));
    return low + random.below(std::min(low, most - low + 1));
}

/// An answer other than zero. Those near either end are likelier, since that is where bugs are.
inline std::size_t draw_answer(random_bits& random, std::size_t answers) noexcept {
    std::size_t const distance = random.below(4) == 0 ? 1 : draw_magnitude(random, answers - 1);
    return random.below(2) == 0 ? distance : answers - distance;
}

/// What a run answers at random, beyond its plan.
struct improvisation {
    /// Unless it is zero, the parameters of faults are drawn from it, after so many injections that
    /// the plan has inherited from another run.
    std::uint64_t seed = 0;
    std::size_t inherited = 0;
    bool is_noisy = false;  ///< So are all other answers.
};

/// Gives the planned answers, and records what a run has asked.
class planned_choices final : public chooser {
public:
    enum class found_by { kind, position };

    explicit planned_choices(std::vector<injection> plan, found_by key = found_by::kind,
                             improvisation extra = {})
        : plan_(std::move(plan)), key_(key), extra_(extra), random_(extra.seed) {}

    std::size_t answer(choice const& asked) override {
        choice_tally& tally = tally_of(asked);
        if (tally.count == 0 || tally.injections_before != made.size()) {
            tally.injections_before = made.size();
            tally.first_occurrence = tally.count;
            tally.first_position = position_;
        }
        injection here{asked.kind, tally.count++, 0, position_++, asked.type};
        if (asked.type == choice_type::parameter && extra_.seed != 0 &&
            made.size() > extra_.inherited) {
            here.answer = static_cast<std::size_t>(random_.next() % asked.answers);
        } else {
            here.answer = extra_.is_noisy ? at_random(asked, here) : as_planned(asked, here);
        }
        if (here.answer != 0) {
            made.push_back(here);
            if (asked.type != choice_type::parameter &&
                std::ranges::find(labels, asked.label) == labels.end()) {
                labels.emplace_back(asked.label);
            }
        }
        return here.answer;
    }

    /// The kinds of choice that came after the last injection, in the order of their first coming.
    std::vector<choice_tally> later_choices() const {
        std::vector<choice_tally> later;
        std::ranges::copy_if(tallies_, std::back_inserter(later), [&](choice_tally const& each) {
            return each.injections_before == made.size() && each.type != choice_type::parameter;
        });
        std::ranges::sort(later, {}, &choice_tally::first_position);
        return later;
    }

    std::vector<injection> made;
    std::vector<std::string> labels;  ///< Of `made`, each once.

private:
    std::size_t as_planned(choice const& asked, injection const& here) const noexcept {
        for (injection const& each : plan_) {
            if (key_ == found_by::position
                    ? each.position == here.position
                    : each.kind == here.kind && each.occurrence == here.occurrence) {
                return each.answer < asked.answers ? each.answer : 0;
            }
        }
        return 0;
    }

    /// Each label has a rate of its own in a run, and some are off, since one fault often hides
    /// another. A fault grows less likely after a kind of step as that kind repeats.
    std::size_t at_random(choice const& asked, injection const& here) noexcept {
        std::uint64_t const level = combine(extra_.seed, asked.topic) % 4;
        std::uint64_t const odds = asked.type == choice_type::fault
                                       ? (here.occurrence + 1) << (2 + 2 * level)
                                       : std::uint64_t{1} << (2 * level) >> 1;
        return level != 0 && random_.next() % odds == 0 ? draw_answer(random_, asked.answers) : 0;
    }

    /// This runs for each step and window, where `unordered_map` would take most of an unoptimized
    /// run's time.
    choice_tally& tally_of(choice const& asked) {
        if (2 * tallies_.size() >= slots_.size()) {
            slots_.assign(std::max<std::size_t>(64, 4 * slots_.size()), 0);
            for (std::size_t i = 0; i < tallies_.size(); ++i) {
                slot_of(tallies_[i].kind) = i + 1;
            }
        }
        std::size_t& slot = slot_of(asked.kind);
        if (slot == 0) {
            tallies_.push_back({asked.topic, asked.kind, asked.answers, asked.type});
            slot = tallies_.size();
        }
        return tallies_[slot - 1];
    }

    std::size_t& slot_of(signature kind) noexcept {
        for (auto place = static_cast<std::size_t>(kind);; ++place) {
            std::size_t& slot = slots_[place & (slots_.size() - 1)];
            if (slot == 0 || tallies_[slot - 1].kind == kind) {
                return slot;
            }
        }
    }

    std::vector<injection> plan_;
    found_by key_;
    improvisation extra_;
    random_bits random_;
    std::size_t position_ = 0;
    std::vector<choice_tally> tallies_;
    std::vector<std::size_t> slots_;  // A position in `tallies_` plus one, or zero.
};

}  // namespace isolates::detail
