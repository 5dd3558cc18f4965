// Reads what a simulation's isolates are waiting for. None of them is running meanwhile.
#pragma once

#include <isolates/actors/inspection/detail/resource_text.hpp>
#include <isolates/actors/testing/detail/world/agents.hpp>
#include <isolates/actors/testing/report.hpp>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace isolates::detail {

inline testing::live_isolate inspect(agents const& all, agent_id id) {
    isolate_cell& cell = *all[id].cell;
    testing::live_isolate seen{cell.id(), all.label(id)};

    auto const add = [&](bool holds, char const* reason, bool is_work) {
        if (holds) {
            seen.held_by.emplace_back(reason);
            seen.has_work |= is_work;
        }
    };
    add(cell.is_paused, "paused", false);
    add(all[id].in_turn, "in a long handler", true);
    add(!all[id].outbox.empty(), "still sending", true);
    add(cell.has_queued_mail(), "mail in its queue", true);
    add(has_pending(cell, pending_work::unread), "messages that nobody has received", true);
    add(has_pending(cell, pending_work::unfinished), "an unfinished handler", true);

    auto const label = [&](isolate_id awaited) { return all.label(all.of(awaited)); };
    std::map<std::string, std::size_t> resources;
    for_each_resource(cell, [&](resource const& each) {
        seen.has_work |= each.current_role() == resource::role::request;
        ++resources[describe_resource(each.current_role(), each.awaited(), label)];
    });
    resources.erase("");
    for (auto const& [reason, count] : resources) {
        seen.held_by.push_back(count == 1 ? reason : reason + " (" + std::to_string(count) + ')');
    }
    add(cell.is_referred_to(), "a reference to it", false);
    add(seen.held_by.empty() && cell.is_kept_alive(), "pending Asio work", false);
    return seen;
}

/// Finds cycles by a depth-first search, without recursion.
class wait_graph {
public:
    explicit wait_graph(agents const& all) : all_(all) {}

    /// Adds each cycle that is not yet in `cycles`.
    void find_cycles(std::vector<std::string>& cycles) {
        for (agent_id id = first_isolate_agent; id < all_.end_id(); ++id) {
            for (enter(id); !path_.empty();) {
                if (path_.back().awaited.empty()) {
                    marks_[path_.back().waiter] = mark::done;
                    path_.pop_back();
                    continue;
                }
                agent_id const next = path_.back().awaited.back();
                path_.back().awaited.pop_back();
                if (marks_[next] == mark::on_path) {
                    add_cycle_from(next, cycles);
                }
                enter(next);
            }
        }
    }

private:
    enum class mark { unseen, on_path, done };

    struct visit {
        agent_id waiter;
        std::vector<agent_id> awaited;
    };

    void enter(agent_id id) {
        if (id < first_isolate_agent || marks_[id] != mark::unseen) {
            return;
        }
        marks_[id] = mark::on_path;
        visit& added = path_.emplace_back(visit{id, {}});
        for_each_resource(*all_[id].cell, [&](resource const& each) {
            if (each.awaited() != 0) {
                added.awaited.push_back(all_.of(each.awaited()));
            }
        });
    }

    void add_cycle_from(agent_id first, std::vector<std::string>& cycles) const {
        std::string text;
        auto each = std::find_if(path_.begin(), path_.end(),
                                 [&](visit const& at) { return at.waiter == first; });
        for (; each != path_.end(); ++each) {
            text += all_.label(each->waiter) + " -> ";
        }
        text += all_.label(first);
        if (std::find(cycles.begin(), cycles.end(), text) == cycles.end()) {
            cycles.push_back(std::move(text));
        }
    }

    agents const& all_;

    std::vector<mark> marks_ = std::vector<mark>(all_.end_id());
    std::vector<visit> path_;
};

/// The agents that took most steps, as a phrase.
inline std::string describe_busiest(agents const& all) {
    std::multimap<std::size_t, agent_id, std::greater<>> by_steps;
    for (agent_id id = first_isolate_agent; id < all.end_id(); ++id) {
        by_steps.emplace(all[id].steps, id);
    }
    std::string text;
    std::size_t shown = 0;
    for (auto const& [steps, id] : by_steps) {
        if (shown++ == 5 || steps * 100 < by_steps.begin()->first) {
            break;
        }
        text +=
            (text.empty() ? "" : ", ") + all.label(id) + " (" + std::to_string(steps) + " steps)";
    }
    return text;
}

}  // namespace isolates::detail
