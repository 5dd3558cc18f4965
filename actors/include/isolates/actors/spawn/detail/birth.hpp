#pragma once

#include <isolates/actors/control/detail/listeners.hpp>
#include <isolates/actors/control/detail/pauses.hpp>
#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/spawn/spawn_options.hpp>
#include <isolates/actors/state/detail/memory_limit.hpp>
#include <isolates/serialization/sendable.hpp>

#include <array>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates::detail {

/// The type that an argument of a spawn is sent as. A string literal becomes a string.
template <class Arg>
using sent_as = std::conditional_t<std::is_array_v<std::remove_reference_t<Arg>> &&
                                       std::is_convertible_v<Arg, char const*>,
                                   std::string, std::decay_t<Arg>>;

template <class... Args>
auto send_arguments(Args&&... args) {
    (require_sendable<sent_as<Args>>(), ...);
    return std::tuple<sent_as<Args>...>(to_send<sent_as<Args>>(std::forward<Args>(args))...);
}

template <class... Args>
inline constexpr bool starts_with_options = false;

template <class First, class... Rest>
inline constexpr bool starts_with_options<First, Rest...> =
    std::is_same_v<std::remove_cvref_t<First>, spawn_options>;

/// Stands for default options, so that a spawn without any pays for none.
struct no_options {};

/// Whatever a new isolate needs is allocated here before it exists, so a spawn that throws leaves
/// no trace.
class birth {
public:
    birth(runtime_state& runtime, no_options) : basics{runtime} { inherit(); }

    birth(runtime_state& runtime, spawn_options options)
        : basics{runtime}, errors_are_fatal_(options.errors_are_fatal) {
        if (!options.name.empty()) {
            basics.set_name(std::move(options.name));
        }
        prepare_control(options);
        if (options.capacity != 0) {
            basics.features.find_or(make_owned<port_capacity>(options.capacity));
        }
        if (options.group) {
            basics.features.find_or(make_owned<membership>(std::move(options.group), runtime));
        }
        if (options.runner) {
            place_on(*access::inside(options.runner));
        }
        if (options.memory_limit != 0) {
            basics.features.find_or(make_owned<memory_limit>(options.memory_limit));
        }
        inherit();
    }

    void start(isolate_cell& cell, event_ptr entry) noexcept {
        cell.set_errors_fatal(errors_are_fatal_);
        for (event_ptr& request : requests_) {
            if (request) {
                cell.post_control(*request.release());
            }
        }
        // Arguments are sent, so a spawner that may no longer send gets a child that never runs.
        if (current_cell != nullptr && (current_cell->is_muted() || current_cell->has_exited())) {
            cell.forbid_restart();
            cell.land_muted(exit_reason::killed);
        }
        cell.start(std::move(entry));
    }

    cell_basics basics;

private:
    void prepare_control(spawn_options& options) {
        using topic = listeners::topic;
        if (options.paused) {
            requests_[0] = pauses::make_pause();
        }
        if (options.on_exit) {
            requests_[1] =
                listeners::make_add(topic::exits, make_owned<exit_listener>(options.on_exit));
        }
        if (options.on_error) {
            requests_[2] = listeners::make_add(
                topic::errors,
                make_owned<notice_listener<error_notice>>(std::move(options.on_error)));
        }
    }

    void place_on(runner_state const& runner) {
        if (runner.runtime != &basics.runtime) {
            throw_usage_error("spawn_options::runner", "belongs to another runtime");
        }
        basics.place_on(*runner.schedules);
        if (runner.make_work) {
            basics.features.find_or(make_owned<runner_work>(runner.make_work()));
        }
    }

    void inherit() {
        if (current_cell != nullptr) {
            current_cell->features().for_each([this](feature const& each) {
                if (owner_ptr<feature> inherited = each.bequeath(basics.runtime)) {
                    basics.features.find_or(std::move(inherited));
                }
            });
        }
    }

    std::array<event_ptr, 3> requests_;
    bool errors_are_fatal_ = true;
};

}  // namespace isolates::detail
