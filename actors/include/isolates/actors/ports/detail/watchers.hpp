// Senders that wait for room in a port, and listeners that wait for it to close. Both travel on the
// owner's control lane and are kept inside it, so they need no lock and reach a paused isolate too.
#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/ports/detail/listener_set.hpp>
#include <isolates/actors/ports/detail/moved_message.hpp>

#include <utility>

namespace isolates::detail {

/// An `async_send` that found the port full. It is counted as a waiter from the start, so that no
/// later send overtakes it.
class waiting_send final : public event {
public:
    /// The message is in `prepared`, or else in `moved`.
    explicit waiting_send(addressed_message prepared, std::size_t bytes = 0,
                          ref<moved_message> moved = nullptr) noexcept
        : prepared_(std::move(prepared)), moved_(std::move(moved)), bytes_(bytes) {
        prepared_.target->add_waiter();
    }

    ~waiting_send() override { prepared_.target->remove_waiter(); }

    /// Returns false if it has to go on waiting.
    bool try_finish() noexcept {
        port& target = *prepared_.target;
        if (sender.is_abandoned()) {
            return true;
        }
        std::uint8_t weight = 0;
        admission const verdict = target.admit_next(weight, counting::always);
        if (verdict == admission::granted) {
            deliver_unless_cancelled(target, weight);
        } else if (verdict == admission::closed) {
            sender ? sender.fail(target.why_closed())
                   : refuse_message(target, std::move(prepared_.mail));
        }
        return verdict != admission::full;
    }

    event_summary summary() noexcept override {
        return {"waits for room for", moved_ ? moved_->peek() : prepared_.mail.get()};
    }

    responder sender;  ///< Empty for a message that a link is passing on.

private:
    inline void run() override;

    void deliver_unless_cancelled(port& target, std::uint8_t weight) noexcept {
        if (envelope_ptr mail = sender.try_commit() ? take_envelope() : nullptr) {
            mail->weight = weight;
            target.add_bulk(mail->weight, bytes_);
            error const outcome = queue_message(target, std::move(mail));
            // Later senders are about to be let in.
            target.owner().runtime().simulation->on_direct_effect(&target.owner());
            outcome == no_error ? sender.succeed() : sender.fail(outcome);
        } else {
            target.cancel_admission(weight);
        }
    }

    /// Null if the sender has just ended.
    envelope_ptr take_envelope() noexcept {
        return moved_ ? moved_->take() : std::move(prepared_.mail);
    }

    addressed_message prepared_;
    ref<moved_message> moved_;
    std::size_t bytes_;
};

class watchers_of_port final : public port_watchers {
public:
    /// The port's watchers, or null if it is closed or memory has run out.
    static watchers_of_port* of(port& watched) noexcept {
        try {
            if (watched.is_open() && !watched.watchers) {
                watched.watchers = make_owned<watchers_of_port>();
            }
        } catch (std::bad_alloc const&) {
            return nullptr;
        }
        return static_cast<watchers_of_port*>(watched.watchers.get());
    }

    /// Has `added` told when `watched` closes; at once if it has.
    static void add_close_listener(port_ref const& watched, owner_ptr<listener> added) {
        // All that serving it could need is allocated here, where the sender hears of a failure.
        auto serve = [watched, spare = make_owned<watchers_of_port>(),
                      one = listener_set(std::move(added))](isolate_cell&) mutable {
            if (watched->is_closed()) {
                one.tell(close_notice{});
                return;
            }
            if (!watched->watchers) {
                watched->watchers = std::move(spare);
            }
            static_cast<watchers_of_port&>(*watched->watchers).listeners_.merge(std::move(one));
        };
        cell_ref const owner(&watched->owner());
        owner->post_control(*make_control("add listener", std::move(serve)).release());
    }

    /// The request keeps `removed`, so that no other port can take its address meanwhile.
    static void remove_close_listener(port_ref const& watched, port_ref removed) {
        auto serve = [watched, removed = std::move(removed)](isolate_cell&) {
            if (auto* const present = static_cast<watchers_of_port*>(watched->watchers.get())) {
                present->listeners_.remove(removed.get());
            }
        };
        cell_ref const owner(&watched->owner());
        owner->post_control(*make_control("remove listener", std::move(serve)).release());
    }

    void add(waiting_send& waiter) noexcept {
        senders_.push_back(waiter);
        if (++sender_count_ >= prune_at_) {
            prune();
        }
        on_room();
    }

    void on_room() noexcept override {
        while (!senders_.empty() && static_cast<waiting_send*>(senders_.front())->try_finish()) {
            --sender_count_;
            delete senders_.pop();
        }
    }

    void on_close() noexcept override {
        on_room();
        listeners_.tell(close_notice{});
    }

private:
    /// Cancelled waits don't pile up behind one that goes on.
    void prune() noexcept {
        event_queue all = std::move(senders_);
        while (auto* const each = static_cast<waiting_send*>(all.pop())) {
            if (each->sender.is_abandoned()) {
                --sender_count_;
                delete each;
            } else {
                senders_.push_back(*each);
            }
        }
        prune_at_ = 2 * sender_count_ + 16;
    }

    event_queue senders_;
    std::size_t sender_count_ = 0;
    std::size_t prune_at_ = 16;
    listener_set listeners_;
};

inline void waiting_send::run() {
    if (watchers_of_port* const watchers = watchers_of_port::of(*prepared_.target)) {
        watchers->add(*this);
        return;
    }
    sender.fail(prepared_.target->is_open() ? error_code(boost::asio::error::no_memory)
                                            : error::closed);
    delete this;
}

ISOLATES_INLINE admission admit_awaited(port& target, std::uint8_t& weight,
                                        completion const& waiting) noexcept {
    admission verdict =
        sender_is_muted() ? admission::granted : target.admit(weight, counting::always);

    // A handler that waited for room in its own mailbox would wait for ever.
    if (verdict == admission::full && target.is_mailbox && waiting.blocks_actor) [[unlikely]] {
        verdict = target.admit_if_own();
        weight = verdict == admission::granted ? weights::single : weights::none;
    }
    return verdict;
}

inline void wait_for_room(isolate_cell& target_owner, owner_ptr<waiting_send> waiter,
                          completion_ptr waiting) {
    cell_ref const owner(&target_owner);
    waiter->sender =
        open_reply(owner->runtime(), std::move(waiting), {resource::role::send, owner->id()});
    owner->post_control(*waiter.release());
}

/// Begins an `async_send` whose message is ready.
struct send_start {
    void operator()(completion_ptr waiting) {
        port& target = *prepared.target;
        admission const verdict = admit_awaited(target, prepared.mail->weight, *waiting);
        if (verdict == admission::full) {
            auto waiter = make_owned<waiting_send>(std::move(prepared), bytes);
            wait_for_room(target.owner(), std::move(waiter), std::move(waiting));
            return;
        }
        if (verdict == admission::granted) {
            target.add_bulk(prepared.mail->weight, bytes);
        }
        error const outcome =
            verdict == admission::granted ? std::move(prepared).post() : target.why_closed();
        complete_soon(target.owner().runtime(), std::move(waiting), code_of(outcome));
    }

    addressed_message prepared;
    std::size_t bytes;
};

/// The same for a message that goes back to the caller unless it is sent.
struct moved_send_start {
    void operator()(completion_ptr waiting) {
        std::uint8_t weight = 0;
        admission const verdict = admit_awaited(*target, weight, *waiting);
        if (verdict == admission::full) {
            auto waiter =
                make_owned<waiting_send>(addressed_message{target, nullptr}, bytes, message.get());
            waiting->attachment = make_event([returned = std::move(message)] {});
            wait_for_room(target->owner(), std::move(waiter), std::move(waiting));
            return;
        }
        error outcome = no_error;
        if (verdict == admission::granted) {
            envelope_ptr mail = message.take();
            mail->weight = weight;
            target->add_bulk(mail->weight, bytes);
            outcome = post_message(*target, std::move(mail));
        } else {
            message.get()->give_back();
            outcome = target->why_closed();
        }
        complete_soon(target->owner().runtime(), std::move(waiting), code_of(outcome));
    }

    port_ref target;
    message_return message;
    std::size_t bytes;
};

}  // namespace isolates::detail
