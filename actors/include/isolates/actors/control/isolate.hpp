#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/control/capability.hpp>
#include <isolates/actors/control/detail/notice_listeners.hpp>
#include <isolates/actors/control/detail/relay.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/core/notices.hpp>
#include <isolates/actors/core/priority.hpp>
#include <isolates/actors/ports/send_port.hpp>

#include <optional>
#include <string>
#include <utility>

namespace isolates {

namespace detail {

/// Has `waiting` told of the exit of `cell`.
ISOLATES_COMPILED void start_join(isolate_cell& cell, completion_ptr waiting);

}  // namespace detail

/// The address of an isolate's control lane. By itself it lets one ping and listen, no more.
class control_port {
public:
    control_port() = default;

    explicit operator bool() const noexcept { return inside_ != nullptr; }

    friend bool operator==(control_port const&, control_port const&) = default;

private:
    friend detail::access;

    explicit control_port(detail::cell_ref cell) noexcept : inside_(std::move(cell)) {}

    detail::cell_ref inside_;
};

/// A handle to an isolate, with the rights that its capabilities give.
///
/// It is sendable, may be used from any thread, and stays safe after the isolate and its runtime
/// are gone. It does not keep the isolate alive. No member waits for the isolate; requests from one
/// sender are served in the order sent, within each priority. A request that lacks its capability
/// changes nothing, and is counted. Using an empty handle throws `usage_error`.
class isolate {
public:
    isolate() = default;

    /// A handle with only the given rights.
    explicit isolate(isolates::control_port port, std::optional<capability> pause = {},
                     std::optional<capability> terminate = {}) noexcept
        : inside_(std::move(detail::access::inside(port))),
          pause_(bits_of(pause)),
          terminate_(bits_of(terminate)) {}

    explicit operator bool() const noexcept { return inside_ != nullptr; }

    /// Equal if they refer to the same isolate, whatever their rights.
    friend bool operator==(isolate const& a, isolate const& b) noexcept {
        return a.inside_ == b.inside_;
    }

    isolate_id id() const { return cell().id(); }

    /// The `.name` that it was spawned with.
    std::string name() const { return std::string(cell().name()); }

    isolates::control_port control_port() const noexcept {
        return detail::access::make<isolates::control_port>(inside_);
    }

    std::optional<capability> pause_capability() const noexcept {
        return detail::capability_of(pause_);
    }

    std::optional<capability> terminate_capability() const noexcept {
        return detail::capability_of(terminate_);
    }

    /// Holds back every event after the current one, until `resume` is called with the result.
    /// Pauses form a set: each distinct capability must be resumed. Needs the pause capability.
    ISOLATES_COMPILED capability pause(capability resume_with = {}) const;

    /// Ends one pause; an unknown capability is ignored. Needs the pause capability.
    ISOLATES_COMPILED void resume(capability paused_with) const;

    /// Ends the isolate without running its queued events or `on_stop`. An immediate kill of
    /// oneself does not return. Needs the terminate capability.
    ISOLATES_COMPILED void kill(priority when = priority::before_next_event) const;

    /// Has the isolate finish what is queued now, run its `on_stop`, and exit despite its ports,
    /// timers and I/O. An actor's mailbox is closed from this call on. A paused isolate does so
    /// once resumed. Needs the terminate capability.
    ///
    /// Before `on_stop`, the isolate waits for an actor's suspended handler and for each timer
    /// callback that has begun. Meanwhile a periodic coroutine is not begun again while one of
    /// those callbacks is suspended.
    ISOLATES_COMPILED void stop() const;

    /// Has the isolate send `response` to `port`, unless it has ended.
    template <class Port, class Response>
    void ping(Port const& port, Response&& response, priority when = priority::immediate) const {
        send_ping(detail::message_factory::notice(port, std::forward<Response>(response)), when);
    }

    /// Whether an uncaught error ends the isolate. Needs the terminate capability.
    ISOLATES_COMPILED void set_errors_fatal(bool fatal) const;

    /// Has `port` sent the `exit_notice`, exactly once, also if the isolate has already exited.
    /// Listeners are told in the order first added; adding a port again replaces what it is sent.
    ISOLATES_COMPILED void add_exit_listener(send_port<exit_notice> const& port) const;

    /// The same, with `response` in place of the notice.
    template <class Port, class Response>
    void add_exit_listener(Port const& port, Response&& response) const {
        add(topic::exits,
            detail::make_owned<detail::one_shot_listener>(
                detail::message_factory::notice(port, std::forward<Response>(response))));
    }

    /// Does nothing if `port` is not a listener. A notice that has been sent still arrives.
    void remove_exit_listener(detail::any_sender const& port) const { remove(topic::exits, port); }

    /// Has `port` sent an `error_notice` for each uncaught error from now on, ahead of the exit
    /// notice. To miss none, use `spawn_options::on_error`.
    ISOLATES_COMPILED void add_error_listener(send_port<error_notice> port) const;

    /// As `remove_exit_listener`. Errors that no listener hears go to the diagnostics.
    void remove_error_listener(detail::any_sender const& port) const {
        remove(topic::errors, port);
    }

    /// Has `port` sent a `restart_notice` each time that a supervisor starts the isolate again.
    ISOLATES_COMPILED void add_restart_listener(send_port<restart_notice> port) const;

    /// The same, with a copy of `response` in place of the notice.
    template <class Port, class Response>
    void add_restart_listener(Port const& port, Response response) const {
        add(topic::restarts, detail::make_owned<detail::response_listener<Port, Response>>(
                                 port, std::move(response)));
    }

    /// As `remove_exit_listener`.
    void remove_restart_listener(detail::any_sender const& port) const {
        remove(topic::restarts, port);
    }

    /// Waits until the isolate has exited, inside or outside an isolate.
    ///
    /// Completes with `(error_code, exit_notice)`. Only cancellation makes it fail.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_join(Token&& token = {}) const& {
        return detail::async_operation<detail::result_of_envelope<exit_notice>>(
            [joined = detail::cell_ref(&cell())](detail::completion_ptr waiting) {
                detail::start_join(*joined, std::move(waiting));
            },
            std::forward<Token>(token));
    }

    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_join(Token&& token = {}) && {
        detail::require_named_handle<decltype(async_join(std::forward<Token>(token)))>();
        return async_join(std::forward<Token>(token));
    }

    /// Blocks until the isolate has exited.
    ///
    /// Throws `boost::system::system_error` with `would_deadlock` on a thread that runs isolates.
    ISOLATES_COMPILED exit_notice blocking_join() const;

private:
    friend detail::access;

    using topic = detail::listener_topic;
    using verb = detail::control_verb;

    /// A handle with all rights.
    explicit isolate(detail::isolate_cell& cell) noexcept
        : inside_(&cell),
          pause_(detail::capability_for(cell.id(), detail::right::pause)),
          terminate_(detail::capability_for(cell.id(), detail::right::terminate)) {}

    static detail::capability_bits bits_of(std::optional<capability> const& given) noexcept {
        return given ? detail::access::inside(*given) : detail::capability_bits{};
    }

    detail::isolate_cell& cell() const {
        if (!inside_) {
            detail::throw_usage_error("an isolate handle", "was used while empty");
        }
        inside_->runtime().require_same_library();
        return *inside_;
    }

    ISOLATES_COMPILED bool is_relayed(detail::control_order const& order) const;

    /// False if `order` has gone to another process, or if this handle lacks the right.
    ISOLATES_COMPILED bool is_ours_to_serve(detail::right needed,
                                            detail::control_order order) const;

    ISOLATES_COMPILED void send_ping(detail::addressed_message pong, priority when) const;

    ISOLATES_COMPILED void post(detail::event_ptr request) const;

    ISOLATES_COMPILED void post_and_serve(detail::event_ptr request, priority when) const;

    /// An isolate's own settings apply at once, so that they hold for an error in the same event.
    ISOLATES_COMPILED void configure(detail::event_ptr request) const;

    ISOLATES_COMPILED void add(topic about, detail::owner_ptr<detail::listener> added) const;

    ISOLATES_COMPILED void remove(topic about, detail::any_sender const& port) const;

    detail::cell_ref inside_;
    detail::capability_bits pause_;
    detail::capability_bits terminate_;
};

template <>
struct is_sendable<control_port> : std::true_type {};

template <>
struct is_sendable<isolate> : std::true_type {};

}  // namespace isolates

template <>
struct std::hash<isolates::isolate> {
    std::size_t operator()(isolates::isolate const& handle) const noexcept {
        return std::hash<void const*>{}(isolates::detail::access::inside(handle).get());
    }
};

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/control/detail/isolate.ipp>
#endif
