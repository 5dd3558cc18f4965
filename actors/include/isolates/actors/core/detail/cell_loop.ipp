// The event loop of a live isolate.

namespace isolates::detail {

ISOLATES_HOT turn_result isolate_cell::run_turn(time_slice& slice) noexcept {
    current_scope const inside(this);
    view.status.store(cell_view::state::in_turn, std::memory_order_relaxed);

    for (;;) {
        serve_control();
        if (!is_live()) [[unlikely]] {
            if (turn_result result{}; run_ending(slice, result)) {
                return result;
            }
        } else if (event* const ready = next_event()) {
            if (is_recording()) [[unlikely]] {
                run_recorded(*ready);
            } else {
                guard([ready] { ready->run(); });
            }
            if (is_slice_over(slice) && (is_tapped_ || has_ready_event())) [[unlikely]] {
                return yield();
            }
        } else if ((paused_ ? idle_paused() : idle()) == idling::parked) {
            return turn_result::finished;
        }
    }
}

/// Counts the event that has just ended.
inline bool isolate_cell::is_slice_over(time_slice& slice) noexcept {
    if (!slice.count_event()) [[likely]] {
        return false;
    }
    time_spent::charge(features_, slice.read_clock());
    return slice.is_over();
}

/// A simulation may take `posted`. That posts it again, but not as its sender.
ISOLATES_OUT_OF_LINE void isolate_cell::post_observed(event& posted) noexcept {
    bool const is_taken = is_intercepted(lane::ordinary, &posted);
    if (is_recording() && is_taken == is_tapped_) {
        if (observer* const watching = runtime().reports.watcher()) {
            watching->on_post(posted);
        }
    }
    if (!is_taken) {
        enqueue(posted);
    }
}

ISOLATES_COLD void isolate_cell::run_recorded(event& ready) noexcept {
    observer* const watching = runtime().reports.watcher();
    std::uint64_t const ticket = watching != nullptr ? watching->on_event_begin(*this, ready) : 0;
    guard([&ready] { ready.run(); });
    if (ticket != 0) {
        watching->on_event_end(ticket);
    }
}

inline void isolate_cell::serve_control() noexcept {
    if (has_control()) [[unlikely]] {
        run_control();
    }
}

ISOLATES_OUT_OF_LINE void isolate_cell::run_control() noexcept {
    event_queue requests = take_control();
    while (event* const request = requests.pop()) {
        request->run();
    }
}

inline event* isolate_cell::next_event() noexcept {
    if (has_household_) [[unlikely]] {
        if (event* const urgent = household().take_urgent_event(paused_)) {
            return urgent;
        }
    }
    if (paused_) [[unlikely]] {
        return nullptr;
    }
    return BOOST_UNLIKELY(stopping_) ? next_event_of_stop() : collected().pop();
}

ISOLATES_OUT_OF_LINE event* isolate_cell::next_event_of_stop() noexcept {
    if (is_ready_for_last_words()) {
        return has_household_ ? household().last_words.pop() : nullptr;
    }
    event* const oldest = collected().pop();
    if (oldest != nullptr && oldest->kind() == event_kind::duty) {
        has_seen_duty_ = false;
    }
    return oldest;
}

ISOLATES_OUT_OF_LINE bool isolate_cell::is_ready_for_last_words() noexcept {
    if (owes(debt::unfinished)) {
        return false;
    }
    winding_up_ = winding_up_ || (!expects_mail() && !has_queued_duty());
    return winding_up_ && (has_last_words() || !is_dismissed_ || !owes(debt::in_hand));
}

/// It remembers a find and looks from the oldest, so that a drain passes each event about once.
inline bool isolate_cell::has_queued_duty() noexcept {
    auto const is_duty = [](event const& queued) { return queued.kind() == event_kind::duty; };
    has_seen_duty_ = has_seen_duty_ || collected().any_of(is_duty) || any_job(is_duty);
    return has_seen_duty_;
}

inline bool isolate_cell::has_ready_event() noexcept {
    return (has_household_ && household().continues_event()) || (!paused_ && has_queued_events());
}

inline bool isolate_cell::would_just_park() noexcept {
    bool const has_deferred_control = has_household_ && !household().deferred_control.empty();
    return is_live() && !stopping_ && !has_control() && !has_deferred_control &&
           !has_ready_event() && is_kept_alive();
}

inline bool isolate_cell::is_held() const noexcept {
    // Acquire pairs with release_hold.
    return inside_holds_ + outside_holds_.load(std::memory_order_acquire) != 0;
}

inline bool isolate_cell::has_queued_mail() const noexcept {
    return any_job([](event const& queued) {
        return queued.kind() == event_kind::mail || queued.kind() == event_kind::duty;
    });
}

inline void isolate_cell::show(bool has_work) noexcept {
    using state = cell_view::state;
    bool const in_debt = has_household_ && household().owes_anything();
    view.status.store(has_work || in_debt ? state::has_work : state::idle,
                      std::memory_order_relaxed);
}

ISOLATES_OUT_OF_LINE turn_result isolate_cell::yield() noexcept {
    view.status.store(cell_view::state::yielded, std::memory_order_relaxed);
    return turn_result::yielded;
}

// In both forms of idling the holds are read before the lanes: what was posted under a hold is
// visible by the time that the hold is seen to be gone.

inline isolate_cell::idling isolate_cell::idle() noexcept {
    if (stopping_ && is_ready_for_last_words()) {
        // It may have become ready just now, by a sender that gave up.
        if (!has_last_words()) {
            land(exit_reason::normal);
        }
        return idling::look_again;
    }
    bool const held_alive = is_kept_alive();
    if (collect()) {
        return idling::look_again;
    }
    if (!held_alive && !stopping_) {
        stopping_ = winding_up_ = !has_control();
        if (stopping_ && !has_household_) {
            land(exit_reason::normal);  // It has neither debts nor last words.
        }
        return idling::look_again;
    }
    show(false);
    if (try_park()) {
        return idling::parked;
    }
    view.status.store(cell_view::state::in_turn, std::memory_order_relaxed);
    return idling::look_again;
}

ISOLATES_COLD isolate_cell::idling isolate_cell::idle_paused() noexcept {
    bool const alive =
        is_kept_alive() || has_last_words() || any_job([](event const& queued) {
            return queued.kind() == event_kind::duty || queued.kind() == event_kind::handler;
        });
    if (has_control()) {
        return idling::look_again;
    }
    if (!alive) {
        land(exit_reason::normal);
        return idling::look_again;
    }

    return hold_mail();
}

/// Parks until the next control request, whatever mail there is.
inline isolate_cell::idling isolate_cell::hold_mail() noexcept {
    // Collecting what is no mail lets a shutdown tell that nothing has arrived since this look.
    bool const has_mail = has_queued_mail();
    if (!has_mail && collect()) {
        return idling::look_again;
    }
    show(has_mail);
    return try_hold() ? idling::parked : idling::look_again;
}

inline void isolate_cell::checkpoint() {
    serve_control();
    unwind_if_muted();
}

inline void isolate_cell::unwind_if_muted() const {
    if (muted_ && in(phase::landed) && std::uncaught_exceptions() == 0) {
        throw isolate_exit{};
    }
}

ISOLATES_COLD void isolate_cell::report_current_exception(char const* what) noexcept {
    std::type_info const* const message = std::exchange(failed_message, nullptr);
    if (muted_) {
        return;  // The kill's own unwinding, or whatever a handler has made of it.
    }
    if (current_zone != nullptr && current_zone->catch_current_exception()) {
        return;
    }

    uncaught_error uncaught{{id_}, std::current_exception(), errors_are_fatal_};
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

    report_error(uncaught);
}

ISOLATES_COLD void isolate_cell::report_error(uncaught_error const& uncaught) noexcept {
    runtime().reports.uncaught_errors.add();
    try {
        if (uncaught.is_fatal && is_live()) {
            features_.find_or_make<fatal_error>().text = uncaught.notice.what;
        }
    } catch (std::bad_alloc const&) {  // The exit notice goes without its text.
    }

    if (observer* const watching = runtime().reports.watcher()) {
        watching->on_error(*this, uncaught.notice);
    }
    runtime().reports.losses.tell(
        [&](loss_watcher& each) { each.on_error(*this, uncaught.notice); });
    bool heard = false;
    features_.for_each([&](feature& each) { heard |= each.on_error(uncaught); });
    if (!heard) {
        runtime().report_unheard(uncaught.notice, name());
    }
    if (uncaught.is_fatal) {
        land(exit_reason::error);
    }
}

}  // namespace isolates::detail
