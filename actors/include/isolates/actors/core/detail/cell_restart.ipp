// How an isolate with a `restart_policy` starts again, in the same cell, so that every handle stays
// good.
//
// It ends as any other does, up to the destruction of its state, but keeps its mailbox and its
// queue. Whatever is left there of the old incarnation does nothing when its turn comes: its ports
// are closed, its timers and waits are gone, and its Asio handlers carry the old number.
#pragma once

#include <isolates/actors/core/detail/cell_loop.ipp>
#include <isolates/actors/core/detail/restart_policy.hpp>

namespace isolates::detail {

/// Lives for one turn of `cell`, which awaits its restart.
class cell_restart {
public:
    explicit cell_restart(isolate_cell& cell) noexcept : cell_(cell) {}

    ISOLATES_OUT_OF_LINE idling await_restart() noexcept {
        restart_policy& policy = *cell_.features().find<restart_policy>();
        detail::async_state& own = cell_.async_state();

        if (!cell_.is_paused && !own.deferred_control.empty()) {
            own.deferred_control.pop()->run();  // The next event may be a long back-off away.
            return idling::look_again;
        }
        if (!has_coroutines(cell_) && !cell_.has_outstanding_work()) {
            cell_.features().for_each([](feature& each) { each.on_abandoned(); });
        }
        if (has_coroutines(cell_)) {
            return await_late_coroutines(policy);
        }
        // What was set aside in the search for the coroutines' completions goes back in front.
        own.backlog.append(std::move(cell_.collected()));
        cell_.collected().append(std::move(own.backlog));

        if (policy.may_restart_now(cell_)) {
            begin_again(policy);
        }

        return cell_.awaits_restart_ ? cell_loop(cell_).park_until_control() : idling::look_again;
    }

private:
    /// The new state needs the place of the old one, so this restart waits, but no other need wait
    /// for it.
    ISOLATES_COLD idling await_late_coroutines(restart_policy& policy) noexcept {
        policy.on_delayed(cell_);
        cell_loop(cell_).show(!cell_.async_state().backlog.empty());
        return cell_.awaits_restart_ && cell_.collected().empty() && cell_.try_park()
                   ? idling::parked
                   : idling::look_again;
    }

    void begin_again(restart_policy& policy) noexcept {
        cell_.async_state().incarnation = (incarnation_of(cell_) + 1) & incarnation_mask;
        restart_notice const told{cell_.id(), incarnation_of(cell_), exit_notice_of(cell_)};

        cell_.muted_ = cell_.stopping_ = cell_.winding_up_ = cell_.state_released_ =
            cell_.awaits_restart_ = false;
        cell_.has_seen_duty_ = false;
        cell_.enter(cell_phase::live);

        cell_.features().for_each([&](feature& each) { each.on_restart(told); });
        policy.queue_entry(cell_);
    }

    isolate_cell& cell_;
};

}  // namespace isolates::detail
