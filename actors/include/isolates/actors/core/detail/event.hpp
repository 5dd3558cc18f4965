#pragma once

#include <isolates/actors/core/detail/context_value.hpp>
#include <isolates/scheduler/detail/block_cache.hpp>
#include <isolates/scheduler/detail/job_queue.hpp>
#include <isolates/scheduler/detail/owner_ptr.hpp>

#include <boost/system/error_code.hpp>

#include <type_traits>
#include <utility>

namespace isolates::detail {

/// What a queued event means to an isolate that is paused, shutting down or ending.
enum class event_kind {
    internal,  ///< Losing it loses nothing.
    mail,      ///< Shutdown waits for it.
    duty,      ///< Mail that also keeps a paused isolate alive: its entry, or an actor's message.
    handler,   ///< An Asio handler. It keeps a paused isolate alive, and may own a coroutine.
};

class envelope;

/// How a trace shows an event. Each part may be null.
struct event_summary {
    char const* verb = nullptr;
    envelope* mail = nullptr;
    boost::system::error_code const* failure = nullptr;
};

/// Anything that an isolate queues: a message, a microtask, an Asio handler or a control request.
///
/// A queued event gets exactly one call of `run` or `discard`, inside the isolate, and disposes of
/// itself there.
class event : public recycled {
public:
    event() = default;
    event(event const&) = delete;
    event& operator=(event const&) = delete;
    virtual ~event() = default;

    virtual void run() = 0;
    virtual void discard() noexcept { delete this; }
    virtual event_kind kind() const noexcept { return event_kind::internal; }
    virtual event_summary summary() noexcept { return {}; }

    /// Whether posting it makes its target's mailbox refuse mail.
    virtual bool begins_draining() const noexcept { return false; }

    /// While a simulation holds it back, it must behave as if it had not been posted yet.
    virtual void set_held_back(bool) noexcept {}

    event* next = nullptr;
};

using event_ptr = owner_ptr<event>;
using event_queue = job_queue<event>;

/// An event that is part of a longer-lived object.
class embedded_event : public event {
public:
    void discard() noexcept override {}
};

template <event_kind Kind, class Function>
class function_event final : public event {
public:
    template <class F>
    function_event(std::in_place_t, F&& function) : function_(std::forward<F>(function)) {}

    void run() override {
        owner_ptr<function_event> const self(this);
        function_();
    }

    event_kind kind() const noexcept override { return Kind; }

    event_summary summary() noexcept override {
        return {Kind == event_kind::handler ? "an Asio handler" : nullptr};
    }

private:
    Function function_;
};

template <event_kind Kind = event_kind::internal, class Function>
event_ptr make_event(Function&& function) {
    return event_ptr(new function_event<Kind, std::decay_t<Function>>(
        std::in_place, std::forward<Function>(function)));
}

/// The first event of an isolate. It runs with the context values of the spawn.
template <class Function>
class entry_event final : public event {
public:
    explicit entry_event(Function&& function) : function_(std::move(function)) {}

    void run() override {
        owner_ptr<entry_event> const self(this);
        exchange_context(std::move(context_));
        function_();
    }

    event_kind kind() const noexcept override { return event_kind::duty; }

private:
    Function function_;
    context_ref context_ = current_context;
};

template <class Function>
event_ptr make_entry_event(Function function) {
    return event_ptr(new entry_event<Function>(std::move(function)));
}

}  // namespace isolates::detail
