#pragma once

#include <isolates/actors/shutdown/detail/last_requests.hpp>

#include <optional>

namespace isolates::this_isolate {

/// When the shutdown that has asked the current isolate to stop means to kill it, on the clock of
/// `now()`. Empty unless one has asked. An `on_stop` can divide its time by it.
inline std::optional<time_point> shutdown_deadline() {
    detail::isolate_cell const& cell = detail::require_isolate("this_isolate::shutdown_deadline");
    auto const* const asked = cell.features().find<detail::cut_short_notice>();
    return asked != nullptr ? asked->deadline : std::nullopt;
}

}  // namespace isolates::this_isolate
