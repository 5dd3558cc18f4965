#pragma once

#include <isolates/actors/core/detail/uncaught_errors.hpp>
#include <isolates/actors/core/detail/zone_binding.hpp>

#include <boost/core/demangle.hpp>

#include <string>

namespace isolates::detail {

/// The text of the error that has ended this incarnation.
struct fatal_error final : keyed_feature<"fatal error"> {
    void on_restart(restart_notice const&) noexcept override { text = std::string(); }

    std::string text;
};

void report_error(isolate_cell& cell, uncaught_error const& uncaught) noexcept {
    cell.runtime().reports.uncaught_errors.add();
    try {
        if (uncaught.is_fatal && cell.is_live()) {
            cell.features().find_or_make<fatal_error>().text = uncaught.notice.what;
        }
    } catch (std::bad_alloc const&) {  // The exit notice goes without its text.
    }

    if (observer* const watching = cell.runtime().reports.watcher()) {
        watching->on_error(cell, uncaught.notice);
    }
    cell.runtime().reports.losses.tell(
        [&](loss_watcher& each) { each.on_error(cell, uncaught.notice); });
    bool heard = false;
    cell.features().for_each([&](feature& each) { heard |= each.on_error(uncaught); });
    if (!heard) {
        cell.runtime().report_unheard(uncaught.notice, cell.name());
    }
    if (uncaught.is_fatal) {
        cell.request_exit(exit_reason::error);
    }
}

ISOLATES_COMPILED_OUT_OF_LINE void report_current_exception(isolate_cell& cell,
                                                            char const* what) noexcept {
    BOOST_ASSERT(std::current_exception());
    std::type_info const* const message = std::exchange(failed_message, nullptr);
    if (cell.is_muted()) {
        return;  // The kill's own unwinding, or whatever a handler has made of it.
    }
    if (current_zone != nullptr && current_zone->catch_current_exception()) {
        return;
    }

    uncaught_error uncaught{{cell.id()}, std::current_exception(), cell.errors_are_fatal};
    try {
        uncaught.notice.what = what != nullptr ? what : describe_exception(uncaught.exception);
        if (message != nullptr) {
            uncaught.notice.message_type = boost::core::demangle(message->name());
        }
        if (stack_of_current_exception != nullptr) {
            uncaught.notice.stack = stack_of_current_exception();
        }
    } catch (std::bad_alloc const&) {  // It is told without its text.
    }

    report_error(cell, uncaught);
}

exit_notice exit_notice_of(isolate_cell const& cell) noexcept {
    exit_notice told{cell.id(), cell.reason()};
    try {
        if (auto const* const fatal = cell.features().find<fatal_error>()) {
            told.detail = fatal->text;
        }
    } catch (std::bad_alloc const&) {  // It is told without its text.
    }
    return told;
}

}  // namespace isolates::detail
