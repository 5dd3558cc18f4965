#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/async/detail/owned.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <utility>

namespace isolates {

/// A handle to a coroutine that `launch` has started. Use it inside that isolate only.
class task {
public:
    task() = default;

    explicit operator bool() const noexcept { return inside_ != nullptr; }

    /// Makes the operation that the coroutine waits for, and every later one, throw
    /// `operation_aborted`. If that ends the coroutine, it is no error of the isolate.
    void cancel() const {
        if (inside_ && detail::may_use(inside_->owner(), "task::cancel")) {
            inside_->cancel();
        }
    }

    /// Waits until the coroutine has finished.
    ///
    /// Completes with `(error_code)`: `operation_aborted` if the task or this wait was cancelled,
    /// `handler_threw` if another exception left it.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_join(Token&& token = {}) const& {
        if (!inside_ || !inside_->owner().is_current()) {
            detail::throw_usage_error("task::async_join", "needs a task of the current isolate");
        }
        return detail::async_operation<detail::result_of_envelope<void>>(
            [joined = inside_](detail::completion_ptr waiting) {
                joined->join(std::move(waiting));
            },
            std::forward<Token>(token));
    }

    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_join(Token&& token = {}) && {
        detail::require_named_handle<decltype(async_join(std::forward<Token>(token)))>();
        return async_join(std::forward<Token>(token));
    }

private:
    friend detail::access;

    explicit task(detail::ref<detail::coroutine> started) noexcept : inside_(std::move(started)) {}

    detail::ref<detail::coroutine> inside_;
};

template <>
inline constexpr bool detail::is_isolate_bound<task> = true;

/// Calls `callable` and runs the `asio::awaitable<void>` that it returns in the current isolate,
/// at once and up to its first suspension.
///
/// The callable is kept, with its captures, until the coroutine finishes. The coroutine keeps the
/// isolate alive, and is destroyed without being resumed if the isolate ends. An exception that
/// leaves it is an uncaught error.
template <class Callable>
task launch(Callable callable) {
    static_assert(!detail::is_awaitable<Callable>,
                  "isolates: launch takes a callable, which it keeps alive for the coroutine; pass "
                  "the lambda itself, not the result of calling it");
    detail::isolate_cell& cell = detail::require_isolate("launch");
    auto started =
        detail::start_coroutine(cell, std::move(callable), nullptr, detail::purpose::background);
    cell.async_state().acts_by_itself.store(true, std::memory_order_relaxed);
    detail::unwind_if_muted(cell);
    return detail::access::make<task>(std::move(started));
}

}  // namespace isolates
