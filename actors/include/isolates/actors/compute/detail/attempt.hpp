// Calls a user's function, plain or a coroutine, in the isolate that computes.
#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/async/detail/owned.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/ports/detail/dispatch.hpp>
#include <isolates/serialization/sendable.hpp>

#include <exception>
#include <type_traits>
#include <utility>

// GCC 12 takes the frame of a coroutine template for a class that other files could see.
#ifdef BOOST_GCC
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace isolates::detail {

/// What `Function` gives, once awaited if it is a coroutine.
template <class Function, class... Args>
using computed =
    std::remove_const_t<typename awaited<std::invoke_result_t<Function&, Args...>>::type>;

template <class Result, class Keep>
boost::asio::awaitable<void> await_and_keep(boost::asio::awaitable<Result> pending, Keep keep) {
    Result value = co_await std::move(pending);
    keep(to_send<Result>(std::move(value)));
}

/// Sends the result of `call()`, unless that is `void`, to `keep`. If `call` is a coroutine, so is
/// this.
template <class Call, class Keep>
auto call_and_keep(Call& call, [[maybe_unused]] Keep keep) {
    if constexpr (std::is_void_v<computed<Call>>) {
        return call();
    } else if constexpr (returns_awaitable<Call>) {
        return await_and_keep(call(), keep);
    } else {
        keep(to_send<computed<Call>>(call()));
    }
}

/// As `call_and_keep`, but puts the result in a new envelope.
template <class Call>
auto call_into(envelope_ptr& result, Call& call) {
    return call_and_keep(call, [&result]<class Value>(Value&& value) {
        result = make_envelope<computed<Call>>(std::forward<Value>(value));
    });
}

template <class Step, class More>
boost::asio::awaitable<void> await_repeatedly(Step step, More more) {
    do {
        co_await step();
    } while (more());
}

/// Calls `step`, and again while `more()`. If `step` is a coroutine, so is this.
template <class Step, class More>
auto repeat(Step step, More more) {
    if constexpr (returns_awaitable<Step>) {
        return await_repeatedly(step, more);
    } else {
        do {
            step();
        } while (more());
    }
}

template <class Body, class Finish>
boost::asio::awaitable<void> await_attempt(Body& body, Finish& finish) {
    unfinished_work const in_progress(*current_cell);
    std::exception_ptr thrown;
    try {
        co_await body();
    } catch (...) {
        thrown = std::current_exception();
    }
    if (current_cell->is_live()) {
        finish(std::move(thrown));
    }
}

/// Runs `body` to its end, and then `finish` with what it threw, if the isolate still lives. A
/// shutdown counts the time between as work.
template <class Body, class Finish>
void attempt(Body body, Finish finish) {
    if constexpr (returns_awaitable<Body>) {
        start_coroutine(*current_cell, [body = std::move(body), finish]() mutable {
            return await_attempt(body, finish);
        });
    } else {
        std::exception_ptr thrown;
        try {
            body();
        } catch (...) {
            thrown = std::current_exception();
        }
        if (current_cell->is_live()) {
            finish(std::move(thrown));
        }
    }
}

}  // namespace isolates::detail

#ifdef BOOST_GCC
#pragma GCC diagnostic pop
#endif
