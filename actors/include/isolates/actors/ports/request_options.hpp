#pragma once

#include <isolates/actors/async/request_id.hpp>
#include <isolates/scheduler/time.hpp>

#include <chrono>
#include <type_traits>

namespace isolates {

/// How long a request waits for its reply unless it is told otherwise.
inline constexpr std::chrono::seconds default_request_timeout{30};

/// May follow the message of `async_request`, `blocking_request` and `async_request_all`. It is
/// safe to write in braces inside `co_await`, also on GCC 12.
struct request_options {
    /// For the whole request, with any wait for room.
    duration timeout = default_request_timeout;

    /// Whether the request waits at a full port, in one queue with the `async_send`s, and does not
    /// fail at once. If the timeout passes before there is room, it fails with `error::full`.
    ///
    /// The search for deadlocks sees it only once it has room, so a cycle through a full mailbox
    /// ends by the timeout. An actor's handler does not wait for room in its own mailbox.
    bool waits_for_room = false;

    /// Goes with the request wherever that is passed on, also to other processes, and is read by
    /// `request<M>::id()`. The request fails with `error::id_refused` if it reaches a handler that
    /// takes the bare message, or a node of release 1.0.0.
    request_id id{};
};

static_assert(std::is_trivially_destructible_v<request_options>);

namespace detail {

/// What stands between a request's message and its completion token.
template <class T>
concept timeout_or_options =
    std::is_convertible_v<T, duration> || std::is_convertible_v<T, request_options>;

}  // namespace detail

}  // namespace isolates
