#pragma once

#include <isolates/actors/async/detail/blocking.hpp>
#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/async/moved.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/ports/detail/footprint.hpp>
#include <isolates/actors/ports/detail/listener.hpp>
#include <isolates/actors/ports/detail/moved_message.hpp>
#include <isolates/actors/ports/detail/urgent_mail.hpp>
#include <isolates/actors/ports/messages.hpp>
#include <isolates/actors/ports/request.hpp>
#include <isolates/actors/ports/request_options.hpp>
#include <isolates/actors/ports/urgent.hpp>
#include <isolates/serialization/sendable.hpp>

#include <memory>
#include <utility>

namespace isolates::detail {

[[noreturn]] ISOLATES_COLD void throw_refusal(port const& target, error why) {
    throw boost::system::system_error(why, "a send to " + target.owner().describe());
}

ISOLATES_COMPILED_COLD admission admit_own_or_throw(port& full);

/// Returns why `target` has not admitted a message, and reports that unless it is closed for good.
ISOLATES_COMPILED_COLD error drop_unadmitted(port& target, admission verdict,
                                             std::type_info const& type) noexcept;

/// Begins a request whose message is ready.
struct request_start {
    ISOLATES_COMPILED void operator()(completion_ptr waiting);

    port& target() const noexcept { return *prepared.target; }

    addressed_message prepared;
    responder* caller;  // Inside the message.
    duration timeout;
    std::size_t bytes;
};

/// The same for one that was given `request_options`, or is urgent.
struct request_start_with_options {
    ISOLATES_COMPILED void operator()(completion_ptr waiting);

    port& target() const noexcept { return request.target(); }

    request_start request;
    mail_kind kind;
    bool waits_for_room;
    std::unique_ptr<request_id const> id;  // May be null.
};

/// Begins an `async_send` whose message is ready.
struct send_start {
    ISOLATES_COMPILED void operator()(completion_ptr waiting);
    ISOLATES_COMPILED void start_urgently(completion_ptr waiting);

    addressed_message prepared;
    std::size_t bytes;
};

/// The same for a message that goes back to the caller unless it is sent.
struct moved_send_start {
    ISOLATES_COMPILED void operator()(completion_ptr waiting);
    ISOLATES_COMPILED void start_urgently(completion_ptr waiting);

    port_ref target;
    message_return message;
    std::size_t bytes;
};

/// Either of those two, for an urgent message.
template <class Start>
struct urgent_start {
    void operator()(completion_ptr waiting) { start.start_urgently(std::move(waiting)); }

    Start start;
};

template <mail_kind Kind, class Start>
using start_as = std::conditional_t<Kind == mail_kind::urgent, urgent_start<Start>, Start>;

/// Has `added` told when `watched` closes; at once if it has.
ISOLATES_COMPILED void listen_for_close(port_ref const& watched, owner_ptr<listener> added);

ISOLATES_COMPILED void stop_listening_for_close(port_ref const& watched, port_ref removed);

/// All that a send port is, whatever its types: a reference to a port.
class any_sender {
public:
    /// Whether this refers to a port at all, open or closed.
    explicit operator bool() const noexcept { return inside_ != nullptr; }

    /// Equal if they reach the same port, also after it has closed.
    friend bool operator==(any_sender const& a, any_sender const& b) noexcept {
        return a.inside_ == b.inside_;
    }

protected:
    friend access;

    any_sender() = default;
    explicit any_sender(port_ref target) noexcept : inside_(std::move(target)) {}

    port_ref inside_;
};

struct sender_hash {
    std::size_t operator()(any_sender const& sender) const noexcept {
        return std::hash<void const*>{}(access::inside(sender).get());
    }
};

/// The members that `send_port` and `actor_ref` share. `Derived` has `message_list()`, and
/// `index_at_port(index)` to translate a position in that list. Each message may be `urgent`.
template <class Derived>
class sender : public any_sender {
public:
    /// Queues `message` and returns. It never blocks, and may be called from any thread.
    ///
    /// An rvalue is moved and an lvalue copied. If that or the allocation throws, nothing is sent.
    /// If the port is closed, the message becomes a dead letter.
    /// If it is full, this throws `boost::system::system_error` with `full`, and leaves `message`
    /// alone. An isolate's own ports take a million further messages from it, though. A port in
    /// another process may also make it throw `not_serializable` or `too_large`.
    template <class Message>
    auto send(Message&& message) const {
        using argument = send_argument<Message>;
        std::uint8_t weight = 0;
        admission verdict = admit_as(argument::kind, target(), weight, counting::by_capacity);
        if (verdict == admission::full) [[unlikely]] {
            verdict = admit_own_or_throw(*inside_);
            weight = verdict == admission::granted ? weights::single : weights::none;
        }
        envelope_ptr mail = write_admitted(weight, argument::content(message));
        if (verdict == admission::closed) [[unlikely]] {
            refuse_message(*inside_, std::move(mail));
        } else if (error const why = post<sent_type<Message>, argument::kind>(std::move(mail));
                   is_senders_fault(why)) [[unlikely]] {
            throw_refusal(*inside_, why);
        }
    }

    /// Like `send`, but returns `error::full` or `error::closed`, and then leaves `message` alone.
    /// A stop waits for a message that this has accepted.
    template <class Message>
    [[nodiscard]] auto try_send(Message&& message) const {
        using argument = send_argument<Message>;
        std::uint8_t weight = 0;
        if (admission const verdict = admit_as(argument::kind, target(), weight, counting::always);
            verdict != admission::granted) {
            return error_code(verdict == admission::full ? error::full : inside_->why_closed());
        }
        return code_of(post<sent_type<Message>, argument::kind>(
            write_admitted(weight, argument::content(message))));
    }

    /// Like `send`, but never throws for the port's sake: a message that finds it full, or that a
    /// link refuses, becomes a dead letter, and this returns the reason. A closed port gives
    /// `error::closed` and no dead letter, as it does for `try_send`.
    template <class Message>
    auto send_or_drop(Message&& message) const {
        using argument = send_argument<Message>;
        std::uint8_t weight = 0;
        if (admission const verdict =
                admit_as(argument::kind, target(), weight, counting::by_capacity);
            verdict != admission::granted) [[unlikely]] {
            return code_of(drop_unadmitted(*inside_, verdict, typeid(sent_type<Message>)));
        }
        return code_of(post<sent_type<Message>, argument::kind>(
            write_admitted(weight, argument::content(message))));
    }

    /// Whether the port has closed, which is for good. In a simulation, what the caller has sent
    /// arrives before this returns, as it has on threads.
    bool is_closed() const {
        simulation_hooks& simulation = *target().owner().runtime().simulation;
        simulation.on_direct_effect();
        if (!inside_->is_closed()) {
            return false;
        }
        simulation.on_direct_effect(&inside_->owner());
        return true;
    }

    /// Like `send`, but waits while the port is full. Senders get room in the order that they began
    /// to wait, and no other isolate's send overtakes them. An actor's handler does not wait for
    /// room in its own mailbox.
    ///
    /// Completes with `(error_code)`. On success the message is in the queue. On `error::closed` or
    /// a cancellation it will never arrive.
    ///
    /// A moved `message` is moved back if the send fails within the expression that makes this
    /// call, as it does under `co_await`; so leave that object alone until then. Outside isolates,
    /// pass `iso::moved(message)` if the completion may run on another thread.
    template <class Message, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_send(Message&& message, Token&& token = {},
                                  scope_for<without_urgent<Message>>&& scope = {}) const {
        using argument = send_argument<Message>;
        using unpack = result_of_envelope<void>;
        using result = decltype(async_operation<unpack>(std::declval<send_start>(),
                                                        std::forward<Token>(token)));
        require_safe_argument<result, without_urgent<Message>>();

        using sent = sent_type<Message>;
        auto&& source = argument::content(message);
        envelope_ptr mail = write(std::forward<decltype(source)>(source));
        std::size_t const bytes = size_of_message<sent>(*mail);

        using given = std::remove_reference_t<decltype(source)>;
        if constexpr (is_moved_by_sending<decltype(source)> &&
                      (std::is_same_v<given, sent> || std::is_same_v<given, arrival<sent>>)) {
            bool const is_named = !std::is_same_v<without_urgent<Message>, given>;
            return async_operation<unpack>(
                start_as<argument::kind, moved_send_start>{moved_send_start{
                    inside_, scope.watch(std::move(mail), source, is_named), bytes}},
                std::forward<Token>(token));
        } else {
            return async_operation<unpack>(
                start_as<argument::kind, send_start>{send_start{{inside_, std::move(mail)}, bytes}},
                std::forward<Token>(token));
        }
    }

    /// Has `listener` sent a `close_notice`, once, when this port closes or its isolate exits; at
    /// once if that has happened. Adding a listener again replaces what it is sent.
    template <class Port, class Response = close_notice>
    void add_close_listener(Port const& listener, Response&& response = {}) const {
        add_close_listener_to(port_ref(&target()), listener, std::forward<Response>(response));
    }

    void remove_close_listener(any_sender const& listener) const {
        stop_listening_for_close(port_ref(&target()), access::inside(listener));
    }

    /// Sends a request and waits for its reply, inside or outside an isolate.
    ///
    /// Completes with `(error_code, reply_type)`, or `(error_code)` if that is `void`, and never
    /// inside the call unless the runtime is gone. See `isolates::error` for the failures. Any type
    /// of cancellation abandons the wait. A request that is abandoned or has timed out is not
    /// started, but one that has started goes on. This handle need not outlive the operation.
    template <class Message, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_request(Message&& message, duration timeout,
                                     Token&& token = {}) const& {
        return initiate_request(std::forward<Message>(message), timeout,
                                std::forward<Token>(token));
    }

    /// The same with options, by which the request may wait for room, or have an id.
    template <class Message, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_request(Message&& message, request_options const& options,
                                     Token&& token = {}) const& {
        return initiate_request(std::forward<Message>(message), options,
                                std::forward<Token>(token));
    }

    template <class Message, class Token = boost::asio::deferred_t>
        requires(!timeout_or_options<Token>)
    [[nodiscard]] auto async_request(Message&& message, Token&& token = {}) const& {
        return async_request(std::forward<Message>(message), default_request_timeout,
                             std::forward<Token>(token));
    }

    /// Sends a request and blocks until its reply, which it returns.
    ///
    /// Throws `boost::system::system_error` on failure, with `would_deadlock` on a thread that runs
    /// isolates.
    template <class Message>
    auto blocking_request(Message&& message, duration timeout = default_request_timeout) const {
        return block_on_request(std::forward<Message>(message), timeout);
    }

    template <class Message>
    auto blocking_request(Message&& message, request_options const& options) const {
        return block_on_request(std::forward<Message>(message), options);
    }

private:
    friend Derived;
    friend struct message_factory;

    sender() = default;
    explicit sender(port_ref reached) noexcept : any_sender(std::move(reached)) {}

    template <class Argument, class Self = Derived>
    using choice = decltype(choose_message<Argument>(Self::message_list()));

    /// Which of the port's types a `Message` is sent as.
    template <class Message, class Self = Derived>
    using sent_type = typename choice<unwrapped<without_urgent<Message>>, Self>::type;

    template <class Message>
    static auto reply_identity() {
        using plain = std::remove_cvref_t<unwrapped<without_urgent<Message>>>;
        static_assert(
            request_message<plain>,
            "isolates: this message is no request; give it a `using reply_type = ...`, or "
            "use send");
        if constexpr (!std::is_void_v<typename plain::reply_type>) {
            require_sendable<typename plain::reply_type>();
        }
        return std::type_identity<typename plain::reply_type>{};
    }

    template <class Message>
    using reply_to = typename decltype(reply_identity<Message>())::type;

    template <class M>
    std::uint8_t index_of() const noexcept {
        return static_cast<Derived const&>(*this).index_at_port(choice<M>::index);
    }

    port& target() const {
        if (!inside_) {
            throw_usage_error("a message", "was sent through an empty port or actor_ref");
        }
        inside_->owner().runtime().require_same_library();
        return *inside_;
    }

    template <class Argument>
    ISOLATES_INLINE auto write(Argument&& argument) const {
        using chosen = choice<Argument>;
        using sent = typename chosen::type;
        require_sendable<sent>();
        target();

        envelope_ptr mail;
        if constexpr (request_message<sent> &&
                      !std::is_same_v<std::remove_cvref_t<Argument>, request<sent>>) {
            mail = make_envelope<request<sent>>(std::in_place,
                                                to_send<sent>(std::forward<Argument>(argument)));
        } else {
            mail = make_envelope<arrival<sent>>(
                to_send<arrival<sent>>(std::forward<Argument>(argument)));
        }
        mail->index = index_of<sent>();
        return mail;
    }

    template <class Argument>
    ISOLATES_INLINE auto write_admitted(std::uint8_t weight, Argument&& argument) const {
        envelope_ptr mail;
        try {
            mail = write(std::forward<Argument>(argument));
        } catch (...) {
            inside_->cancel_admission(weight);
            throw;
        }
        mail->weight = weight;
        return mail;
    }

    /// For an admitted `mail` that holds the arrival of an `M`.
    template <class M, mail_kind Kind>
    ISOLATES_INLINE error post(envelope_ptr mail) const noexcept {
        inside_->add_bulk(mail->weight, size_of_message<M>(*mail));
        return post_as(Kind, *inside_, std::move(mail));
    }

    template <class M>
    ISOLATES_INLINE static std::size_t size_of_message(envelope& mail) noexcept {
        return sizeof(envelope) + footprint_of(content_of<arrival<M>>(mail));
    }

    template <class Message>
    auto prepare(Message&& message, duration timeout) const {
        if constexpr (send_argument<Message>::kind == mail_kind::urgent) {
            return prepare(std::forward<Message>(message), request_options{.timeout = timeout});
        } else {
            return write_request(unwrap(std::forward<Message>(message)), timeout);
        }
    }

    template <class Content>
    auto write_request(Content&& content, duration timeout) const {
        using sent = std::remove_cvref_t<Content>;
        envelope_ptr mail = write(std::forward<Content>(content));
        responder* const caller = &access::inside(content_of<request<sent>>(*mail));
        std::size_t const bytes = size_of_message<sent>(*mail);
        return request_start{{inside_, std::move(mail)}, caller, timeout, bytes};
    }

    template <class Message>
    auto prepare(Message&& message, request_options const& options) const {
        auto id = options.id.empty() ? nullptr : std::make_unique<request_id const>(options.id);
        using argument = send_argument<Message>;
        return request_start_with_options{
            write_request(argument::content(message), options.timeout), argument::kind,
            options.waits_for_room, std::move(id)};
    }

    // In these two, `Options` is `duration` or `request_options`.

    template <class Message, class Options, class Token>
    ISOLATES_INLINE auto initiate_request(Message&& message, Options const& options,
                                          Token&& token) const {
        using unpack = result_of_envelope<reply_to<Message>>;
        using start = decltype(prepare(std::forward<Message>(message), options));
        using result =
            decltype(async_operation<unpack>(std::declval<start>(), std::forward<Token>(token)));
        require_safe_argument<result, without_urgent<Message>>();
        return async_operation<unpack>(prepare(std::forward<Message>(message), options),
                                       std::forward<Token>(token));
    }

    template <class Message, class Options>
    auto block_on_request(Message&& message, Options const& options) const {
        using reply_type = reply_to<Message>;
        require_blockable(target().owner(), "blocking_request");
        envelope_ptr const reply =
            block_on(target().owner().runtime(), "blocking_request",
                     prepare(std::forward<Message>(message), options), lending::yes);
        if constexpr (!std::is_void_v<reply_type>) {
            return reply_type(std::move(content_of<reply_type>(*reply)));
        }
    }
};

struct message_factory {
    /// The message that `to.send(message)` would send, as a notice for later.
    template <class Derived, class Message>
    static auto notice(sender<Derived> const& to, Message&& message) {
        envelope_ptr mail = to.write(std::forward<Message>(message));
        mail->is_notice = true;
        return addressed_message{to.inside_, std::move(mail)};
    }

    /// `options` are a timeout or `request_options`.
    template <class Derived, class Message, class Options>
    static auto request(sender<Derived> const& to, Message&& message, Options const& options) {
        return to.prepare(std::forward<Message>(message), options);
    }

    /// Where `M` is among the types of the port that `to` reaches.
    template <class M, class Derived>
    static std::uint8_t index_of(sender<Derived> const& to) noexcept {
        return to.template index_of<M>();
    }
};

template <class Port, class Response>
void add_close_listener_to(port_ref const& watched, Port const& listener, Response&& response) {
    listen_for_close(watched, make_owned<one_shot_listener>(message_factory::notice(
                                  listener, std::forward<Response>(response))));
}

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/ports/detail/sender.ipp>
#endif
