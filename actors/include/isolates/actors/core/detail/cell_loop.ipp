// The event loop of a live isolate: which event comes next, and when the isolate parks or stops.
#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/time_spent.hpp>
#include <isolates/actors/core/detail/uncaught_errors.hpp>

namespace isolates::detail {

enum class idling { look_again, parked };

/// Lives for one turn of `cell`, whose strand the caller owns.
class cell_loop {
public:
    explicit cell_loop(isolate_cell& cell) noexcept : cell_(cell) {}

    /// Null if there is none.
    event* next_event() noexcept {
        if (cell_.has_async_state_) [[unlikely]] {
            if (event* const urgent = cell_.async_state().take_urgent_event(cell_.is_paused)) {
                return urgent;
            }
        }
        if (cell_.is_paused) [[unlikely]] {
            return nullptr;
        }
        return BOOST_UNLIKELY(cell_.stopping_) ? next_event_of_stop() : cell_.collected().pop();
    }

    ISOLATES_COLD void run_recorded(event& ready) noexcept {
        observer* const watching = cell_.runtime().reports.watcher();
        std::uint64_t const ticket =
            watching != nullptr ? watching->on_event_begin(cell_, ready) : 0;
        run_guarded(cell_, [&ready] { ready.run(); });
        if (ticket != 0) {
            watching->on_event_end(ticket);
        }
    }

    /// Counts the event that has just ended.
    bool is_slice_over(time_slice& slice) noexcept {
        if (!slice.count_event()) [[likely]] {
            return false;
        }
        time_spent::charge(cell_.features(), slice.read_clock());
        return slice.is_over();
    }

    bool has_ready_event() noexcept {
        return (cell_.has_async_state_ && cell_.async_state().has_urgent_event(cell_.is_paused)) ||
               (!cell_.is_paused && cell_.has_queued_events());
    }

    /// Sets the status that other threads see while the isolate is parked.
    void show(bool has_work) noexcept {
        using state = cell_view::state;
        bool const is_pending = cell_.has_async_state_ && cell_.async_state().has_any_pending();
        cell_.view.status.store(has_work || is_pending ? state::has_work : state::idle,
                                std::memory_order_relaxed);
    }

    ISOLATES_OUT_OF_LINE turn_result yield() noexcept {
        cell_.view.status.store(cell_view::state::yielded, std::memory_order_relaxed);
        return turn_result::yielded;
    }

    // In both forms of idling the outstanding work is read before the lanes: what an operation has
    // posted is visible by the time that its work is seen to be finished.

    idling idle() noexcept {
        if (cell_.stopping_ && is_ready_for_stop_hooks()) {
            // It may have become ready just now, by a sender that gave up.
            if (!has_stop_hooks(cell_)) {
                cell_.request_exit(exit_reason::normal);
            }
            return idling::look_again;
        }
        bool const is_alive = cell_.is_kept_alive();
        if (cell_.collect()) {
            return idling::look_again;
        }
        if (!is_alive && !cell_.stopping_) {
            cell_.stopping_ = cell_.winding_up_ = !cell_.has_control();
            if (cell_.stopping_ && !cell_.has_async_state_) {
                // It has neither pending work nor stop hooks.
                cell_.request_exit(exit_reason::normal);
            }
            return idling::look_again;
        }
        show(false);
        if (cell_.try_park()) {
            return idling::parked;
        }
        cell_.view.status.store(cell_view::state::in_turn, std::memory_order_relaxed);
        return idling::look_again;
    }

    ISOLATES_COLD idling idle_paused() noexcept {
        bool const alive =
            cell_.is_kept_alive() || has_stop_hooks(cell_) ||
            cell_.any_job([](event const& queued) {
                return queued.kind() == event_kind::duty || queued.kind() == event_kind::handler;
            });
        if (cell_.has_control()) {
            return idling::look_again;
        }
        if (!alive) {
            cell_.request_exit(exit_reason::normal);
            return idling::look_again;
        }

        return park_until_control();
    }

    /// Parks until the next control request, whatever mail there is.
    idling park_until_control() noexcept {
        // Collecting what is no mail lets a shutdown tell that nothing has arrived since this look.
        bool const has_mail = cell_.has_queued_mail();
        if (!has_mail && cell_.collect()) {
            return idling::look_again;
        }
        show(has_mail);
        return cell_.try_park_until_control() ? idling::parked : idling::look_again;
    }

private:
    ISOLATES_OUT_OF_LINE event* next_event_of_stop() noexcept {
        if (is_ready_for_stop_hooks()) {
            return cell_.has_async_state_ ? cell_.async_state().stop_hooks.pop() : nullptr;
        }
        event* const oldest = cell_.collected().pop();
        if (oldest != nullptr && oldest->kind() == event_kind::duty) {
            cell_.has_seen_duty_ = false;
        }
        return oldest;
    }

    ISOLATES_OUT_OF_LINE bool is_ready_for_stop_hooks() noexcept {
        if (has_pending(cell_, pending_work::unfinished)) {
            return false;
        }
        cell_.winding_up_ = cell_.winding_up_ || (!cell_.expects_mail() && !has_queued_duty());
        return cell_.winding_up_ && (has_stop_hooks(cell_) || !cell_.is_ended_by_shutdown ||
                                     !has_pending(cell_, pending_work::in_progress));
    }

    /// Remembers a find and looks from the oldest event, or a drain would take quadratic time.
    bool has_queued_duty() noexcept {
        auto const is_duty = [](event const& queued) { return queued.kind() == event_kind::duty; };
        cell_.has_seen_duty_ =
            cell_.has_seen_duty_ || cell_.collected().any_of(is_duty) || cell_.any_job(is_duty);
        return cell_.has_seen_duty_;
    }

    isolate_cell& cell_;
};

}  // namespace isolates::detail
