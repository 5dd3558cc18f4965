// The two kinds of reply channel: to an isolate, and to code outside any.
#pragma once

#include <isolates/actors/async/detail/deadlines.hpp>
#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/async/detail/wait.hpp>

namespace isolates::detail {

/// A reply for an isolate. The channel itself comes back as an event, also after a timeout, so the
/// two sides never share its ownership.
class reply_to_isolate final : public reply_channel, public event, wait, timed {
public:
    reply_to_isolate(isolate_cell& cell, completion_ptr waiting, reply_origin origin,
                     duration timeout)
        : wait(cell, std::move(waiting)),
          keeps_cell_(&cell),
          origin_(origin),
          blocks_actor_(blocks_actor()) {
        if (timeout != duration::max()) {
            deadlines_ = &deadlines::of(cell);
            deadlines_->add_timeout(*this, cell.schedules().deadline_for(timeout));
            if (cell.runtime().is_simulated()) [[unlikely]] {
                cell.runtime().simulation->on_timeout_set(*this, origin.id, timeout);
            }
        }
        if (origin.role == role::send || cell.is_winding_up()) [[unlikely]] {
            count_as_pending();
        }
    }

    ISOLATES_HOT void settle(error_code const& error, envelope_ptr value) noexcept override {
        if (error) {
            error_ = error;
        }
        value_ = std::move(value);
        settled_.store(true, std::memory_order_relaxed);
        cell().post(*this);
    }

    isolate_cell* blocked_actor() const noexcept override {
        return blocks_actor_ ? keeps_cell_.get() : nullptr;
    }

private:
    /// A request that nobody waits for is not handled, so one that an `on_stop` makes is part of
    /// it. While `on_stop` is suspended, a request may as well be that of an endless task. A
    /// shutdown then waits for that one, but not for those that follow it.
    ISOLATES_OUT_OF_LINE void count_as_pending() noexcept {
        async_state& own = cell().async_state();
        bool const is_request = origin_.role == role::request;
        is_part_of_on_stop_ = is_request && own.is_in_on_stop;
        is_counted_ = origin_.role == role::send || is_part_of_on_stop_ ||
                      (is_request && own.has_pending(pending_work::unfinished));
        if (is_counted_) {
            own.add_pending(kind_of_work());
        }
    }

    pending_work kind_of_work() const noexcept {
        return is_part_of_on_stop_ ? pending_work::unfinished : pending_work::in_progress;
    }

    ISOLATES_COLD void continue_on_stop() {
        on_stop_scope const inside(cell().async_state());
        complete(error_, std::move(value_));
    }

    bool try_abandon() noexcept override { return give_up_unless_committed() != state::committed; }

    ISOLATES_HOT void run() override {
        owner_ptr<reply_to_isolate> const self(this);
        if (is_waiting()) {
            BOOST_UNLIKELY(is_part_of_on_stop_) ? continue_on_stop()
                                                : complete(error_, std::move(value_));
        } else if (value_) {
            envelope::reject(std::move(value_), cell(), error::timed_out);
        }
    }

    void discard() noexcept override {
        if (value_) {
            envelope::reject(std::move(value_), cell(), error::died);
        }
        if (is_waiting()) {
            interrupt();
        }
        delete this;
    }

    event_kind kind() const noexcept override { return event_kind::mail; }
    event_summary summary() noexcept override { return {"reply", value_.get(), &error_}; }
    role current_role() const noexcept override { return origin_.role; }
    isolate_id awaited() const noexcept override { return origin_.id; }
    bool has_work_in_progress() const noexcept override { return is_counted_; }

    void set_held_back(bool is_held) noexcept override {
        settled_.store(!is_held, std::memory_order_relaxed);
    }

    void expire() override {
        // A reply that is already in the queue is in time. Relaxed: either answer is right.
        if (!settled_.load(std::memory_order_relaxed)) {
            complete(timeout_in(give_up_unless_committed()));
        }
    }

    void withdraw() noexcept override {
        abandon();
        if (deadlines_ != nullptr) {
            deadlines_->remove(*this);
        }
        if (is_counted_) {
            cell().async_state().remove_pending(kind_of_work());
        }
    }

    cell_ref keeps_cell_;
    reply_origin origin_;
    deadlines* deadlines_ = nullptr;
    error_code error_;
    envelope_ptr value_;
    std::atomic<bool> settled_{false};
    bool const blocks_actor_;
    bool is_counted_ = false;
    bool is_part_of_on_stop_ = false;
};

/// A reply for code outside any isolate. The answer, the alarm and the cancellation race for the
/// completion, and the first one takes it.
class reply_to_outside final : public reply_channel, alarm, runnable {
public:
    static reply_channel& open(runtime_state& runtime, completion_ptr waiting, duration timeout) {
        auto reply = adopt(new reply_to_outside(runtime, timeout != duration::max()));
        if (waiting->slot.is_connected()) {
            waiting->slot.assign([reply](boost::asio::cancellation_type type) {
                if (type != boost::asio::cancellation_type::none) {
                    reply->end_wait(reply->give_up_unless_committed(),
                                    boost::asio::error::operation_aborted);
                }
            });
        }
        // Relaxed: handing the channel on publishes it.
        reply->waiting_.store(waiting.release(), std::memory_order_relaxed);
        if (reply->has_timeout_) {
            runtime.schedules->arm(*reply, runtime.schedules->deadline_for(timeout));
        }
        return *reply.detach();
    }

    void settle(error_code const& error, envelope_ptr value) noexcept override {
        if (has_timeout_) {
            runtime_->schedules->disarm(*this);
        }
        if (completion* const waiting = take()) {
            waiting->result = std::move(value);
            complete(*waiting, error);
        } else if (value) {
            envelope::reject(std::move(value), *runtime_, 0, error::timed_out);
        }
        release();
    }

    void add_ref() noexcept { refs_.add(); }

    void release() noexcept {
        if (refs_.drop()) {
            delete this;
        }
    }

private:
    reply_to_outside(runtime_state& runtime, bool has_timeout) noexcept
        : runtime_(&runtime), has_timeout_(has_timeout) {}

    // Relaxed: each contender got the channel after the completion was stored.
    completion* take() noexcept { return waiting_.exchange(nullptr, std::memory_order_relaxed); }

    void ring() noexcept override {
        state const reached = give_up_unless_committed();
        end_wait(reached, timeout_in(reached));
    }

    /// Whoever has abandoned the channel in the state `reached` completes the wait.
    void end_wait(state reached, error_code why) noexcept {
        bool const is_first = reached != state::committed && reached != state::abandoned;
        if (completion* const waiting = is_first ? take() : nullptr) {
            abandon();
            complete(*waiting, why);
        }
    }

    void complete(completion& waiting, error_code error) noexcept {
        waiting.error = error;
        if (waiting.where == runs_in::initiator) {
            add_ref();
            ready_ = &waiting;
            runtime_->schedules->schedule(*this);
        } else {
            run_outside(waiting);
        }
    }

    turn_result run_turn(time_slice&) noexcept override {
        run_outside(*ready_);
        release();
        return turn_result::finished;
    }

    void run_outside(completion& waiting) noexcept {
        current_scope const outside(nullptr);
        try {
            waiting.run();
        } catch (...) {
            runtime_->report_stray_exception(std::current_exception());
        }
    }

    ref<runtime_state> runtime_;
    ref_count refs_;
    bool const has_timeout_;
    std::atomic<completion*> waiting_{nullptr};
    completion* ready_ = nullptr;
};

responder open_reply(runtime_state& runtime, completion_ptr waiting, reply_origin origin,
                     duration timeout) {
    if (current_cell != nullptr && waiting->where == runs_in::initiator) {
        return responder(*new reply_to_isolate(*current_cell, std::move(waiting), origin, timeout));
    }
    return responder(reply_to_outside::open(runtime, std::move(waiting), timeout));
}

void complete_soon(runtime_state& runtime, completion_ptr waiting, error_code const& error) {
    if (current_cell != nullptr && waiting->where == runs_in::initiator) {
        if (error) {
            waiting->error = error;
        }
        current_cell->post(*waiting.release());
    } else {
        open_reply(runtime, std::move(waiting)).fail(error);
    }
}

}  // namespace isolates::detail
