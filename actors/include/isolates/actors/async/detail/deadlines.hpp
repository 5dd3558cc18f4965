// An isolate's timers, sleeps and request deadlines. Only the earliest is known to the scheduler,
// and removing one never touches the scheduler at all.
//
// The order is Dart's. Delayed entries that are due together run as one event, with microtasks
// between them. An entry with no delay is an event of its own, queued like a message, and only the
// delayed entries that were due before it was made go ahead of it. An uncaught error ends such
// a batch, and the rest of it runs in a later event.
#pragma once

#include <isolates/actors/async/detail/timed.hpp>
#include <isolates/actors/core/detail/core.hpp>

#include <atomic>

namespace isolates::detail {

class deadlines final : public keyed_feature<"deadlines">, alarm {
public:
    static deadlines& of(isolate_cell& cell) {
        return cell.features().find_or_make<deadlines>(cell);
    }

    explicit deadlines(isolate_cell& cell) : cell_(cell), due_(*this) { cell.make_async_state(); }

    /// @pre `entry` is not waiting.
    void add(timed& entry, duration delay) {
        BOOST_ASSERT(!entry.is_linked() && entry.undelayed_ == nullptr && unsorted_ != &entry);
        time_point const now = cell_.schedules().now();
        if (delay.is_zero()) {
            if (waiting().earliest() <= now) {
                ring();  // The scheduler may have had no thread to do it on.
            }
            queue(*new undelayed_event(*this, entry, now));
        } else {
            add_at(entry, delay.after(now));
        }
    }

    void add_at(timed& entry, time_point due) noexcept {
        waiting().insert(entry, due);
        arm_if_earlier(due);
    }

    /// The same for an entry that is likely to be removed before the next is added. Until then it
    /// stays out of the sorted queue.
    void add_timeout(timed& entry, time_point due) noexcept {
        waiting();
        entry.deadline = due;
        unsorted_ = &entry;
        arm_if_earlier(due);
    }

    /// Does nothing if `entry` is not waiting.
    void remove(timed& entry) noexcept {
        if (unsorted_ == &entry) {
            unsorted_ = nullptr;
            return;
        }
        waiting_.erase(entry);
        if (entry.undelayed_ != nullptr) {
            *std::exchange(entry.undelayed_, nullptr) = nullptr;
        }
    }

    void on_exit(exit_notice const&) noexcept override { cell_.schedules().disarm(*this); }

    bool on_error(uncaught_error const&) noexcept override {
        batch_has_failed_ = in_batch_;
        return false;
    }

    bool is_calling_timer = false;  ///< A timer's callback is on the stack.

private:
    /// The event of an entry with no delay.
    struct undelayed_event final : event, unlinking_hook {
        undelayed_event(deadlines& all, timed& own, time_point now) noexcept
            : owner(all), entry(&own), made(now) {
            own.undelayed_ = &entry;
        }

        ~undelayed_event() override {
            if (entry != nullptr) {
                entry->undelayed_ = nullptr;
            }
        }

        void run() override {
            if (owner.take_failure()) {
                unlink();
                owner.queue(*this);
            } else if (!owner.expire_one(made, *this)) {
                timed* const own = entry;
                delete this;
                if (own != nullptr) {
                    own->expire();
                }
            }
        }

        deadlines& owner;
        timed* entry;  // Null once cancelled.
        time_point made;
    };

    /// The event that the alarm queues.
    struct due_event final : event {
        explicit due_event(deadlines& all) noexcept : owner(all) {}

        void run() override {
            if (limit == time_point::min()) {
                limit = owner.begin_batch();
            }
            if (owner.take_failure() || !owner.expire_one(limit, *this)) {
                limit = time_point::min();
                owner.end_batch();
            }
        }

        void discard() noexcept override {
            limit = time_point::min();
            owner.end_batch();
        }

        event_summary summary() noexcept override { return {"a timer or timeout is due"}; }

        deadlines& owner;
        time_point limit = time_point::min();  // Of the batch that is under way.
    };

    void queue(undelayed_event& turn) noexcept {
        undelayed_.push_back(turn);
        cell_.post(turn);
    }

    /// Whether the batch's last entry, or one of its microtasks, raised an uncaught error.
    bool take_failure() noexcept {
        in_batch_ = false;
        return std::exchange(batch_has_failed_, false);
    }

    void ring() noexcept override {
        // Acquire pairs with end_batch: the event is out of the queue before it is queued again.
        if (!due_is_queued_.exchange(true, std::memory_order_acquire)) {
            cell_.post(due_);
        }
    }

    /// All entries that have a delay.
    deadline_queue<timed>& waiting() noexcept {
        if (unsorted_ != nullptr) [[unlikely]] {
            sort_in();
        }
        return waiting_;
    }

    BOOST_NOINLINE void sort_in() noexcept {
        timed& entry = *std::exchange(unsorted_, nullptr);
        waiting_.insert(entry, entry.deadline);
    }

    void arm_if_earlier(time_point due) noexcept {
        if (due < armed_for_) {
            arm(due);
        }
    }

    BOOST_NOINLINE void arm(time_point due) noexcept {
        if (cell_.is_live()) {
            armed_for_ = due;
            cell_.schedules().arm_timer(*this, due);
        }
    }

    time_point begin_batch() noexcept {
        armed_for_ = time_point::min();  // Nothing that the batch adds needs to arm.
        return undelayed_.empty() ? cell_.schedules().now() : undelayed_.front().made;
    }

    void end_batch() noexcept {
        due_is_queued_.store(false, std::memory_order_release);
        armed_for_ = time_point::max();
        if (waiting().earliest() != time_point::max()) {
            arm(waiting().earliest());
        }
    }

    /// If an entry is due by `limit`, expires it and has `batch` run again afterwards.
    bool expire_one(time_point limit, event& batch) {
        timed* const entry = waiting().pop_due(limit);
        if (entry == nullptr) {
            return false;
        }
        in_batch_ = true;
        cell_.async_state().continuation = &batch;
        entry->expire();
        return true;
    }

    isolate_cell& cell_;
    deadline_queue<timed> waiting_;
    timed* unsorted_ = nullptr;
    boost::intrusive::list<undelayed_event, boost::intrusive::constant_time_size<false>> undelayed_;
    time_point armed_for_ = time_point::max();
    due_event due_;
    std::atomic<bool> due_is_queued_{false};
    bool in_batch_ = false;
    bool batch_has_failed_ = false;
};

}  // namespace isolates::detail
