// How an envelope gets into its target's queue, or becomes a dead letter.
#pragma once

#include <isolates/actors/core/detail/access.hpp>
#include <isolates/actors/core/detail/envelope.hpp>

namespace isolates::detail {

/// Whether the calling code is in an isolate that has been killed, or has called `exit`.
inline bool sender_is_muted() noexcept {
    return current_cell != nullptr && current_cell->is_muted();
}

/// Whether a gateway's refusal is about the message, and not about where it was going.
inline bool is_senders_fault(error refusal) noexcept {
    return refusal == error::not_serializable || refusal == error::too_large;
}

ISOLATES_OUT_OF_LINE error forward_message(port& gateway, envelope_ptr mail) noexcept {
    error const refusal = gateway.forward(mail);
    if (refusal != no_error) {
        mail->is_notice = mail->is_notice && !is_senders_fault(refusal);
        envelope::reject(std::move(mail), gateway.owner(), refusal);
    }
    return refusal;
}

/// Only a gateway can fail, and then `mail` has become a dead letter.
ISOLATES_INLINE error queue_message(port& target, envelope_ptr mail) noexcept {
    if (target.is_gateway) [[unlikely]] {
        return forward_message(target, std::move(mail));
    }
    mail->target = &target;
    mail->is_for_mailbox = target.is_mailbox;
    target.owner().post(*mail.release());
    return no_error;
}

/// Disposes of a message that `target` has refused as closed.
ISOLATES_COMPILED_COLD void refuse_message(port& target, envelope_ptr mail) noexcept;

ISOLATES_COMPILED_COLD void drop_muted_message(port& target, envelope_ptr mail) noexcept;

/// Sends `mail`, whose index is set, and which has been admitted. The caller keeps `target` alive.
ISOLATES_INLINE error post_message(port& target, envelope_ptr mail) noexcept {
    if (sender_is_muted() && !mail->is_notice) [[unlikely]] {
        drop_muted_message(target, std::move(mail));
        return no_error;
    }
    return queue_message(target, std::move(mail));
}

/// A message that is ready to be sent later, when sending must not fail.
struct addressed_message {
    /// For a notice, which needs no admission, or a message that has it.
    error post() && noexcept {
        if (mail->is_notice && !target->is_open()) {
            refuse_message(*target, std::move(mail));
            return error::closed;
        }
        return post_message(*target, std::move(mail));
    }

    port_ref target;
    envelope_ptr mail;
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/core/detail/delivery.ipp>
#endif
