// What a shutdown asks of one isolate.
#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/control/detail/pauses.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/ports/detail/local_port.hpp>
#include <isolates/actors/shutdown/detail/loss_record.hpp>
#include <isolates/actors/shutdown/shutdown_report.hpp>

#include <optional>
#include <string>
#include <utility>

namespace isolates::detail {

inline void send_report(shutdown_report const& report, responder& waiting) noexcept {
    try {
        envelope_ptr copy = make_envelope<shutdown_report>(report);
        copy->is_notice = true;
        waiting.succeed(std::move(copy));
    } catch (std::bad_alloc const&) {
        waiting.fail(boost::asio::error::no_memory);
    }
}

/// Names in a diagnostic the coroutines that have no work in progress, and so are in no report.
class cut_short_notice final : public keyed_feature<"cut short"> {
public:
    std::optional<time_point> deadline;  ///< Of the kill, if it has been asked to stop.

private:
    ISOLATES_COLD void on_ending_by_shutdown() noexcept override {
        isolate_cell& cell = *current_cell;
        std::ptrdiff_t count = 0;
        for_each_resource(cell, [&](resource const& each) {
            count += each.current_role() == resource::role::coroutine ? 1 : 0;
            count -= each.current_role() == resource::role::receiving_coroutine ? 1 : 0;
        });
        if (count > 0 && work_left(cell, false) == nullptr) {
            cell.runtime().reports.report(diagnostic_kind::cut_short, cell.id(), [&] {
                return "shutdown cut short " + std::to_string(count) +
                       " suspended coroutine(s) of " + cell.describe();
            });
        }
    }
};

/// `deadline` is when the isolate will be killed. One that is paused and has no mail has nothing to
/// stay paused for.
ISOLATES_COLD event_ptr make_stop_request(time_point deadline) {
    auto serve = [deadline, stop = make_stop(),
                  notice = make_owned<cut_short_notice>()](isolate_cell& cell) mutable {
        if (auto* const child = cell.features().find<child_role>()) {
            child->is_retiring = true;
        }
        if (may_go_on(cell)) {
            if (!cell.has_queued_mail()) {
                pauses::lift_all(cell);
            }
            cell.features().find_or(std::move(notice)).deadline = deadline;
            cell.is_ended_by_shutdown = true;
            cell.features().for_each([&](feature& each) { each.on_shutdown(deadline); });
            stop_event::post(cell, std::move(stop), true);
        }
    };
    return make_control("shutdown", std::move(serve));
}

/// The same, unless the isolate has an open port, which only it can tell. Then it sets
/// `has_shown_ports`, and goes on.
ISOLATES_COLD event_ptr make_conditional_stop(time_point deadline) {
    auto serve = [stop = make_stop_request(deadline)](isolate_cell& cell) mutable {
        bool has_ports = false;
        for_each_resource(cell, [&](resource const& each) {
            has_ports = has_ports || (each.as_port() != nullptr && each.as_port()->is_open());
        });
        if (has_ports) {
            cell.async_state().has_shown_ports.store(true, std::memory_order_relaxed);
        } else {
            stop.release()->run();
        }
    };
    return make_control("shutdown", std::move(serve));
}

ISOLATES_COLD event_ptr make_kill_request(bool was_running) {
    auto serve = [was_running,
                  notice = make_owned<cut_short_notice>()](isolate_cell& cell) mutable {
        bool const was_going_on = may_go_on(cell);
        forbid_restart(cell);
        if (was_going_on) {
            cell.features().find_or(std::move(notice));
            cell.is_ended_by_shutdown = true;
            cell.runtime().reports.losses.tell(
                [&](loss_watcher& each) { each.on_ending(cell, was_running); });
        }
        if (cell.is_live()) {
            cell.request_abrupt_exit(exit_reason::killed);
        }
    };
    return make_control("kill", std::move(serve));
}

}  // namespace isolates::detail
