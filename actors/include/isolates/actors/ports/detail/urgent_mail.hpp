// How an urgent message gets ahead of its isolate's ordinary lane.
//
// It travels on the control lane, but serving it there only adds it to the isolate's `urgent_mail`.
// That takes turns with the deferred control, and delivers one message each time. So a pause holds
// urgent mail, and no kill waits behind it. A port that buffers keeps it ahead, in a `mail_queue`.
#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <cstddef>
#include <utility>

namespace isolates::detail {

/// Takes over `mail`, whose `target` is set, and is no gateway. Any thread may call it. If memory
/// runs out, the message goes by the ordinary lane.
ISOLATES_COMPILED_COLD void overtake(envelope& mail) noexcept;

/// As `queue_message`, for an urgent one.
ISOLATES_COMPILED_COLD error queue_urgent_message(port& target, envelope_ptr mail) noexcept;

ISOLATES_INLINE error queue_as(mail_kind kind, port& target, envelope_ptr&& mail) noexcept {
    return kind == mail_kind::ordinary ? queue_message(target, std::move(mail))
                                       : queue_urgent_message(target, std::move(mail));
}

/// As `post_message`, for either kind.
ISOLATES_INLINE error post_as(mail_kind kind, port& target, envelope_ptr&& mail) noexcept {
    return kind == mail_kind::ordinary || sender_is_muted()
               ? post_message(target, std::move(mail))
               : queue_urgent_message(target, std::move(mail));
}

/// As `port::admit`, for either kind.
[[nodiscard]] ISOLATES_INLINE admission admit_as(mail_kind kind, port& target, std::uint8_t& weight,
                                                 counting how) noexcept {
    return kind == mail_kind::ordinary ? target.admit(weight, how) : target.admit_urgent(weight);
}

/// The same for a sender that waits if the port is full. Only the owner can tell whether those who
/// wait already are urgent too, so an urgent one joins them.
[[nodiscard]] ISOLATES_INLINE admission admit_in_turn(mail_kind kind, port& target,
                                                      std::uint8_t& weight) noexcept {
    return kind == mail_kind::urgent && target.is_open() && target.has_waiters()
               ? admission::full
               : admit_as(kind, target, weight, counting::always);
}

/// How many urgent messages have reached `cell`, and have not been delivered to their ports.
/// @pre The caller owns the strand.
ISOLATES_COMPILED std::size_t count_urgent_mail(isolate_cell const& cell) noexcept;

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/ports/detail/urgent_mail.ipp>
#endif
