#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/port.hpp>
#include <isolates/actors/core/diagnostics.hpp>

#include <memory>
#include <typeinfo>

namespace isolates::detail {

class responder;

/// A message on its way: one allocation that is both the value and its place in the queue.
class letter : public event {
public:
    void run() final { target->deliver(*this); }

    void discard() noexcept final { reject(letter_ptr(this), *current_cell, error::died); }

    event_kind kind() const noexcept final {
        return is_for_mailbox ? event_kind::duty : event_kind::mail;
    }

    event_summary summary() noexcept final { return {nullptr, this}; }

    /// The message's type, and that of what holds it: they differ for a request.
    virtual std::type_info const& type() const noexcept = 0;
    virtual std::type_info const& content_type() const noexcept = 0;

    /// Who waits for the answer, if this is a request.
    virtual responder* caller() noexcept = 0;

    /// Destroys a letter for `addressee` that won't be handled, and says so.
    static void reject(letter_ptr mail, isolate_cell& addressee, error reason) noexcept {
        reject(std::move(mail), addressee.runtime(), addressee.id(), reason);
    }

    BOOST_NOINLINE static void reject(letter_ptr mail, runtime_state& runtime, isolate_id addressee,
                                      error reason) noexcept {
        if (!mail->is_notice) {
            runtime.reports.report(dead_letter{addressee, &mail->type(), reason});
        } else if (error_notice const* const unheard = mail->as_error_notice()) {
            runtime.report_unheard(*unheard, {});
        }
        mail->fail_request(reason);
    }

    port* target = nullptr;
    std::uint8_t index = 0;  ///< Of the message's type, among the target's.
    bool is_notice = false;  ///< The runtime's own. It is never muted, and no loss if undelivered.
    bool is_for_mailbox = false;
    bool is_void = false;     ///< It has been refused or failed already, and is not handled.
    std::uint8_t weight = 0;  ///< In its port's load.

protected:
    virtual error_notice const* as_error_notice() const noexcept = 0;
    virtual void fail_request(error reason) noexcept = 0;
};

inline void port::deliver(letter& mail) {
    delete &mail;
}

template <class T>
struct message_traits {
    using message_type = T;
    static void fail(T&, error) noexcept {}
    static responder* caller(T&) noexcept { return nullptr; }
};

template <class T>
class letter_of : public letter {
public:
    template <class... Args>
    explicit letter_of(std::in_place_t, Args&&... args) : content(std::forward<Args>(args)...) {}

    ISOLATES_INLINE ~letter_of() override = default;

    T content;

private:
    std::type_info const& type() const noexcept override {
        return typeid(typename message_traits<T>::message_type);
    }

    std::type_info const& content_type() const noexcept override { return typeid(T); }

    error_notice const* as_error_notice() const noexcept override {
        if constexpr (std::is_same_v<T, error_notice>) {
            return &content;
        } else {
            return nullptr;
        }
    }

    responder* caller() noexcept override { return message_traits<T>::caller(content); }

    void fail_request(error reason) noexcept override { message_traits<T>::fail(content, reason); }
};

template <class T, class... Args>
ISOLATES_INLINE letter_ptr make_letter(Args&&... args) {
    return letter_ptr(new letter_of<T>(std::in_place, std::forward<Args>(args)...));
}

/// @pre `mail` holds a `T`.
template <class T>
T& content_of(letter& mail) noexcept {
    return static_cast<letter_of<T>&>(mail).content;
}

/// Whether the calling code is in an isolate that a kill or an exit has landed in.
inline bool sender_is_muted() noexcept {
    return current_cell != nullptr && current_cell->is_muted();
}

/// Whether a gateway's refusal is about the message, and not about where it was going.
inline bool is_senders_fault(error refusal) noexcept {
    return refusal == error::not_serializable || refusal == error::too_large;
}

ISOLATES_OUT_OF_LINE error forward_letter(port& gateway, letter_ptr mail) noexcept {
    error const refusal = gateway.forward(mail);
    if (refusal != no_error) {
        mail->is_notice = mail->is_notice && !is_senders_fault(refusal);
        letter::reject(std::move(mail), gateway.owner(), refusal);
    }
    return refusal;
}

/// Only a gateway can fail, and then `mail` has become a dead letter.
ISOLATES_INLINE error queue_letter(port& target, letter_ptr mail) noexcept {
    if (target.is_gateway) [[unlikely]] {
        return forward_letter(target, std::move(mail));
    }
    mail->target = &target;
    mail->is_for_mailbox = target.is_mailbox;
    target.owner().post(*mail.release());
    return no_error;
}

/// Disposes of a letter that `target` has refused as closed.
ISOLATES_COLD void refuse_letter(port& target, letter_ptr mail) noexcept {
    if (!target.is_gateway && target.owner().refuses_on_arrival() && !sender_is_muted()) {
        mail->is_void = true;
        queue_letter(target, std::move(mail));
    } else {
        letter::reject(std::move(mail), target.owner(), target.why_closed());
    }
}

ISOLATES_COLD void drop_muted_letter(port& target, letter_ptr mail) noexcept {
    target.cancel_admission(mail->weight);
    letter::reject(std::move(mail), target.owner(), error::died);
}

/// Sends `mail`, whose index is set, and which has been admitted. The caller keeps `target` alive.
ISOLATES_INLINE error post_letter(port& target, letter_ptr mail) noexcept {
    if (sender_is_muted() && !mail->is_notice) [[unlikely]] {
        drop_muted_letter(target, std::move(mail));
        return no_error;
    }
    return queue_letter(target, std::move(mail));
}

/// A letter that is ready to be sent later, when sending must not fail.
struct envelope {
    /// For a notice, which needs no admission, or a letter that has it.
    error post() && noexcept {
        if (mail->is_notice && !target->is_open()) {
            refuse_letter(*target, std::move(mail));
            return error::closed;
        }
        return post_letter(*target, std::move(mail));
    }

    port_ref target;
    letter_ptr mail;
};

/// The library's way into its public classes.
struct access {
    template <class Public, class... Args>
    static Public make(Args&&... args) {
        return Public(std::forward<Args>(args)...);
    }

    template <class Public>
    static auto& inside(Public& object) noexcept {
        return object.inside_;
    }
};

}  // namespace isolates::detail
