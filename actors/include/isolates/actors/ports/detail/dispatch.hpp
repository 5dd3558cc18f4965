// Calls a user's handler with a message's content, in whichever form the handler has.
#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/ports/detail/conversions.hpp>
#include <isolates/actors/ports/messages.hpp>
#include <isolates/actors/ports/request.hpp>

#include <type_traits>
#include <utility>

namespace isolates::detail {

/// Whether the handler takes a request's bare message, and returns the reply.
template <class Handler, class M>
concept returns_reply = request_message<M> && !std::is_invocable_v<Handler&, request<M>>;

template <class Handler, class M>
using handler_argument = std::conditional_t<returns_reply<Handler, M>, M, arrival<M>>;

template <class Handler, class M>
concept suspends_on = returns_awaitable<Handler, handler_argument<Handler, M>>;

template <class T>
struct awaited {
    using type = T;
};

template <class T>
    requires is_awaitable<T>
struct awaited<T> {
    using type = typename T::value_type;
};

template <class Handler, class Argument, class... Ms>
constexpr auto require_harmless_conversion(flat_list<Ms...>) {
    static_assert(
        !narrows<Handler, Argument> &&
            !(reaches_handler_of<Handler, Argument, handler_argument<Handler, Ms>> || ...),
        "isolates: a message type has no handler, and would be narrowed or converted for "
        "that of another type; add an operator() that takes it");
}

template <class Handler, class M, class Messages>
constexpr auto require_handler_for() {
    using argument = handler_argument<Handler, M>;
    static_assert(std::is_invocable_v<Handler&, argument>,
                  "isolates: a message type has no handler; add an operator() that takes it by "
                  "value or by const reference");
    if constexpr (std::is_invocable_v<Handler&, argument>) {
        if constexpr (!takes_exactly<Handler, argument>) {
            require_harmless_conversion<Handler, argument>(Messages{});
        }
    }
    if constexpr (!returns_reply<Handler, M> && std::is_invocable_v<Handler&, argument>) {
        require_discardable<std::invoke_result_t<Handler&, argument>>();
    }
    if constexpr (!returns_reply<Handler, M> && suspends_on<Handler, M>) {
        require_runnable<std::invoke_result_t<Handler&, argument>>();
    }
    if constexpr (returns_reply<Handler, M> && std::is_invocable_v<Handler&, argument>) {
        using given = typename awaited<std::invoke_result_t<Handler&, M>>::type;
        static_assert(
            std::is_convertible_v<given, typename M::reply_type>,
            "isolates: a request's handler must return its reply_type, or an awaitable of "
            "it, or take iso::request<M> and call reply");
    }
}

template <class Handler, class... Ms>
constexpr auto require_handlers(flat_list<Ms...>) {
    (require_handler_for<Handler, Ms, flat_list<Ms...>>(), ...);
}

/// Whether the handler's coroutine can be awaited as it is: its call leaves no temporary that a
/// frame of ours would have to keep, and no request that must learn of an exception.
template <class Handler, class M>
concept needs_no_frame = !request_message<M> && takes_exactly<Handler, M> &&
                         (std::is_trivially_destructible_v<M> ||
                          !has_overload<Handler, boost::asio::awaitable<void>, M>);

// GCC 12 warns about the frames that it makes for these when `Handler` is a lambda.
#ifdef BOOST_GCC
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

template <class M, class Handler>
boost::asio::awaitable<void> await_reply(Handler& handler, envelope_ptr& owned) {
    // As a local, the request is destroyed while an exception unwinds, and so knows of it.
    envelope_ptr const mail = std::move(owned);
    auto& asked = content_of<request<M>>(*mail);
    if constexpr (std::is_void_v<typename M::reply_type>) {
        co_await handler(std::move(asked.message()));
        asked.reply();
    } else {
        typename M::reply_type reply = co_await handler(std::move(asked.message()));
        asked.reply(std::move(reply));
    }
}

/// If the handler's parameter needs a conversion, the temporary lives in this frame.
template <class M, class Handler>
boost::asio::awaitable<void> await_handler(Handler& handler, envelope_ptr& owned) {
    envelope_ptr const mail = std::move(owned);  // As in await_reply.
    co_await handler(std::move(content_of<arrival<M>>(*mail)));
}

#ifdef BOOST_GCC
#pragma GCC diagnostic pop
#endif

template <class M, class Handler>
ISOLATES_INLINE void call_plain_handler(Handler& handler, arrival<M>& content) {
    if constexpr (!returns_reply<Handler, M>) {
        handler(std::move(content));
    } else if constexpr (std::is_void_v<typename M::reply_type>) {
        handler(std::move(content.message()));
        content.reply();
    } else {
        content.reply(handler(std::move(content.message())));
    }
}

/// Names the message to the report of an exception that leaves its plain handler. On the way of a
/// handler that returns, it is optimized away.
struct blame_scope {
    ISOLATES_INLINE ~blame_scope() {
        if (message != nullptr) {
            failed_message = message;
        }
    }

    std::type_info const* message;
};

/// `keep(mail)` makes an object that lives for as long as a coroutine handler does.
///
/// The message's context values stay current until the event ends, so that whoever reports the
/// handler's exception has them too.
template <class M, class Handler, class Keep>
void dispatch_as(Handler& handler, envelope_ptr mail, Keep& keep) {
    if (mail->context != current_context) [[unlikely]] {
        exchange_context(std::move(mail->context));
    }
    if constexpr (returns_reply<Handler, M>) {
        if (has_id<M>(*mail)) [[unlikely]] {
            envelope::reject(std::move(mail), *current_cell, error::id_refused);
            return;
        }
    }
    if (is_stale<M>(*mail)) {
        envelope::reject(std::move(mail), *current_cell, error::timed_out);
    } else if constexpr (suspends_on<Handler, M>) {
        auto keeper = keep(*mail);
        auto const host = [&] {
            if constexpr (requires { keeper.host(); }) {
                return keeper.host();
            } else {
                return nullptr;
            }
        }();
        auto call = [&handler, kept = std::move(keeper), mail = std::move(mail)]() mutable {
            if constexpr (returns_reply<Handler, M>) {
                return await_reply<M>(handler, mail);
            } else if constexpr (needs_no_frame<Handler, M>) {
                return handler(std::move(content_of<M>(*mail)));
            } else {
                return await_handler<M>(handler, mail);
            }
        };
        start_coroutine<M>(*current_cell, std::move(call), host);
    } else {
        blame_scope blamed{&typeid(M)};
        // Knowing the message's class lets the optimizer destroy it without a virtual call.
        using typed = envelope_of<arrival<M>>;
        owner_ptr<typed> const taken(static_cast<typed*>(mail.release()));
        call_plain_handler<M>(handler, taken->content);
        blamed.message = nullptr;
    }
}

template <class Messages, class Handler, class Keep>
void dispatch(Handler& handler, envelope_ptr mail, Keep keep) {
    visit_message(Messages{}, mail->index, [&]<class Entry>(Entry) {
        dispatch_as<typename Entry::type>(handler, std::move(mail), keep);
    });
}

}  // namespace isolates::detail
