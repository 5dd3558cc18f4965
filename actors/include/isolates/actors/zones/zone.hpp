#pragma once

#include <isolates/actors/async/detail/late_errors.hpp>
#include <isolates/actors/async/microtask.hpp>
#include <isolates/actors/async/task.hpp>
#include <isolates/actors/zones/detail/zone_state.hpp>
#include <isolates/actors/zones/zone_key.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <exception>
#include <functional>
#include <utility>
#include <vector>

namespace isolates {

class microtask;

struct zone_options {
    /// Takes the uncaught errors of the zone, which are then neither reported nor fatal. It runs in
    /// the parent zone, so what it throws goes to the next guard out, and finally to the isolate.
    std::function<void(std::exception_ptr)> on_error{};

    /// Is given each microtask that is scheduled in the zone, or in one forked from it, in place of
    /// the queue. It runs in the parent zone, so `schedule_microtask(std::move(task))` passes it
    /// on.
    std::function<void(microtask task)> on_microtask{};

    /// Shadow the parent's values of the same keys.
    std::vector<zone_value> values{};
};

/// A context within one isolate that follows asynchronous code.
///
/// A timer, a microtask, a listener, a coroutine or an Asio handler runs in the zone in which it
/// was registered or begun. Raw ports' and actors' handlers run in the root zone, unless they are
/// bound. Using a zone outside its isolate throws `usage_error`.
class zone {
public:
    /// The root zone.
    zone() = default;

    static zone root() noexcept { return {}; }

    static zone current() noexcept { return zone(detail::zone_state::current()); }

    friend bool operator==(zone const&, zone const&) = default;

    /// A new zone inside this one.
    zone fork(zone_options options) const;

    /// Calls `function` in this zone, and returns its result; an exception goes to the caller. If
    /// it is a coroutine, it is launched, and the result is its `task`.
    template <class Function>
    decltype(auto) run(Function function) const {
        owner("zone::run");
        detail::zone_scope const entered(state_);
        if constexpr (detail::returns_awaitable<Function>) {
            return launch(std::move(function));
        } else {
            return function();
        }
    }

    /// Wraps `function` so that it runs in this zone wherever it is called, and what it throws is
    /// an uncaught error of this zone. It must not return anything. If the function throws and no
    /// guard takes the exception, the call returns, and the error is raised after the current
    /// event, ahead of its microtasks.
    template <class Function>
    auto bind(Function function) const {
        return [home = *this, function = std::move(function)]<class... Args>(Args&&... args) mutable
            requires std::is_invocable_v<Function&, Args...>
        {
            static_assert(std::is_void_v<std::invoke_result_t<Function&, Args...>>,
                          "isolates: a bound function has no result to give if it throws; make it "
                          "return void, and launch a coroutine or reply from inside it");
            home.run_and_catch([&] { function(std::forward<Args>(args)...); });
        };
    }

private:
    friend class microtask;

    template <class Function>
    friend void run_guarded(Function, std::function<void(std::exception_ptr)>);

    explicit zone(detail::zone_state* state) noexcept : state_(state) {}

    detail::isolate_cell& owner(char const* caller) const {
        detail::isolate_cell& cell = detail::require_isolate(caller);
        if (state_ && &state_->owner() != &cell) {
            detail::throw_usage_error(caller, "was called outside the isolate of the zone");
        }
        return cell;
    }

    template <class Function>
    void run_and_catch(Function function) const {
        detail::isolate_cell& cell = owner("a zone's function");
        detail::run_inside_call(cell, {state_}, function);
        detail::unwind_if_muted(cell);
    }

    detail::ref<detail::zone_state> state_;
};

/// A microtask that a zone's hook was given. Dropping it cancels it.
class microtask {
public:
    microtask() = default;

    explicit operator bool() const noexcept { return task_ != nullptr; }

    /// The zone that it was scheduled in, and runs in.
    isolates::zone zone() const noexcept { return origin_; }

    /// Runs it now. Throws `usage_error` if it has run or been passed on.
    void operator()() {
        detail::isolate_cell& cell = require_pending("a microtask");
        task_.release()->run();
        detail::unwind_if_muted(cell);
    }

    friend void schedule_microtask(microtask task);

private:
    friend isolates::zone;

    microtask(detail::event_ptr task, detail::zone_base& origin) noexcept
        : task_(std::move(task)), origin_(static_cast<detail::zone_state*>(&origin)) {}

    detail::isolate_cell& require_pending(char const* caller) const {
        if (!task_) {
            detail::throw_usage_error(caller, "was used after it had run or been passed on");
        }
        return origin_.owner(caller);
    }

    void schedule() {
        detail::isolate_cell& cell = require_pending("a microtask");
        if (auto* const here = detail::zone_state::current()) {
            here->offer_microtask(task_, *origin_.state_);
        }
        if (task_) {
            cell.async_state().microtasks.push_back(*task_.release());
        }
    }

    detail::event_ptr task_;
    isolates::zone origin_;
};

/// Passes a hook's microtask on, to the current zone's hook or else to the queue.
inline void schedule_microtask(microtask task) {
    task.schedule();
}

inline zone zone::fork(zone_options options) const {
    detail::zone_state::contents contents{
        std::move(options.on_error), {}, std::move(options.values)};
    if (options.on_microtask) {
        contents.on_microtask = [hook = std::move(options.on_microtask)](
                                    detail::event_ptr task, detail::zone_base& origin) {
            hook(microtask(std::move(task), origin));
        };
    }
    zone forked;
    forked.state_ = detail::adopt(
        new detail::zone_state(owner("zone::fork"), state_.get(), std::move(contents)));
    return forked;
}

/// Calls `function`, which may be a coroutine, in a new zone whose errors go to `on_error`: what it
/// throws itself, and what anything throws that it starts. If the guard throws while it handles the
/// former, that goes to the caller.
template <class Function>
void run_guarded(Function function, std::function<void(std::exception_ptr)> on_error) {
    zone const guarded = zone::current().fork({.on_error = std::move(on_error)});
    try {
        detail::zone_scope const entered(guarded.state_);
        detail::call_once(function);
    } catch (...) {
        if (detail::current_cell->is_muted() || !guarded.state_->call_own_guard()) {
            throw;
        }
    }
    detail::unwind_if_muted(*detail::current_cell);
}

template <>
inline constexpr bool detail::is_isolate_bound<zone> = true;

template <>
inline constexpr bool detail::is_isolate_bound<microtask> = true;

}  // namespace isolates
