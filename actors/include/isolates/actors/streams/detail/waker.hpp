// How a stream waits, and the two things that it most often waits for: a time and an operation.
#pragma once

#include <isolates/actors/async/executor.hpp>
#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/ports/make_request.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace isolates::streams::detail {

using boost::system::error_code;

/// The message of a request that is answered only to say "go on".
struct wake_up {
    using reply_type = void;
};

/// Resumes whoever polls a stream, always in a later event. A needless call does no harm.
///
/// The wait is a request, so the runtime owns its handler, and drops that if the isolate ends.
class wake_slot {
public:
    void wake() {
        if (waiting_) {
            waiting_.reply();
        } else {
            is_woken_ = true;
        }
    }

    /// Forgets the calls of `wake` so far.
    void reset() noexcept { is_woken_ = false; }

    /// Calls `handler(error_code)` once `wake` has been called since the last `reset`.
    template <class Handler>
    void wait(Handler handler) {
        waiting_ = make_request(wake_up{}, std::move(handler));
        if (is_woken_) {
            wake();
        }
    }

private:
    request<wake_up> waiting_;
    bool is_woken_ = false;
};

using waker = std::shared_ptr<wake_slot>;

// Qt defines `emit` as a macro.
#pragma push_macro("emit")
#undef emit

inline void cancel(boost::asio::cancellation_signal& signal) {
    signal.emit(boost::asio::cancellation_type::terminal);
}

#pragma pop_macro("emit")

/// A timer that ends with its owner.
class alarm {
public:
    alarm() = default;

    alarm(alarm&& other) noexcept
        : timer_(std::exchange(other.timer_, {})),
          waker_(std::move(other.waker_)),
          due_(other.due_) {}

    alarm& operator=(alarm&&) = delete;

    // NOLINTNEXTLINE(bugprone-exception-escape): it throws only in another isolate.
    ~alarm() { timer_.cancel(); }

    /// Wakes `woken` at `due`, or earlier: a deadline that keeps moving away costs no new timers.
    void set(time_point due, waker const& woken) {
        if (due == time_point::max() || (timer_.active() && due_ <= due && waker_ == woken)) {
            return;
        }
        timer_.cancel();
        timer_ = after(due - now(), [woken] { woken->wake(); });
        waker_ = woken;
        due_ = due;
    }

private:
    timer timer_;
    waker waker_;
    time_point due_;
};

/// One Asio operation at a time, which is cancelled when its owner is destroyed. It completes with
/// `(error_code, Result)`, or with `(error_code)`.
template <class Result = std::nullptr_t>
class pending_operation {
public:
    struct outcome {
        error_code error;
        Result result;
    };

    pending_operation() = default;
    pending_operation(pending_operation&&) noexcept = default;
    pending_operation& operator=(pending_operation&&) = delete;

    ~pending_operation() {
        if (has_begun()) {
            cancel(state_->signal);
        }
    }

    /// From the call of `handler` until the outcome is taken.
    bool has_begun() const noexcept { return state_ && state_->woken; }

    /// The completion handler for the next operation. It keeps `used` alive.
    auto handler(waker const& woken, std::shared_ptr<void> used = nullptr) {
        if (!state_) {
            state_ = std::make_shared<state>();
        }
        state_->woken = woken;

        auto complete = [shared = state_, used = std::move(used)](error_code error,
                                                                  auto... result) {
            shared->signal.slot().clear();
            shared->finished.emplace(outcome{error, Result(std::move(result)...)});
            shared->woken->wake();
        };
        return boost::asio::bind_cancellation_slot(
            state_->signal.slot(),
            boost::asio::bind_executor(this_isolate::executor(), std::move(complete)));
    }

    /// Gives the outcome, or else has `woken` woken when there is one.
    /// @pre `has_begun()`
    std::optional<outcome> take(waker const& woken) {
        std::optional<outcome> taken = std::move(state_->finished);
        state_->finished.reset();
        state_->woken = taken ? nullptr : woken;
        return taken;
    }

private:
    struct state {
        boost::asio::cancellation_signal signal;
        std::optional<outcome> finished;
        waker woken;
    };

    std::shared_ptr<state> state_;
};

}  // namespace isolates::streams::detail
