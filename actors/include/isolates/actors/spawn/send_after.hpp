// Timers whose effect is a message to the actor that has started them.
#pragma once

#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/spawn/detail/message_timer.hpp>
#include <isolates/actors/spawn/spawn_actor.hpp>

#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

namespace isolates {

namespace detail {

/// Sends a `Kept`, which is an `M` or a `request<M>`: a copy each time, or else the thing itself.
template <class M, class Kept>
class message_timer_of final : public message_timer {
public:
    template <class Message>
    message_timer_of(mailbox& box, bool periodic, std::uint8_t index, Message&& message)
        : message_timer(box, periodic),
          kept_(std::in_place, std::forward<Message>(message)),
          index_(index) {}

private:
    static constexpr bool is_repeatable = std::is_copy_constructible_v<Kept>;

    envelope_ptr make_message() override {
        using source = std::conditional_t<is_repeatable, Kept const&, Kept&&>;
        envelope_ptr mail;
        if constexpr (std::is_same_v<Kept, arrival<M>>) {
            mail = make_envelope<Kept>(static_cast<source>(*kept_));
        } else {
            mail = make_envelope<request<M>>(std::in_place, static_cast<source>(*kept_));
        }
        mail->index = index_;
        if constexpr (!is_repeatable) {
            kept_.reset();
        }
        return mail;
    }

    void prepare_restart(envelope_ptr& unhandled) override {
        if constexpr (is_repeatable) {
            unhandled.reset();
        } else if (!kept_ && !unhandled) {
            throw_usage_error("timer::restart", "was called on a timer whose message has been "
                                                "handled, and can't be copied");
        }
    }

    void destroy_callback() noexcept override {
        message_timer::destroy_callback();
        kept_.reset();
    }

    std::optional<Kept> kept_;
    std::uint8_t index_;
};

template <bool Periodic, class A, class Message>
auto start_message_timer(char const* caller, A const* actor, duration delay, Message&& message) {
    using chosen = decltype(choose_message<Message>(typename A::messages{}));
    using sent = typename chosen::type;
    using kept = std::conditional_t<std::is_same_v<std::remove_cvref_t<Message>, arrival<sent>>,
                                    arrival<sent>, sent>;
    static_assert(!Periodic || std::is_copy_constructible_v<kept>,
                  "isolates: send_every sends a copy of its message each time; give it one that "
                  "can be copied");

    mailbox& box = mailbox_of_self(require_isolate(caller), actor);
    auto state = adopt<timer_state>(new message_timer_of<sent, kept>(
        box, Periodic, static_cast<std::uint8_t>(chosen::index), std::forward<Message>(message)));
    state->start(delay);
    return access::make<timer>(std::move(state));
}

}  // namespace detail

/// Sends `message` to the current actor, given its `this` as for `self`, no sooner than `delay`
/// from now. The active timer keeps the actor alive.
///
/// The message needs no room in the mailbox. Like other mail, it queues behind what is there, and
/// waits for a suspended handler. Once the timer is cancelled or restarted, no earlier message of
/// it is handled, be that queued, waiting or stashed. A restart or the end of the actor cancels the
/// timer, and one that is due after the actor has begun to stop sends nothing. A simulation's
/// faults leave it alone.
///
/// The timer keeps `message` and sends a copy. One that can't be copied is sent itself, and once a
/// handler has that, `timer::restart` throws `usage_error`.
template <class A, class Message>
timer send_after(A const* actor, duration delay, Message&& message) {
    return detail::start_message_timer<false>("send_after", actor, delay,
                                              std::forward<Message>(message));
}

/// Like `send_after`, but every `period` until it is cancelled. A period is skipped if the last
/// message is still queued, stashed or being handled, so they never pile up.
template <class A, class Message>
timer send_every(A const* actor, duration period, Message&& message) {
    return detail::start_message_timer<true>("send_every", actor, period,
                                             std::forward<Message>(message));
}

}  // namespace isolates
