#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/core/detail/mail_queue.hpp>
#include <isolates/actors/core/detail/receipt.hpp>
#include <isolates/actors/spawn/detail/coroutine_reuse.hpp>
#include <isolates/actors/spawn/detail/mailbox.hpp>
#include <isolates/actors/spawn/detail/timer_ticket.hpp>

#include <utility>

namespace isolates::detail {

/// An actor's messages that have left the queue and are not handled yet: those that wait while a
/// coroutine handler is suspended, and those that are stashed.
class mail_buffer final : public mail_buffer_base, public coroutine_host, embedded_event {
public:
    using feature::operator new;
    using feature::operator delete;

    static mail_buffer& of(mailbox& box) {
        mail_buffer_base* const present = box.buffer();
        return static_cast<mail_buffer&>(present != nullptr ? *present : add_to(box));
    }

    ISOLATES_COMPILED explicit mail_buffer(mailbox& box);

    /// Makes the actor busy for as long as it exists.
    class busy_scope {
    public:
        coroutine_host* host() const noexcept { return buffer_; }

        explicit busy_scope(mailbox& box) : buffer_(&of(box)) { buffer_->set_busy(true); }
        ISOLATES_INLINE busy_scope(mailbox& box, envelope& handled) : busy_scope(box) {
            buffer_->handling = &handled;
            buffer_->reuse_.count_handler();
        }

        busy_scope(busy_scope&& other) noexcept : buffer_(std::exchange(other.buffer_, nullptr)) {}
        busy_scope& operator=(busy_scope&&) = delete;

        ~busy_scope() {
            if (buffer_ != nullptr) {
                buffer_->end_handler();
            }
        }

    private:
        mail_buffer* buffer_;
    };

    bool is_busy() const noexcept { return is_busy_; }
    bool is_occupied() const noexcept { return is_blocked() || !waiting_.empty(); }

    /// While it is held, mail waits as it does for a handler.
    void set_held(bool held) noexcept {
        is_held_ = held;
        update_waiting();
    }

    /// Makes `mail`, which no handler has had, the first that waits.
    ISOLATES_COMPILED void put_back(envelope_ptr mail) noexcept;

    /// Makes dead letters of the mail that waits, or of only that which has a caller.
    ISOLATES_COMPILED void reject_waiting(error why, bool only_requests) noexcept;

    event_queue const& waiting() const noexcept override { return waiting_.events(); }
    event_queue const& stashed() const noexcept { return stashed_; }

    bool expects_handler() const noexcept override { return !waiting_.empty() || reuse_.is_on(); }

    ISOLATES_COMPILED bool holds_back(envelope_ptr& mail) noexcept override;

    ISOLATES_COMPILED void stash(envelope_ptr mail, std::size_t bytes) noexcept;

    /// That of the message being handled, for its copy in the stash. It may be empty.
    receipt take_receipt() noexcept { return std::move(receipt_); }

    /// A ticket that has been stashed is stale now. This may destroy any stale ticket.
    ISOLATES_COMPILED void on_stale_ticket() noexcept;

    std::int32_t stashed_weight() const noexcept override { return stashed_weight_; }

    ISOLATES_COMPILED void unstash() noexcept;

    bool allows_stash() const noexcept { return allows_stash_; }
    void set_allows_stash(bool allows) noexcept { allows_stash_ = allows; }

    /// A new incarnation has not seen what the old one set aside.
    ISOLATES_COMPILED void on_restart(restart_notice const&) noexcept override;

    ISOLATES_COMPILED void give_up() noexcept override;

private:
    ISOLATES_COMPILED_OUT_OF_LINE static mail_buffer_base& add_to(mailbox& box);

    ISOLATES_COMPILED void end_handler() noexcept;

    bool is_blocked() const noexcept { return is_busy_ || is_held_; }

    ISOLATES_INLINE void set_busy(bool busy) noexcept {
        is_busy_ = busy;
        update_waiting();
    }

    void update() noexcept {
        cell_.async_state().set_pending(pending_work::unread, counts_unread_, !stashed_.empty());
        update_waiting();
    }

    ISOLATES_INLINE void update_waiting() noexcept {
        cell_.async_state().set_pending(pending_work::unfinished, counts_unfinished_,
                                        is_occupied());
        if (!is_blocked() && !waiting_.empty() && !std::exchange(is_queued_, true)) {
            cell_.post_first(*this);
        }
    }

    /// The receipt that has to follow `mail` if it is stashed, or null. The first message in the
    /// stash goes without, so that an actor pays for this only while it has a stash.
    receipt* receipt_to_keep(envelope& mail) const noexcept {
        return stashed_.empty() ? nullptr : mail.find_receipt();
    }

    ISOLATES_COMPILED void dispatch(envelope_ptr mail);

    ISOLATES_COMPILED_OUT_OF_LINE void redeem(envelope_ptr ticket) noexcept;

    /// If `mail` is the message of the timer that is being handled, stashes its ticket instead.
    ISOLATES_COMPILED bool stash_ticket_for(envelope_ptr& mail) noexcept;

    /// Handles the first message that is waiting.
    ISOLATES_COMPILED void run() override;

    event_kind kind() const noexcept override { return event_kind::duty; }

    event_summary summary() noexcept override {
        return {"dequeues", is_blocked() ? nullptr : static_cast<envelope*>(waiting().front())};
    }

    mailbox& box_;
    isolate_cell& cell_;
    mail_queue waiting_;
    event_queue stashed_;
    coroutine_reuse reuse_{cell_, *this};
    owner_ptr<timer_ticket> redeemed_;  // For as long as its message is being handled.
    receipt receipt_;                   // Likewise.
    std::uint32_t stashed_count_ = 0;
    std::uint32_t stale_tickets_ = 0;  // At least as many as there are in the stash.
    std::int32_t stashed_weight_ = 0;
    bool is_busy_ = false;
    bool is_held_ = false;
    bool allows_stash_ = true;
    bool is_queued_ = false;
    bool counts_unfinished_ = false;
    bool counts_unread_ = false;
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/spawn/detail/mail_buffer.ipp>
#endif
