// What follows the loss of a connection. Whoever makes a link gives it one of these rules.
#pragma once

#include <isolates/transport/transport_error.hpp>

namespace isolates::detail {

/// The end of a connection, or of an attempt to make one.
struct loss {
    boost::system::error_code cause;
    bool has_met_peer;  ///< On this connection or an earlier one.
    bool peer_has_left;
    bool is_worth_keeping;  ///< See `session::is_worth_keeping`.
    bool is_overdue;        ///< The patience has run out, or the window for a reconnection.
};

/// Returns whether the link waits for another connection. Otherwise it ends.
using loss_rule = bool (*)(loss const&) noexcept;

/// For `node::async_connect`, whose first attempt is the only one that may fail.
inline bool call_for_ever(loss const& what) noexcept {
    return what.has_met_peer;
}

/// For the end that was called.
inline bool await_caller(loss const& what) noexcept {
    return what.has_met_peer && !what.peer_has_left && what.is_worth_keeping;
}

/// For a link on demand. No message leaves before the peer's hello, so until then a failed attempt
/// has lost nothing.
inline bool call_until_overdue(loss const& what) noexcept {
    bool const was_refused = !what.has_met_peer && what.cause.category() == transport_category();
    return !was_refused && !what.peer_has_left && !what.is_overdue;
}

}  // namespace isolates::detail
