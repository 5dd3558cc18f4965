// Calls a user's function, which returns an awaitable or a deferred operation, as one step of a
// composed operation. Retries and circuit breakers are such operations.
#pragma once

#include <isolates/actors/async/executor.hpp>
#include <isolates/actors/async/moved.hpp>
#include <isolates/actors/async/task.hpp>
#include <isolates/actors/compute/compute.hpp>  // It lets Boost 1.81 await an `exception_ptr`.
#include <isolates/actors/core/error.hpp>
#include <isolates/actors/patterns/detail/failures.hpp>
#include <isolates/actors/services/with_timeout.hpp>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/compose.hpp>
#include <boost/asio/post.hpp>

#include <exception>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates::detail::patterns {

template <class T>
concept deferred_operation = boost::asio::is_async_operation<T>::value;

/// What a call completes with.
template <class Failure, class... Values>
struct call_result {
    using failure = Failure;
    using signature = void(Failure, Values...);
    using arguments = std::tuple<Failure, Values...>;
};

template <class Failure, class... Values>
auto result_for(void (*)(Failure, Values...)) {
    static_assert(failure_type<std::decay_t<Failure>>,
                  "isolates: the operation must complete with an error_code or an exception_ptr "
                  "first; don't give it a token such as as_tuple");
    return call_result<std::decay_t<Failure>, std::decay_t<Values>...>{};
}

template <deferred_operation Operation>
auto result_of_awaiting(Operation const&) {
    using signature = boost::asio::completion_signature_of_t<Operation>;
    return patterns::result_for(static_cast<signature*>(nullptr));
}

template <class T>
call_result<std::exception_ptr, T> result_of_awaiting(boost::asio::awaitable<T> const&);

call_result<std::exception_ptr> result_of_awaiting(boost::asio::awaitable<void> const&);

template <class Function>
using result_of_calling = decltype(patterns::result_of_awaiting(std::declval<Function&>()()));

/// Calls `handler` in a later event.
template <class Handler, class Arguments>
void post_result(Handler handler, Arguments result) {
    boost::asio::post(this_isolate::executor(),
                      [handler = std::move(handler), result = std::move(result)]() mutable {
                          std::apply(std::move(handler), std::move(result));
                      });
}

/// `Result::arguments` for a call that has failed.
template <class Result>
auto failed_with(auto const& failure) {
    typename Result::arguments result;
    std::get<0>(result) = patterns::failure_as<typename Result::failure>(failure);
    return result;
}

/// Runs `work` as a task, which ends with its isolate; one of `co_spawn`'s would not.
template <class Result, class T, class Handler>
void start(boost::asio::awaitable<T> work, Handler handler) {
    struct awaiting {
        boost::asio::awaitable<void> operator()() {
            typename Result::arguments result;
            try {
                if constexpr (std::is_void_v<T>) {
                    co_await std::move(awaited);
                } else {
                    std::get<1>(result) = co_await std::move(awaited);
                }
            } catch (...) {
                std::get<0>(result) = std::current_exception();
            }
            patterns::post_result(std::move(then), std::move(result));
        }

        Handler then;  // It owns the function, whose captures `awaited` refers to.
        boost::asio::awaitable<T> awaited;
    };

    auto const started = std::make_shared<task>();
    if (auto slot = boost::asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
        slot.assign([started](boost::asio::cancellation_type) { started->cancel(); });
    }
    *started = isolates::launch(awaiting{std::move(handler), std::move(work)});
}

template <class Result, deferred_operation Operation, class Handler>
void start(Operation operation, Handler handler) {
    std::move(operation)(std::move(handler));
}

/// A user's function, at an address that lasts: a coroutine refers to its lambda's captures.
template <class Function>
class callee {
public:
    static_assert(
        requires { typename result_of_calling<Function>; },
        "isolates: this takes a function without arguments that returns an "
        "asio::awaitable or a deferred operation; pass the lambda itself, and let it "
        "return the operation");

    using result = result_of_calling<Function>;

    explicit callee(Function function)
        : function_(std::make_unique<Function>(std::move(function))) {}

    /// Has `self`, which may own this, called with the result, but never inside this call.
    template <class Self>
    void async_call(Self& self) {
        bool is_started = false;
        try {
            auto work = (*function_)();
            is_started = true;
            patterns::start<result>(std::move(work), std::move(self));
        } catch (std::exception const&) {
            if (is_started) {
                throw;
            }
            fail(self, std::current_exception());
        }
    }

private:
    template <class Self>
    static void fail(Self& self, std::exception_ptr const& thrown) {
        auto failed = patterns::failed_with<result>(thrown);
        if constexpr (std::is_same_v<typename result::failure, error_code>) {
            // The code does not say what was thrown, so the isolate hears of that, as of a
            // handler's.
            if (std::get<0>(failed) == error::handler_threw) {
                boost::asio::post(this_isolate::executor(),
                                  [thrown] { std::rethrow_exception(thrown); });
            }
        }
        patterns::post_result(std::move(self), std::move(failed));
    }

    std::unique_ptr<Function> function_;
};

template <class Self>
bool is_cancelled(Self& self) noexcept {
    return self.get_cancellation_state().cancelled() != boost::asio::cancellation_type::none;
}

inline isolate_executor executor_for(char const* caller) {
    try {
        return this_isolate::executor();
    } catch (usage_error const&) {
        throw usage_error(std::string(caller) + " needs an isolate, but was called outside one");
    }
}

/// Composes `steps`, which call a function that was passed as a `Given&&`.
template <class Given, class Steps, class Token>
auto async_steps(char const* caller, Steps steps, Token&& token) {
    using signature = typename callee<std::decay_t<Given>>::result::signature;
    isolate_executor const executor = executor_for(caller);

    // This token keeps the steps and their cancellation in the isolate, wherever the handler runs.
    auto inside = isolates::with_timeout(duration::max(), std::forward<Token>(token));
    auto const compose = [&] {
        return boost::asio::async_compose<decltype(inside), signature>(std::move(steps), inside,
                                                                       executor);
    };
    static_assert(!destroys_temporaries_twice<decltype(compose())> || std::is_reference_v<Given> ||
                      std::is_trivially_destructible_v<Given>,
                  "isolates: GCC 12 destroys a lambda's captures twice inside co_await; capture by "
                  "reference, or give the lambda a name first, or use GCC 13 or Clang");
    return compose();
}

}  // namespace isolates::detail::patterns
