#pragma once

#include <isolates/actors/core/detail/access.hpp>
#include <isolates/actors/core/detail/context_value.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <utility>

namespace isolates {

/// Keeps context values in force, and restores the earlier ones when it is destroyed. Make it a
/// local variable.
///
/// In an isolate it may live across a `co_await`. A coroutine outside any isolate must end it
/// before suspending, since its thread goes on to run other code.
class [[nodiscard]] scoped_context {
public:
    scoped_context(scoped_context const&) = delete;
    scoped_context& operator=(scoped_context const&) = delete;

    /// The frame of a killed coroutine is destroyed by other code, whose values stay.
    ~scoped_context() {
        if (detail::current_context == own_) {
            detail::exchange_context(std::move(outer_));
        }
    }

private:
    friend detail::access;

    explicit scoped_context(detail::context_ref values) noexcept
        : own_(values), outer_(detail::exchange_context(std::move(values))) {}

    detail::context_ref own_;
    detail::context_ref outer_;
};

/// The values that all keys have at one moment. Keep it with work that you queue yourself, to do
/// that work with the values of its cause. It can be sent within the process.
class context_values {
public:
    /// No values. Use these to start something that outlasts the current request.
    context_values() noexcept = default;

    static context_values current() noexcept { return context_values(detail::current_context); }

    bool empty() const noexcept { return inside_ == nullptr; }

    /// Replaces all current values with these, until the result is destroyed.
    scoped_context scoped() const noexcept { return detail::access::make<scoped_context>(inside_); }

private:
    explicit context_values(detail::context_ref values) noexcept : inside_(std::move(values)) {}

    detail::context_ref inside_;
};

template <>
struct is_sendable<context_values> : std::true_type {};

template <>
inline constexpr bool detail::is_isolate_bound<scoped_context> = true;

}  // namespace isolates
