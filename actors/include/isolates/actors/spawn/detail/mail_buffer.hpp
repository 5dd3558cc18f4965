#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/spawn/detail/cycle_finder.hpp>
#include <isolates/actors/spawn/detail/mailbox.hpp>
#include <isolates/actors/spawn/detail/standby.hpp>

#include <utility>

namespace isolates::detail {

/// An actor's messages that have left the queue and are not handled yet: those that wait while a
/// coroutine handler is suspended, and those that are stashed.
class mail_buffer final : public mail_buffer_base, public coroutine_host, embedded_event {
public:
    using feature::operator new;
    using feature::operator delete;

    static mail_buffer& of(mailbox& box) {
        mail_buffer_base* const present = box.room();
        return static_cast<mail_buffer&>(
            present != nullptr ? *present : box.add_buffer(make_owned<mail_buffer>(box)));
    }

    explicit mail_buffer(mailbox& box) : box_(box), cell_(box.owner()) { cell_.make_async_state(); }

    /// Makes the actor busy for as long as it exists.
    class busy_scope {
    public:
        coroutine_host* host() const noexcept { return room_; }

        explicit busy_scope(mailbox& box) : room_(&of(box)) { room_->set_busy(true); }
        ISOLATES_INLINE busy_scope(mailbox& box, envelope& handled) : busy_scope(box) {
            room_->handling = &handled;
            room_->standby_.count_handler();
        }

        busy_scope(busy_scope&& other) noexcept : room_(std::exchange(other.room_, nullptr)) {}
        busy_scope& operator=(busy_scope&&) = delete;

        ~busy_scope() {
            if (room_ != nullptr) {
                room_->end_handler();
            }
        }

    private:
        mail_buffer* room_;
    };

    bool is_occupied() const noexcept { return is_busy_ || !waiting_.empty(); }

    event_queue const& waiting() const noexcept override { return waiting_; }
    event_queue const& stashed() const noexcept { return stashed_; }

    bool expects_handler() const noexcept override { return !waiting_.empty() || standby_.is_on(); }

    bool holds_back(envelope_ptr& mail) noexcept override {
        if (!is_occupied()) {
            return false;
        }
        cycle_finder::on_held_back(*this, *mail);
        waiting_.push_back(*mail.release());
        update();
        return true;
    }

    void stash(envelope_ptr mail, std::size_t bytes) noexcept {
        mail->weight = box_.readmit();
        box_.add_bulk(mail->weight, bytes);
        stashed_weight_ += static_cast<std::int32_t>(weights::count_of(mail->weight));
        stashed_.push_back(*mail.release());
        update();
    }

    std::int32_t stashed_weight() const noexcept override { return stashed_weight_; }

    void unstash() noexcept {
        if (stashed_.empty()) {
            return;
        }
        stashed_weight_ = 0;
        waiting_.prepend(std::move(stashed_));
        if (finder != nullptr) {
            finder->on_reordered();
        }
        update();
    }

    /// A new incarnation has not seen what the old one set aside.
    void on_restart(restart_notice const&) noexcept override {
        standby_.turn_off();
        unstash();
        update();
    }

    void give_up() noexcept override {
        standby_.turn_off();
        if (finder != nullptr) {
            finder->on_given_up();
        }
        add_to_backlog(cell_, std::move(stashed_));
        add_to_backlog(cell_, std::move(waiting_));
        update();
    }

private:
    void end_handler() noexcept {
        handling = nullptr;
        if (finder != nullptr) {
            finder->on_handled();
        }
        set_busy(false);
    }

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
        if (!is_busy_ && !waiting_.empty() && !std::exchange(is_queued_, true)) {
            cell_.post_first(*this);
        }
    }

    /// Handles the oldest message that is waiting.
    void run() override {
        is_queued_ = false;
        if (!is_busy_) {
            envelope_ptr mail(static_cast<envelope*>(waiting_.pop()));
            if (finder != nullptr) {
                finder->on_released(*mail);
            }
            box_.vacate(mail->weight);
            if (!mail->is_void) {
                run_guarded(cell_, [&] { box_.handle(std::move(mail)); });
            }
        }
        finish_needless_spare();
        update();
    }

    event_kind kind() const noexcept override { return event_kind::duty; }

    event_summary summary() noexcept override {
        return {"dequeues", is_busy_ ? nullptr : static_cast<envelope*>(waiting_.front())};
    }

    mailbox& box_;
    isolate_cell& cell_;
    event_queue waiting_;
    event_queue stashed_;
    standby standby_{cell_, *this};
    std::int32_t stashed_weight_ = 0;
    bool is_busy_ = false;
    bool is_queued_ = false;
    bool counts_unfinished_ = false;
    bool counts_unread_ = false;
};

}  // namespace isolates::detail
