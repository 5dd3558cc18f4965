#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/core/detail/cell.hpp>

#include <utility>

namespace isolates {

/// Runs `function` after the current event and the microtasks before it, ahead of any other event.
/// A pause does not hold it back.
template <class Function>
void schedule_microtask(Function function) {
    detail::isolate_cell& cell = detail::require_isolate("schedule_microtask");
    auto microtask = detail::make_event(
        [function = std::move(function), home = detail::zone_binding()]() mutable {
            home.run(*detail::current_cell, [&] { detail::call_once(function); });
        });
    if (detail::current_zone != nullptr) {
        detail::current_zone->offer_microtask(microtask);
    }
    if (microtask) {
        cell.post_microtask(*microtask.release());
    }
}

}  // namespace isolates
