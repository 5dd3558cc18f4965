#pragma once

#include <isolates/actors/async/detail/deadlines.hpp>
#include <isolates/actors/spawn/detail/cycle_finder.hpp>
#include <isolates/actors/spawn/detail/mail_buffer.hpp>

namespace isolates::detail {

mail_buffer::mail_buffer(mailbox& box) : box_(box), cell_(box.owner()) {
    cell_.make_async_state();
}

bool mail_buffer::holds_back(envelope_ptr& mail) noexcept {
    if (!is_occupied()) {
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

void mail_buffer::stash(envelope_ptr mail, std::size_t bytes) noexcept {
    mail->weight = box_.readmit();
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
    if (finder != nullptr) {
        finder->on_handled();
    }
    set_busy(false);
}

void mail_buffer::run() {
    is_queued_ = false;
    if (!is_busy_) {
        envelope_ptr mail = waiting_.pop();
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
