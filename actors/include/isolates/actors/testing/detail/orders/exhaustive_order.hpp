// A depth-first search of all orders, with dynamic partial-order reduction and sleep sets.
//
// Steps of different agents on different subjects commute, so only one of their orders is tried.
// After each run, every two steps on one subject that nothing else had ordered are a race, and the
// search comes back to before the first, to try an agent that leads to the second. An agent that
// has been tried there sleeps in the later branches, until a step touches its subject.
#pragma once

#include <isolates/actors/testing/detail/orders/order.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

namespace isolates::detail {

class exhaustive_order final : public order {
public:
    bool is_complete() const noexcept { return state_ == state::complete; }
    bool is_searching() const noexcept { return state_ == state::searching; }

    std::size_t choose(std::span<agent_id const> ready) override {
        if (!is_searching() || is_redundant_) {
            return 0;
        }
        agent_set enabled = 0;
        for (agent_id const agent : ready) {
            enabled |= agent < most_agents ? only(agent) : 0;
        }
        bool const is_new = depth_ == path_.size();
        if (static_cast<std::size_t>(std::popcount(enabled)) != ready.size() ||
            depth_ == most_steps || (!is_new && path_[depth_].enabled != enabled)) {
            state_ = state::given_up;  // The scenario is too big, or does not repeat itself.
            return 0;
        }
        if (is_new && !extend(ready, enabled)) {
            is_redundant_ = true;
            return 0;
        }
        return place_of(path_[depth_++].taken.agent, ready);
    }

    void on_step(step taken) override {
        if (is_searching() && !is_redundant_) {
            state_ = taken.subject < most_agents ? state_ : state::given_up;
            path_[depth_ - 1].taken = taken;
            path_[depth_ - 1].subjects[taken.agent] = static_cast<std::uint8_t>(taken.subject);
        }
    }

    /// Prepares the next run.
    void end_run() {
        if (!is_searching()) {
            return;
        }
        path_.resize(std::exchange(depth_, 0));
        is_redundant_ = false;
        note_races();

        for (; !path_.empty(); path_.pop_back()) {
            node& last = path_.back();
            last.asleep |= only(last.taken.agent);
            if (agent_set const left = last.to_try & last.enabled & ~last.asleep) {
                last.taken.agent = static_cast<agent_id>(std::countr_zero(left));
                return;
            }
        }
        state_ = state::complete;
    }

private:
    using agent_set = std::uint32_t;

    static constexpr std::size_t most_agents = 32;
    static constexpr std::size_t most_steps = 1000;

    enum class state { searching, complete, given_up };

    /// For each agent, one more than the position of its last step that comes before.
    using vector_clock = std::array<std::uint16_t, most_agents>;

    struct node {
        step taken{};
        agent_set enabled = 0;
        agent_set to_try = 0;
        agent_set asleep = 0;
        std::array<std::uint8_t, most_agents> subjects{};  // Of the sleepers' next steps.
        vector_clock past{};
    };

    static agent_set only(agent_id agent) noexcept { return agent_set{1} << agent; }

    /// Returns false if every way on from here has been covered by an earlier run.
    bool extend(std::span<agent_id const> ready, agent_set enabled) {
        node added{.enabled = enabled};
        if (!path_.empty() && path_.back().taken.subject != clock_agent) {
            node const& parent = path_.back();
            added.subjects = parent.subjects;
            for (agent_set left = parent.asleep & ~only(clock_agent); left != 0; left &= left - 1) {
                auto const sleeper = static_cast<agent_id>(std::countr_zero(left));
                added.asleep |=
                    parent.subjects[sleeper] != parent.taken.subject ? only(sleeper) : 0;
            }
        }
        agent_set const awake = enabled & ~added.asleep;
        if (awake == 0) {
            return false;
        }

        // The test goes last, for it may end the run, and steps not taken show no races.
        agent_set const preferred = awake != only(test_agent) ? awake & ~only(test_agent) : awake;
        added.taken.agent = *std::find_if(ready.begin(), ready.end(), [&](agent_id agent) {
            return (preferred & only(agent)) != 0;
        });
        path_.push_back(added);
        return true;
    }

    void note_races() {
        vector_clock last_by{};
        vector_clock last_on{};
        std::size_t since_clock = 0;

        for (std::size_t now = 0; now < path_.size(); ++now) {
            node& current = path_[now];
            auto const [agent, subject] = current.taken;

            // Time affects every step, and in another order the alarm may be set while there is
            // work left for it to overtake. So everything is tried before the clock is ready.
            if ((current.enabled & only(clock_agent)) != 0) {
                for (std::size_t i = since_clock; i <= now; ++i) {
                    path_[i].to_try = path_[i].enabled;
                }
                since_clock = now + 1;
            }
            if (subject == clock_agent) {
                last_on = {};
            }

            current.past = last_by[agent] != 0 ? path_[last_by[agent] - 1U].past : vector_clock{};
            if (std::size_t const rival = last_on[subject]; rival != 0) {
                if (!comes_before(rival - 1, current)) {
                    reverse(rival - 1, current, now);
                }
                for (std::size_t i = 0; i < most_agents; ++i) {
                    current.past[i] = std::max(current.past[i], path_[rival - 1].past[i]);
                }
            }
            current.past[agent] = last_by[agent] = last_on[subject] =
                static_cast<std::uint16_t>(now + 1);
        }
    }

    bool comes_before(std::size_t position, node const& later) const noexcept {
        return later.past[path_[position].taken.agent] > position;
    }

    /// Has the search try, in place of step `first`, the earliest step that `second` depends on.
    void reverse(std::size_t first, node const& second, std::size_t end) {
        std::size_t lead = first + 1;
        while (lead < end && !comes_before(lead, second)) {
            ++lead;
        }
        path_[first].to_try |= only(path_[lead].taken.agent);
    }

    std::vector<node> path_;
    std::size_t depth_ = 0;
    state state_ = state::searching;
    bool is_redundant_ = false;
};

}  // namespace isolates::detail
