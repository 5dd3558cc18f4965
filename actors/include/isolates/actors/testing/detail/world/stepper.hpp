// Takes single steps of a simulation.
//
// Whatever an agent posts waits in its outbox, and arrives in later steps of that agent, in the
// order posted. An isolate takes its next event only when its outbox is empty. As far as queues go,
// that is all that two threads can see of each other. Registered names, the closing of a port and
// a port's load bypass the queues, so the outbox is emptied before anyone sees those change. That
// rules out some real orders, but never produces one that threads could not.
#pragma once

#include <isolates/actors/core/detail/simulation_hooks.hpp>
#include <isolates/actors/ports/detail/urgent_mail.hpp>
#include <isolates/actors/testing/detail/world/agents.hpp>
#include <isolates/actors/testing/detail/world/fault_table.hpp>
#include <isolates/actors/testing/detail/world/step_signatures.hpp>
#include <isolates/actors/testing/detail/world/trace_log.hpp>
#include <isolates/actors/testing/detail/world/virtual_clock.hpp>

#include <map>
#include <utility>

namespace isolates::detail {

class stepper : public virtual_clock, public simulation_hooks {
public:
    stepper(isolate_id id_base, trace_log::keeps kept) : agents(id_base), log(kept) {
        one_event_.end_after_each_event();
    }

    /// The cell that owns the test's own ports. It exits at once, and its messages need no turn.
    isolate_cell& test_cell() {
        if (!test_cell_) {
            cell_basics basics{*runtime};
            event_ptr nothing = make_event([] {});
            is_making_test_cell_ = true;
            test_cell_ = new isolate_cell(basics);
            is_own_delivery_ = true;
            test_cell_->start(std::move(nothing));
            is_making_test_cell_ = false;
            test_cell_->run_until_finished();
        }
        return *test_cell_;
    }

    isolate_id assign_id(isolate_cell& cell) noexcept final {
        return is_making_test_cell_ ? 0 : agents.add(cell, current_machine());
    }

    /// The machine of the calling code, which is where its spawns go.
    machine_id current_machine() const noexcept {
        return is_closed_ ? no_machine : agents[sending_agent()].machine;
    }

    machine_id machine_of(isolate_cell const& cell) const noexcept {
        agent_id const id = agent_of(cell);
        return id == test_agent ? no_machine : agents[id].machine;
    }

    /// While it lives, the calling code counts as being on another machine.
    class machine_scope {
    public:
        machine_scope(stepper& steps, machine_id machine) noexcept
            : agents_(steps.agents),
              caller_(steps.sending_agent()),
              outer_(std::exchange(agents_[caller_].machine, machine)) {}

        machine_scope(machine_scope const&) = delete;
        machine_scope& operator=(machine_scope const&) = delete;
        ~machine_scope() { agents_[caller_].machine = outer_; }

    private:
        agent_table& agents_;
        agent_id caller_;
        machine_id outer_;
    };

    bool intercept(isolate_cell& target, lane way, event* posted) noexcept final {
        if (posted == watched_event && posted != nullptr) [[unlikely]] {
            watched_event = nullptr;
            on_watched_event();
        }
        // What an isolate posts to itself takes effect at once, unless it must queue behind mail.
        bool const is_private = target.is_current() && (way != lane::ordinary || !target.is_live());
        if (std::exchange(is_own_delivery_, false) || is_private || is_closed_) {
            return false;
        }
        delivery* const sent = make_delivery();
        sent->target = &target;
        sent->way = way;
        sent->posted = posted;
        if (envelope* const mail = posted != nullptr ? as_envelope(*posted) : nullptr) {
            sent->through = mail->target;
        } else if (keeps_alive(*sent)) {
            target.work_started();
        }
        if (posted != nullptr) {
            posted->set_held_back(true);
        }
        send(*sent);
        return true;
    }

    void trace(isolate_cell const& cell, char const* verb, std::type_info const& object) final {
        log.note(elapsed(), clock_agent, agent_of(cell),
                 [&] { return verb + (' ' + printing::short_name(object)); });
    }

    bool delays_stop_for(isolate_cell const& target) noexcept final {
        agent const& sender = agents[is_closed_ ? test_agent : sending_agent()];
        return sender.stops != 0 && sender.outbox.any_of([&](delivery const& sent) {
            return sent.target == &target && begins_draining(sent);
        });
    }

    bool delays_anything_for(isolate_cell const& target) noexcept final {
        return agents[agent_of(target)].expected != 0;
    }

    void on_direct_effect(isolate_cell const* cause) noexcept final {
        if (!is_closed_) {
            has_bypassed_queues = true;
            empty_outbox(cause != nullptr ? agent_of(*cause) : sending_agent());
        }
    }

    bool refuses_on_arrival(isolate_cell const& owner) const noexcept final {
        return !is_closed_ && !owner.is_current();
    }

    void schedule(runnable& ready) noexcept final {
        if (is_closed_) {
            ready.run_until_finished();
        } else if (arriving_at_ != nullptr && arriving_at_ == &ready) {
            agent_id const id = agent_of(*arriving_at_);
            agents[id].wants_turn = true;
            refresh(id);
        } else if (!is_making_test_cell_) {
            delivery* const sent = make_delivery();
            sent->completion = &ready;
            send(*sent);
        }
    }

    /// Has an isolate take no step before `end`, as if its thread did not run.
    void freeze(agent_id id, time_point end) {
        thaw_alarm& ending = thaws_.try_emplace(id, *this, id).first->second;
        arm(ending, agents[id].is_frozen ? std::max(end, ending.deadline) : end);
        agents[id].is_frozen = true;
        refresh(id);
    }

    void thaw(agent_id id) noexcept {
        if (std::exchange(agents[id].is_frozen, false)) {
            disarm(thaws_.find(id)->second);
            refresh(id);
        }
    }

    runtime_state* runtime = nullptr;  ///< Owns this object.
    agent_table agents;
    trace_log log;
    fault_table faults;
    bool has_bypassed_queues = false;  ///< If so, `exhaustive_order` may miss some orders.

protected:
    /// Called just before `watched_event` is posted.
    virtual void on_watched_event() noexcept = 0;

    event const* watched_event = nullptr;
    step_signatures signatures{agents};
    bool signs_steps = false;  ///< Whether `signatures` follows the steps.

    /// Whether the test has sent something that has not arrived.
    bool test_is_sending() const noexcept { return !agents[test_agent].outbox.empty(); }

    /// The agent whose queue or state the next step of `id` will use.
    agent_id subject_of(agent_id id) noexcept {
        delivery const* const sent = agents[id].outbox.front();
        if (sent == nullptr) {
            return id;
        }
        return sent->target != nullptr ? agent_of(*sent->target) : test_agent;
    }

    /// Returns whether an isolate handled an event.
    bool take_step(agent_id id) noexcept {
        current_scope const outside(nullptr);
        agent_id const outer = std::exchange(acting_, id);
        bool const is_turn = id >= first_isolate_agent && agents[id].outbox.empty();
        ++agents[id].steps;

        if (is_turn) {
            if (signs_steps) {
                signatures.on_turn(id);
            }
            give_turn(id);
        } else if (id == clock_agent) {
            ring_and_deliver();
        } else {
            deliver(id);
        }
        if (id >= first_isolate_agent) {
            finish_step(id);
        }
        acting_ = outer;
        return is_turn;
    }

    /// Makes `id` ready if it has something to deliver, or wants a turn and is not in one.
    void refresh(agent_id id) noexcept {
        agent const& each = agents[id];
        agents.set_ready(id, !each.is_frozen &&
                                 (!each.outbox.empty() || (each.wants_turn && !each.in_turn)));
    }

    agent_id agent_of(isolate_cell const& cell) const noexcept { return agents.of(cell.id()); }

    agent_id sending_agent() const noexcept {
        bool const is_ours = current_cell != nullptr && &current_cell->schedules() == this;
        return is_ours ? agent_of(*current_cell) : acting_;
    }

    void empty_outbox(agent_id id) noexcept {
        while (id != clock_agent && !agents[id].outbox.empty()) {
            has_bypassed_queues = true;
            take_step(id);
        }
        if (id == test_agent) {
            agents.set_ready(id, false);
        }
    }

    /// From here on, nothing waits in an outbox, and nothing has to be kept alive.
    void forget_isolates() noexcept {
        is_closed_ = true;
        agents.clear();
        test_cell_ = nullptr;
    }

private:
    struct thaw_alarm final : alarm {
        thaw_alarm(stepper& steps, agent_id id) noexcept : owner(steps), frozen(id) {}

        void ring() noexcept override { owner.thaw(frozen); }

        stepper& owner;
        agent_id frozen;
    };

    /// Posting can't fail, so a simulation that runs out of memory terminates.
    static delivery* make_delivery() { return new delivery; }

    static envelope* as_envelope(event& posted) noexcept {
        envelope* const mail = posted.summary().mail;
        return mail == &posted ? mail : nullptr;
    }

    /// Whether `sent` counts as outstanding work of its target. The sender's own work may finish
    /// before these arrive, and the target would then exit too early.
    static bool keeps_alive(delivery const& sent) noexcept {
        return sent.way == lane::signal ||
               (sent.way == lane::ordinary && sent.posted->kind() == event_kind::handler);
    }

    static bool begins_draining(delivery const& sent) noexcept {
        return sent.posted != nullptr && sent.posted->begins_draining();
    }

    void send(delivery& sent) noexcept {
        agent_id const sender = sending_agent();
        agents[sender].stops += begins_draining(sent) ? 1U : 0U;
        if (sent.target != nullptr) {
            ++agents[agent_of(*sent.target)].expected;
        }
        agents[sender].outbox.push_back(sent);
        if (signs_steps) {
            signatures.on_send(sent);
        }
        if (sender != clock_agent) {
            refresh(sender);
        }
    }

    void give_turn(agent_id id) noexcept {
        isolate_cell& cell = *agents[id].cell;
        bool const had_exited = cell.has_exited();
        agents[id].wants_turn = false;
        agents[id].in_turn = true;
        bool const yielded = cell.run_turn(one_event_) == turn_result::yielded;
        agents[id].in_turn = false;
        agents[id].wants_turn |= yielded;

        if (!had_exited && cell.has_exited()) {
            log.note(elapsed(), clock_agent, id, [&] {
                exit_notice const notice = exit_notice_of(cell);
                return notice.reason == exit_reason::normal  ? "exits"
                       : notice.reason == exit_reason::error ? "fails: " + printable(notice.detail)
                                                             : "is killed";
            });
        }
    }

    void finish_step(agent_id id) noexcept {
        if (!agents[id].outbox.empty()) {
            return;
        }
        // Parking is invisible to other agents, so a step for it would only multiply the orders.
        if (agents[id].wants_turn && !agents[id].in_turn && agents[id].cell->would_just_park()) {
            give_turn(id);
        }
        if (signs_steps && !agents[id].wants_turn) {
            signatures.on_rest(id);
        }
        agents.set_ready(id, false);
        refresh(id);
    }

    void ring_and_deliver() noexcept {
        signatures.on_alarm();
        ring_next_alarm();
        while (delivery const* const due = agents[clock_agent].outbox.front()) {
            if (must_follow_own_mail(*due)) {
                agents[agent_of(*due->target)].outbox.push_back(*agents[clock_agent].outbox.pop());
            } else {
                deliver(clock_agent);
            }
        }
        agents.set_ready(clock_agent, false);
    }

    /// A timer must not overtake what its isolate sent to itself, perhaps before it set the timer.
    bool must_follow_own_mail(delivery const& due) noexcept {
        if (due.target == nullptr || due.through || due.target == test_cell_) {
            return false;
        }
        return agents[agent_of(*due.target)].outbox.any_of(
            [&](delivery const& sent) { return sent.target == due.target; });
    }

    void deliver(agent_id sender) noexcept {
        owner_ptr<delivery> const sent(agents[sender].outbox.pop());
        agents[sender].stops -= begins_draining(*sent) ? 1U : 0U;
        agent_id const receiver = sent->target != nullptr ? agent_of(*sent->target) : test_agent;
        if (sent->target != nullptr) {
            --agents[receiver].expected;
        }
        if (signs_steps) {
            signatures.on_arrival(sender, receiver, *sent);
        }
        if (sent->completion != nullptr) {
            log.note(elapsed(), sender, test_agent,
                     [&] { return std::string(sender == clock_agent ? "times out" : "answers"); });
            acting_ = test_agent;
            sent->completion->run_turn(one_event_);
            acting_ = sender;
        } else if (sent->through) {
            deliver_message(sender, *sent);
        } else {
            if (keeps_alive(*sent)) {
                // Inside the target, `work_finished` posts no wake-up. `arrive` wakes it anyway.
                current_scope const inside(sent->target);
                sent->target->work_finished();
            }
            note_arrival(sender, *sent, "");
            arrive(*sent);
        }
    }

    void deliver_message(agent_id sender, delivery& sent) noexcept {
        auto& mail = static_cast<envelope&>(*sent.posted);
        agent_id const owner = agent_of(*sent.target);
        // A draining port waits for its own isolate's messages, and for those that it has counted.
        bool const is_awaited = sender == owner || mail.weight != 0;
        if (mail.is_void || sent.through->is_closed() ||
            (!sent.through->is_open() && !is_awaited)) {
            if (mail.caller() != nullptr && sender != owner) {
                empty_outbox(owner);  // The caller is about to learn of the closing.
            }
            note_arrival(sender, sent, " (the port is closed)");
            envelope::reject(envelope_ptr(&mail), *sent.target, error::closed);
            return;
        }
        // Only a message that has already been delayed comes from the clock.
        using verdict = fault_table::verdict;
        verdict const fate = sender == clock_agent ? verdict::passes : faults.apply(mail, *this);
        note_arrival(sender, sent,
                     fate == verdict::passes    ? ""
                     : fate == verdict::dropped ? " (dropped)"
                                                : " (delayed)");

        if (fate == verdict::passes) {
            sent.target == test_cell_ ? mail.run() : arrive(sent);
        }
    }

    void note_arrival(agent_id sender, delivery const& sent, char const* remark) noexcept {
        log.note(elapsed(), sender, agent_of(*sent.target), [&] {
            return sent.way == lane::spawn  ? std::string("spawn")
                   : sent.posted != nullptr ? log.describe(*sent.posted) + remark
                                            : std::string();
        });
    }

    void arrive(delivery const& sent) noexcept {
        isolate_cell& target = *sent.target;
        isolate_cell* const outer = std::exchange(arriving_at_, &target);
        is_own_delivery_ = sent.way != lane::spawn;
        if (sent.posted != nullptr) {
            sent.posted->set_held_back(false);
        }
        switch (sent.way) {
        case lane::ordinary:
            if (envelope* const mail = as_envelope(*sent.posted);
                mail != nullptr && mail->is_urgent) {
                overtake(*mail);
            } else {
                target.post(*sent.posted);
            }
            break;
        case lane::control:
            target.post_control(*sent.posted);
            break;
        case lane::signal:
            target.nudge();
            break;
        case lane::spawn:
            schedule(target);
            break;
        }
        arriving_at_ = outer;
    }

    std::map<agent_id, thaw_alarm> thaws_;
    time_slice one_event_;
    cell_ref test_cell_;
    isolate_cell* arriving_at_ = nullptr;
    agent_id acting_ = test_agent;  // Who is sending, unless the sender is an isolate.
    bool is_own_delivery_ = false;  // `intercept` must let the next event through.
    bool is_making_test_cell_ = false;
    bool is_closed_ = false;
};

}  // namespace isolates::detail
