// Senders that wait for room in a port, and listeners that wait for it to close. Both travel on the
// owner's control lane and are kept inside it, so they need no lock and reach a paused isolate too.
#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/ports/detail/listener_set.hpp>
#include <isolates/actors/ports/detail/moved_message.hpp>
#include <isolates/actors/ports/detail/urgent_mail.hpp>

#include <utility>

namespace isolates::detail {

/// An `async_send` or a request that found the port full. It is counted as a waiter from the start,
/// so that no later send overtakes it.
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
        if (is_abandoned()) {
            return true;
        }
        std::uint8_t weight = 0;
        admission const verdict = urgency == mail_kind::urgent
                                      ? target.admit_urgent(weight)
                                      : target.admit_next(weight, counting::always);
        if (verdict == admission::granted) {
            deliver_unless_cancelled(target, weight);
        } else if (verdict == admission::closed) {
            refuse();
        }
        return verdict != admission::full;
    }

    bool is_abandoned() const noexcept {
        return caller != nullptr ? caller->is_abandoned() : sender.is_abandoned();
    }

    event_summary summary() noexcept override {
        return {"waits for room for", moved_ ? moved_->peek() : prepared_.mail.get()};
    }

    responder sender;  ///< Of an `async_send`. A message that a link is passing on has none.
    responder* caller = nullptr;  ///< Of an `async_request`, inside the message.
    mail_kind urgency = mail_kind::ordinary;

private:
    inline void run() override;

    /// For a port that is no longer open.
    void refuse() noexcept {
        port& target = *prepared_.target;
        sender ? sender.fail(target.why_closed())
               : refuse_message(target, std::move(prepared_.mail));
    }

    void deliver_unless_cancelled(port& target, std::uint8_t weight) noexcept {
        bool const is_wanted =
            caller != nullptr ? caller->channel()->try_admit() : sender.try_commit();
        if (envelope_ptr mail = is_wanted ? take_envelope() : nullptr) {
            mail->weight = weight;
            target.add_bulk(mail->weight, bytes_);
            error const outcome = queue_as(urgency, target, std::move(mail));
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

    void add(waiting_send& waiter) noexcept {
        (waiter.urgency == mail_kind::urgent ? urgent_senders_ : senders_).push_back(waiter);
        if (++sender_count_ >= prune_at_) {
            prune(urgent_senders_);
            prune(senders_);
            prune_at_ = 2 * sender_count_ + 16;
        }
        on_room();
    }

    void on_room() noexcept override {
        let_in(urgent_senders_);
        let_in(senders_);
    }

    void on_close() noexcept override {
        on_room();
        listeners.tell(close_notice{});
    }

    listener_set listeners;

private:
    void let_in(event_queue& senders) noexcept {
        while (!senders.empty() && static_cast<waiting_send*>(senders.front())->try_finish()) {
            --sender_count_;
            delete senders.pop();
        }
    }

    /// Cancelled waits don't pile up behind one that goes on.
    void prune(event_queue& senders) noexcept {
        event_queue kept;
        while (auto* const each = static_cast<waiting_send*>(senders.pop())) {
            if (each->is_abandoned()) {
                --sender_count_;
                delete each;
            } else {
                kept.push_back(*each);
            }
        }
        senders.append(std::move(kept));
    }

    event_queue urgent_senders_;
    event_queue senders_;
    std::size_t sender_count_ = 0;
    std::size_t prune_at_ = 16;
};

inline void waiting_send::run() {
    if (watchers_of_port* const watchers = watchers_of_port::of(*prepared_.target)) {
        watchers->add(*this);
        return;
    }
    if (prepared_.target->is_open()) {
        (caller != nullptr ? *caller : sender).fail(boost::asio::error::no_memory);
    } else if (!is_abandoned()) {
        refuse();
    }
    delete this;
}

}  // namespace isolates::detail
