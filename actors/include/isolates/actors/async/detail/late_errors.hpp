// Errors of callbacks that the library runs inside a user's call, such as `on_done` inside `close`.
//
// As in Dart, one that no zone takes reaches the isolate after the current event, and ahead of the
// microtasks.
#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <exception>
#include <utility>

namespace isolates::detail {

/// For the exception that is being handled.
ISOLATES_COMPILED void add_late_error(isolate_cell& cell);

/// As `home.run(cell, function)`, but an error that no zone takes waits for the end of the event.
template <class Function>
void run_inside_call(isolate_cell& cell, zone_binding const& home, Function&& function) noexcept {
    home.run(cell, [&] {
        try {
            function();
        } catch (...) {
            if (!cell.is_live()) {
                throw;
            }
            if (current_zone == nullptr || !current_zone->catch_current_exception()) {
                add_late_error(cell);
            }
        }
    });
}

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/async/detail/late_errors.ipp>
#endif
