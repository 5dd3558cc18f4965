#pragma once

#include <isolates/actors/testing/detail/orders/order.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace isolates::detail {

/// Every ready agent is equally likely at every step, so every order has a chance.
class uniform_order final : public order {
public:
    explicit uniform_order(std::uint64_t seed) noexcept : random_(seed) {}

    std::size_t choose(std::span<agent_id const> ready) override {
        return ready.size() == 1 ? 0 : random_.below(ready.size());
    }

private:
    random_bits random_;
};

/// Probabilistic concurrency testing (PCT): the ready agent of the highest random priority runs,
/// and at a few random choices it drops below all others. This finds bugs that need one agent to be
/// held back for long, which uniform choices almost never do.
class priority_order final : public order {
public:
    static constexpr std::size_t most_changes = 4;

    /// `length` is about how many real choices a run has.
    void restart(std::uint64_t seed, std::size_t changes, std::size_t length) {
        random_ = random_bits(seed);
        priorities_.clear();
        choices_ = 0;
        lowest_ = 0;
        for (std::size_t i = 0; i < most_changes; ++i) {
            change_at_[i] = i < changes ? 1 + random_.below(length + 1) : 0;
        }
    }

    std::size_t choices() const noexcept { return choices_; }

    std::size_t choose(std::span<agent_id const> ready) override {
        if (ready.size() == 1) {
            return 0;
        }
        if (++choices_ > most_unfair_choices) {
            return random_.below(ready.size());
        }
        if (std::find(change_at_.begin(), change_at_.end(), choices_) != change_at_.end()) {
            priority_of(ready[highest(ready)]) = --lowest_;
        }
        return highest(ready);
    }

private:
    std::int64_t& priority_of(agent_id agent) {
        while (priorities_.size() <= agent) {
            priorities_.push_back(static_cast<std::int64_t>(random_.next() >> 1));
        }
        return priorities_[agent];
    }

    std::size_t highest(std::span<agent_id const> ready) {
        auto const priority = [this](agent_id agent) { return priority_of(agent); };
        return static_cast<std::size_t>(std::ranges::max_element(ready, {}, priority) -
                                        ready.begin());
    }

    random_bits random_{0};
    std::vector<std::int64_t> priorities_;
    std::array<std::size_t, most_changes> change_at_{};
    std::size_t choices_ = 0;
    std::int64_t lowest_ = 0;
};

}  // namespace isolates::detail
