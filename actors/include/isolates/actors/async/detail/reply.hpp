// One answer from any thread to whoever waits for it: the way back for requests and joins.
#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/async/request_id.hpp>
#include <isolates/actors/core/detail/core.hpp>

#include <boost/asio/system_executor.hpp>

#include <atomic>
#include <exception>
#include <memory>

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
    /// @pre No other thread has its request yet, so it is not committed.
    void mark_refusable() noexcept { BOOST_VERIFY(try_enter(state::refusable) || is_abandoned()); }

    /// Abandons a request that no handler has been given. Returns false if one may have been.
    bool try_refuse() noexcept { return try_change(state::refusable, state::abandoned); }

    /// Called before a handler gets the request. Returns false if it is abandoned.
    bool try_start() noexcept {
        if (state_.load(std::memory_order_relaxed) == state::open) [[likely]] {
            return true;
        }
        try_change(state::refusable, state::open);
        return !is_abandoned();
    }

    /// Until `try_admit`, the request is certain not to run if the waiter gives up.
    /// @pre No other thread has its request yet.
    void begin_waiting_for_room() noexcept { try_enter(state::awaits_room); }

    /// Ends the wait for room. Returns false if it is abandoned.
    bool try_admit() noexcept { return try_change(state::awaits_room, state::open); }

    /// Has `reaction`, which must not throw, run if the waiter gives up. Null takes it back.
    void on_abandonment(event_ptr reaction) noexcept {
        // Release publishes it, and acquire sees the one that it replaces, here and below.
        delete reaction_.exchange(reaction.release(), std::memory_order_acq_rel);
    }

    /// The actor whose handler is suspended until the answer, if any.
    virtual isolate_cell* blocked_actor() const noexcept { return nullptr; }

    /// Null unless the request has an id. It is set before any other thread has the request.
    std::unique_ptr<request_id const> id;

protected:
    enum class state : std::uint8_t { open, awaits_room, refusable, committed, abandoned };

    reply_channel() = default;
    ~reply_channel() = default;

    bool try_enter(state next) noexcept { return try_change(state::open, next); }

    bool try_change(state expected, state next) noexcept {
        return state_.compare_exchange_strong(expected, next, std::memory_order_relaxed);
    }

    /// Abandons it unless it is committed, and returns the state that it was in.
    state give_up_unless_committed() noexcept {
        state seen = state_.load(std::memory_order_relaxed);
        while (seen != state::committed && !try_change(seen, state::abandoned)) {
            seen = state_.load(std::memory_order_relaxed);
        }
        return seen;
    }

    /// What the waiter hears if its time ran out in the state `reached`.
    static error timeout_in(state reached) noexcept {
        return reached == state::awaits_room ? error::full : error::timed_out;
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

    /// Null if the request has none.
    request_id const* id() const noexcept {
        return channel_ != nullptr ? channel_->id.get() : nullptr;
    }

    bool try_commit() noexcept { return channel_ == nullptr || channel_->try_commit(); }

    /// See `reply_channel::on_abandonment`. It must be taken back before the answer.
    /// @pre It has a channel.
    void on_abandonment(event_ptr reaction) noexcept {
        BOOST_ASSERT(channel_ != nullptr);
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

/// Opens a channel to `waiting`. Outside any isolate, `runtime` keeps the time.
ISOLATES_COMPILED responder open_reply(runtime_state& runtime, completion_ptr waiting,
                                       reply_origin origin = {},
                                       duration timeout = duration::max());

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
ISOLATES_COMPILED void complete_soon(runtime_state& runtime, completion_ptr waiting,
                                     error_code const& error = {});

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

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/async/detail/reply.ipp>
#endif
