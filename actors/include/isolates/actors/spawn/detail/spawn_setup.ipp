// What the options of a spawn give the new isolate.
#pragma once

#include <isolates/actors/control/detail/listeners.hpp>
#include <isolates/actors/control/detail/pauses.hpp>
#include <isolates/actors/spawn/detail/spawn_setup.hpp>

#include <utility>

namespace isolates::detail {

spawn_setup::spawn_setup(runtime_state& runtime, spawn_options options) : basics{runtime} {
    apply(options);
    inherit(current_cell);
}

spawn_setup::spawn_setup(isolate_cell const& parent, spawn_options options)
    : basics{parent.runtime()} {
    apply(options);
    inherit(&parent);
}

void spawn_setup::apply(spawn_options& options) {
    errors_are_fatal_ = options.errors_are_fatal;
    if (options.restart == restart::always) {
        throw_usage_error("restart::always", "needs a supervisor; spawn through one");
    }
    if (!options.name.empty()) {
        basics.set_name(std::move(options.name));
    }
    prepare_control(options);
    if (options.capacity != 0) {
        basics.features.find_or(make_owned<port_capacity>(options.capacity));
    }
    if (options.group) {
        basics.features.find_or(make_membership(std::move(options.group), basics.runtime));
    }
    if (options.runner) {
        place_on(*access::inside(options.runner));
    }
    if (options.memory_limit != 0) {
        basics.features.find_or(make_owned<memory_limit>(options.memory_limit));
    }
}

void spawn_setup::prepare_control(spawn_options& options) {
    using topic = listeners::topic;
    if (options.paused) {
        requests_.add(pauses::make_pause());
    }
    if (options.on_exit) {
        requests_.add(
            listeners::make_add(topic::exits, make_owned<exit_listener>(options.on_exit)));
    }
    if (options.on_error) {
        requests_.add(listeners::make_add(
            topic::errors, make_owned<notice_listener<error_notice>>(std::move(options.on_error))));
    }
}

void spawn_setup::place_on(runner_state const& runner) {
    if (runner.runtime != &basics.runtime) {
        throw_usage_error("spawn_options::runner", "belongs to another runtime");
    }
    basics.place_on(*runner.schedules);
    if (runner.make_work) {
        basics.features.find_or(make_owned<runner_work>(runner.make_work()));
    }
}

void spawn_setup::post_requests(isolate_cell& cell) noexcept {
    cell.errors_are_fatal = errors_are_fatal_;
    while (event* const request = requests_.queue.pop()) {
        cell.post_control(*request);
    }
}

void spawn_setup::start_for_parent(isolate_cell& cell, event_ptr entry) noexcept {
    post_requests(cell);
    cell.start(std::move(entry));
}

ISOLATES_FLATTEN void spawn_setup::start(isolate_cell& cell, event_ptr entry) noexcept {
    post_requests(cell);
    // Arguments are sent, so a spawner that may no longer send gets a child that never runs.
    if (current_cell != nullptr && (current_cell->is_muted() || current_cell->has_exited())) {
        forbid_restart(cell);
        cell.request_abrupt_exit(exit_reason::killed);
    }
    cell.start(std::move(entry));
}

void spawn_setup::inherit(isolate_cell const* spawner) {
    basics.runtime.require_same_library();
    if (spawner != nullptr) {
        spawner->features().for_each([this](feature const& each) {
            if (owner_ptr<feature> inherited = each.inherit(basics.runtime)) {
                basics.features.find_or(std::move(inherited));
            }
        });
    }
}

}  // namespace isolates::detail
