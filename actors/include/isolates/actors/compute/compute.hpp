#pragma once

#include <isolates/actors/compute/detail/arguments.hpp>
#include <isolates/actors/compute/detail/computation.hpp>
#include <isolates/actors/compute/options.hpp>
#include <isolates/actors/compute/remote_error.hpp>
#include <isolates/actors/runtime/runtime.hpp>

#include <type_traits>
#include <utility>

namespace isolates {

namespace detail {

template <class T>
concept not_compute_options = !std::is_same_v<std::remove_cvref_t<T>, compute_options>;

}  // namespace detail

/// Runs `function(args...)` in a new isolate of the current one's runtime and group, and never on
/// the threads of a borrowed context.
///
/// `function` is a function or a lambda without captures, and may be a coroutine. The arguments are
/// sent during this call, and the result is sent back. The isolate ends as soon as the function
/// has, without running what that has left behind.
///
/// The last argument is the completion token if it is one and `function` does not take it.
///
/// Completes with `(exception_ptr, R)`, or `(exception_ptr)` for `void`. The exception is the
/// function's own, or a `remote_error` if the isolate ended first. Cancellation completes at once
/// with a `system_error` of `operation_aborted` and kills the isolate, as the caller's end does. A
/// long function should call `this_isolate::checkpoint()` to let that kill take effect.
template <class Function, class... Args>
[[nodiscard]] auto async_compute(compute_options options, Function function, Args&&... args) {
    detail::runtime_state& current = detail::require_isolate("async_compute").runtime();
    return detail::compute_operation(detail::launch_in_new_isolate{&current, options}, function,
                                     std::forward<Args>(args)...);
}

template <detail::not_compute_options Function, class... Args>
    requires(!std::is_base_of_v<runtime, Function>)
[[nodiscard]] auto async_compute(Function function, Args&&... args) {
    return isolates::async_compute(compute_options{}, function, std::forward<Args>(args)...);
}

/// The same in `rt`, from any thread. Outside an isolate, a handler without an executor of its own
/// runs on the runtime's context.
template <class Function, class... Args>
[[nodiscard]] auto async_compute(runtime& rt, compute_options options, Function function,
                                 Args&&... args) {
    return detail::compute_operation(
        detail::launch_in_new_isolate{detail::access::inside(rt), options}, function,
        std::forward<Args>(args)...);
}

template <detail::not_compute_options Function, class... Args>
[[nodiscard]] auto async_compute(runtime& rt, Function function, Args&&... args) {
    return isolates::async_compute(rt, compute_options{}, function, std::forward<Args>(args)...);
}

}  // namespace isolates
