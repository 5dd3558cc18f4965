// How a supervised isolate starts again, in the same cell, so that every handle stays good.
//
// It ends as any other does, up to the destruction of its state, but keeps its mailbox and its
// queue. Whatever is left there of the old incarnation does nothing when its turn comes: its ports
// are closed, its timers and waits are gone, and its Asio handlers carry the old number.
//
// It has a household from its birth.

namespace isolates::detail {

ISOLATES_COLD void isolate_cell::forbid_restart() noexcept {
    if (auto* const gate = features_.find<restart_gate>()) {
        gate->is_forbidden = true;
    }
    if (awaits_restart_) {
        awaits_restart_ = false;
        close_mailbox();
    }
}

ISOLATES_OUT_OF_LINE isolate_cell::idling isolate_cell::await_restart() noexcept {
    restart_gate& gate = *features_.find<restart_gate>();
    detail::household& own = household();

    if (!paused_ && !own.deferred_control.empty()) {
        own.deferred_control.pop()->run();  // The next event may be a long back-off away.
        return idling::look_again;
    }
    if (!has_coroutines() && !is_held()) {
        features_.for_each([](feature& each) { each.on_abandoned(); });
    }
    if (has_coroutines()) {
        return await_late_coroutines(gate);
    }
    // What was set aside in the search for the coroutines' completions goes back in front.
    own.backlog.append(std::move(collected()));
    collected().append(std::move(own.backlog));

    if (gate.is_open(*this)) {
        begin_again(gate);
    }

    return awaits_restart_ ? hold_mail() : idling::look_again;
}

/// The new state needs the place of the old one, but the supervisor need not wait with the others.
ISOLATES_COLD isolate_cell::idling
isolate_cell::await_late_coroutines(restart_gate& gate) noexcept {
    gate.on_delayed(*this);
    show(!household().backlog.empty());
    return awaits_restart_ && collected().empty() && try_park() ? idling::parked
                                                                : idling::look_again;
}

inline void isolate_cell::begin_again(restart_gate& gate) noexcept {
    household().incarnation = (incarnation() + 1) & incarnation_mask;
    restart_notice const told{id_, incarnation(), notice()};

    muted_ = stopping_ = winding_up_ = state_released_ = awaits_restart_ = false;
    has_seen_duty_ = false;
    enter(phase::live);

    features_.for_each([&](feature& each) { each.on_restart(told); });
    gate.queue_entry(*this);
}

}  // namespace isolates::detail
