#pragma once

#include <isolates/actors/async/detail/timer_state.hpp>
#include <isolates/actors/spawn/detail/mail_buffer.hpp>
#include <isolates/actors/spawn/detail/timer_ticket.hpp>

#include <utility>

namespace isolates::detail {

/// A timer that gives its actor a message. When it is due, it makes the message and queues a ticket
/// for that. At most one of its tickets is valid, until the handler has ended, and meanwhile it
/// issues no other.
class message_timer : public timer_state {
public:
    bool is_pending() const noexcept final {
        return is_active() || (valid_ != nullptr && message_);
    }

    /// The call may destroy this, unless the caller has a reference.
    void cancel() noexcept final {
        stop();
        if (ticket const* const stale = std::exchange(valid_, nullptr);
            stale != nullptr && stale->was_stashed) {
            mail_buffer::of(box_).on_stale_ticket();
        }
    }

    void restart(duration delay) final {
        if (has_callback) {
            prepare_restart(message_);
        }
        cancel();
        start(delay);
    }

protected:
    message_timer(mailbox& box, bool periodic) : timer_state(box.owner(), periodic), box_(box) {}

    virtual envelope_ptr make_message() = 0;

    virtual void handle(envelope_ptr message) { box_.handle(std::move(message)); }

    /// `unhandled` may be null. If it is left, it is the next message.
    virtual void prepare_restart(envelope_ptr& unhandled) { unhandled.reset(); }

    void destroy_callback() noexcept override {
        has_callback = false;
        message_.reset();
    }

private:
    class ticket final : public timer_ticket {
    public:
        explicit ticket(message_timer& issuer)
            : timer_ticket(issuer.message_->type()), timer_(&issuer) {
            issuer.valid_ = this;
        }

        ~ticket() override {
            if (timer_->valid_ == this) {
                timer_->valid_ = nullptr;
            }
        }

        bool is_stale() const noexcept override { return timer_->valid_ != this; }

        void redeem() override {
            ref<message_timer> const kept = timer_;
            kept->handle(std::move(kept->message_));
        }

        void take_back(envelope_ptr message) noexcept override {
            timer_->message_ = std::move(message);
            was_stashed = true;
        }

        bool was_stashed = false;

    private:
        ref<message_timer> timer_;
    };

    void call() final {
        // An actor that is stopping takes no new mail. Ticks could otherwise make that endless.
        if (valid_ != nullptr || owner().is_stopping()) {
            return;
        }
        mail_buffer::of(box_);
        if (!message_) {
            message_ = make_message();
        }
        port_ref const target =
            box_.refer();  // A sender needs one, and the actor may have none left.
        queue_message(*target, envelope_ptr(new ticket(*this)));
    }

    mailbox& box_;
    envelope_ptr message_;  // Made, and not with a handler.
    ticket* valid_ = nullptr;
};

}  // namespace isolates::detail
