// The steps that `|` attaches to a stream.
//
// A step runs in the isolate that attached it, so its function may have captures. An exception from
// the function is the stream's error in the place of that item. A count of zero throws
// `usage_error`, but for `take`.
#pragma once

#include <isolates/actors/compute/worker_pool.hpp>
#include <isolates/actors/streams/detail/concurrent_steps.hpp>
#include <isolates/actors/streams/detail/plain_steps.hpp>
#include <isolates/actors/streams/detail/range_source.hpp>
#include <isolates/actors/streams/detail/timed_steps.hpp>
#include <isolates/actors/streams/stream.hpp>

#include <boost/asio/use_awaitable.hpp>

#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>

namespace isolates::streams {

namespace detail {

template <class Function, class... Args>
constexpr auto require_callable() {
    static_assert(std::is_invocable_v<Function&, Args...>,
                  "isolates: this step's function can't be called with the stream's items; take "
                  "their type by value or by const reference");
}

template <class Predicate, class T>
constexpr auto require_predicate() {
    static_assert(std::is_invocable_r_v<bool, Predicate&, T const&>,
                  "isolates: a step's predicate must take the stream's items by const reference, "
                  "and return bool");
}

/// What `flat_map` reads the result of its function with.
template <class Items>
auto stage_of(Items items) {
    static_assert(readable<Items> || std::ranges::input_range<Items>,
                  "isolates: flat_map's function must return a range or a stream; for one item, "
                  "use map");
    if constexpr (readable<Items>) {
        return detail::take_stage(std::move(items));
    } else {
        return range_source<Items>(std::move(items));
    }
}

}  // namespace detail

/// A step that has yet to be attached. It can be copied if its function can.
template <class Attach>
struct [[nodiscard]] step {
    /// Makes the step's stage from the one before it.
    Attach attach;
};

template <class Attach>
step(Attach) -> step<Attach>;

/// Takes `source` over, and gives a `pipeline` of it and `next`.
template <detail::readable Source, class Attach>
auto operator|(Source&& source, step<Attach> next) {
    return pipeline(next.attach(detail::take_stage(std::forward<Source>(source))));
}

/// Gives `function(item)` for each item.
template <class Function>
auto map(Function function) {
    return step{[function = std::move(function)]<class Upstream>(Upstream upstream) mutable {
        detail::require_callable<Function, detail::item_of<Upstream>>();
        using result = detail::result_of<Function, detail::item_of<Upstream>>;
        static_assert(!std::is_void_v<result>,
                      "isolates: map's function must return the new item; to use items up, call "
                      "async_for_each");
        static_assert(!detail::needs_awaiting<result>,
                      "isolates: map does not await its function's result; use concurrent_map");
        return detail::map_stage<Upstream, Function>{std::move(upstream), std::move(function)};
    }};
}

/// Gives the items for which `keeps(item)` is true.
template <class Predicate>
auto filter(Predicate keeps) {
    return step{[keeps = std::move(keeps)]<class Upstream>(Upstream upstream) mutable {
        detail::require_predicate<Predicate, detail::item_of<Upstream>>();
        return detail::filter_stage<Upstream, Predicate>{std::move(upstream), std::move(keeps)};
    }};
}

/// Gives all the items of `function(item)`, a range or a stream, before it takes the next item. A
/// view must not refer to the item, which is gone by then.
template <class Function>
auto flat_map(Function function) {
    return step{[function = std::move(function)]<class Upstream>(Upstream upstream) mutable {
        using item = detail::item_of<Upstream>;
        detail::require_callable<Function, item>();
        auto expand = [kept = std::move(function)](item&& each) mutable {
            return detail::stage_of(std::invoke(kept, std::move(each)));
        };
        return detail::flat_map_stage<Upstream, decltype(expand)>{std::move(upstream),
                                                                  std::move(expand)};
    }};
}

/// Does `state = function(state, item)` for each item, beginning with `initial`, and gives a copy
/// of each new state.
template <class State, class Function>
auto scan(State initial, Function function) {
    return step{[initial = std::move(initial),
                 function = std::move(function)]<class Upstream>(Upstream upstream) mutable {
        static_assert(
            std::is_invocable_r_v<State, Function&, State const&, detail::item_of<Upstream>>,
            "isolates: scan's function must take the state and an item, and return the new state");
        return detail::scan_stage<Upstream, State, Function>{
            std::move(upstream), std::move(initial), std::move(function)};
    }};
}

/// Gives the first `count` items, and cancels the upstream as it gives the last.
inline auto take(std::size_t count) {
    return step{[count]<class Upstream>(Upstream upstream) {
        return detail::counted_stage<Upstream>{std::move(upstream), count};
    }};
}

/// Ends at the first item for which `goes_on(item)` is false, and drops that one.
template <class Predicate>
auto take_while(Predicate goes_on) {
    return step{[goes_on = std::move(goes_on)]<class Upstream>(Upstream upstream) mutable {
        detail::require_predicate<Predicate, detail::item_of<Upstream>>();
        return detail::take_while_stage<Upstream, Predicate>{std::move(upstream),
                                                             std::move(goes_on)};
    }};
}

/// Gives `std::vector`s of `size` items. A shorter one leaves once its first item has waited for
/// `within`, at the end, and ahead of an error. None is empty.
inline auto batch(std::size_t size, duration within = duration::max()) {
    detail::at_least_one(size, "batch");
    return step{[size, within]<class Upstream>(Upstream upstream) {
        return detail::batch_stage<Upstream>{std::move(upstream), size, within};
    }};
}

/// Gives at most `count` items in any period of the length `per`. It delays items and drops none.
/// It takes one item ahead, so that the end is not delayed.
inline auto throttle(std::size_t count, duration per) {
    detail::at_least_one(count, "throttle");
    return step{[count, per]<class Upstream>(Upstream upstream) {
        return detail::throttle_stage<Upstream>(std::move(upstream), count, per);
    }};
}

/// Gives an item only when no other has followed it for `silence`, or when the end or an error has.
inline auto debounce(duration silence) {
    return step{[silence]<class Upstream>(Upstream upstream) {
        return detail::debounce_stage<Upstream>{std::move(upstream), silence};
    }};
}

/// Gives a `system_error` with `error::timed_out` when the upstream keeps the consumer waiting for
/// `limit`, once for each such gap. The time that the consumer itself takes does not count.
inline auto timeout(duration limit) {
    return step{[limit]<class Upstream>(Upstream upstream) {
        return detail::timeout_stage<Upstream>{std::move(upstream), limit};
    }};
}

/// From the first operation on, reads up to `size` items ahead, also while the consumer is busy. It
/// keeps its isolate alive until the upstream ends or the stream is destroyed.
inline auto buffer(std::size_t size) {
    detail::at_least_one(size, "buffer");
    return step{[size](auto upstream) { return detail::buffer_stage(std::move(upstream), size); }};
}

/// Calls `handler(std::exception_ptr)` with each error of the upstream, and goes on with the next
/// item, as Dart's `handleError` does. A source that has failed has none, so the stream then ends.
///
/// The handler returns nothing, or an item or a `std::optional` of one to give in the error's
/// place. To pass an error on, it throws.
template <class Handler>
auto on_error(Handler handler) {
    return step{[handler = std::move(handler)]<class Upstream>(Upstream upstream) mutable {
        static_assert(std::is_invocable_v<Handler&, std::exception_ptr>,
                      "isolates: on_error's function must take a std::exception_ptr");
        using result = detail::result_of<Handler, std::exception_ptr>;
        static_assert(std::is_void_v<result> ||
                          std::is_convertible_v<result, std::optional<detail::item_of<Upstream>>>,
                      "isolates: on_error's function must return nothing, an item, or an optional "
                      "item, and can't be a coroutine");
        return detail::on_error_stage<Upstream, Handler>{std::move(upstream), std::move(handler)};
    }};
}

/// Gives the result of the coroutine `function(item)` for each item, in the items' order.
///
/// Up to `count` calls are under way or finished and not yet taken. They are tasks of the isolate,
/// and are cancelled with the stream.
template <class Function>
auto concurrent_map(std::size_t count, Function function) {
    detail::at_least_one(count, "concurrent_map");
    return step{[count, function = std::move(function)]<class Upstream>(Upstream upstream) mutable {
        detail::require_callable<Function, detail::item_of<Upstream>>();
        using result = detail::result_of<Function, detail::item_of<Upstream>>;
        static_assert(detail::is_coroutine<result> &&
                          !std::is_same_v<result, boost::asio::awaitable<void>>,
                      "isolates: concurrent_map's function must return an asio::awaitable of the "
                      "new item; for a plain function, use map");
        return detail::concurrent_map_stage<Upstream, Function>(std::move(upstream), count,
                                                                std::move(function));
    }};
}

/// Gives `function(item)` for each item, in the items' order, computed by `pool.async_compute`.
///
/// It keeps two items under way for each worker. The pool must outlive the stream.
template <class Function>
auto parallel_map(worker_pool const& pool, Function function) {
    return step{[&pool, function]<class Upstream>(Upstream upstream) {
        using item = detail::item_of<Upstream>;
        detail::require_callable<Function, item>();
        auto const compute = [&pool, function](item&& each) {
            return pool.async_compute(function, isolates::moved(each), boost::asio::use_awaitable);
        };
        return concurrent_map(2 * pool.size(), compute).attach(std::move(upstream));
    }};
}

/// @cond
template <class Function>
auto parallel_map(worker_pool&&, Function) {
    static_assert(detail::never<Function>,
                  "isolates: the pool must outlive the stream; put it in a variable first");
}
/// @endcond

}  // namespace isolates::streams
