#pragma once

#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/core/error.hpp>
#include <isolates/actors/patterns/detail/call.hpp>
#include <isolates/actors/patterns/detail/circuit.hpp>
#include <isolates/scheduler/time.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <boost/asio/cancellation_state.hpp>
#include <boost/asio/deferred.hpp>

#include <chrono>
#include <memory>
#include <type_traits>
#include <utility>

namespace isolates {

struct breaker_options {
    /// How many failures in a row open the breaker.
    int failures = 5;

    /// How long it then refuses all calls.
    duration open_for = std::chrono::seconds(10);
};

namespace detail::patterns {

template <class Function>
class breaker_steps {
public:
    breaker_steps(std::shared_ptr<circuit> through, Function function)
        : call_(std::move(through)), function_(std::move(function)) {}

    void operator()(auto& self) {
        using result = typename callee<Function>::result;
        self.reset_cancellation_state(boost::asio::enable_total_cancellation());
        if (call_.try_begin(isolates::now())) {
            function_.async_call(self);
        } else {
            patterns::post_result(std::move(self),
                                  patterns::failed_with<result>(error_code(error::circuit_open)));
        }
    }

    template <failure_type Failure, class... Values>
    void operator()(auto& self, Failure failure, Values... values) {
        if (!failure) {
            call_.succeed();
        } else if (patterns::is_cancelled(self)) {
            call_.abandon();
        } else {
            call_.fail(isolates::now());
        }
        self.complete(std::move(failure), std::move(values)...);
    }

private:
    circuit_call call_;
    callee<Function> function_;
};

}  // namespace detail::patterns

/// Stops calling a service that keeps failing, so that it can recover and its callers don't wait.
///
/// It is a sendable handle: copies share one breaker, which any isolates of one runtime may use.
class circuit_breaker {
public:
    circuit_breaker() : circuit_breaker(breaker_options{}) {}

    /// Throws `usage_error` for options that can't work.
    explicit circuit_breaker(breaker_options const& options)
        : circuit_(
              std::make_shared<detail::patterns::circuit>(options.failures, options.open_for)) {
        if (options.failures < 1) {
            throw usage_error("breaker_options::failures must be at least 1");
        }
        if (options.open_for.is_zero()) {
            throw usage_error("breaker_options::open_for must be longer than zero");
        }
    }

    /// Awaits `function()` in the current isolate, or fails with `error::circuit_open` while the
    /// breaker is open. After `open_for`, one call is let through as a trial, and the others still
    /// fail. Its success closes the breaker, and its failure opens it anew.
    ///
    /// `function` and the completion are as for `async_retry`. Every error and exception counts as
    /// a failure, unless the call began before the breaker last opened or closed. This handle need
    /// not outlive the operation.
    ///
    /// Cancellation is passed on. A call that ends by that, or with its isolate, counts neither
    /// way, and if it was the trial, the next call is. So put a time limit inside `function`.
    template <class Function, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_call(Function&& function, Token&& token = {}) const {
        if (!circuit_) {
            throw usage_error("a circuit_breaker was used after it had been moved from");
        }
        using steps = detail::patterns::breaker_steps<std::decay_t<Function>>;
        return detail::patterns::async_steps<Function>(
            "circuit_breaker::async_call", steps(circuit_, std::forward<Function>(function)),
            std::forward<Token>(token));
    }

private:
    std::shared_ptr<detail::patterns::circuit> circuit_;
};

template <>
struct is_sendable<circuit_breaker> : std::true_type {};

}  // namespace isolates
