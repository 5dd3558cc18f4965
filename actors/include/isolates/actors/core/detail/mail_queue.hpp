#pragma once

#include <isolates/actors/core/detail/envelope.hpp>

#include <utility>

namespace isolates::detail {

/// Messages that have been delivered and wait for a handler: the urgent ones, and then the others,
/// each kind in its order of arrival.
class mail_queue {
public:
    bool empty() const noexcept { return all_.empty(); }

    event_queue const& events() const noexcept { return all_; }

    void push(envelope_ptr mail) noexcept {
        envelope& added = *mail.release();
        if (added.is_urgent) [[unlikely]] {
            all_.insert_after(std::exchange(last_urgent_, &added), event_queue(added));
        } else {
            all_.push_back(added);
        }
    }

    /// Puts `mail` ahead of the others of its kind.
    void push_front(envelope_ptr mail) noexcept {
        envelope& added = *mail.release();
        all_.insert_after(added.is_urgent ? nullptr : last_urgent_, event_queue(added));
        if (added.is_urgent && last_urgent_ == nullptr) {
            last_urgent_ = &added;
        }
    }

    /// Puts ordinary messages ahead of the other ordinary ones.
    void prepend(event_queue earlier) noexcept {
        all_.insert_after(last_urgent_, std::move(earlier));
    }

    /// Null if there is none.
    envelope_ptr pop() noexcept {
        event* const first = all_.pop();
        if (first == last_urgent_) {
            last_urgent_ = nullptr;
        }
        return envelope_ptr(static_cast<envelope*>(first));
    }

    event_queue take_all() noexcept {
        last_urgent_ = nullptr;
        return std::move(all_);
    }

private:
    event_queue all_;
    event* last_urgent_ = nullptr;
};

}  // namespace isolates::detail
