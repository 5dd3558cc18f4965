// How an isolate ends: coroutines, then state, then the notice, then the backlog.
//
// A coroutine is owned by the completion that it waits for. Cancelling brings that completion to
// the isolate; destroying it unrun makes Asio post the frames' destruction, and destroying that
// unrun in turn frees them. No user code is resumed.
//
// An operation may ignore its cancellation, or be out of its reach. The notice waits for it only
// until the `cancellation_timeout`. The state waits for as long as a frame could use it. If the
// context is destroyed first, both are leaked.
#pragma once

#include <isolates/actors/core/detail/cancellation_timeout.hpp>
#include <isolates/actors/core/detail/cell_loop.ipp>
#include <isolates/actors/core/detail/cell_restart.ipp>

#include <chrono>
#include <thread>

namespace isolates::detail {

/// Lives for one turn of `cell`, which is no longer live. The turn may destroy the cell.
class cell_ending {
public:
    explicit cell_ending(isolate_cell& cell) noexcept : cell_(cell) {}

    /// Returns whether the turn is over. An `optional` would cost a stall in every isolate's end.
    ISOLATES_OUT_OF_LINE bool run(time_slice& slice, turn_result& result) noexcept {
        result = turn_result::finished;
        if (cell_.in(cell_phase::exit_requested)) {
            interrupt();
        }
        if (cell_.in(cell_phase::unwinding)) {
            if (cell_.has_async_state_ && await_coroutines() == idling::parked) {
                return true;
            }
            release_state();
            cell_.serve_control();
            if (cell_.awaits_restart_) {
                return cell_restart(cell_).await_restart() == idling::parked;
            }

            cell_.enter(cell_phase::exited);
            if (!cell_.features().empty()) {
                tell_exit();
            }

            // Whoever was waiting for the notice goes first. So does a thread that shares this
            // processor, if the backlog would take longer than the system call.
            if (has_leftovers(1)) {
                if (has_leftovers(32)) {
                    std::this_thread::yield();
                }
                result = cell_loop(cell_).yield();
                return true;
            }
        }
        result =
            BOOST_UNLIKELY(cell_.is_lingering_) ? run_lingering(slice) : destroy_backlog(slice);
        return true;
    }

private:
    void interrupt() noexcept {
        cell_.awaits_restart_ = would_restart(cell_, cell_.reason_);
        cell_.runtime().reports.losses.tell(
            [this](loss_watcher& each) { each.on_ending(cell_, false); });
        if (cell_.is_ended_by_shutdown && !cell_.awaits_restart_) [[unlikely]] {
            cell_.features().for_each([](feature& each) { each.on_ending_by_shutdown(); });
        }
        cell_.enter(cell_phase::interrupting);
        if (!cell_.awaits_restart_) {
            cell_.close_mailbox();
        }
        if (cell_.has_async_state_) {
            cell_.async_state().interrupt_resources();
        }
        cell_.enter(cell_phase::unwinding);
    }

    ISOLATES_OUT_OF_LINE idling await_coroutines() noexcept {
        for (;;) {
            cell_.serve_control();
            discard_urgent_events();
            if (!has_coroutines(cell_)) {
                return idling::look_again;
            }
            if (discard_handlers()) {
                continue;
            }
            if (!keeps_waiting()) {
                return idling::look_again;
            }
            cell_loop(cell_).show(false);
            if (cell_.try_park()) {
                return idling::parked;
            }
        }
    }

    /// Whether the isolate goes on waiting for its pending operations. Giving up is reported once.
    ISOLATES_COLD bool keeps_waiting() noexcept {
        try {
            cancellation_timeout& waiting =
                cell_.features().find_or_make<cancellation_timeout>(cell_);
            if (!waiting.has_run_out(has_coroutines(cell_) && !cell_.state_released_)) {
                return true;
            }
            if (waiting.was_defied() && !std::exchange(waiting.has_reported, true)) {
                report_left_pending();
            }
        } catch (std::bad_alloc const&) {  // It can't wait, then.
        }
        return false;
    }

    void report_left_pending() const noexcept {
        char const* const text =
            has_coroutines(cell_)
                ? " has ended, but a coroutine of it awaits an operation that ignores "
                  "cancellation; its state stays until that is over"
                : " has ended, but an Asio operation of it is still pending, and keeps its socket "
                  "or timer; let the isolate's state own those, and start coroutines with "
                  "iso::launch";
        cell_.runtime().reports.report(diagnostic_kind::left_pending, cell_.id(),
                                       [&] { return cell_.describe() + text; });
    }

    /// Picks the Asio handlers out of the ordinary lane. Returns whether the lane had any events.
    bool discard_handlers() noexcept {
        cell_.collect();
        bool const any = !cell_.collected().empty();
        while (event* const queued = cell_.collected().pop()) {
            if (queued->kind() == event_kind::handler) {
                queued->discard();
            } else {
                cell_.async_state().backlog.push_back(*queued);
            }
        }
        return any;
    }

    void discard_urgent_events() noexcept {
        if (cell_.has_async_state_) {
            cell_.async_state().discard_urgent_events(cell_.awaits_restart_);
        }
    }

    /// Frames may refer to the state, so one that outlasts the `cancellation_timeout` puts this off
    /// until it goes.
    void release_state() noexcept {
        if (has_coroutines(cell_)) {
            return;
        }
        if (!cell_.state_released_) {
            cell_.state_released_ = true;
            cell_.destroy_state();
        }
        if (cell_.has_async_state_) {
            cell_.async_state().clear_out(cell_.awaits_restart_);
        }
    }

    ISOLATES_OUT_OF_LINE void tell_exit() noexcept {
        exit_notice const told = exit_notice_of(cell_);
        cell_.features().for_each([&](feature& each) { each.on_exit(told); });
    }

    /// Whether the backlog and the ordinary lane have that many events between them.
    bool has_leftovers(int at_least) const noexcept {
        auto const is_enough = [&at_least](event const&) { return --at_least == 0; };
        return (cell_.has_async_state_ && cell_.async_state().backlog.any_of(is_enough)) ||
               cell_.any_job(is_enough);
    }

    event* take_leftover() noexcept {
        if (cell_.has_async_state_ && !cell_.async_state().backlog.empty()) {
            return cell_.async_state().backlog.pop();
        }
        cell_.collect();
        return cell_.collected().pop();
    }

    ISOLATES_INLINE turn_result destroy_backlog(time_slice& slice) noexcept {
        constexpr unsigned events_before_nap = 1024;
        for (unsigned destroyed = 0;;) {
            cell_.serve_control();
            discard_urgent_events();
            release_state();

            if (event* const left = take_leftover()) {
                left->discard();
                if (++destroyed == events_before_nap) {
                    // A thread that shares this processor may be waiting with the notice, and Linux
                    // is free to ignore a yield.
                    std::this_thread::sleep_for(std::chrono::microseconds(1));
                }
                if (cell_loop(cell_).is_slice_over(slice)) {
                    return cell_loop(cell_).yield();
                }
                continue;
            }
            bool const is_pending = has_pending_operations();
            if (!is_pending && !cell_.has_outstanding_work() && !cell_.has_queued_events()) {
                cell_.features().for_each([](feature& each) { each.on_abandoned(); });
            }
            if (is_pending || !cell_.features().empty()) {
                set_lingering(is_pending);
            }
            bool const is_unreachable = !cell_.retired_ && retire();
            if (is_unreachable || cell_.try_park()) {
                current_scope const outside(nullptr);
                is_unreachable ? cell_.destroy() : cell_.release();
                return turn_result::finished;
            }
        }
    }

    /// Once it has ended, all its outstanding work is Asio's, unless its maker had given it some.
    bool has_pending_operations() const noexcept {
        return has_coroutines(cell_) || (cell_.has_outstanding_work() && !cell_.had_work_at_start_);
    }

    /// A retired cell lingers for as long as Asio operations are pending or on their way. That
    /// holds up nobody, but the context must not be touched once it is gone: see `context_guard`.
    ISOLATES_OUT_OF_LINE void set_lingering(bool is_pending) noexcept {
        if (is_pending && (cell_.is_lingering_ || !cell_.retired_)) {
            static_cast<void>(keeps_waiting());
        }
        auto* const waiting = cell_.features().find<cancellation_timeout>();
        if (waiting == nullptr) {
            return;
        }
        if (is_pending && !cell_.retired_) {
            cell_.is_lingering_ = true;
            cell_.runtime().context_use.lingering.fetch_add(1, std::memory_order_relaxed);
        } else if (!cell_.retired_ ||
                   (cell_.is_lingering_ && !is_pending && !cell_.has_queued_events())) {
            waiting->stop();
            if (cell_.is_lingering_) {
                cell_.is_lingering_ = false;
                cell_.runtime().context_use.lingering.fetch_sub(1, std::memory_order_relaxed);
            }
        }
    }

    /// Once the context is gone, a lingering cell serves control and leaves all else untouched.
    ISOLATES_COLD turn_result run_lingering(time_slice& slice) noexcept {
        ref<runtime_state> const kept(&cell_.runtime());  // The turn may be the cell's last.
        if (kept->context_use.try_enter()) {
            turn_result const result = destroy_backlog(slice);
            kept->context_use.leave();
            return result;
        }
        cell_.features().find<cancellation_timeout>()->keep_for_ever();
        do {
            cell_.serve_control();
        } while (!cell_.try_park_until_control());

        current_scope const outside(nullptr);
        cell_.release();
        return turn_result::finished;
    }

    /// Returns true if nothing refers to the cell and nothing is left in it. Otherwise the strand's
    /// owner has one reference from here on.
    bool retire() noexcept {
        // From here on a new reference can only come from another one.
        cell_.runtime().live.remove(cell_, cell_.handled.get());
        cell_.retired_ = true;

        // Acquire as in the last `release`. It also sees what was posted under a reference.
        bool const has_refs =
            cell_.inside_refs_ + cell_.outside_refs_.load(std::memory_order_acquire) !=
            isolate_cell::unmerged;
        if (!has_refs && !cell_.has_control() && !cell_.has_queued_events()) {
            return true;
        }
        cell_.outside_refs_.fetch_add(cell_.inside_refs_ - isolate_cell::unmerged +
                                      isolate_cell::one_ref);
        return false;
    }

    isolate_cell& cell_;
};

}  // namespace isolates::detail
