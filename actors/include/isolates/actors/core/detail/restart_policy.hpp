#pragma once

#include <isolates/actors/core/detail/cell.hpp>

namespace isolates::detail {

/// Decides whether an isolate that ends starts again, and when. An isolate without this feature
/// ends for good. One that has it also has an `async_state`, from its spawn on.
class restart_policy : public keyed_feature<"restart policy"> {
public:
    virtual bool wants_restart(isolate_cell& cell, exit_reason reason) const noexcept = 0;

    /// Whether a `stop()` is followed by a restart. Any thread may ask this.
    virtual bool restarts_after_stop() const noexcept = 0;

    virtual bool restarts_after_kill() const noexcept = 0;

    /// Asked once the state is gone, and again after every control request.
    virtual bool may_restart_now(isolate_cell& cell) noexcept = 0;

    /// Called in place of `may_restart_now` while a coroutine of the old incarnation keeps the
    /// state alive.
    virtual void on_delayed(isolate_cell& cell) noexcept = 0;

    /// Queues the first event of the new incarnation.
    virtual void queue_entry(isolate_cell& cell) noexcept = 0;

    bool is_forbidden = false;  ///< See `forbid_restart`.
};

inline bool would_restart(isolate_cell& cell, exit_reason reason) noexcept {
    auto const* const policy = cell.features().find<restart_policy>();
    return policy != nullptr && !policy->is_forbidden && policy->wants_restart(cell, reason);
}

inline bool restarts_after_stop(isolate_cell const& cell) noexcept {
    auto const* const policy = cell.features().find<restart_policy>();
    return policy != nullptr && policy->restarts_after_stop();
}

/// Whether `cell`, or its next incarnation, may still run events.
inline bool may_go_on(isolate_cell& cell) noexcept {
    return cell.is_live() || cell.awaits_restart() ||
           (cell.in(cell_phase::exit_requested) && would_restart(cell, cell.reason()));
}

/// Makes the present or next end of `cell` its last.
ISOLATES_COLD void forbid_restart(isolate_cell& cell) noexcept {
    if (auto* const policy = cell.features().find<restart_policy>()) {
        policy->is_forbidden = true;
    }
    cell.cancel_restart();
}

}  // namespace isolates::detail
