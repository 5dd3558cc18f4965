// What an active worker does: it gathers work, runs it for a slice or searches for some, and lets
// the context poll for I/O.

namespace isolates::detail {

/// A strand in a slot is left to its own worker, which has its message in the cache, unless that
/// stays in one turn for this long. That is about what moving the strand costs.
inline constexpr std::chrono::microseconds steal_delay{2};

/// Workers end their slices at different times, so between them they can poll more often than one.
inline constexpr auto poll_interval = slice_length / 4;

ISOLATES_OUT_OF_LINE void worker_group::run(worker& self, std::shared_ptr<void> owner) noexcept {
    // Asio queues what a poll has found behind this handler, so it takes a second trip to get that.
    if (std::exchange(self.polls_again, false)) {
        queue_on_context(self, std::move(owner), true);
        return;
    }
    worker* const outer = std::exchange(this_thread_worker, &self);
    self.thread.set(system_thread_id());
    time_point now = time_point::clock::now();
    do {
        gather(self, now);
        if (queue_kind kind{}; runnable* const first = self.queues.pop_fairly(kind)) {
            run_slice(self, first, kind, now);
        } else if (!search(self, now)) {
            this_thread_worker = outer;
            go_idle(self, now);
            return;
        }
    } while (!claim_poll(now, self.is_searching && !self.has_work() ? steal_delay : poll_interval));

    this_thread_worker = outer;
    self.polls_again = true;
    queue_on_context(self, std::move(owner), true);
}

/// One worker polls for all, so that the context's lock is not taken more often in a larger pool.
/// Once the group is closed, the context may never run a worker again.
inline bool worker_group::claim_poll(time_point now, duration::ticks interval) noexcept {
    // Relaxed: it only picks a worker.
    time_point last = last_poll_.load(std::memory_order_relaxed);
    return now - last >= interval && !is_closed_.load() &&
           last_poll_.compare_exchange_strong(last, now, std::memory_order_relaxed);
}

inline void worker_group::gather(worker& self, time_point now) noexcept {
    ring_timers(self, self, now);
    empty_inbox(self, queue_kind::outside);

    // While all workers are busy nobody searches, so each looks after one other, in rotation. That
    // one may be in a long handler, or the system may have given its processor to another thread.
    auto const all = workers();
    worker& other = *all[++self.slices % all.size()];
    if (&other != &self && now - other.slice.last_reading() > 2 * slice_length) {
        ring_timers(self, other, now);
        if (!self.is_searching) {
            steal_from(self, other);
        }
    }
}

inline void worker_group::ring_timers(worker& self, worker& owner, time_point now) noexcept {
    self.is_ringing = true;
    owner.timers.ring_due(now);
    self.is_ringing = false;
}

inline void worker_group::empty_inbox(worker& into, queue_kind kind) noexcept {
    if (inbox_.load() != nullptr) {
        auto arrived = job_queue<runnable>::from_stack(inbox_.exchange(nullptr));
        while (runnable* const ready = arrived.pop()) {
            into.queues.push(*ready, kind);
        }
    }
}

/// Runs strands of one queue, each with the chain that it wakes, until the slice is over or that
/// queue is empty. Moves `now` on.
ISOLATES_HOT void worker_group::run_slice(worker& self, runnable* ready, queue_kind kind,
                                          time_point& now) noexcept {
    if (self.is_searching) {
        stop_searching(self);
    } else if (self.queues.size() != 0) {
        offer_work();
    }

    self.slice.begin(now, slice_length);
    while (ready != nullptr && give_turn(self, *ready)) {
        ready = self.slot.take();
        ready = ready != nullptr ? ready : self.queues.pop(kind);
    }
    self.slice.meter.show(nullptr);
    self.slice.finish();

    // A chain has had its share too, and goes behind all that it has woken and spawned.
    if (runnable* const cut_off = self.slot.take()) {
        self.queues.push(*cut_off, queue_kind::ready);
    }
    time_point const start = now;
    now = self.slice.is_over() ? self.slice.last_reading() : time_point::clock::now();
    self.queues.charge(kind, now - start);
    self.out_of_work_since = now;

    if (self.slice.is_over() && self.has_work()) {
        listener_.on_load();
    }
}

inline void worker_group::clear_urgency(runnable& ready) noexcept {
    if (ready.is_urgent.load(std::memory_order_relaxed)) [[unlikely]] {
        // Acquire: the turn sees the control of each thread whose flag this clears.
        ready.is_urgent.exchange(false, std::memory_order_acquire);
    }
}

/// Returns whether the slice goes on.
inline bool worker_group::give_turn(worker& self, runnable& ready) noexcept {
    wait_reason const why = std::exchange(ready.waits_because, wait_reason::woken);
    clear_urgency(ready);
    self.turn_reason = why;
    self.has_spawned = false;
    self.turns.add(1);
    self.slice.meter.show(&ready);

    std::uint32_t const events_before = self.slice.events_since_reading();
    if (ready.run_turn(self.slice) == turn_result::yielded) [[unlikely]] {
        // The first time, it may just have met the end of another's slice. One that spawns stays
        // behind its children, or they would pile up.
        bool const is_backlog = why == wait_reason::yielded && !self.has_spawned;
        ready.waits_because = wait_reason::yielded;
        self.queues.push(ready, is_backlog ? queue_kind::backlog : queue_kind::ready);
        return false;
    }
    // A turn without an event counts as one, or a chain of those would never end the slice.
    if (self.slice.events_since_reading() == events_before && self.slice.count_event()) {
        self.slice.read_clock();
    }
    return !self.slice.is_over();
}

/// One step of the search for work. Returns false if the worker should go idle. Moves `now` on.
///
/// Searching for longer than a sleep and a wake-up take would waste the processor, and so would any
/// search where work comes seldom. Half of the active workers are enough to find what the others
/// have.
ISOLATES_OUT_OF_LINE bool worker_group::search(worker& self, time_point& now) noexcept {
    if (steal(self)) {
        return true;
    }
    std::int64_t const active = active_workers();
    bool const is_first_look = !self.is_searching || self.is_fresh;
    self.is_fresh = false;
    self.expects_work = self.expects_work && now - self.out_of_work_since < spin_time &&
                        2 * counts_.searching() <= active + 1;

    // It takes two looks to see that a turn is long.
    if (!self.expects_work && !(is_first_look && active > 1)) {
        return false;
    }
    if (!std::exchange(self.is_searching, true)) {
        counts_.begin_search();
    }
    auto const sees_work = [this] {
        return inbox_.load() != nullptr ||
               std::ranges::any_of(workers(), [](auto& each) { return each->has_surplus(); });
    };
    spin_until(sees_work, lending::yes, steal_delay);
    now = time_point::clock::now();
    return true;
}

inline bool worker_group::steal(worker& self) noexcept {
    auto const all = workers();
    for (std::size_t i = 1; i < all.size(); ++i) {
        worker& victim = *all[(self.index + i) % all.size()];
        std::uint64_t const turns = victim.turns.get();
        bool const is_in_long_turn = victim.turns_at_last_search.get() == turns;
        if (!is_in_long_turn) {
            victim.turns_at_last_search.set(turns);
        }
        if ((victim.has_surplus() || is_in_long_turn) && steal_from(self, victim)) {
            return true;
        }
    }
    return false;
}

/// Takes from the victim's queues, or if those are empty, its slot.
inline bool worker_group::steal_from(worker& self, worker& victim) noexcept {
    bool has_stolen = false;
    if (victim.queues.size() != 0) {
        has_stolen = self.queues.steal_from(victim.queues);
    } else if (runnable* const next_up = victim.slot.take()) {
        self.queues.push(*next_up, queue_kind::ready);
        has_stolen = true;
    }
    self.slice.meter.steals.add(has_stolen ? 1 : 0);
    return has_stolen;
}

ISOLATES_COLD bool worker_group::run_one_here() noexcept {
    time_point const now = time_point::clock::now();
    for (auto const& each : workers()) {
        each->timers.ring_due(now);
    }
    // That is the last queue to be served below, so all strands take turns in it.
    empty_inbox(*workers().back(), queue_kind::backlog);

    runnable* ready = nullptr;
    for (auto const& each : workers()) {
        ready = ready != nullptr ? ready : each->slot.take();
        ready = ready != nullptr ? ready : each->queues.pop_any();
    }
    if (ready == nullptr) {
        return false;
    }
    clear_urgency(*ready);
    time_slice one_event;
    one_event.end_after_each_event();
    if (ready->run_turn(one_event) == turn_result::yielded) {
        schedule_from_outside(*ready);
    }
    wake_for_waiting_work();
    return true;
}

ISOLATES_COLD void worker_group::run_all_here() noexcept {
    while (run_one_here()) {
    }
}

}  // namespace isolates::detail
