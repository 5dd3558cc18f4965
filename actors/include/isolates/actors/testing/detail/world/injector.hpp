// Asks a search what should go wrong, and does it: choices, allowed faults, and stalls that make a
// request time out.
#pragma once

#include <isolates/actors/testing/detail/orders/choice.hpp>
#include <isolates/actors/testing/detail/world/allowed_fault.hpp>
#include <isolates/actors/testing/detail/world/stepper.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace isolates::detail {

class injector : public stepper {
public:
    /// With no `choices`, nothing goes wrong. Timeouts up to `longest_raced` may meet a stall.
    injector(isolate_id id_base, trace_log::keeps kept, chooser* choices, duration longest_raced)
        : stepper(id_base, kept), choices_(choices), longest_raced_(longest_raced) {}

    /// One of `count` ways to go on, of which zero is the harmless one. Only a search gives others.
    std::size_t choose_among(std::string_view label, std::size_t count) {
        std::size_t const answer = ask(label, count, 0);
        if (answer != 0) {
            log.note_fault(elapsed(), sending_agent(), [&] {
                return std::string(label) + (count > 2 ? " (" + std::to_string(answer) + ')' : "");
            });
        }
        return answer;
    }

    void allow(std::shared_ptr<allowed_fault> fault) {
        if (choices_ != nullptr) {
            std::erase_if(allowed_, [](auto const& each) { return each->calls_left == 0; });
            allowed_.push_back(std::move(fault));
            signs_steps = true;
        }
    }

    /// Puts a fault that the test causes into the trace.
    void note_fault(std::string_view what) {
        log.note_fault(elapsed(), test_agent, [&] { return std::string(what); });
    }

    /// A run has one such race at most, so that a program which tries twice gets through.
    void on_timeout_set(event const& reply, isolate_id awaited, duration timeout) final {
        if (has_raced_ || timeout.as_ticks() > longest_raced_.as_ticks()) {
            return;
        }
        race_ = {sending_agent(), timeout, overrun.after(timeout.after(now()))};
        if (race_.end > horizon_) {
            return;
        }
        enum { in_time, late_reply, late_handler, outcomes };
        agent_id const handler = agents.of(awaited);
        std::size_t const outcome = ask("a timeout", outcomes, signatures.role_of(handler));
        has_raced_ = outcome != in_time;
        if (outcome == late_reply) {
            watched_event = &reply;
        } else if (outcome == late_handler) {
            stall(handler);
        }
    }

protected:
    /// Lets the search strike with each allowed fault. A fault may open and close windows.
    void offer_faults() {
        if (!signs_steps) {
            return;
        }
        signature const step = signatures.latest();
        for (std::size_t i = 0; i < allowed_.size(); ++i) {
            allowed_fault const& fault = *allowed_[i];
            choice const asked{fault.label, fault.topic, combine(fault.topic, step), 2,
                               choice_type::fault};
            if (fault.calls_left != 0 && choices_->answer(asked) != 0) {
                strike(allowed_[i]);
            }
        }
    }

    /// Whether it is a request or a reply that a stall of the search's own making has made late.
    bool is_lost_by_stall(dead_letter const& lost) const noexcept {
        return has_raced_ &&
               (lost.reason == error::timed_out ||
                (lost.reason == error::died && agents.of(lost.target) == race_.asker));
    }

    /// The test goes on, and may expect that whatever needs no time gets done.
    void end_stall() noexcept {
        if (stalled_ != test_agent) {
            thaw(std::exchange(stalled_, test_agent));
        }
    }

    void stop_injecting() noexcept {
        choices_ = nullptr;
        watched_event = nullptr;
        stalled_ = test_agent;
        allowed_.clear();
    }

    time_point horizon_;  ///< Of the call that is driving the simulation.

private:
    /// How far a stall goes past the deadline.
    static constexpr duration overrun = std::chrono::milliseconds(1);

    struct timeout_race {
        agent_id asker = test_agent;
        duration timeout{};
        time_point end{};
    };

    std::size_t ask(std::string_view label, std::size_t count, signature circumstances) {
        if (choices_ == nullptr || count < 2) {
            return 0;
        }
        signature const topic = hash_label(label);
        signature const asker = combine(signatures.role_of(sending_agent()), circumstances);
        return choices_->answer({label, topic, combine(combine(topic, count), asker), count,
                                 is_striking_ ? choice_type::parameter : choice_type::plain});
    }

    /// Takes a copy, because the fault may close its own window.
    void strike(std::shared_ptr<allowed_fault> const fault) {
        --fault->calls_left;
        ++fault->calls;
        note_fault(fault->label);
        std::function<void()> call = std::exchange(fault->strike, nullptr);
        is_striking_ = true;
        call();
        is_striking_ = false;
        if (fault->calls_left != 0) {
            fault->strike = std::move(call);
        }
        empty_outbox(test_agent);
    }

    void on_watched_event() noexcept final { stall(sending_agent()); }

    /// The whole isolate stalls, since its reply must stay in order with all else that it sends.
    void stall(agent_id slow) {
        if (slow < first_isolate_agent || slow == race_.asker || agents[slow].is_frozen ||
            race_.end <= now() || race_.end > horizon_) {
            return;
        }
        stalled_ = slow;
        freeze(slow, race_.end);
        log.note_fault(elapsed(), slow, [&] {
            return "stalls past the timeout of " + printing::time_text(race_.timeout) + " that " +
                   agents.label(race_.asker) + " has set";
        });
    }

    chooser* choices_;
    duration longest_raced_;
    std::vector<std::shared_ptr<allowed_fault>> allowed_;
    timeout_race race_;
    agent_id stalled_ = test_agent;
    bool has_raced_ = false;
    bool is_striking_ = false;
};

}  // namespace isolates::detail
