// Says in words why an isolate has not exited, for an inspection and for a simulation's report.
#pragma once

#include <isolates/actors/inspection/detail/cell_reader.hpp>

#include <boost/assert.hpp>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// Empty for a resource that does not keep its isolate alive. `label(id)` names an isolate.
template <class Label>
std::string describe_resource(resource::role role, isolate_id awaited, Label label) {
    switch (role) {
    case resource::role::port:
        return "an open port";
    case resource::role::timer:
        return "a timer";
    case resource::role::sleep:
        return "async_sleep";
    case resource::role::receive:
    case resource::role::receiving_coroutine:
        return "waits in async_receive";
    case resource::role::request:
        return "waits for a reply from " + label(awaited);
    case resource::role::send:
        return "waits for room in " + label(awaited);
    case resource::role::join:
        return "waits for the exit of " + label(awaited);
    case resource::role::coroutine:
        return "a suspended coroutine";
    case resource::role::other:
        break;
    }
    return {};
}

/// `held_by` and `waits_for` are those of `isolate_info`.
struct keep_alive_reasons {
    void add(bool applies, char const* reason) {
        if (applies) {
            held_by.emplace_back(reason);
        }
    }

    /// Adds the messages that `cell` has not finished with. Returns whether there are any.
    bool add_messages(isolate_cell& cell) {
        std::size_t const before = held_by.size();
        add(cell.has_queued_mail(), "mail in its queue");
        add(has_pending(cell, pending_work::unread), "messages that nobody has received");
        add(has_pending(cell, pending_work::unfinished), "an unfinished handler");
        return held_by.size() != before;
    }

    /// Adds each kind of resource once, with a count. After `most_awaited` different isolates, the
    /// rest are counted together under `label(0)`.
    template <class Label>
    void add_resources(isolate_cell& cell, std::size_t most_awaited, Label label) {
        std::map<std::pair<resource::role, isolate_id>, std::size_t> counts;
        for_each_resource(cell, [&](resource const& each) {
            isolate_id awaited = each.awaited();
            if (awaited != 0 && std::ranges::count(waits_for, awaited) == 0) {
                if (waits_for.size() < most_awaited) {
                    waits_for.push_back(awaited);
                } else {
                    awaited = 0;
                }
            }
            ++counts[{each.current_role(), awaited}];
        });

        for (auto const& [kind, count] : counts) {
            std::string const text = describe_resource(kind.first, kind.second, label);
            if (!text.empty()) {
                held_by.push_back(count == 1 ? text : text + " (" + std::to_string(count) + ')');
            }
        }
    }

    std::vector<std::string> held_by;
    std::vector<isolate_id> waits_for;
};

/// @pre The caller owns the strand.
inline keep_alive_reasons find_keep_alive_reasons(isolate_cell& cell) {
    BOOST_ASSERT(cell_reader::is_owned(cell));
    constexpr std::size_t most_awaited = 10;
    auto const* const supervisor = cell.features().find<supervisor_base>();

    keep_alive_reasons found;
    found.add(cell.awaits_restart(), "waits for its restart");
    found.add(cell.is_paused, "paused");
    found.add_messages(cell);
    found.add_resources(cell, most_awaited, [](isolate_id id) {
        return id != 0 ? describe_isolate(id, {}) : std::string("others");
    });
    found.add(supervisor != nullptr && supervisor->has_children(), "its children");
    found.add(is_internal(cell), "it has not been closed");
    found.add(cell.is_referred_to(), is_child_process(cell)       ? "its process"
                                     : parent_of(cell) != nullptr ? "its supervisor"
                                                                  : "a reference to it");
    found.add(found.held_by.empty() && cell.is_kept_alive(),
              supervisor != nullptr ? "a handle to it" : "pending Asio work");
    return found;
}

}  // namespace isolates::detail
