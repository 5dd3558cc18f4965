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
        [function = std::move(function)]() mutable { detail::call_once(function); });
    cell.post_microtask(*microtask.release());
}

}  // namespace isolates
