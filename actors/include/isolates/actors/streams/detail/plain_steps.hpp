// The steps that never wait by themselves.
#pragma once

#include <isolates/actors/streams/detail/stage.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

namespace isolates::streams::detail {

template <class Function, class... Args>
using result_of = std::remove_cvref_t<std::invoke_result_t<Function&, Args...>>;

template <class Upstream, class Function>
struct map_stage {
    using item_type = result_of<Function, item_of<Upstream>>;

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        auto const apply = [&](item_of<Upstream>&& item) {
            return sink(item_type(std::invoke(function, std::move(item))));
        };
        return poll_guarded(upstream, wanted, apply, current);
    }

    Upstream upstream;
    Function function;
};

template <class Upstream, class Predicate>
struct filter_stage {
    using item_type = item_of<Upstream>;

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        auto const sift = [&](item_type&& item) {
            return !std::invoke(keeps, std::as_const(item)) || sink(std::move(item));
        };
        return poll_guarded(upstream, wanted, sift, current);
    }

    Upstream upstream;
    Predicate keeps;
};

template <class Upstream, class State, class Function>
struct scan_stage {
    using item_type = State;

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        auto const add = [&](item_of<Upstream>&& item) {
            // The state is not moved, so that it outlasts an exception.
            state = std::invoke(function, std::as_const(state), std::move(item));
            return sink(State(state));
        };
        return poll_guarded(upstream, wanted, add, current);
    }

    Upstream upstream;
    State state;
    Function function;
};

template <class Upstream>
struct counted_stage {
    using item_type = item_of<Upstream>;

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        if (left == 0) {
            return progress::ended;
        }
        auto const count = [&](item_type&& item) {
            --left;
            return sink(std::move(item)) && left != 0;
        };
        progress const made = upstream.poll(std::min(wanted, left), count, current);
        return left == 0 ? progress::ended : made;
    }

    Upstream upstream;
    std::size_t left;
};

template <class Upstream, class Predicate>
struct take_while_stage {
    using item_type = item_of<Upstream>;

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        auto const check = [&](item_type&& item) {
            has_ended = true;  // An exception ends it too, as in Dart.
            has_ended = !std::invoke(goes_on, std::as_const(item));
            return !has_ended && sink(std::move(item));
        };
        if (has_ended) {
            return progress::ended;
        }
        progress const made = poll_guarded(upstream, wanted, check, current);
        return has_ended && made != progress::failed ? progress::ended : made;
    }

    Upstream upstream;
    Predicate goes_on;
    bool has_ended = false;
};

/// `Function` makes a stage of each item.
template <class Upstream, class Function>
struct flat_map_stage {
    using inner_stage = result_of<Function, item_of<Upstream>>;
    using item_type = item_of<inner_stage>;

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        bool is_full = false;
        progress of_inner = progress::ended;

        // Both return whether the next item is wanted at once.
        auto const poll_inner = [&] {
            of_inner = poll_noting_full(inner.value(), wanted, sink, current, is_full);
            if (of_inner == progress::ended) {
                inner.reset();
            }
            return !inner && !is_full && !current.is_spent();
        };
        auto const expand = [&](item_of<Upstream>&& item) {
            inner.emplace(std::invoke(function, std::move(item)));
            return poll_inner();
        };

        if (inner && !poll_inner()) {
            return inner ? of_inner : progress::more;
        }
        progress const made = poll_guarded(upstream, wanted, expand, current);
        return inner && made != progress::failed ? of_inner : made;
    }

    Upstream upstream;
    Function function;
    std::optional<inner_stage> inner{};
};

template <class Upstream, class Handler>
struct on_error_stage {
    using item_type = item_of<Upstream>;

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        progress const made = upstream.poll(wanted, sink, current);
        if (made != progress::failed) {
            return made;
        }

        std::optional<item_type> substitute;
        try {
            if constexpr (std::is_void_v<result_of<Handler, std::exception_ptr>>) {
                std::invoke(handler, current.take_error());
            } else if (std::optional<item_type> given =
                           std::invoke(handler, current.take_error())) {
                substitute.emplace(std::move(*given));
            }
        } catch (...) {
            return current.fail(std::current_exception());
        }
        if (substitute) {
            hand_on(substitute, sink);
        }
        return progress::more;
    }

    Upstream upstream;
    Handler handler;
};

}  // namespace isolates::streams::detail
