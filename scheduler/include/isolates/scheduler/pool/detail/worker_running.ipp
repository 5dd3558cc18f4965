// A worker's slice: which strand gets each turn.

namespace isolates::detail {

// How long a worker keeps the thread from I/O, if the monitor doesn't end the slice first.
inline constexpr unsigned turns_per_slice = 2048;
// How long the descendants of one new strand go ahead of its siblings.
inline constexpr unsigned slices_per_rotation = 4;
// How often in a row the strand woken last may go ahead of older ones.
inline constexpr unsigned longest_streak = 16;
// How often a busy worker looks at the strands woken from outside.
inline constexpr unsigned turns_per_shared_look = 32;
// How many of those a worker with nothing to do takes at once.
inline constexpr unsigned strands_per_refill = 16;
// How many jobs that a turn adds to a long backlog earn the backlogs a further slice.
inline constexpr std::size_t flood_per_slice = 32'768;

ISOLATES_HOT void worker_group::run_slice(worker& self, std::shared_ptr<void> owner) noexcept {
    begin_slice(self);
    worker* const outer = std::exchange(this_thread_worker, &self);

    if (++self.slices % slices_per_rotation == 0) {
        self.newborns.rotate();
    }
    runnable* ready = nullptr;
    for (unsigned left = turns_per_slice; left > 0 && (ready = pick(self)) != nullptr; --left) {
        self.slice.meter.show(ready);
        turn_result const result = ready->run_turn(self.slice);
        if (result != turn_result::finished) {
            requeue(self, *ready, result);
        }
        if (result == turn_result::polling || (self.slice.is_over() && !resume(self))) {
            change_favours(self);
            break;
        }
    }

    this_thread_worker = outer;
    if (end_slice(self, ready == nullptr)) {
        queue_on_context(self, std::move(owner), true);
    }
}

/// The back of the yielded strands may be many slices away, so it is only for one that has had its
/// share. One that was interrupted has not, nor has a fresh one, whose turn may have just begun.
ISOLATES_OUT_OF_LINE void worker_group::requeue(worker& self, runnable& unfinished,
                                                turn_result result) noexcept {
    bool goes_first = result == turn_result::yielded && self.slice.is_interrupted();
    if (result == turn_result::yielded && !goes_first && &unfinished != self.last_backlog &&
        self.let_in_front == nullptr) {
        self.let_in_front = &unfinished;
        goes_first = true;
    }

    std::unique_lock lock(mutex_);
    if (about_to_yield_ == &unfinished) {
        about_to_yield_ = nullptr;
        goes_first = true;
    }
    share(lock, yielded_, job_queue(unfinished), goes_first ? place::front : place::back);
}

inline runnable* worker_group::take_backlog(worker& self) noexcept {
    runnable* const taken = take_shared(yielded_);
    if (taken != nullptr) {
        self.last_backlog = taken;
        self.let_in_front = taken == self.let_in_front ? taken : nullptr;
    }
    return taken;
}

/// After an interruption the next turn is for a strand from outside, unless the last one was.
inline bool worker_group::resume(worker& self) noexcept {
    if (!self.slice.resume()) {
        return false;
    }
    if (self.turns_since_look != 0) {
        self.turns_since_look = turns_per_shared_look;
    }
    return true;
}

/// Strands with a backlog and freshly woken ones take slices in turn, so that a short message never
/// waits for all the backlogs, nor a backlog for all messages. A slice of long handlers has too few
/// turns for what is counted in those, so every other one of the latter begins with a look outside.
ISOLATES_OUT_OF_LINE void worker_group::change_favours(worker& self) noexcept {
    self.ring_has_waited = true;
    bool const has_backlog = yielded_.has_work();
    self.flood = has_backlog ? self.flood - std::min(self.flood, flood_per_slice) : 0;
    self.favours_yielded = !self.favours_yielded || self.flood != 0;
    self.backlog_is_due = self.favours_yielded && has_backlog;
    if (!self.backlog_is_due) {
        self.favours_outside = !self.favours_outside;
        self.turns_since_look =
            self.favours_outside ? turns_per_shared_look : self.turns_since_look;
    }
}

inline runnable* worker_group::pick(worker& self) noexcept {
    if (++self.turns_since_look >= turns_per_shared_look) {
        runnable* const woken = take_shared(woken_);
        self.turns_since_look = woken != nullptr ? 0 : 1;
        if (woken != nullptr) {
            return woken;
        }
    }
    if (self.backlog_is_due) [[unlikely]] {
        self.backlog_is_due = false;
        if (runnable* const backlog = take_backlog(self)) {
            return backlog;
        }
    }
    if (runnable* const latest = self.ready.take_latest()) {
        if (++self.latest_streak < longest_streak) {
            return latest;
        }
        push_or_overflow(self, *latest);
    }
    self.latest_streak = 0;

    runnable* ready = self.favours_yielded ? take_backlog(self) : nullptr;
    ready = ready != nullptr ? ready : self.take_waiting();
    return ready != nullptr ? ready : find_elsewhere(self);
}

ISOLATES_OUT_OF_LINE runnable* worker_group::find_elsewhere(worker& self) noexcept {
    runnable* ready = keep_all_but_first(self, take_shared(woken_, strands_per_refill));
    if (ready == nullptr) {
        ready = steal(self);
        self.slice.meter.steals.add(ready != nullptr ? 1 : 0);
    }
    ready = ready != nullptr ? ready : take_backlog(self);

    // Where there was work for this worker there may be some for the next.
    if (ready != nullptr && (has_shared_work() || self.has_surplus())) {
        wake_one();
    }
    return ready;
}

inline runnable* worker_group::take_shared(shared_queue& queue) noexcept {
    return queue.has_work() ? take_shared(queue, 1).pop() : nullptr;
}

ISOLATES_OUT_OF_LINE job_queue<runnable> worker_group::take_shared(shared_queue& queue,
                                                                   unsigned most) noexcept {
    job_queue<runnable> taken;
    if (queue.has_work()) {
        std::lock_guard const lock(mutex_);
        for (; most > 0 && !queue.strands.empty(); --most) {
            taken.push_back(*queue.strands.pop());
        }
        queue.update_hint();
    }
    return taken;
}

inline runnable* worker_group::keep_all_but_first(worker& self,
                                                  job_queue<runnable> strands) noexcept {
    runnable* const first = strands.pop();
    while (runnable* const rest = strands.pop()) {
        push_or_overflow(self, *rest);
    }
    return first;
}

inline runnable* worker_group::steal(worker& self) noexcept {
    auto const all = workers();
    for (std::size_t i = 0; i < all.size(); ++i) {
        worker& victim = *all[(self.slices + i) % all.size()];
        if (runnable* const first = keep_all_but_first(self, victim.ready.take_half())) {
            return first;
        }
        if (runnable* const first = keep_all_but_first(self, victim.newborns.take_some())) {
            return first;
        }
        // A worker that keeps moving is about to take this one itself, with a warm cache.
        if (runnable* const latest = victim.is_moving() ? nullptr : victim.ready.take_latest()) {
            return latest;
        }
    }
    return nullptr;
}

}  // namespace isolates::detail
