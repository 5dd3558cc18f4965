// How a worker gets a thread, and gives it back.

namespace isolates::detail {

inline bool worker_group::can_wake() const noexcept {
    return !closed_ && active_ < (is_narrow_ ? 1 : limit_);
}

inline void worker_group::wake_one_and_unlock(std::unique_lock<spinning_mutex>& lock) noexcept {
    if (waking_ || !can_wake()) {
        return;
    }
    worker& woken = *idle_.pop();
    ++active_;
    waking_ = woken.is_new = true;
    // Relaxed: the mutex orders this before close's wait.
    wakers_.fetch_add(1, std::memory_order_relaxed);
    lock.unlock();

    // An I/O completion is about to return to the context, which can run the worker next.
    bool const continues = private_context_ && this_thread_worker == nullptr && is_completing_io;
    queue_on_context(woken, owner_.lock(), continues);
    wakers_.fetch_sub(1, std::memory_order_release);
}

ISOLATES_OUT_OF_LINE void worker_group::queue_on_context(worker& self, std::shared_ptr<void> owner,
                                                         bool continues) noexcept {
    namespace execution = boost::asio::execution;
    auto const executor =
        boost::asio::require(context_.get_executor(), execution::blocking.never,
                             execution::allocator(handler_room_allocator<void>(self.room)));
    (continues ? boost::asio::require(executor, execution::relationship.continuation) : executor)
        .execute(slice_handler{&self, std::move(owner)});
}

ISOLATES_OUT_OF_LINE void worker_group::begin_slice(worker& self) noexcept {
    std::unique_lock lock(mutex_);
    ++running_;
    if (std::exchange(self.is_new, false)) {
        waking_ = false;
    }
    bool const was_quiet = std::exchange(reported_quiet_, false);
    lock.unlock();

    self.slice.meter.reset();
    self.slice.renew();
    self.running.store(true, std::memory_order_relaxed);
    if (was_quiet) {
        listener_.on_activity();
    }
}

/// Returns whether the worker stays active.
ISOLATES_OUT_OF_LINE bool worker_group::end_slice(worker& self, bool out_of_work) noexcept {
    self.slice.meter.show(nullptr);
    self.running.store(false, std::memory_order_relaxed);
    self.stuck.store(false, std::memory_order_relaxed);

    std::unique_lock lock(mutex_);
    --running_;
    if (is_narrow_ && running_ != 0) {
        take_over(self);
        return go_idle(self);
    }
    if (!out_of_work || has_shared_work()) {
        return true;
    }
    // A plain thread that has been sending in quick succession is likely to send again. The
    // worker counts as just woken, so that the thread need not wake one.
    if (std::exchange(visitors_are_frequent_, false) && !waking_) {
        waking_ = self.is_new = true;
        lock.unlock();
        spin_until([this] { return has_shared_work(); }, lending::yes);
        return true;
    }
    return go_idle(self);
}

inline bool worker_group::go_idle(worker& self) noexcept {
    --active_;
    idle_.push_front(self);
    return false;
}

}  // namespace isolates::detail
