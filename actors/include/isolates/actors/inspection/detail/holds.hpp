#pragma once

#include <isolates/actors/inspection/detail/mail_count.hpp>
#include <isolates/actors/inspection/detail/resident_text.hpp>
#include <isolates/actors/supervision/detail/ward.hpp>

#include <map>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// See the members of `isolate_info` that have these names.
struct holds {
    std::vector<std::string> held_by;
    std::vector<isolate_id> waits_for;
};

inline void add_residents(holds& found, isolate_cell& cell) {
    constexpr std::size_t most_awaited = 10;
    std::map<std::pair<resident::role, isolate_id>, std::size_t> counts;
    cell.for_each_resident([&](resident const& each) {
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
        if (std::string text = describe_resident(kind.first, kind.second, label); !text.empty()) {
            found.held_by.push_back(count == 1 ? text : text + " (" + std::to_string(count) + ')');
        }
    }
}

/// @pre The caller owns the strand.
inline holds find_holds(isolate_cell& cell) {
    holds found;
    auto const add = [&](bool applies, char const* reason) {
        if (applies) {
            found.held_by.emplace_back(reason);
        }
    };
    auto const* const supervisor = cell.features().find<guardian>();

    add(cell.awaits_restart(), "waits for its restart");
    add(cell.is_paused(), "paused");
    add(cell.has_queued_mail(), "mail in its queue");
    add(cell.owes(debt::unread), "messages that nobody has received");
    add(cell.owes(debt::unfinished), "an unfinished handler");
    add_residents(found, cell);
    add(supervisor != nullptr && supervisor->has_children(), "its children");
    add(is_internal(cell), "it has not been closed");
    add(cell.is_referred_to(), is_child_process(cell)    ? "its process"
                               : cell.view.is_supervised ? "its supervisor"
                                                         : "a reference to it");
    add(found.held_by.empty() && cell.is_kept_alive(),
        supervisor != nullptr ? "a handle to it" : "pending Asio work");
    return found;
}

}  // namespace isolates::detail
