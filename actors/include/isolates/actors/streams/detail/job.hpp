#pragma once

#include <isolates/actors/async/task.hpp>
#include <isolates/actors/streams/detail/stage.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/config.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace isolates::streams::detail {

template <class T>
inline constexpr bool is_coroutine = false;

template <class T>
inline constexpr bool is_coroutine<boost::asio::awaitable<T>> = true;

/// Whether a `T` does nothing until it is awaited.
template <class T>
concept needs_awaiting = is_coroutine<T> || boost::asio::is_deferred<T>::value;

// GCC warns if a frame refers to a lambda of a source file, although each file has its own frames.
#ifdef BOOST_GCC
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

/// One call of a user's coroutine, as a task that is cancelled when this is destroyed.
template <class Result>
class job {
public:
    /// The task keeps `function` and `argument`, so the coroutine may refer to both.
    template <class Function, class Argument>
    job(std::shared_ptr<Function> function, Argument argument, waker const& woken) {
        state_->woken = woken;
        task_ = launch([shared = state_, function = std::move(function),
                        argument = std::move(argument)]() mutable {
            return run(*shared, *function, argument);
        });
    }

    /// One that has failed already.
    explicit job(std::exception_ptr error) {
        state_->error = std::move(error);
        state_->is_done = true;
    }

    job(job&&) noexcept = default;
    job& operator=(job&&) = delete;

    // NOLINTNEXTLINE(bugprone-exception-escape): it throws only in another isolate.
    ~job() {
        if (state_ && !state_->is_done) {
            task_.cancel();
        }
    }

    /// If it is not, `woken` is woken when it is.
    bool is_done(waker const& woken) {
        state_->woken = woken;
        return state_->is_done;
    }

    std::exception_ptr const& error() const noexcept { return state_->error; }

    /// Empty if it has failed.
    auto& result() noexcept { return state_->result; }

private:
    struct state {
        std::optional<std::conditional_t<std::is_void_v<Result>, std::nullptr_t, Result>> result;
        std::exception_ptr error;
        waker woken;
        bool is_done = false;
    };

    template <class Function, class Argument>
    static boost::asio::awaitable<void> run(state& shared, Function& function, Argument& argument) {
        try {
            if constexpr (std::is_void_v<Result>) {
                co_await std::invoke(function, std::move(argument));
            } else {
                Result result = co_await std::invoke(function, std::move(argument));
                shared.result.emplace(std::move(result));
            }
        } catch (...) {
            shared.error = std::current_exception();
        }
        shared.is_done = true;
        shared.woken->wake();
    }

    std::shared_ptr<state> state_ = std::make_shared<state>();
    task task_;
};

#ifdef BOOST_GCC
#pragma GCC diagnostic pop
#endif

}  // namespace isolates::streams::detail
