// How an isolate ends: coroutines, then state, then the notice, then the backlog.
//
// A coroutine is owned by the completion that it waits for. Cancelling brings that completion to
// the isolate; destroying it unrun makes Asio post the frames' destruction, and destroying that
// unrun in turn frees them. No user code is resumed.
//
// An operation may ignore its cancellation, or be out of its reach. The notice waits for it only
// for a while. The state waits for as long as a frame could use it. If
// the context is destroyed first, both are leaked.

namespace isolates::detail {

/// The text of the error that has ended this incarnation.
struct isolate_cell::fatal_error final : feature {
    static constexpr feature_key key = feature_key::fatal_error;

    fatal_error() noexcept : feature(key) {}

    void on_restart(restart_notice const&) noexcept override { text = std::string(); }

    std::string text;
};

/// Bounds the wait for operations that ignore their cancellation.
///
/// It counts rings and not time, so a process that was frozen has used up one at most.
class isolate_cell::patience final : public feature, alarm {
public:
    static constexpr feature_key key = feature_key::patience;

    explicit patience(isolate_cell& cell) noexcept : feature(key), cell_(cell) {}

    /// It begins to run at the first call, and goes on with the call that each ring brings about.
    bool has_run_out() {
        int const rings = rings_.load(std::memory_order_relaxed);
        if (rings < most_rings && std::exchange(rings_seen_, rings) != rings) {
            if (rings == 1) {
                follow_cancellations();
            }
            if (rings == most_rings / 2 && cell_.has_coroutines() && !cell_.state_released_) {
                shut_down_member_sockets(state_words(cell_.storage()), &cell_);
            }
            duration const whole = cell_.runtime().patience.load(std::memory_order_relaxed);
            duration const step = whole.as_ticks() / most_rings;
            cell_.schedules().arm(*this, step.after(cell_.schedules().now()));
        }
        return rings == most_rings;
    }

    /// Whether it has run out although the context was running. Otherwise the operations may have
    /// been cancelled, and their completions be waiting there.
    bool was_defied() const noexcept {
        return rings_.load(std::memory_order_relaxed) == most_rings &&
               context_has_run_.load(std::memory_order_relaxed);
    }

    void stop() noexcept { cell_.schedules().disarm(*this); }

    void on_restart(restart_notice const&) noexcept override {
        stop();
        rings_.store(0, std::memory_order_relaxed);
        context_has_run_.store(false, std::memory_order_relaxed);
        rings_seen_ = -1;
        has_reported = false;
    }

    /// Lists the cell for good, so that a leak checker sees that it was given up on purpose.
    void keep_for_ever() noexcept {
        static constinit std::atomic<patience*> kept{nullptr};
        if (!std::exchange(is_kept_, true)) {
            cell_.add_ref();
            kept_before_ = kept.exchange(this, std::memory_order_relaxed);  // Nobody reads it.
        }
    }

    bool has_reported = false;

private:
    static constexpr int most_rings = 10;

    /// Queues a handler behind the completions of the operations that were cancelled.
    void follow_cancellations() {
        boost::asio::post(cell_.schedules().context(), [this, kept = cell_ref(&cell_)] {
            context_has_run_.store(true, std::memory_order_relaxed);
        });
    }

    void ring() noexcept override {
        rings_.fetch_add(1, std::memory_order_relaxed);
        cell_.nudge();
    }

    isolate_cell& cell_;
    std::atomic<int> rings_{0};                 // Relaxed: the nudge orders it.
    std::atomic<bool> context_has_run_{false};  // Relaxed: it publishes nothing.
    int rings_seen_ = -1;
    bool is_kept_ = false;
    patience* kept_before_ = nullptr;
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
    result = BOOST_UNLIKELY(is_lingering_) ? run_lingering(slice) : destroy_backlog(slice);
    return true;
}

inline void isolate_cell::interrupt() noexcept {
    awaits_restart_ = view.is_supervised && would_restart(reason_);
    runtime_.reports.losses.tell([this](loss_watcher& each) { each.on_ending(*this, false); });
    if (is_dismissed_ && !awaits_restart_) [[unlikely]] {
        features_.for_each([](feature& each) { each.on_dismissal(); });
    }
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
        if (!is_still_patient()) {
            return idling::look_again;
        }
        show(false);
        if (try_park()) {
            return idling::parked;
        }
    }
}

/// Whether it goes on waiting for its pending operations. When that ends, it says so.
ISOLATES_COLD bool isolate_cell::is_still_patient() noexcept {
    try {
        patience& waiting = features_.find_or_make<patience>(*this);
        if (!waiting.has_run_out()) {
            return true;
        }
        if (waiting.was_defied() && !std::exchange(waiting.has_reported, true)) {
            runtime_.reports.report(diagnostic_kind::left_pending, id_, [this] {
                return describe() +
                       (has_coroutines()
                            ? " has ended, but a coroutine of it awaits an operation that ignores "
                              "cancellation; its state stays until that is over"
                            : " has ended, but an Asio operation of it is still pending, and keeps "
                              "its socket or timer; let the isolate's state own those, and start "
                              "coroutines with iso::launch");
            });
        }
    } catch (std::bad_alloc const&) {  // It can't wait, then.
    }
    return false;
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
        bool const is_pending = has_pending_operations();
        if (!is_pending && !is_held() && !has_queued_events()) {
            features_.for_each([](feature& each) { each.on_abandoned(); });
        }
        if (is_pending || !features_.empty()) {
            set_lingering(is_pending);
        }
        bool const is_unreachable = !retired_ && retire();
        if (is_unreachable || try_park()) {
            current_scope const outside(nullptr);
            is_unreachable ? destroy() : release();
            return turn_result::finished;
        }
    }
}

/// Once it has ended, only Asio's work holds it, unless its maker has held it too.
inline bool isolate_cell::has_pending_operations() const noexcept {
    return has_coroutines() || (is_held() && !view.is_held_by_maker);
}

/// It lingers for as long as operations are pending or on their way. That holds up nobody, and is
/// reported if it lasts.
ISOLATES_OUT_OF_LINE void isolate_cell::set_lingering(bool is_pending) noexcept {
    if (is_pending && (is_lingering_ || !retired_)) {
        static_cast<void>(is_still_patient());
    }
    auto* const waiting = features_.find<patience>();
    if (waiting == nullptr) {
        return;
    }
    if (is_pending && !retired_) {
        is_lingering_ = true;
        runtime_.context_use.lingering.fetch_add(1, std::memory_order_relaxed);
    } else if (!retired_ || (is_lingering_ && !is_pending && !has_queued_events())) {
        waiting->stop();
        if (is_lingering_) {
            is_lingering_ = false;
            runtime_.context_use.lingering.fetch_sub(1, std::memory_order_relaxed);
        }
    }
}

/// Once the context is gone, it serves control and leaves all else untouched.
ISOLATES_COLD turn_result isolate_cell::run_lingering(time_slice& slice) noexcept {
    ref<runtime_state> const kept(&runtime_);  // The turn may be the cell's last.
    if (kept->context_use.try_enter()) {
        turn_result const result = destroy_backlog(slice);
        kept->context_use.leave();
        return result;
    }
    features_.find<patience>()->keep_for_ever();
    do {
        serve_control();
    } while (!try_hold());

    current_scope const outside(nullptr);
    release();
    return turn_result::finished;
}

/// Returns true if nothing refers to the cell and nothing is left in it. Otherwise the strand's
/// owner has one reference from here on.
inline bool isolate_cell::retire() noexcept {
    // From here on a new reference can only come from another one.
    runtime_.live.remove(*this, handled.get());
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
