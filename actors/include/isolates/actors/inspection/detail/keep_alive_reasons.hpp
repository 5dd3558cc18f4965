#pragma once

#include <isolates/actors/inspection/detail/mail_count.hpp>
#include <isolates/actors/inspection/detail/resource_text.hpp>
#include <isolates/actors/supervision/detail/supervised_child.hpp>

#include <map>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// See the members of `isolate_info` that have these names.
struct keep_alive_reasons {
    std::vector<std::string> held_by;
    std::vector<isolate_id> waits_for;
};

inline void add_resources(keep_alive_reasons& found, isolate_cell& cell) {
    constexpr std::size_t most_awaited = 10;
    std::map<std::pair<resource::role, isolate_id>, std::size_t> counts;
    for_each_resource(cell, [&](resource const& each) {
        isolate_id awaited = each.awaited();
        if (awaited != 0 && std::ranges::count(found.waits_for, awaited) == 0) {
            if (found.waits_for.size() < most_awaited) {
                found.waits_for.push_back(awaited);
            } else {
                awaited = 0;
            }
        }
        ++counts[{each.current_role(), awaited}];
    });

    auto const label = [](isolate_id id) {
        return id != 0 ? describe_isolate(id, {}) : std::string("others");
    };
    for (auto const& [kind, count] : counts) {
        if (std::string text = describe_resource(kind.first, kind.second, label); !text.empty()) {
            found.held_by.push_back(count == 1 ? text : text + " (" + std::to_string(count) + ')');
        }
    }
}

/// @pre The caller owns the strand.
inline keep_alive_reasons find_keep_alive_reasons(isolate_cell& cell) {
    keep_alive_reasons found;
    auto const add = [&](bool applies, char const* reason) {
        if (applies) {
            found.held_by.emplace_back(reason);
        }
    };
    auto const* const supervisor = cell.features().find<supervisor_base>();

    add(cell.awaits_restart(), "waits for its restart");
    add(cell.is_paused, "paused");
    add(cell.has_queued_mail(), "mail in its queue");
    add(has_pending(cell, pending_work::unread), "messages that nobody has received");
    add(has_pending(cell, pending_work::unfinished), "an unfinished handler");
    add_resources(found, cell);
    add(supervisor != nullptr && supervisor->has_children(), "its children");
    add(is_internal(cell), "it has not been closed");
    add(cell.is_referred_to(), is_child_process(cell)       ? "its process"
                               : parent_of(cell) != nullptr ? "its supervisor"
                                                            : "a reference to it");
    add(found.held_by.empty() && cell.is_kept_alive(),
        supervisor != nullptr ? "a handle to it" : "pending Asio work");
    return found;
}

}  // namespace isolates::detail
