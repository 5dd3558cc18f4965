#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/core/detail/core.hpp>

#include <utility>

namespace isolates {

namespace detail {

/// It has no zone or context values to enter, and the event loop guards it.
template <class Function>
class root_microtask final : public event {
public:
    explicit root_microtask(Function&& function) : function_(std::move(function)) {}

    void run() override {
        owner_ptr<root_microtask> const self(this);
        call_once(function_);
    }

private:
    Function function_;
};

template <class Function>
BOOST_NOINLINE void schedule_bound(isolate_cell& cell, Function function) {
    auto microtask = make_event([function = std::move(function), home = zone_binding()]() mutable {
        home.run(*current_cell, [&] { call_once(function); });
    });
    if (current_zone != nullptr) {
        current_zone->offer_microtask(microtask);
    }
    if (microtask) {
        cell.async_state().microtasks.push_back(*microtask.release());
    }
}

}  // namespace detail

/// Runs `function` after the current event and the microtasks before it, ahead of any other event.
/// A pause does not hold it back.
template <class Function>
void schedule_microtask(Function function) {
    detail::isolate_cell& cell = detail::require_isolate("schedule_microtask");
    if (detail::current_zone != nullptr || detail::current_context != nullptr) [[unlikely]] {
        detail::schedule_bound(cell, std::move(function));
    } else {
        detail::async_state& own = cell.make_async_state();
        own.microtasks.push_back(*new detail::root_microtask<Function>(std::move(function)));
    }
}

}  // namespace isolates
