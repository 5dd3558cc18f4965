#pragma once

#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/core/error.hpp>
#include <isolates/actors/patterns/detail/call.hpp>
#include <isolates/actors/patterns/failure_filter.hpp>
#include <isolates/actors/services/random_bits.hpp>
#include <isolates/scheduler/time.hpp>

#include <boost/asio/cancellation_state.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/prepend.hpp>

#include <chrono>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates {

/// Whether an operation that failed so is certain not to have run, and may succeed later: `full`,
/// `closed`, `deadlock`, `unknown_name`, `circuit_open`, `load_failed`, or a refused connection. So
/// a handler that has done its work should not give one of these to `request::fail`.
///
/// After `timed_out`, `disconnected` or `outcome_unknown`, only the reply may have been lost. After
/// `not_committed` the handler may have run, and what it has sent or written elsewhere stays.
inline bool is_safe_to_retry(boost::system::error_code const& failure) noexcept {
    return failure == error::full || failure == error::closed || failure == error::deadlock ||
           failure == error::unknown_name || failure == error::circuit_open ||
           failure == error::load_failed || failure == boost::system::errc::connection_refused;
}

struct retry_options {
    /// How many calls there are at most, the first included.
    int attempts = 5;

    /// The longest wait before the second call. It doubles for each further one, up to `max_delay`.
    /// Each wait is shortened at random by up to half, so that callers don't return all at once.
    duration delay = std::chrono::milliseconds(100);
    duration max_delay = std::chrono::seconds(30);

    /// The failures that are worth another call.
    failure_filter when = is_safe_to_retry;
};

namespace detail::patterns {

template <class Function>
class retry_steps {
public:
    retry_steps(retry_options const& options, Function function)
        : options_(options), function_(std::move(function)) {
        if (options.attempts < 1) {
            throw usage_error("retry_options::attempts must be at least 1");
        }
        if (options.max_delay.as_ticks() < options.delay.as_ticks()) {
            throw usage_error("retry_options::max_delay must be at least as long as delay");
        }
    }

    struct after_delay {};

    void operator()(auto& self) {
        self.reset_cancellation_state(boost::asio::enable_total_cancellation());
        function_.async_call(self);
    }

    template <failure_type Failure, class... Values>
    void operator()(auto& self, Failure failure, Values... values) {
        if (!failure || --options_.attempts == 0 || !options_.when.picks(failure)) {
            self.complete(std::move(failure), std::move(values)...);
        } else if (patterns::is_cancelled(self)) {
            abort(self);
        } else {
            duration const wait = next_delay();
            isolates::async_sleep(wait, boost::asio::prepend(std::move(self), after_delay{}));
        }
    }

    void operator()(auto& self, after_delay, error_code const&) {
        patterns::is_cancelled(self) ? abort(self) : function_.async_call(self);
    }

private:
    static void abort(auto& self) {
        using result = typename callee<Function>::result;
        std::apply(
            [&](auto... all) { self.complete(std::move(all)...); },
            patterns::failed_with<result>(error_code(boost::asio::error::operation_aborted)));
    }

    duration next_delay() {
        duration::ticks const longest = options_.delay.as_ticks();
        options_.delay =
            longest > options_.max_delay.as_ticks() / 2 ? options_.max_delay : 2 * longest;

        auto const choices = static_cast<std::uint64_t>(longest.count() / 2 + 1);
        return longest - duration::ticks(isolates::random_bits() % choices);
    }

    retry_options options_;  // `attempts` and `delay` are those that are still to come.
    callee<Function> function_;
};

}  // namespace detail::patterns

/// Awaits `function()` in the current isolate, and does so again after each failure that
/// `options.when` picks. Throws `usage_error` for options that can't work.
///
/// `function` returns a deferred operation or an `asio::awaitable`, and is kept until the end. A
/// coroutine runs as a task, and is repeated from its start: the default `when` speaks only for the
/// step that failed.
///
/// Completes as the last call did: with an operation's own signature, or with `(exception_ptr, T)`
/// for an `awaitable<T>`. An exception from `function` itself is that call's failure. Where that
/// has to be an `error_code`, any but a `system_error` is `handler_threw`, and an uncaught error.
///
/// Cancellation ends a wait at once with `operation_aborted`. It is passed on to a call that is
/// under way, and no other follows. So `with_timeout` as the token limits all attempts together.
template <class Function, class Token = boost::asio::deferred_t>
[[nodiscard]] auto async_retry(retry_options const& options, Function&& function,
                               Token&& token = {}) {
    using steps = detail::patterns::retry_steps<std::decay_t<Function>>;
    return detail::patterns::async_steps<Function>("async_retry",
                                                   steps(options, std::forward<Function>(function)),
                                                   std::forward<Token>(token));
}

}  // namespace isolates
