// A coverage-guided order, like a fuzzer's. It follows each message to its handler and each request
// to its reply, and prefers arrivals that earlier runs have not tried.
//
// In a protocol of requests, few steps matter: those that put a request in a queue. Random choices
// at all the other steps only scatter a client's requests evenly. This order chooses between round
// trips instead, and takes an arrival that no earlier run has had after the same history, if it
// can.
#pragma once

#include <isolates/actors/testing/detail/orders/order.hpp>

#include <algorithm>
#include <array>
#include <bitset>
#include <vector>

namespace isolates::detail {

class coverage_order final : public order {
public:
    /// Keeps `tried_` and `subjects_`, which tell what earlier runs have covered.
    void restart(std::uint64_t seed) noexcept {
        random_ = random_bits(seed);
        agents_.clear();
        last_ = {test_agent, test_agent};
        choices_ = 0;
    }

    std::size_t choose(std::span<agent_id const> ready) override {
        if (ready.size() == 1) {
            return 0;
        }
        if (++choices_ > most_unfair_choices) {
            return random_.below(ready.size());
        }
        // The test goes first, so that all whom it spawns take part.
        if (std::size_t const test = place_of(test_agent, ready); test != ready.size()) {
            return test;
        }
        std::size_t const next = place_of(last_.subject, ready);
        return next != ready.size() && follows_last_step() ? next : choose_untried(ready);
    }

    void on_step(step taken) override {
        last_ = taken;
        state_of(std::max(taken.agent, taken.subject));
        agent_state& actor = agents_[taken.agent];
        agent_state& subject = agents_[taken.subject];
        subjects_[actor.history % subjects_.size()] = taken.subject;

        if (taken.agent != taken.subject) {
            subject.has_reply = actor.woken_by == taken.subject && !actor.has_reply;
            subject.woken_by = taken.agent;
            subject.history = joined(subject.history, actor.history);
        }
        actor.history = random_bits::mix(actor.history);
    }

private:
    struct agent_state {
        std::uint64_t history = 0;  // A hash of all steps that led to this state.
        agent_id woken_by = test_agent;
        bool has_reply = false;  // The last arrival came from an agent that this one had woken.
    };

    static std::uint64_t joined(std::uint64_t receiver, std::uint64_t sender) noexcept {
        return random_bits::mix(3 * receiver + sender);
    }

    agent_state& state_of(agent_id agent) {
        while (agents_.size() <= agent) {
            agents_.push_back({random_bits::mix(agents_.size() + 1)});
        }
        return agents_[agent];
    }

    /// After a round trip, the same client begins its next one half of the time.
    bool follows_last_step() {
        if (last_.agent < first_isolate_agent) {
            return false;
        }
        return last_.agent != last_.subject || !state_of(last_.agent).has_reply ||
               random_.below(2) == 0;
    }

    std::size_t choose_untried(std::span<agent_id const> ready) {
        std::size_t best = 0;
        std::uint64_t best_score = 0;
        for (std::size_t i = 0; i < ready.size(); ++i) {
            std::uint64_t const bonus = tried_[next_arrival(ready[i])] ? 0 : std::uint64_t{1} << 63;
            if (std::uint64_t const score = bonus | random_.next() >> 1; score > best_score) {
                best = i;
                best_score = score;
            }
        }
        tried_.set(next_arrival(ready[best]));
        return best;
    }

    /// The place in `tried_` of an agent's next step.
    std::size_t next_arrival(agent_id agent) {
        std::uint64_t const sender = state_of(agent).history;
        std::uint64_t const receiver = state_of(subjects_[sender % subjects_.size()]).history;
        return static_cast<std::size_t>(joined(receiver, sender) % tried_.size());
    }

    random_bits random_{0};
    std::vector<agent_state> agents_;
    step last_{};
    std::size_t choices_ = 0;

    // Both are hash tables whose collisions merely make a choice less well informed.
    std::array<agent_id, 4096> subjects_{};  // Where an agent with some history went next.
    std::bitset<65'536> tried_;
};

}  // namespace isolates::detail
