// Tells which steps are alike: those in which the same kind of isolate handles or sends the same
// type of event. A search then sees a thousand heartbeats as one kind of moment, and can give a
// step that happens only once as much attention as all of them.
#pragma once

#include <isolates/actors/testing/detail/orders/choice.hpp>
#include <isolates/actors/testing/detail/world/agents.hpp>

#include <cstdint>
#include <typeinfo>
#include <vector>

namespace isolates::detail {

class step_signatures {
public:
    explicit step_signatures(agent_table const& agents) noexcept : agents_(agents) {}

    /// Of the last step.
    signature latest() const noexcept { return combine(step_, last_sent_); }

    /// An isolate's class, machine and name. Numbers don't count, as in `session-17`.
    signature role_of(agent_id id) {
        if (id < first_isolate_agent) {
            return id;
        }
        signature& role = state_of(id).role;
        if (role == 0) {
            isolate_cell const& cell = *agents_[id].cell;
            role = combine(of(typeid(cell)), agents_[id].machine);
            for (char const letter : cell.name()) {
                bool const is_digit = letter >= '0' && letter <= '9';
                role = is_digit ? role : combine(role, static_cast<unsigned char>(letter));
            }
        }
        return role;
    }

    void on_turn(agent_id id) {
        signature const role = role_of(id);
        agent_state& own = state_of(id);
        step_ = combine(role, own.handled < own.arrivals.size() ? own.arrivals[own.handled++] : 0);
        last_sent_ = 0;
    }

    /// A turn need not handle an arrival, so the two are brought in step whenever an isolate rests.
    void on_rest(agent_id id) {
        agent_state& own = state_of(id);
        own.arrivals.clear();
        own.handled = 0;
    }

    void on_send(delivery const& sent) noexcept { last_sent_ = of(sent); }

    void on_arrival(agent_id sender, agent_id receiver, delivery const& sent) {
        signature const arrival = combine(role_of(sender), of(sent));
        step_ = combine(arrival, role_of(receiver));
        last_sent_ = 0;
        if (receiver >= first_isolate_agent) {
            state_of(receiver).arrivals.push_back(arrival);
        }
    }

    void on_alarm() noexcept { step_ = last_sent_ = 0; }

private:
    struct agent_state {
        signature role = 0;  // Zero until it is needed: a new cell is not fully built yet.
        std::vector<signature> arrivals;
        std::size_t handled = 0;
    };

    static signature of(std::type_info const& type) noexcept {
        return reinterpret_cast<std::uintptr_t>(&type);
    }

    static signature of(delivery const& sent) noexcept {
        if (sent.posted == nullptr) {
            return static_cast<signature>(sent.way);
        }
        event& posted = *sent.posted;
        event_summary const summary = posted.summary();
        signature const type = of(summary.mail != nullptr ? summary.mail->type() : typeid(posted));
        return summary.failure != nullptr && *summary.failure ? ~type : type;
    }

    agent_state& state_of(agent_id id) {
        if (states_.size() <= id) {
            states_.resize(agents_.end_id());
        }
        return states_[id];
    }

    agent_table const& agents_;
    std::vector<agent_state> states_;
    signature step_ = 0;
    signature last_sent_ = 0;
};

}  // namespace isolates::detail
