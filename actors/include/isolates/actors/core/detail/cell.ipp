// The members of `isolate_cell` that are not on a sender's path.
#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/cell_ending.ipp>
#include <isolates/actors/core/detail/cell_loop.ipp>

namespace isolates::detail {

ISOLATES_FLATTEN isolate_cell::isolate_cell(cell_basics& basics) noexcept
    : has_async_state_(basics.has_async_state),
      features_(std::move(basics.features)),
      runtime_(basics.runtime),
      is_simulated_(basics.runtime.is_simulated()),
      has_other_scheduler_(basics.has_other_scheduler) {
    shard = runtime_.attach();
    id_ = runtime_.simulation->assign_id(*this);
}

isolate_cell::~isolate_cell() {
    runtime_.detach(shard);
}

ISOLATES_FLATTEN void isolate_cell::start(event_ptr entry) noexcept {
    had_work_at_start_ = has_outstanding_work();
    collected().push_back(*entry.release());
    features_.for_each([this](feature& each) { each.on_spawn(*this); });

    // Relaxed: no other thread has the cell. The control that its options stand for is not urgent.
    is_urgent.store(false, std::memory_order_relaxed);
    runtime_.live.add(*this);
    if (!is_simulated_ || !runtime_.simulation->intercept(*this, lane::spawn, nullptr)) {
        note_sender();
        schedules().schedule_new(*this);
    }
}

void isolate_cell::start_retired() noexcept {
    BOOST_ASSERT(outside_refs_.load() != unmerged);
    state_released_ = retired_ = true;
    enter(cell_phase::exited);
    outside_refs_.fetch_sub(unmerged);
    static_cast<void>(try_park());
}

void isolate_cell::post_control(event& request) noexcept {
    if (is_simulated_ && runtime_.simulation->intercept(*this, lane::control, &request)) {
        return;
    }
    wake const duty = push_control(request);
    if (!is_current() && !has_exited()) {
        schedules().hurry(*this);
    }
    follow_up(duty);
}

void isolate_cell::nudge() noexcept {
    if (!is_simulated_ || !runtime_.simulation->intercept(*this, lane::signal, nullptr)) {
        follow_up(signal());
    }
}

/// A simulation may take `posted`, and posts it again later, but not as its sender.
void isolate_cell::post_observed(event& posted) noexcept {
    bool const is_taken = runtime_.simulation->intercept(*this, lane::ordinary, &posted);
    if (is_recording() && is_taken == is_simulated_) {
        if (observer* const watching = runtime_.reports.watcher()) {
            watching->on_post(posted);
        }
    }
    if (!is_taken) {
        enqueue(posted);
    }
}

ISOLATES_FLATTEN turn_result isolate_cell::run_turn(time_slice& slice) noexcept {
    current_scope const inside(this);
    view.status.store(cell_view::state::in_turn, std::memory_order_relaxed);

    cell_loop loop(*this);
    for (;;) {
        serve_control();
        if (!is_live()) [[unlikely]] {
            if (turn_result result{}; cell_ending(*this).run(slice, result)) {
                return result;
            }
        } else if (event* const ready = loop.next_event()) {
            if (is_recording()) [[unlikely]] {
                loop.run_recorded(*ready);
            } else {
                run_guarded(*this, [ready] { ready->run(); });
            }
            if (current_context != nullptr) [[unlikely]] {
                retire_context(slice);
            }
            // A simulation decides after every event who goes next.
            if (loop.is_slice_over(slice) && (is_simulated_ || loop.has_ready_event()))
                [[unlikely]] {
                return loop.yield();
            }
        } else if ((is_paused ? loop.idle_paused() : loop.idle()) == idling::parked) {
            return turn_result::finished;
        }
    }
}

void isolate_cell::run_control() noexcept {
    event_queue requests = take_control();
    while (event* const request = requests.pop()) {
        request->run();
    }
}

void isolate_cell::run_retired_turn() noexcept {
    add_ref();
    run_until_finished();
}

bool isolate_cell::would_just_park() noexcept {
    bool const has_deferred_control = has_async_state_ && !async_state().deferred_control.empty();
    return is_live() && !stopping_ && !has_control() && !has_deferred_control &&
           !cell_loop(*this).has_ready_event() && is_kept_alive();
}

bool isolate_cell::has_queued_events() const noexcept {
    return any_job([](event const&) { return true; });
}

bool isolate_cell::has_queued_mail() const noexcept {
    return any_job([](event const& queued) {
        return queued.kind() == event_kind::mail || queued.kind() == event_kind::duty;
    });
}

async_state& isolate_cell::add_async_state(owner_ptr<detail::async_state> spare) {
    features_.put_first(spare ? std::move(spare) : make_owned<detail::async_state>());
    has_async_state_ = true;
    return async_state();
}

}  // namespace isolates::detail
