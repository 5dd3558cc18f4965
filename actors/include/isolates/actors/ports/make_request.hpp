#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/ports/request.hpp>

#include <utility>

namespace isolates {

/// Makes a request without sending it. Keep it, or put it in any message or reply, also over a
/// link. Its holder can answer it once, and the current isolate learns if it is lost instead.
///
/// `on_answer` is an Asio completion handler for `(error_code, reply_type)`, or `(error_code)` if
/// that is `void`. It is called as for `async_request`, but there is no time limit. Until then the
/// request keeps the isolate alive, but holds up neither a stop nor a shutdown. If the isolate ends
/// first, `on_answer` is destroyed ahead of the isolate's state.
template <class M, class Handler>
[[nodiscard]] request<M> make_request(M message, Handler on_answer) {
    static_assert(request_message<M>,
                  "isolates: this message is no request; give it a `using reply_type = ...`");
    using unpack = detail::result_of_envelope<typename M::reply_type>;

    detail::isolate_cell& cell = detail::require_isolate("make_request");
    request<M> made(std::in_place, std::move(message));
    detail::access::inside(made) =
        detail::open_reply(cell.runtime(), detail::make_completion<unpack>(std::move(on_answer)));
    return made;
}

}  // namespace isolates
