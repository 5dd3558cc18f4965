// What becomes of an exception that leaves the user's code.
#pragma once

#include <isolates/actors/core/detail/cell.hpp>

#include <exception>

namespace isolates::detail {

/// Unwinds the stack of an isolate that is ending. It is no `std::exception`, so that ordinary
/// handlers let it pass.
struct ISOLATES_VISIBLE isolate_exit{};

/// Unwinds if `cell` has been killed or has called `exit`, unless that is already under way.
inline void unwind_if_muted(isolate_cell const& cell) {
    if (cell.is_muted() && cell.in(cell_phase::exit_requested) && std::uncaught_exceptions() == 0) {
        throw isolate_exit{};
    }
}

/// Serves immediate control, and unwinds if `cell` is to end.
inline void checkpoint(isolate_cell& cell) {
    cell.serve_control();
    unwind_if_muted(cell);
}

/// Tells the features, or else the diagnostics, and ends the isolate if the error is fatal.
ISOLATES_COMPILED_COLD void report_error(isolate_cell& cell,
                                         uncaught_error const& uncaught) noexcept;

/// Offers the exception to the current zone first. `what` is its text, if the caller knows that:
/// finding it out takes another throw.
/// @pre An exception is being handled.
void report_current_exception(isolate_cell& cell, char const* what = nullptr) noexcept;

/// Calls `function`, and treats what it throws as an uncaught error of the current zone.
template <class Function>
void run_guarded(isolate_cell& cell, Function&& function) noexcept {
    try {
        function();
    } catch (std::exception const& thrown) {
        report_current_exception(cell, thrown.what());
    } catch (...) {
        report_current_exception(cell);
    }
}

/// Whether an error has ended this incarnation.
inline bool has_failed(isolate_cell const& cell) noexcept {
    return !cell.is_live() && cell.reason() == exit_reason::error;
}

/// For an isolate that has ended. It has the text of the fatal error, if there was one.
ISOLATES_COMPILED exit_notice exit_notice_of(isolate_cell const& cell) noexcept;

}  // namespace isolates::detail
