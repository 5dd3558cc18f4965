#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/async/detail/owned.hpp>
#include <isolates/actors/async/detail/timer_state.hpp>
#include <isolates/actors/async/detail/wait.hpp>
#include <isolates/scheduler/time.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <memory>
#include <utility>

namespace isolates {

/// A handle to a timer. Use it inside the isolate that made it; once that has exited, it does
/// nothing anywhere. Dropping it does not cancel the timer.
class timer {
public:
    timer() = default;

    explicit operator bool() const noexcept { return inside_ != nullptr; }

    /// The callback won't be called again, even if the timer is already due. Nor does the message
    /// of `send_after` or `send_every` arrive, even if it is queued or stashed.
    void cancel() const {
        if (usable("timer::cancel")) {
            inside_->cancel();
        }
    }

    /// Starts the timer afresh, active or not, with `delay` as its delay or its period. What was
    /// due from before is cancelled.
    void restart(duration delay) const {
        if (usable("timer::restart")) {
            inside_->restart(delay);
        }
    }

    /// Whether the callback is still to be called. False inside the callback of `after`. The timer
    /// of `send_after` is active until a handler has its message.
    bool active() const { return usable("timer::active") && inside_->is_pending(); }

    /// How many periods have passed up to the latest call; for `after`, 0 and then 1.
    std::uint64_t tick() const {
        usable("timer::tick");
        return inside_ ? inside_->ticks() : 0;
    }

private:
    friend detail::access;

    explicit timer(detail::ref<detail::timer_state> state) noexcept : inside_(std::move(state)) {}

    bool usable(char const* caller) const {
        return inside_ && detail::may_use(inside_->owner(), caller);
    }

    detail::ref<detail::timer_state> inside_;
};

template <>
inline constexpr bool detail::is_isolate_bound<timer> = true;

namespace detail {

template <class Callback>
class timer_of final : public timer_state {
public:
    timer_of(isolate_cell& cell, bool periodic, Callback&& callback)
        : timer_state(cell, periodic), callback_(std::move(callback)) {}

private:
    ~timer_of() override { destroy_callback(); }

    void call() override {
        if constexpr (!std::is_invocable_v<Callback&>) {
            call_as([this, own = handle()]() mutable { return callback_(own); });
        } else if constexpr (returns_awaitable<Callback>) {
            call_as([this, own = handle()] { return callback_(); });
        } else {
            call_once(callback_);
        }
    }

    template <class Call>
    void call_as(Call once) {
        // A stop waits for these coroutines, and periods that overlap would make that endless.
        if constexpr (returns_awaitable<Call>) {
            if (is_active() && owner().is_stopping() && coroutine::runs_for_timer(owner())) {
                return;
            }
        }
        call_once(once, purpose::timer);
    }

    timer handle() noexcept { return access::make<timer>(ref<timer_state>(this)); }

    void destroy_callback() noexcept override {
        if (std::exchange(has_callback, false)) {
            std::destroy_at(std::addressof(callback_));
        }
    }

    union {
        Callback callback_;
    };
};

template <class Callback>
timer start_timer(char const* caller, bool periodic, duration delay, Callback callback) {
    static_assert(std::is_invocable_v<Callback&> || std::is_invocable_v<Callback&, timer&>,
                  "isolates: a timer's callback takes no argument, or the iso::timer");
    auto state = adopt<timer_state>(
        new timer_of<Callback>(require_isolate(caller), periodic, std::move(callback)));
    state->start(delay);
    return access::make<timer>(std::move(state));
}

}  // namespace detail

/// The time on the current isolate's clock.
inline time_point now() {
    return detail::require_isolate("now").schedules().now();
}

/// Calls `callback()` or `callback(timer&)` once, no sooner than `delay` from now. An active timer
/// keeps the current isolate alive. The callback may be a coroutine, and once that has begun, a
/// stop waits for it.
template <class Callback>
timer after(duration delay, Callback callback) {
    return detail::start_timer("after", false, delay, std::move(callback));
}

/// Like `after`, but every `period` until it is cancelled. Periods that were missed give one call.
template <class Callback>
timer every(duration period, Callback callback) {
    return detail::start_timer("every", true, period, std::move(callback));
}

/// Waits for `delay` on the current isolate's clock. Completes with `(error_code)`, which is
/// `operation_aborted` if the wait was cancelled.
template <class Token = boost::asio::deferred_t>
[[nodiscard]] auto async_sleep(duration delay, Token&& token = {}) {
    detail::require_isolate("async_sleep");
    return detail::async_operation<detail::result_of_envelope<void>>(
        [delay](detail::completion_ptr waiting) { detail::start_sleep(std::move(waiting), delay); },
        std::forward<Token>(token));
}

}  // namespace isolates
