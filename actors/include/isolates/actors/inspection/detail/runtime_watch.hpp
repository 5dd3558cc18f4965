#pragma once

#include <isolates/actors/core/detail/observer.hpp>
#include <isolates/actors/inspection/detail/incident_log.hpp>
#include <isolates/actors/inspection/detail/message_profiler.hpp>
#include <isolates/actors/inspection/detail/status_requests.hpp>
#include <isolates/actors/inspection/detail/trace_buffer.hpp>

#include <mutex>

namespace isolates::detail {

/// All that a runtime keeps for inspections and traces. It is made on first use, and the
/// `runtime_state` owns it. Cells keep that state alive, so a `cell_ref` here would leak both.
class runtime_watch final : public observer {
public:
    static runtime_watch& of(runtime_state& runtime) {
        observer* const present = runtime.reports.watcher();
        return static_cast<runtime_watch&>(
            present != nullptr ? *present
                               : runtime.reports.watcher_or(make_owned<runtime_watch>(runtime)));
    }

    explicit runtime_watch(runtime_state& runtime) : trace(runtime) {}

    incident_log incidents;
    trace_buffer trace;
    message_profiler profiler;

    std::recursive_mutex survey_mutex;  ///< Lets one thread survey at a time. Guards all below.
    unsigned surveys = 0;               ///< How many that thread has begun, one inside the other.
    status_requests requests;
    type_names types;
    isolate_totals last_totals;

private:
    /// The bit that a ticket of the trace gets if the profiler wants the event's end too.
    static constexpr std::uint64_t is_profiled = std::uint64_t{1} << 63;

    void on_error(isolate_cell const& cell, error_notice const& error) noexcept override {
        incidents.add_error(diagnostic_kind::uncaught_error, error.id, cell.name(), error.what,
                            error.stack);
    }

    void on_diagnostic(diagnostic const& said) noexcept override {
        // These also arrive through the other members, and would be logged twice.
        bool const is_duplicate = said.kind == diagnostic_kind::dead_letters ||
                                  said.kind == diagnostic_kind::restart ||
                                  (said.kind == diagnostic_kind::uncaught_error && said.id != 0);
        if (!is_duplicate) {
            incidents.add_error(said.kind, said.id, {}, said.text, {});
        }
    }

    void on_dead_letter(dead_letter const& lost) noexcept override {
        incidents.add_dead_letter(lost);
    }

    void on_post(event& posted) noexcept override { trace.note_post(posted); }

    std::uint64_t on_event_begin(isolate_cell const& cell, event& begun) noexcept override {
        std::uint64_t const traced = trace.note_begin(cell, begun);
        return profiler.note_begin(cell, begun) ? traced | is_profiled : traced;
    }

    void on_event_end(std::uint64_t ticket) noexcept override {
        if ((ticket & is_profiled) != 0) {
            profiler.note_end(*current_cell);
        }
        trace.note_end(ticket & ~is_profiled);
    }
};

}  // namespace isolates::detail
