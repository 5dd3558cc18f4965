// How an isolate ends: coroutines, then state, then the notice, then the backlog.
//
// A coroutine is owned by the completion that it waits for. Cancelling brings that completion to
// the isolate; destroying it unrun makes Asio post the frames' destruction, and destroying that
// unrun in turn frees them. No user code is resumed.

namespace isolates::detail {

/// The text of the error that has ended this incarnation.
struct isolate_cell::fatal_error final : feature {
    static constexpr feature_key key = feature_key::fatal_error;

    fatal_error() noexcept : feature(key) {}

    void on_restart(restart_notice const&) noexcept override { text = std::string(); }

    std::string text;
};

/// Bounds the wait for operations that ignore their cancellation.
class isolate_cell::patience final : public feature, alarm {
public:
    static constexpr feature_key key = feature_key::patience;

    explicit patience(isolate_cell& cell) noexcept : feature(key), cell_(cell) {}

    /// It begins to run at the first call.
    bool has_run_out() noexcept {
        if (!std::exchange(is_running_, true)) {
            duration const limit = cell_.runtime().patience.load(std::memory_order_relaxed);
            cell_.schedules().arm(*this, limit.after(cell_.schedules().now()));
        }
        return run_out_.load(std::memory_order_relaxed);  // Relaxed: the nudge orders it.
    }

    void on_exit(exit_notice const&) noexcept override { cell_.schedules().disarm(*this); }

    void on_restart(restart_notice const&) noexcept override {
        cell_.schedules().disarm(*this);
        run_out_.store(false, std::memory_order_relaxed);
        is_running_ = false;
    }

private:
    void ring() noexcept override {
        run_out_.store(true, std::memory_order_relaxed);
        cell_.nudge();
    }

    isolate_cell& cell_;
    std::atomic<bool> run_out_{false};
    bool is_running_ = false;
};

inline void isolate_cell::land(exit_reason reason) noexcept {
    if (is_live()) {
        reason_ = reason;
        enter(phase::landed);
    }
}

inline void isolate_cell::land_muted(exit_reason reason) noexcept {
    if (is_live() || in(phase::landed)) {
        muted_ = true;
        land(reason);
    }
}

inline exit_notice isolate_cell::notice() const noexcept {
    exit_notice told{id_, reason_};
    try {
        if (auto const* const fatal = features_.find<fatal_error>()) {
            told.detail = fatal->text;
        }
    } catch (std::bad_alloc const&) {  // It is told without its text.
    }
    return told;
}

/// Returns whether the turn is over. An `optional` would cost a stall in every isolate's end.
ISOLATES_OUT_OF_LINE bool isolate_cell::run_ending(time_slice& slice,
                                                   turn_result& result) noexcept {
    result = turn_result::finished;
    if (in(phase::landed)) {
        interrupt();
    }
    if (in(phase::unwinding)) {
        if (has_household_ && await_coroutines() == idling::parked) {
            return true;
        }
        release_state();
        serve_control();
        if (awaits_restart_) {
            return await_restart() == idling::parked;
        }

        enter(phase::exited);
        if (!features_.empty()) {
            tell_exit();
        }

        // Whoever was waiting for the notice goes first. So does a thread that shares this
        // processor, if the backlog would take longer than the system call.
        if (has_leftovers(1)) {
            if (has_leftovers(32)) {
                std::this_thread::yield();
            }
            result = yield();
            return true;
        }
    }
    result = destroy_backlog(slice);
    return true;
}

inline void isolate_cell::interrupt() noexcept {
    awaits_restart_ = view.is_supervised && would_restart(reason_);
    enter(phase::interrupting);
    if (!awaits_restart_) {
        close_mailbox();
    }
    if (has_household_) {
        household().interrupt_residents();
    }
    enter(phase::unwinding);
}

ISOLATES_OUT_OF_LINE isolate_cell::idling isolate_cell::await_coroutines() noexcept {
    for (;;) {
        serve_control();
        discard_urgent_events();
        if (!has_coroutines()) {
            return idling::look_again;
        }
        if (discard_handlers()) {
            continue;
        }
        try {
            if (features_.find_or_make<patience>(*this).has_run_out()) {
                return idling::look_again;
            }
        } catch (std::bad_alloc const&) {
            return idling::look_again;
        }
        show(false);
        if (try_park()) {
            return idling::parked;
        }
    }
}

/// Picks the Asio handlers out of the ordinary lane. Returns whether the lane had any events.
inline bool isolate_cell::discard_handlers() noexcept {
    collect();
    bool const any = !collected().empty();
    while (event* const queued = collected().pop()) {
        if (queued->kind() == event_kind::handler) {
            queued->discard();
        } else {
            household().backlog.push_back(*queued);
        }
    }
    return any;
}

inline void isolate_cell::discard_urgent_events() noexcept {
    if (has_household_) {
        household().discard_urgent_events(awaits_restart_);
    }
}

/// Frames may refer to the state, so one that outlasts our patience puts this off until it goes.
inline void isolate_cell::release_state() noexcept {
    if (has_coroutines()) {
        return;
    }
    if (!state_released_) {
        state_released_ = true;
        destroy_state();
    }
    if (has_household_) {
        household().clear_out(awaits_restart_);
    }
}

ISOLATES_OUT_OF_LINE void isolate_cell::tell_exit() noexcept {
    exit_notice const told = notice();
    features_.for_each([&](feature& each) { each.on_exit(told); });
}

/// Whether the backlog and the ordinary lane have that many events between them.
inline bool isolate_cell::has_leftovers(int at_least) const noexcept {
    auto const is_enough = [&at_least](event const&) { return --at_least == 0; };
    return (has_household_ && household().backlog.any_of(is_enough)) || any_job(is_enough);
}

inline event* isolate_cell::take_leftover() noexcept {
    if (has_household_ && !household().backlog.empty()) {
        return household().backlog.pop();
    }
    collect();
    return collected().pop();
}

ISOLATES_INLINE turn_result isolate_cell::destroy_backlog(time_slice& slice) noexcept {
    constexpr unsigned events_before_nap = 1024;
    for (unsigned destroyed = 0;;) {
        serve_control();
        discard_urgent_events();
        release_state();

        if (event* const left = take_leftover()) {
            left->discard();
            if (++destroyed == events_before_nap) {
                // A thread that shares this processor may be waiting with the notice, and Linux is
                // free to ignore a yield.
                std::this_thread::sleep_for(std::chrono::microseconds(1));
            }
            if (is_slice_over(slice)) {
                return yield();
            }
            continue;
        }
        if (!has_coroutines() && !is_held() && !has_queued_events()) {
            features_.for_each([](feature& each) { each.on_abandoned(); });
        }
        bool const is_unreachable = !retired_ && retire();
        if (is_unreachable || try_park()) {
            current_scope const outside(nullptr);
            is_unreachable ? destroy() : release();
            return turn_result::finished;
        }
    }
}

/// Returns true if nothing refers to the cell and nothing is left in it. Otherwise the strand's
/// owner has one reference from here on.
inline bool isolate_cell::retire() noexcept {
    runtime_.live.remove(shard_, *this);  // Now a new reference can only come from another one.
    retired_ = true;

    // Acquire as in the last `release`. It also sees what was posted under a reference.
    bool const has_refs = inside_refs_ + outside_refs_.load(std::memory_order_acquire) != unmerged;
    if (!has_refs && !has_control() && !has_queued_events()) {
        return true;
    }
    outside_refs_.fetch_add(inside_refs_ - unmerged + one_ref);
    return false;
}

inline void isolate_cell::start_as_stand_in() noexcept {
    view.is_stand_in = state_released_ = retired_ = true;
    enter(phase::exited);
    outside_refs_.fetch_sub(unmerged);
    static_cast<void>(try_park());
}

ISOLATES_OUT_OF_LINE void isolate_cell::run_retired_turn() noexcept {
    add_ref();
    run_until_finished();
}

}  // namespace isolates::detail
