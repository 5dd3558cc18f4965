#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/shutdown/detail/stop_roles.hpp>
#include <isolates/actors/testing/detail/orders/choice.hpp>
#include <isolates/actors/testing/detail/orders/order.hpp>
#include <isolates/actors/testing/print.hpp>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace isolates::detail {

/// Something that an agent has sent, and that has not arrived yet.
struct delivery : recycled {
    delivery* next = nullptr;
    isolate_cell* target = nullptr;  // Null for a completion that runs outside the isolates.
    lane way = lane::ordinary;
    event* posted = nullptr;
    runnable* completion = nullptr;
    port_ref through;  // Keeps a message's port alive, as its sender would on real threads.
};

/// Which simulated machine an isolate is on.
using machine_id = std::uint32_t;
inline constexpr machine_id no_machine = 0;

struct agent {
    cell_ref cell;  // Null for the test and the clock.
    job_queue<delivery> outbox;
    std::size_t stops = 0;     // How many deliveries in `outbox` are stop requests.
    std::size_t expected = 0;  // How many deliveries are on their way to this agent.
    std::size_t steps = 0;
    std::size_t place = 0;  // The position in the ready list plus one, or zero if not ready.
    machine_id machine = no_machine;
    bool has_crashed = false;  // With its machine.
    bool wants_turn = false;
    bool is_frozen = false;
    bool in_turn = false;  // Its handler is on the stack, perhaps waiting at a checkpoint.
};

/// A simulation's agents, and which of them can take a step.
class agent_table {
public:
    explicit agent_table(isolate_id id_base) : id_base_(id_base) {
        all_.reserve(16);
        all_.resize(first_isolate_agent);
        ready_.reserve(64);
    }

    /// The reference lasts until the next spawn.
    agent& operator[](agent_id id) noexcept { return all_[id]; }
    agent const& operator[](agent_id id) const noexcept { return all_[id]; }

    agent_id end_id() const noexcept { return static_cast<agent_id>(all_.size()); }

    isolate_id add(isolate_cell& cell, machine_id machine) {
        agent& added = all_.emplace_back();
        added.cell = &cell;
        added.machine = machine;
        return id_base_ + (all_.size() - first_isolate_agent);
    }

    /// Returns `test_agent` for an id that does not belong to this simulation.
    agent_id of(isolate_id id) const noexcept {
        isolate_id const index = id - id_base_ - 1;
        return index < all_.size() - first_isolate_agent
                   ? static_cast<agent_id>(index) + first_isolate_agent
                   : test_agent;
    }

    /// The same name always gives the same id.
    machine_id machine_named(std::string const& name) {
        auto const index = std::ranges::find(machines_, name) - machines_.begin();
        if (static_cast<std::size_t>(index) == machines_.size()) {
            machines_.push_back(name);
        }
        return static_cast<machine_id>(index) + 1;
    }

    /// @pre `machine` is not `no_machine`.
    std::string const& name_of(machine_id machine) const noexcept { return machines_[machine - 1]; }

    /// An isolate's machine, its name or else its actor's class, and its number.
    std::string label(agent_id id) const {
        if (id < first_isolate_agent) {
            return id == test_agent ? "test" : "clock";
        }
        isolate_cell const& cell = *all_[id].cell;
        std::string name = printable(cell.name());
        if (name.empty()) {
            std::string const type = printing::short_name(typeid(cell));
            std::size_t const open = type.find('<');
            std::size_t const last = type.find_last_not_of(' ', type.rfind('>') - 1);
            name = open != std::string::npos ? type.substr(open + 1, last - open)
                   : is_parent(cell)         ? "supervisor"
                                             : "isolate";
        }
        if (all_[id].machine != no_machine) {
            name = printable(name_of(all_[id].machine)) + '/' + name;
        }
        return name + '#' + std::to_string(id - first_isolate_agent + 1);
    }

    bool is_ready(agent_id id) const noexcept { return all_[id].place != 0; }

    std::span<agent_id const> ready() const noexcept {
        return {ready_.data() + front_, ready_.size() - front_};
    }

    /// An agent that becomes ready goes to the back.
    void set_ready(agent_id id, bool can_step) {
        if (can_step && !is_ready(id)) {
            ready_.push_back(id);
            all_[id].place = ready_.size();
        } else if (!can_step && is_ready(id)) {
            remove(id);
        }
    }

    void clear() noexcept { all_.resize(first_isolate_agent); }

private:
    /// Moves the first ready agent into the gap, so that a removal takes constant time.
    void remove(agent_id id) {
        agent_id const moved = ready_[front_++];
        ready_[all_[id].place - 1] = moved;
        all_[moved].place = all_[id].place;
        all_[id].place = 0;

        if (front_ >= 32 && 2 * front_ >= ready_.size()) {
            ready_.erase(ready_.begin(), ready_.begin() + static_cast<std::ptrdiff_t>(front_));
            for (agent_id const each : ready_) {
                all_[each].place -= front_;
            }
            front_ = 0;
        }
    }

    isolate_id id_base_;
    std::vector<agent> all_;
    std::vector<std::string> machines_;
    std::vector<agent_id> ready_;  // The entries before `front_` are stale.
    std::size_t front_ = 0;
};

}  // namespace isolates::detail
