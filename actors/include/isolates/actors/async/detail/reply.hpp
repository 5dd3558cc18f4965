// One answer from any thread to whoever waits for it: the way back for requests and joins.
#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/async/detail/deadlines.hpp>
#include <isolates/actors/async/detail/wait.hpp>
#include <isolates/actors/core/detail/core.hpp>

#include <boost/asio/system_executor.hpp>

#include <atomic>
#include <exception>

namespace isolates::detail {

/// The answering side owns the channel, and gives it up by settling it exactly once.
class reply_channel {
public:
    virtual void settle(error_code const& error, envelope_ptr value) noexcept = 0;

    /// Whether the waiter has timed out, cancelled or ended.
    bool is_abandoned() const noexcept {
        return state_.load(std::memory_order_relaxed) == state::abandoned;
    }

    /// Returns false if it is abandoned. Otherwise it can't be cancelled any more.
    bool try_commit() noexcept { return try_enter(state::committed); }

    /// Lets `try_refuse` succeed until `try_start`.
    /// @pre No other thread has its request yet.
    void mark_refusable() noexcept { try_enter(state::refusable); }

    /// Abandons a request that no handler has been given. Returns false if one may have been.
    bool try_refuse() noexcept { return try_change(state::refusable, state::abandoned); }

    /// Called before a handler gets the request. Returns false if it is abandoned.
    bool try_start() noexcept {
        if (state_.load(std::memory_order_relaxed) == state::refusable) [[unlikely]] {
            try_change(state::refusable, state::open);
        }
        return !is_abandoned();
    }

    /// Has `reaction`, which must not throw, run if the waiter gives up. Null takes it back.
    void on_abandonment(event_ptr reaction) noexcept {
        // Release publishes it, and acquire sees the one that it replaces, here and below.
        delete reaction_.exchange(reaction.release(), std::memory_order_acq_rel);
    }

    /// The actor whose handler is suspended until the answer, if any.
    virtual isolate_cell* blocked_actor() const noexcept { return nullptr; }

protected:
    enum class state : std::uint8_t { open, refusable, committed, abandoned };

    reply_channel() = default;
    ~reply_channel() = default;

    bool try_enter(state next) noexcept { return try_change(state::open, next); }

    bool try_change(state expected, state next) noexcept {
        return state_.compare_exchange_strong(expected, next, std::memory_order_relaxed);
    }

    void abandon() noexcept {
        state_.store(state::abandoned, std::memory_order_relaxed);
        if (reaction_.load(std::memory_order_relaxed) != nullptr) [[unlikely]] {
            if (event* const reaction = reaction_.exchange(nullptr, std::memory_order_acq_rel)) {
                reaction->run();
            }
        }
    }

private:
    std::atomic<state> state_{state::open};  // Relaxed: it decides a race, and publishes nothing.
    std::atomic<event*> reaction_{nullptr};
};

/// Owns a channel. If it is destroyed unanswered, the waiter learns why.
class responder {
public:
    responder() = default;
    explicit responder(reply_channel& channel) noexcept : channel_(&channel) {}
    responder(responder&& other) noexcept : channel_(std::exchange(other.channel_, nullptr)) {}

    responder& operator=(responder&& other) noexcept {
        responder replaced(std::move(other));
        std::swap(channel_, replaced.channel_);
        return *this;
    }

    ~responder() {
        if (channel_ != nullptr) [[unlikely]] {
            fail(why_unanswered());
        }
    }

    bool is_abandoned() const noexcept { return channel_ != nullptr && channel_->is_abandoned(); }

    explicit operator bool() const noexcept { return channel_ != nullptr; }

    /// Null if it has none.
    reply_channel* channel() const noexcept { return channel_; }

    bool try_commit() noexcept { return channel_ == nullptr || channel_->try_commit(); }

    /// See `reply_channel::on_abandonment`. It must be taken back before the answer.
    /// @pre It has a channel.
    void on_abandonment(event_ptr reaction) noexcept {
        channel_->on_abandonment(std::move(reaction));
    }

    isolate_cell* blocked_actor() const noexcept {
        return channel_ != nullptr && !channel_->is_abandoned() ? channel_->blocked_actor()
                                                                : nullptr;
    }

    // Both do nothing without a channel.
    void succeed(envelope_ptr value = nullptr) noexcept { settle({}, std::move(value)); }
    void fail(error_code const& error) noexcept { settle(error, nullptr); }

private:
    void settle(error_code const& error, envelope_ptr value) noexcept {
        if (reply_channel* const channel = std::exchange(channel_, nullptr)) {
            channel->settle(error, std::move(value));
        }
    }

    static error why_unanswered() noexcept {
        if (current_cell != nullptr && !current_cell->is_live()) {
            return error::died;
        }
        return std::uncaught_exceptions() > 0 ? error::handler_threw : error::dropped;
    }

    reply_channel* channel_ = nullptr;
};

/// What a reply is, and whose, for a report to say.
struct reply_origin {
    resource::role role = resource::role::other;
    isolate_id id = 0;
};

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

    bool try_abandon() noexcept override { return try_enter(state::abandoned); }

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
            complete(error::timed_out);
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
                    reply->give_up(boost::asio::error::operation_aborted);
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

    void ring() noexcept override { give_up(error::timed_out); }

    void give_up(error_code why) noexcept {
        if (completion* const waiting = try_enter(state::abandoned) ? take() : nullptr) {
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

/// Opens a channel to `waiting`. Outside any isolate, `runtime` keeps the time.
inline responder open_reply(runtime_state& runtime, completion_ptr waiting,
                            reply_origin origin = {}, duration timeout = duration::max()) {
    if (current_cell != nullptr && waiting->where == runs_in::initiator) {
        return responder(*new reply_to_isolate(*current_cell, std::move(waiting), origin, timeout));
    }
    return responder(reply_to_outside::open(runtime, std::move(waiting), timeout));
}

class replying_joiner final : public joiner {
public:
    explicit replying_joiner(responder reply) noexcept : reply_(std::move(reply)) {}

    void tell() noexcept override { reply_.succeed(); }
    bool has_given_up() const noexcept override { return reply_.is_abandoned(); }

private:
    responder reply_;
};

/// Ends an operation that has nothing to wait for, with `error` or a value-initialized result, but
/// not inside this call.
inline void complete_soon(runtime_state& runtime, completion_ptr waiting,
                          error_code const& error = {}) {
    if (current_cell != nullptr && waiting->where == runs_in::initiator) {
        if (error) {
            waiting->error = error;
        }
        current_cell->post(*waiting.release());
    } else {
        open_reply(runtime, std::move(waiting)).fail(error);
    }
}

/// The same for a success that concerns no runtime.
template <class Completion>
void complete_soon(owner_ptr<Completion> waiting) {
    if (current_cell != nullptr) {
        complete_soon(current_cell->runtime(), std::move(waiting));
    } else if (waiting->where != runs_in::initiator) {
        waiting.release()->run();
    } else {
        boost::asio::post(boost::asio::system_executor(),
                          [waiting = std::move(waiting)]() mutable { waiting.release()->run(); });
    }
}

}  // namespace isolates::detail
