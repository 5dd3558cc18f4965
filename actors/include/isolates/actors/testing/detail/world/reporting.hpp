// Finds what a simulation's report says. There is one thread, so any isolate may be read at once.
#pragma once

#include <isolates/actors/inspection/detail/keep_alive_reasons.hpp>
#include <isolates/actors/testing/detail/world/agents.hpp>
#include <isolates/actors/testing/report.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace isolates::detail {

inline testing::live_isolate describe_live_isolate(agent_table const& agents, agent_id id) {
    agent const& described = agents[id];
    isolate_cell& cell = *described.cell;

    keep_alive_reasons found;
    found.add(cell.is_paused, "paused");
    found.add(described.is_frozen, "frozen");
    found.add(described.in_turn, "in a long handler");
    found.add(!described.outbox.empty(), "still sending");
    bool has_work = found.add_messages(cell) || described.in_turn || !described.outbox.empty();
    found.add_resources(cell, SIZE_MAX,
                        [&](isolate_id awaited) { return agents.label(agents.of(awaited)); });
    found.add(cell.is_referred_to(), "a reference to it");
    found.add(found.held_by.empty() && cell.is_kept_alive(), "pending Asio work");

    for_each_resource(cell, [&](resource const& each) {
        has_work |= each.current_role() == resource::role::request;
    });
    return {cell.id(), agents.label(id), std::move(found.held_by), has_work};
}

/// Adds each cycle of isolates that wait for each other, unless `cycles` has it already. This is a
/// depth-first search; a recursive one would overflow the stack on a long chain of waits.
inline void find_wait_cycles(agent_table const& agents, std::vector<std::string>& cycles) {
    enum class search_state { unseen, on_path, done };
    struct path_entry {
        agent_id waiter;
        std::vector<agent_id> awaited;
    };
    std::vector<search_state> states(agents.end_id());
    std::vector<path_entry> path;

    auto const enter = [&](agent_id id) {
        if (states[id] == search_state::on_path) {
            std::string text;
            auto const first = std::ranges::find(path, id, &path_entry::waiter);
            for (auto each = first; each != path.end(); ++each) {
                text += agents.label(each->waiter) + " -> ";
            }
            text += agents.label(id);
            if (std::ranges::count(cycles, text) == 0) {
                cycles.push_back(std::move(text));
            }
        } else if (states[id] == search_state::unseen && id >= first_isolate_agent) {
            states[id] = search_state::on_path;
            path.push_back({id, {}});
            for_each_resource(*agents[id].cell, [&](resource const& each) {
                if (each.awaited() != 0) {
                    path.back().awaited.push_back(agents.of(each.awaited()));
                }
            });
        }
    };

    for (agent_id id = first_isolate_agent; id < agents.end_id(); ++id) {
        for (enter(id); !path.empty();) {
            if (path_entry& last = path.back(); last.awaited.empty()) {
                states[last.waiter] = search_state::done;
                path.pop_back();
            } else {
                agent_id const next = last.awaited.back();
                last.awaited.pop_back();
                enter(next);
            }
        }
    }
}

/// The agents that took most steps, as a phrase.
inline std::string describe_busiest(agent_table const& agents) {
    std::multimap<std::size_t, agent_id, std::greater<>> by_steps;
    for (agent_id id = first_isolate_agent; id < agents.end_id(); ++id) {
        by_steps.emplace(agents[id].steps, id);
    }
    std::string text;
    std::size_t shown = 0;
    for (auto const& [steps, id] : by_steps) {
        if (shown++ == 5 || steps * 100 < by_steps.begin()->first) {
            break;
        }
        text += (text.empty() ? "" : ", ") + agents.label(id) + " (" + std::to_string(steps) +
                " steps)";
    }
    return text;
}

}  // namespace isolates::detail
