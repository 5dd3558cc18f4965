#pragma once

#include <isolates/actors/ports/detail/footprint.hpp>
#include <isolates/actors/ports/messages.hpp>
#include <isolates/actors/spawn/detail/mail_buffer.hpp>

#include <type_traits>
#include <utility>

namespace isolates {

namespace detail {

inline mailbox& require_mailbox(char const* caller) {
    auto* const box = dynamic_cast<mailbox*>(&require_isolate(caller));
    if (box == nullptr) {
        throw_usage_error(caller, "needs an actor, but was called in a plain isolate");
    }
    return *box;
}

}  // namespace detail

/// Sets one of the current actor's messages aside until `unstash`. A request is stashed as the
/// `request<M>` that its handler took, and its timeout keeps running.
///
/// Stashed messages count against the actor's capacity, outlast a restart, hold up a shutdown, and
/// become dead letters if the actor ends. Those past the capacity take the places for urgent mail.
/// Throws `usage_error` for a type that the actor lacks, and where its manager allows no stash.
///
/// In the handler of a timer's message, the first one of that type to be stashed stays the timer's:
/// it takes no room, and is dropped if the timer is cancelled or the actor restarts or ends.
template <class Message>
void stash(Message&& message) {
    using content = std::remove_cvref_t<Message>;
    static_assert(!request_message<content>,
                  "isolates: a request is stashed with its duty to reply; have the handler take "
                  "iso::request<M>, and stash that");
    detail::mailbox& box = detail::require_mailbox("stash");
    auto const types = box.arrival_types();
    std::size_t index = 0;
    while (index < types.size() && *types[index] != typeid(content)) {
        ++index;
    }
    if (index == types.size()) {
        detail::throw_usage_error("stash",
                                  "was given a type that is not among the actor's messages");
    }
    detail::mail_buffer& buffer = detail::mail_buffer::of(box);
    if (!buffer.allows_stash()) {
        detail::throw_usage_error("stash", "was called for a stored message, which a crash would "
                                           "then lose; keep the message in the stored state");
    }
    detail::envelope_ptr mail(new detail::envelope_with_receipt<content>(
        buffer.take_receipt(), std::forward<Message>(message)));
    mail->index = static_cast<std::uint8_t>(index);
    std::size_t const bytes =
        sizeof(detail::envelope) + detail::footprint_of(detail::content_of<content>(*mail));
    !box.is_closed() ? buffer.stash(std::move(mail), bytes)
                     : detail::envelope::reject(std::move(mail), box.owner(), error::died);
}

/// Puts every stashed message back, in order, ahead of the actor's other mail.
inline void unstash() {
    if (detail::mailbox& box = detail::require_mailbox("unstash"); box.buffer() != nullptr) {
        detail::mail_buffer::of(box).unstash();
    }
}

}  // namespace isolates
