#pragma once

#include <isolates/actors/async/moved.hpp>
#include <isolates/actors/core/detail/port.hpp>

#include <utility>

namespace isolates {

namespace detail {

/// `Message` is as a forwarding reference deduced it.
template <class Message>
struct urgent_value {
    Message&& value;
};

/// Takes the argument of a send apart.
template <class Argument>
struct send_argument {
    static constexpr mail_kind kind = mail_kind::ordinary;
    using given = Argument;

    ISOLATES_INLINE static decltype(auto) content(Argument& argument) noexcept {
        return unwrap(static_cast<Argument&&>(argument));
    }
};

template <class Message>
struct send_argument<urgent_value<Message>> {
    static constexpr mail_kind kind = mail_kind::urgent;
    using given = Message;

    static decltype(auto) content(urgent_value<Message>& argument) noexcept {
        return unwrap(static_cast<Message&&>(argument.value));
    }
};

/// The argument as it was written, inside any `urgent`.
template <class Argument>
using without_urgent = typename send_argument<Argument>::given;

}  // namespace detail

/// Marks the message of a `send`, `try_send`, `async_send`, `async_request`, `blocking_request` or
/// `async_request_all` as urgent. The result refers to `message`, so write it in that call.
///
/// An urgent message goes ahead of all the ordinary events of its isolate, and of the ordinary mail
/// that waits in its port. Those of one sender keep their order, except that one which is waiting
/// for room may be overtaken by one that does not wait. It is no control: it waits for a pause to
/// end, for a suspended handler, and for control. If it is stashed or passed on, it is ordinary.
///
/// It takes a place in the port ahead of the senders that wait for one. A full port takes 100 more
/// urgent messages, and is then full for them too.
///
/// A link sends it in order with the other messages, and it overtakes once it has arrived. A node
/// of release 1.0.0 delivers it as an ordinary message.
template <class Message>
[[nodiscard]] detail::urgent_value<Message> urgent(Message&& message) noexcept {
    return {std::forward<Message>(message)};
}

}  // namespace isolates
