#pragma once

#include <isolates/actors/async/detail/deadlines.hpp>
#include <isolates/actors/spawn/detail/cycle_finder.hpp>
#include <isolates/actors/spawn/detail/mail_buffer.hpp>

namespace isolates::detail {

mail_buffer::mail_buffer(mailbox& box) : box_(box), cell_(box.owner()) {
    cell_.make_async_state();
}

bool mail_buffer::holds_back(envelope_ptr& mail) noexcept {
    if (!is_occupied() && !timer_ticket::is_one(*mail) && receipt_to_keep(*mail) == nullptr) {
        return false;
    }
    cycle_finder::on_held_back(*this, *mail);
    bool const overtakes = mail->is_urgent;
    waiting_.push(std::move(mail));
    if (overtakes && finder != nullptr) [[unlikely]] {
        finder->on_reordered();
    }
    update();
    return true;
}

void mail_buffer::put_back(envelope_ptr mail) noexcept {
    mail->weight = box_.readmit();
    waiting_.push_front(std::move(mail));
    if (finder != nullptr) {
        finder->on_reordered();
    }
    update();
}

void mail_buffer::reject_waiting(error why, bool only_requests) noexcept {
    event_queue unsorted = waiting_.take_all();
    event_queue rejected;
    while (auto* const mail = static_cast<envelope*>(unsorted.pop())) {
        responder const* const caller = mail->caller();
        bool const goes = !only_requests || (caller != nullptr && *caller);
        goes ? rejected.push_back(*mail) : waiting_.push(envelope_ptr(mail));
    }
    if (finder != nullptr) {
        finder->on_reordered();
    }
    while (envelope_ptr mail{static_cast<envelope*>(rejected.pop())}) {
        box_.vacate(mail->weight);
        envelope::reject(std::move(mail), cell_, why);
    }
    update();
}

void mail_buffer::stash(envelope_ptr mail, std::size_t bytes) noexcept {
    if (redeemed_ && stash_ticket_for(mail)) {
        return;
    }
    ++stashed_count_;
    mail->weight = box_.readmit_to_stash(stashed_weight_);
    box_.add_bulk(mail->weight, bytes);
    stashed_weight_ += static_cast<std::int32_t>(weights::count_of(mail->weight));
    stashed_.push_back(*mail.release());
    update();
}

void mail_buffer::unstash() noexcept {
    if (stashed_.empty()) {
        return;
    }
    stashed_weight_ = 0;
    stashed_count_ = stale_tickets_ = 0;
    waiting_.prepend(std::move(stashed_));
    if (finder != nullptr) {
        finder->on_reordered();
    }
    update();
}

void mail_buffer::on_restart(restart_notice const&) noexcept {
    reuse_.turn_off();
    unstash();
    update();
}

void mail_buffer::give_up() noexcept {
    reuse_.turn_off();
    if (finder != nullptr) {
        finder->on_given_up();
    }
    add_to_backlog(cell_, std::move(stashed_));
    add_to_backlog(cell_, waiting_.take_all());
    update();
}

void mail_buffer::end_handler() noexcept {
    handling = nullptr;
    redeemed_.reset();
    if (!receipt_.is_empty()) [[unlikely]] {
        receipt_ = {};
    }
    if (finder != nullptr) {
        finder->on_handled();
    }
    set_busy(false);
    box_.on_coroutine_ended();
}

void mail_buffer::run() {
    is_queued_ = false;
    if (!is_blocked() && !waiting_.empty()) {
        envelope_ptr mail = waiting_.pop();
        if (finder != nullptr) {
            finder->on_released(*mail);
        }
        box_.vacate(mail->weight);
        if (timer_ticket::is_one(*mail)) [[unlikely]] {
            redeem(std::move(mail));
        } else if (!mail->is_void) {
            dispatch(std::move(mail));
        }
    }
    finish_needless_spare();
    update();
}

void mail_buffer::dispatch(envelope_ptr mail) {
    receipt* const kept = receipt_to_keep(*mail);
    if (kept != nullptr) [[unlikely]] {
        receipt_ = std::move(*kept);
    }
    run_guarded(cell_, [&] { box_.handle(std::move(mail)); });
    if (kept != nullptr && !is_busy_) [[unlikely]] {
        receipt_ = {};
    }
}

void mail_buffer::redeem(envelope_ptr ticket) noexcept {
    redeemed_.reset(static_cast<timer_ticket*>(ticket.release()));
    if (!redeemed_->is_stale()) {
        run_guarded(cell_, [this] { redeemed_->redeem(); });
    }
    if (!is_busy_) {
        redeemed_.reset();
    }
}

bool mail_buffer::stash_ticket_for(envelope_ptr& mail) noexcept {
    if (mail->type() != redeemed_->message_type()) {
        return false;
    }
    owner_ptr<timer_ticket> ticket = std::move(redeemed_);
    if (!ticket->is_stale()) {
        ticket->take_back(std::move(mail));
        ++stashed_count_;
        stashed_.push_back(*ticket.release());
        update();
    }
    return true;
}

void mail_buffer::on_stale_ticket() noexcept {
    // Waiting until half are stale keeps the time for each ticket constant.
    if (++stale_tickets_ < (stashed_count_ + 1) / 2) {
        return;
    }
    stale_tickets_ = 0;
    event_queue unsorted;
    unsorted.append(std::move(stashed_));
    while (auto* const mail = static_cast<envelope*>(unsorted.pop())) {
        if (timer_ticket::is_one(*mail) && static_cast<timer_ticket*>(mail)->is_stale()) {
            --stashed_count_;
            delete mail;
        } else {
            stashed_.push_back(*mail);
        }
    }
    update();
}

void coroutine_reuse::turn_off() noexcept {
    if (std::exchange(is_on_, false)) {
        cell_.features().find<deadlines>()->remove(*this);
    }
    handlers_ = 0;
}

void coroutine_reuse::begin_period(time_point now, bool is_busy) noexcept {
    handlers_ = 0;
    deadline = now + period;
    is_on_ = false;
    try {
        if (is_busy) {
            deadlines::of(cell_).add_at(*this, deadline);
            is_on_ = true;
        }
    } catch (std::bad_alloc const&) {  // It only saves time.
    }
}

void coroutine_reuse::expire() {
    begin_period(cell_.schedules().now(), handlers_ >= busy_handlers);
    host_.finish_needless_spare();
}

mail_buffer_base& mail_buffer::add_to(mailbox& box) {
    return box.add_buffer(make_owned<mail_buffer>(box));
}

}  // namespace isolates::detail
