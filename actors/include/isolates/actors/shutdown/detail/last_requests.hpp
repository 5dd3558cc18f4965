// What a shutdown asks of one isolate, and what the isolate has to say about it.
#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/control/detail/pauses.hpp>
#include <isolates/actors/core/detail/control_request.hpp>
#include <isolates/actors/shutdown/shutdown_report.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace isolates::detail {

/// A report that isolates add themselves to, from any thread.
class casualty_list {
public:
    ISOLATES_COLD void add(isolate_cell const& cell, char const* why) noexcept {
        try {
            std::lock_guard const lock(mutex_);
            report_.killed.push_back({cell.id(), std::string(cell.name()), why});
        } catch (std::bad_alloc const&) {
            cell.runtime().reports.report(diagnostic_kind::discarded_work, cell.id(),
                                          [why] { return std::string(why); });
        }
    }

    shutdown_report take() noexcept {
        std::lock_guard const lock(mutex_);
        return std::move(report_);
    }

private:
    std::mutex mutex_;  // Guards report_.
    shutdown_report report_;
};

inline void send_report(shutdown_report const& report, responder& waiting) noexcept {
    try {
        letter_ptr copy = make_letter<shutdown_report>(report);
        copy->is_notice = true;
        waiting.succeed(std::move(copy));
    } catch (std::bad_alloc const&) {
        waiting.fail(boost::asio::error::no_memory);
    }
}

inline bool is_in_turn(isolate_cell const& cell) noexcept {
    return cell.view.status.load(std::memory_order_relaxed) == cell_view::state::in_turn;
}

ISOLATES_COLD char const* work_left(isolate_cell& cell, bool was_running) noexcept {
    if (cell.has_queued_mail()) {
        return cell.is_paused() ? "it was paused with messages waiting"
                                : "it still had messages waiting";
    }
    if (cell.owes(debt::unread)) {
        return "a port of it had messages that nobody had received";
    }
    if (cell.owes(debt::unfinished) && cell.view.stops_last) {
        return "it was still closing its connection";
    }
    if (cell.owes(debt::unfinished)) {
        return cell.is_stopping() ? "a handler or its on_stop was still suspended"
                                  : "a handler was still suspended";
    }
    if (was_running) {
        return "it was still running";
    }
    return cell.has_last_words() ? "its on_stop had not run" : nullptr;
}

ISOLATES_COLD void name_cut_short() noexcept {
    isolate_cell& cell = *current_cell;
    std::ptrdiff_t count = 0;
    cell.for_each_resident([&](resident const& each) {
        count += each.current_role() == resident::role::coroutine ? 1 : 0;
        count -= each.current_role() == resident::role::receiving_coroutine ? 1 : 0;
    });
    if (count > 0) {
        cell.runtime().reports.report(diagnostic_kind::cut_short, cell.id(), [&] {
            return "shutdown cut short " + std::to_string(count) + " suspended coroutine(s) of " +
                   cell.describe();
        });
    }
}

/// A paused isolate that has no mail has nothing to stay paused for.
ISOLATES_COLD event_ptr make_stop_request(std::shared_ptr<casualty_list> casualties) {
    auto name_losses = [casualties = std::move(casualties)] {
        if (current_cell->owes(debt::unread)) {
            casualties->add(*current_cell,
                            "it had messages that were stashed, or that nobody had received");
        }
        name_cut_short();
    };
    auto serve = [stop = make_stop(), spare = make_owned<household>(),
                  very_last = make_event(std::move(name_losses))](isolate_cell& cell) mutable {
        if (auto* const gate = cell.features().find<restart_gate>()) {
            gate->is_retiring = true;
        }
        if (cell.may_go_on()) {
            if (!cell.has_queued_mail()) {
                pauses::lift_all(cell);
            }
            cell.household_or(std::move(spare)).last_words.push_back(*very_last.release());
            stop_event::post(cell, std::move(stop), true);
        }
    };
    return make_control("shutdown", std::move(serve));
}

ISOLATES_COLD event_ptr make_kill_request(std::shared_ptr<casualty_list> casualties,
                                          bool was_running) {
    return make_control("kill",
                        [casualties = std::move(casualties), was_running](isolate_cell& cell) {
                            if (cell.may_go_on()) {
                                char const* const why = work_left(cell, was_running);
                                why != nullptr ? casualties->add(cell, why) : name_cut_short();
                            }
                            cell.forbid_restart();
                            if (cell.is_live()) {
                                cell.land_muted(exit_reason::killed);
                            }
                        });
}

}  // namespace isolates::detail
