// How a worker gets a thread, and gives it back. worker_group.hpp tells the protocol.

namespace isolates::detail {

ISOLATES_OUT_OF_LINE void worker_group::schedule_from_outside(runnable& ready) noexcept {
    if (is_closed_.load()) {
        ready.run_until_finished();
        return;
    }
    // Relaxed: the exchange checks the guess.
    ready.next = inbox_.load(std::memory_order_relaxed);
    while (!inbox_.compare_exchange_weak(ready.next, &ready)) {
    }
    is_closed_.load() ? run_all_here() : offer_work();
}

ISOLATES_OUT_OF_LINE void worker_group::wake_for_waiting_work() noexcept {
    if (!counts_.lacks_searcher()) {
        return;
    }
    bool const slots_count = counts_.lacks_watcher();
    auto const has_waiting = [slots_count](auto const& each) {
        return slots_count ? each->has_work() : each->has_surplus();
    };
    if (inbox_.load() != nullptr || std::ranges::any_of(workers(), has_waiting)) {
        wake_one();
    }
}

/// An I/O completion is about to return to the context, so its own thread runs the worker next, and
/// no other is woken. But a user's `dispatch` looks the same, and may go on for long. So nobody
/// relies on such a worker to search, unless the handler is our own.
ISOLATES_OUT_OF_LINE void worker_group::wake_one(bool is_from_own_handler) noexcept {
    bool const continues = private_context_ && this_thread_worker == nullptr && is_completing_io;
    bool const is_searcher = !continues || is_from_own_handler;

    std::unique_lock lock(mutex_);
    if (is_closed_.load() || !counts_.lacks_searcher()) {
        return;
    }
    is_searcher ? counts_.wake_as_searcher() : counts_.add_idle(-1);
    worker& woken = *idle_.pop();
    has_woken_ = true;
    bool const was_quiet = std::exchange(reported_quiet_, false);
    // Relaxed: the mutex orders this before close's wait.
    wakers_.fetch_add(1, std::memory_order_relaxed);
    lock.unlock();

    // I/O does not count: the thread that waits for that is woken by it, searcher or not.
    woken.expects_work =
        !is_completing_io && time_point::clock::now() - woken.out_of_work_since < spin_time;
    woken.is_searching = woken.is_fresh = is_searcher;

    queue_on_context(woken, owner_.lock(), continues);
    if (was_quiet) {
        listener_.on_activity();
    }
    // Release: see `close`.
    wakers_.fetch_sub(1, std::memory_order_release);
}

ISOLATES_OUT_OF_LINE void worker_group::queue_on_context(worker& self, std::shared_ptr<void> owner,
                                                         bool continues) noexcept {
    namespace execution = boost::asio::execution;
    auto const executor =
        boost::asio::require(context_.get_executor(), execution::blocking.never,
                             execution::allocator(handler_room_allocator<void>(self.room)));
    (continues ? boost::asio::require(executor, execution::relationship.continuation) : executor)
        .execute(worker_handler{&self, std::move(owner)});
}

ISOLATES_OUT_OF_LINE void worker_group::stop_searching(worker& self) noexcept {
    self.is_searching = self.is_fresh = false;
    counts_.end_search();
    wake_for_waiting_work();
}

/// Beside a worker that is moving from turn to turn, it keeps watch: it looks again after a slice.
/// Otherwise each message of a chain would wake it, at the price of a system call.
ISOLATES_OUT_OF_LINE void worker_group::go_idle(worker& self, time_point now) noexcept {
    auto const is_moving = [&](auto const& other) {
        return other.get() != &self && now - other->slice.last_reading() < slice_length;
    };
    bool const watches = active_workers() > 1 && std::ranges::any_of(workers(), is_moving);
    {
        std::lock_guard const lock(mutex_);
        if (watches) {
            counts_.begin_watch();
        }
        counts_.add_idle(1);
        if (std::exchange(self.is_searching, false)) {
            counts_.end_search();
        }
        idle_.push_front(self);
    }
    time_point const next_look = watches ? now + slice_length : time_point::max();
    wake_timer_.set(std::min(next_look, earliest_timer()), owner_);
    wake_for_waiting_work();
}

/// The wake timer has expired.
ISOLATES_OUT_OF_LINE void worker_group::ring() noexcept {
    time_point const now = time_point::clock::now();
    for (auto const& each : workers()) {
        each->timers.ring_due(now);
    }
    if (counts_.end_watch()) {
        wake_one(true);
    }
    watch_timers();
}

inline void worker_group::watch_timers() noexcept {
    if (active_workers() < std::ssize(workers())) {
        wake_timer_.set(earliest_timer(), owner_);
    }
}

inline time_point worker_group::earliest_timer() const noexcept {
    time_point earliest = time_point::max();
    for (auto const& each : workers()) {
        earliest = std::min(earliest, each->timers.earliest());
    }
    return earliest;
}

inline bool worker_group::report_quiet() noexcept {
    std::lock_guard const lock(mutex_);
    reported_quiet_ = !std::exchange(has_woken_, false) && active_workers() == 0;
    return reported_quiet_;
}

ISOLATES_COLD void worker_group::close() noexcept {
    {
        std::lock_guard const lock(mutex_);
        is_closed_.store(true);
    }
    wake_timer_.close();
    // Acquire: the wakers' use of the context comes before its destruction.
    while (wakers_.load(std::memory_order_acquire) != 0) {
        std::this_thread::yield();
    }
    run_all_here();
}

}  // namespace isolates::detail
