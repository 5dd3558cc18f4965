// How an isolate ends: coroutines, then state, then the notice, then the backlog.
//
// A coroutine is owned by the completion that it waits for. Cancelling brings that completion to
// the isolate; destroying it unrun makes Asio post the frames' destruction, and destroying that
// unrun in turn frees them. No user code is resumed.

namespace isolates::detail {

/// Bounds the wait for operations that ignore their cancellation.
class isolate_cell::patience final : public feature, alarm {
public:
    static constexpr feature_key key = feature_key::patience;

    explicit patience(isolate_cell& cell) noexcept : feature(key), cell_(cell) {}

    /// It begins to run at the first call.
    bool has_run_out() noexcept {
        if (!std::exchange(is_running_, true)) {
            duration const limit = cell_.runtime().patience.load(std::memory_order_relaxed);
            cell_.scheduler_.arm(*this, limit.after(cell_.scheduler_.now()));
        }
        return run_out_.load(std::memory_order_relaxed);  // Relaxed: the nudge orders it.
    }

    void on_exit(exit_notice const&) noexcept override { cell_.scheduler_.disarm(*this); }

    void on_restart(restart_notice const&) noexcept override {
        cell_.scheduler_.disarm(*this);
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
        if (fatal_error_) {
            told.detail = *fatal_error_;
        }
    } catch (std::bad_alloc const&) {  // It is told without its text.
    }
    return told;
}

/// Returns nothing if the turn is to go on.
ISOLATES_OUT_OF_LINE std::optional<turn_result>
isolate_cell::run_ending(time_slice const& slice) noexcept {
    if (in(phase::landed)) {
        interrupt_residents();
    }
    if (in(phase::unwinding)) {
        if (await_coroutines() == idling::parked) {
            return turn_result::finished;
        }
        release_state();
        serve_control();
        if (awaits_restart_) {
            bool const parked = await_restart() == idling::parked;
            return parked ? std::optional(turn_result::finished) : std::nullopt;
        }

        enter(phase::exited);
        exit_notice const told = notice();
        features_.for_each([&](feature& each) { each.on_exit(told); });

        // Whoever was waiting for the notice goes first. So does a thread that shares this
        // processor, if the backlog would take longer than the system call.
        if (!backlog_.empty() || has_queued_events()) {
            auto const is_too_many = [left = 32](event const&) mutable { return --left == 0; };
            if (backlog_.any_of(is_too_many) || any_job(is_too_many)) {
                std::this_thread::yield();
            }
            return yield();
        }
    }
    return destroy_backlog(slice);
}

inline void isolate_cell::interrupt_residents() noexcept {
    awaits_restart_ = would_restart(reason_);
    enter(phase::interrupting);
    if (!awaits_restart_) {
        close_mailbox();
    }

    // Telling one resident may destroy others.
    resident_list untold;
    untold.swap(residents_);
    while (!untold.empty()) {
        resident& told = untold.front();
        untold.pop_front();
        residents_.push_back(told);
        told.interrupt();
    }
    enter(phase::unwinding);
}

inline isolate_cell::idling isolate_cell::await_coroutines() noexcept {
    for (;;) {
        serve_control();
        discard_microtasks();
        if (coroutines_ == 0) {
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
            backlog_.push_back(*queued);
        }
    }
    return any;
}

inline void isolate_cell::discard_microtasks() noexcept {
    if (continuation_ != nullptr) {
        microtasks_.push_back(*std::exchange(continuation_, nullptr));
    }
    if (!awaits_restart_) {
        microtasks_.append(std::move(deferred_control_));
    }
    while (event* const task = microtasks_.pop()) {
        task->discard();
    }
}

/// Frames may refer to the state, so one that outlasts our patience puts this off until it goes.
inline void isolate_cell::release_state() noexcept {
    if (coroutines_ != 0) {
        return;
    }
    if (!state_released_) {
        state_released_ = true;
        destroy_state();
    }
    // Each of these may own more of any of them.
    while (!residents_.empty() || !microtasks_.empty() || !last_words_.empty()) {
        microtasks_.append(std::move(last_words_));
        discard_microtasks();
        if (!residents_.empty()) {
            resident& evicted = residents_.front();
            residents_.pop_front();
            evicted.evict();
        }
    }
}

inline turn_result isolate_cell::destroy_backlog(time_slice const& slice) noexcept {
    for (;;) {
        serve_control();
        discard_microtasks();
        release_state();
        collect();
        backlog_.append(std::move(collected()));

        if (event* const left = backlog_.pop()) {
            left->discard();
            if (slice.is_over()) {
                return yield();
            }
            continue;
        }
        if (coroutines_ == 0 && !is_held() && !has_queued_events()) {
            features_.for_each([](feature& each) { each.on_abandoned(); });
        }
        if (!retired_) {
            retire();
        }
        if (try_park()) {
            current_scope const outside(nullptr);
            release();
            return turn_result::finished;
        }
    }
}

/// From here on, the strand's owner has one reference.
inline void isolate_cell::retire() noexcept {
    retired_ = true;
    // Relaxed: the owner's reference is released in order.
    outside_refs_.fetch_add(inside_refs_ - unretired_bias + 1, std::memory_order_relaxed);
    runtime().retire(shard_, *this);
}

inline void isolate_cell::start_as_stand_in() noexcept {
    view.is_stand_in = state_released_ = retired_ = true;
    enter(phase::exited);
    outside_refs_.fetch_sub(unretired_bias, std::memory_order_relaxed);  // No other thread has it.
    static_cast<void>(try_park());
}

ISOLATES_OUT_OF_LINE void isolate_cell::run_retired_turn() noexcept {
    add_ref();
    run_turn(time_slice{});
}

}  // namespace isolates::detail
