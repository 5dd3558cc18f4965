// The JSON forms of what an inspection tells. Times are in seconds, and users' text is `printable`.
#pragma once

#include <isolates/actors/core/detail/text.hpp>
#include <isolates/actors/inspection/detail/message_profiler.hpp>
#include <isolates/actors/inspection/detail/type_names.hpp>
#include <isolates/actors/inspection/inspection.hpp>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>

#include <chrono>
#include <sstream>
#include <string>
#include <vector>

namespace isolates::detail::observing {

namespace json = boost::json;

inline constexpr std::size_t longest_name = 200;

inline double seconds_in(std::chrono::duration<double> time) noexcept {
    return time.count();
}

template <class Item>
json::array array_of(std::vector<Item> const& items) {
    return json::array(items.begin(), items.end());
}

inline json::array lines_of(std::string const& text) {
    json::array lines;
    std::istringstream input(text);
    for (std::string line; std::getline(input, line);) {
        lines.emplace_back(printable(line));
    }
    return lines;
}

inline json::object to_json(isolate_info const& one) {
    return {
        {"id", one.id},
        {"name", printable(one.name, longest_name)},
        {"type", printable(one.type, longest_name)},
        {"actor_state", printable(one.actor_state, longest_name)},
        {"group", printable(one.group, longest_name)},
        {"supervisor", one.supervisor},
        {"is_supervisor", one.is_supervisor},
        {"is_internal", one.is_internal},
        {"state", std::string(to_string(one.state))},
        {"mailbox", one.mailbox},
        {"mailbox_is_exact", one.mailbox_is_exact},
        {"capacity", one.capacity},
        {"handled", one.handled},
        {"busy", seconds_in(one.busy)},
        {"longest_handler", seconds_in(one.longest_handler)},
        {"running_for", seconds_in(one.running_for)},
        {"heap", one.heap},
        {"pauses", one.pauses},
        {"restarts", one.restarts},
        {"held_by", array_of(one.held_by)},
        {"waits_for", array_of(one.waits_for)},
    };
}

inline json::object to_json(runtime_metrics const& now) {
    return {
        {"isolates", now.isolates},
        {"threads", now.threads},
        {"dead_letters", now.dead_letters},
        {"refused_control", now.refused_control},
        {"uncaught_errors", now.uncaught_errors},
        {"steals", now.steals},
        {"links", now.links},
        {"links_lost", now.links_lost},
    };
}

inline json::object to_json(isolate_totals const& sums) {
    json::object by_state;
    for (std::size_t i = 0; i < isolate_state_names.size(); ++i) {
        by_state[std::string(isolate_state_names[i])] = sums.by_state[i];
    }
    return {
        {"by_state", std::move(by_state)},
        {"mailbox", sums.mailbox},
        {"heap", sums.heap},
        {"spawned", sums.spawned},
        {"handled", sums.handled},
        {"busy", seconds_in(sums.busy)},
    };
}

inline json::object to_json(recent_error const& one) {
    return {
        {"when", seconds_in(one.when.time_since_epoch())},
        {"id", one.id},
        {"name", printable(one.name, longest_name)},
        {"what", printable(one.what)},
        {"stack", lines_of(one.stack)},
    };
}

inline json::object to_json(recent_dead_letter const& one) {
    return {
        {"when", seconds_in(one.when.time_since_epoch())},
        {"target", one.letter.target},
        {"type", printable(one.letter.type_name(), longest_name)},
        {"sender", printable(one.letter.sender, longest_name)},
        {"reason", make_error_code(one.letter.reason).message()},
        {"count", one.count},
    };
}

inline json::object to_json(message_profile const& measured, type_names& types) {
    json::array by_type;
    for (message_figures const& each : measured.by_type) {
        by_type.push_back({
            {"type", each.type != nullptr ? printable(types.of(*each.type), longest_name) : ""},
            {"handled", each.handled},
            {"busy", seconds_in(each.busy)},
            {"longest", seconds_in(each.longest)},
        });
    }
    return {
        {"length", seconds_in(time_point::clock::now() - measured.since)},
        {"by_type", std::move(by_type)},
    };
}

template <class Item>
json::array to_json(std::vector<Item> const& items) {
    json::array all;
    for (Item const& each : items) {
        all.emplace_back(to_json(each));
    }
    return all;
}

}  // namespace isolates::detail::observing
