#pragma once

#include <isolates/actors/control/detail/listeners.hpp>
#include <isolates/actors/control/detail/pauses.hpp>
#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/spawn/spawn_options.hpp>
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
    return std::tuple<sent_as<Args>...>(std::forward<Args>(args)...);
}

template <class... Args>
inline constexpr bool starts_with_options = false;

template <class First, class... Rest>
inline constexpr bool starts_with_options<First, Rest...> =
    std::is_same_v<std::remove_cvref_t<First>, spawn_options>;

/// Stands for default options, so that a spawn without any pays for none.
struct no_options {};

/// Everything about a new isolate that can fail to be allocated is, before the isolate exists.
template <class Options>
class birth;

template <>
class birth<no_options> {
public:
    explicit birth(no_options) noexcept {}

    std::unique_ptr<std::string const> take_name() noexcept { return nullptr; }

    void start(isolate_cell& cell, event_ptr entry) noexcept {
        // Arguments are sent, so a spawner that may no longer send gets a child that never runs.
        if (current_cell != nullptr && (current_cell->is_muted() || current_cell->has_exited())) {
            cell.land_muted(exit_reason::killed);
        }
        cell.start(std::move(entry));
    }
};

template <>
class birth<spawn_options> {
public:
    explicit birth(spawn_options options) : errors_are_fatal_(options.errors_are_fatal) {
        using topic = listeners::topic;
        if (!options.name.empty()) {
            name_ = std::make_unique<std::string const>(std::move(options.name));
        }
        if (options.paused) {
            requests_[0] = pauses::make_pause();
        }
        if (options.on_exit) {
            requests_[1] =
                listeners::make_add(topic::exits, std::make_unique<exit_listener>(options.on_exit));
        }
        if (options.on_error) {
            requests_[2] = listeners::make_add(
                topic::errors, std::make_unique<error_listener>(std::move(options.on_error)));
        }
    }

    std::unique_ptr<std::string const> take_name() noexcept { return std::move(name_); }

    void start(isolate_cell& cell, event_ptr entry) noexcept {
        cell.set_errors_fatal(errors_are_fatal_);
        for (event_ptr& request : requests_) {
            if (request) {
                cell.post_control(*request.release());
            }
        }
        birth<no_options>({}).start(cell, std::move(entry));
    }

private:
    std::unique_ptr<std::string const> name_;
    std::array<event_ptr, 3> requests_;
    bool errors_are_fatal_;
};

}  // namespace isolates::detail
