#pragma once

#include <isolates/actors/ports/detail/urgent_mail.hpp>

namespace isolates::detail {

/// An urgent message outside the ordinary lane, where it needs a reference to its port.
class urgent_message final : public event {
public:
    explicit urgent_message(envelope& carried) noexcept
        : message{carried.target, envelope_ptr(&carried)} {}

    /// It has reached its isolate, which may be in any phase.
    inline void run() override;

    void discard() noexcept override {
        message.mail.release()->discard();
        delete this;
    }

    event_kind kind() const noexcept override { return message.mail->kind(); }
    event_summary summary() noexcept override { return {nullptr, message.mail.get()}; }

    addressed_message message;
};

/// An isolate's urgent messages, oldest first. It is a deferred control request while it has any.
class urgent_mail final : public keyed_feature<"urgent mail">, embedded_event {
public:
    using feature::operator new;
    using feature::operator delete;

    explicit urgent_mail(isolate_cell& cell) : cell_(cell), own_(cell.make_async_state()) {}

    void add(urgent_message& arrived) noexcept {
        waiting_.push_back(arrived);
        ++size_;
        update();
    }

    std::size_t size() const noexcept { return size_; }

private:
    void run() override {
        is_queued_ = false;
        if (!cell_.is_live()) {
            return;
        }
        if (!own_.deferred_control.empty()) {
            update();  // A kill, say, goes first.
        } else if (is_too_late_for(next_target())) {
            for_next_incarnation_.push_back(*waiting_.pop());
            update();
        } else if (!next_target().can_deliver()) {
            own_.continuation = cell_.take_first();  // That builds the actor.
            update();
        } else {
            owner_ptr<urgent_message> const taken(static_cast<urgent_message*>(waiting_.pop()));
            --size_;
            update();
            taken->message.mail.release()->run();
        }
    }

    port const& next_target() const noexcept {
        return *static_cast<urgent_message*>(waiting_.front())->message.target;
    }

    bool is_too_late_for(port const& target) const noexcept {
        return cell_.is_winding_up() && target.is_mailbox && target.is_open() &&
               restarts_after_stop(cell_);
    }

    void update() noexcept {
        own_.set_pending(pending_work::unread, counts_unread_, size_ != 0);
        if (!waiting_.empty() && cell_.is_live() && !std::exchange(is_queued_, true)) {
            own_.deferred_control.push_back(*this);
        }
    }

    void on_restart(restart_notice const&) noexcept override {
        waiting_.prepend(std::move(for_next_incarnation_));
        update();
    }

    void on_exit(exit_notice const&) noexcept override {
        waiting_.prepend(std::move(for_next_incarnation_));
        add_to_backlog(cell_, std::move(waiting_));
        size_ = 0;
        update();
    }

    event_kind kind() const noexcept override { return event_kind::mail; }

    event_summary summary() noexcept override {
        bool const delivers = own_.deferred_control.empty() && next_target().can_deliver();
        return delivers ? waiting_.front()->summary() : event_summary{};
    }

    isolate_cell& cell_;
    async_state& own_;
    event_queue waiting_;
    event_queue for_next_incarnation_;  // Too late for one that has run its `on_stop`.
    std::size_t size_ = 0;              // Of both.
    bool is_queued_ = false;
    bool counts_unread_ = false;
};

inline void urgent_message::run() {
    isolate_cell& cell = *current_cell;
    if (cell.has_exited()) {
        discard();
        return;
    }
    try {
        cell.features().find_or_make<urgent_mail>(cell).add(*this);
    } catch (std::bad_alloc const&) {
        cell.post(*message.mail.release());
        delete this;
    }
}

void overtake(envelope& mail) noexcept {
    isolate_cell& owner = mail.target->owner();
    try {
        auto* const sent = new urgent_message(mail);
        owner.is_current() ? sent->run() : owner.post_control(*sent);
    } catch (std::bad_alloc const&) {
        owner.post(mail);
    }
}

error queue_urgent_message(port& target, envelope_ptr mail) noexcept {
    mail->is_urgent = true;
    // A simulation treats it like any message, until it arrives.
    if (target.is_gateway || (target.owner().is_simulated() && !target.owner().is_current())) {
        return queue_message(target, std::move(mail));
    }
    mail->target = &target;
    mail->is_for_mailbox = target.is_mailbox;
    overtake(*mail.release());
    return no_error;
}

std::size_t count_urgent_mail(isolate_cell const& cell) noexcept {
    auto const* const kept = cell.features().find<urgent_mail>();
    return kept != nullptr ? kept->size() : 0;
}

}  // namespace isolates::detail
