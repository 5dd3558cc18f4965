#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/serialization/sendable.hpp>

#include <optional>
#include <tuple>
#include <utility>

namespace isolates {

/// A message that has a `reply_type`.
template <class M>
concept request_message = requires { typename M::reply_type; };

/// A request as it arrives: the message, and the duty to answer it once.
///
/// It may be kept, or sent on to another isolate, which then answers the original caller. If it is
/// destroyed unanswered, the caller gets `dropped`, `handler_threw` or `died` at once. One that
/// came by a plain `send` has no caller, and its answer goes nowhere.
template <class M>
class request {
public:
    request() = default;

    request(request&& other) noexcept(std::is_nothrow_move_constructible_v<M>)
        : message_(std::move(other.message_)),
          inside_(std::move(other.inside_)),
          pending_(std::exchange(other.pending_, false)) {}

    request& operator=(request&& other) noexcept(std::is_nothrow_move_constructible_v<M>) {
        if (this != &other) {
            message_.reset();  // Rebuilt, so that `M` need not be assignable.
            if (other.message_) {
                message_.emplace(std::move(*other.message_));
            }
            inside_ = std::move(other.inside_);
            pending_ = std::exchange(other.pending_, false);
        }
        return *this;
    }

    /// A request without a caller. Sending makes these.
    template <class Message>
    request(std::in_place_t, Message&& message)
        : message_(std::in_place, std::forward<Message>(message)), pending_(true) {}

    /// Whether it is still to be answered.
    explicit operator bool() const noexcept { return pending_; }

    /// Stays valid after the answer. Throws `std::bad_optional_access` if the request is empty.
    M& message() { return message_.value(); }
    M const& message() const { return message_.value(); }

    /// The caller's `request_options::id`, which is empty if it gave none. Throws `usage_error` if
    /// the request is no longer pending.
    request_id id() const {
        require_pending("request::id");
        return inside_.id() != nullptr ? *inside_.id() : request_id();
    }

    /// Sends `value` to the caller. Throws `usage_error` if the request is no longer pending.
    template <class Message = M>
    void reply(std::type_identity_t<typename Message::reply_type> value) {
        using reply_type = typename M::reply_type;
        detail::require_sendable<reply_type>();
        succeed(detail::make_envelope<reply_type>(detail::to_send<reply_type>(std::move(value))));
    }

    void reply()
        requires std::is_void_v<typename M::reply_type>
    {
        succeed(nullptr);
    }

    /// Fails the caller's operation with `why`, which must be an error.
    void fail(boost::system::error_code why) {
        if (!why) {
            detail::throw_usage_error("request::fail", "was given a code that means success");
        }
        answer("request::fail").fail(detail::sender_is_muted() ? error::died : why);
    }

    /// Passes the duty to answer, with the caller's id, to a request for `other`, which has the
    /// same `reply_type`. Throws `usage_error` if this one is no longer pending.
    template <class Other>
        requires std::is_same_v<typename Other::reply_type, typename M::reply_type>
    request<Other> with_message(Other other) && {
        request<Other> passed(std::in_place, std::move(other));
        detail::access::inside(passed) = std::move(answer("request::with_message"));
        return passed;
    }

private:
    friend detail::access;

    void succeed(detail::envelope_ptr value) {
        detail::responder& caller = answer("request::reply");
        if (detail::sender_is_muted()) {
            caller.fail(error::died);
        } else {
            caller.succeed(std::move(value));
        }
    }

    void require_pending(char const* caller) const {
        if (!pending_) {
            detail::throw_usage_error(caller, "was called on a request that is empty, already "
                                              "answered, or passed on");
        }
    }

    detail::responder& answer(char const* caller) {
        require_pending(caller);
        pending_ = false;
        return inside_;
    }

    std::optional<M> message_;
    detail::responder inside_;
    bool pending_ = false;
};

namespace detail {

template <class M>
struct sendable_parts<request<M>> {
    using type = std::tuple<M>;
};

template <class M>
struct message_traits<request<M>> {
    using message_type = M;
    static void fail(request<M>& failed, error why) noexcept { access::inside(failed).fail(why); }
    static responder* caller(request<M>& asked) noexcept { return &access::inside(asked); }
};

/// What arrives when an `M` is sent.
template <class M>
using arrival = std::conditional_t<request_message<M>, request<M>, M>;

/// Whether `mail`, which holds the arrival of an `M`, is a request that nobody waits for any more.
/// If not, it counts as started.
template <class M>
bool is_stale(envelope& mail) noexcept {
    if constexpr (request_message<M>) {
        reply_channel* const caller = access::inside(content_of<request<M>>(mail)).channel();
        return caller != nullptr && !caller->try_start();
    } else {
        return false;
    }
}

/// Whether `mail`, which holds a `request<M>`, has an id.
template <class M>
bool has_id(envelope& mail) noexcept {
    return access::inside(content_of<request<M>>(mail)).id() != nullptr;
}

}  // namespace detail

}  // namespace isolates
