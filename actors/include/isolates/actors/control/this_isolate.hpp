#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/async/detail/owned.hpp>
#include <isolates/actors/async/executor.hpp>
#include <isolates/actors/control/isolate.hpp>

#include <string_view>
#include <utility>

namespace isolates {

namespace detail {

/// Calls `function`, and keeps the current isolate from stopping until any coroutine has finished.
template <class Function>
void call_to_completion(Function function) {
    auto call = [function = std::move(function), owed = unfinished_work(*current_cell)]() mutable {
        return function();
    };
    call_once(call);
}

}  // namespace detail

namespace this_isolate {

/// Whether the calling code runs in an isolate.
inline bool inside() noexcept {
    return detail::current_cell != nullptr;
}

/// The `.name` that the current isolate was spawned with. It is empty if there is none, and outside
/// an isolate. The view stays valid until the isolate has exited.
inline std::string_view name() noexcept {
    return inside() ? detail::current_cell->name() : std::string_view{};
}

/// A handle to the current isolate, with both capabilities.
inline isolate handle() {
    return detail::access::make<isolate>(detail::require_isolate("this_isolate::handle"));
}

/// Serves immediate control in the middle of a long handler. If that includes a kill, it unwinds
/// the stack with an exception that is no `std::exception`.
inline void checkpoint() {
    detail::isolate_cell& cell = detail::require_isolate("this_isolate::checkpoint");
    if (cell.is_live()) {
        cell.runtime().simulation->on_checkpoint();
    }
    detail::checkpoint(cell);
}

/// Ends the current isolate normally, at once: it unwinds as for a kill, and neither queued events
/// nor `on_stop` run. Catching the exception does not undo it.
[[noreturn]] inline void exit() {
    detail::require_isolate("this_isolate::exit").request_abrupt_exit(exit_reason::normal);
    throw detail::isolate_exit{};
}

/// Sends `message` to `port`, ahead of the exit notice, and exits.
template <class Port, class Message>
[[noreturn]] void exit(Port const& port, Message&& message) {
    detail::require_isolate("this_isolate::exit");
    port.send(std::forward<Message>(message));
    exit();
}

/// Has `function` called when the current isolate runs out of work or is stopped, but not when it
/// is killed, fails or calls `exit`. It may be a coroutine, which the isolate waits for. Several
/// run one after the other, the last registered first.
///
/// The isolate also waits for each request that `function` makes before it first suspends, even if
/// a callback or a launched task takes the reply, and for requests that are made on such a reply.
/// The same holds for an actor's `on_stop`.
template <class Function>
void on_stop(Function function) {
    detail::isolate_cell& cell = detail::require_isolate("this_isolate::on_stop");
    cell.make_async_state();
    auto hook = detail::make_event([function = std::move(function),
                                    home = detail::zone_binding()]() mutable {
        detail::on_stop_scope const inside(detail::current_cell->async_state());
        home.run(*detail::current_cell, [&] { detail::call_to_completion(std::move(function)); });
    });
    cell.async_state().stop_hooks.push_front(*hook.release());
    cell.async_state().has_on_stop.store(true, std::memory_order_relaxed);
}

}  // namespace this_isolate

}  // namespace isolates
