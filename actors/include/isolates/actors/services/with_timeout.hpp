#pragma once

#include <isolates/actors/async/detail/cancel.hpp>
#include <isolates/actors/async/executor.hpp>
#include <isolates/actors/async/timer.hpp>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace isolates {

namespace detail {

template <class Token>
struct timeout_token {
    duration limit;
    Token token;
};

/// Cancels one operation at its deadline. Used inside one isolate, but for its destruction.
struct deadline_watch {
    ~deadline_watch() {
        if (owner.running_in_this_thread()) {
            countdown.cancel();
        }
    }

    isolate_executor owner;
    boost::asio::cancellation_signal signal{};
    timer countdown{};
    bool has_expired = false;
};

/// Runs in the isolate, where the timer is, and goes on to the handler's own executor from there.
template <class Handler>
class timeout_handler {
public:
    using executor_type = isolate_executor;
    using cancellation_slot_type = boost::asio::cancellation_slot;

    timeout_handler(Handler handler, duration limit)
        : handler_(std::move(handler)),
          work_(boost::asio::get_associated_executor(handler_, this_isolate::executor())),
          watch_(new deadline_watch{own_executor(work_.get_executor())}) {
        std::weak_ptr const watched = watch_;
        watch_->countdown = after(limit, [watched] {
            if (auto const watch = watched.lock()) {
                watch->has_expired = true;
                emit_cancellation(watch->signal);
            }
        });
        if (auto slot = boost::asio::get_associated_cancellation_slot(handler_);
            slot.is_connected()) {
            slot.assign([watched, owner = watch_->owner](boost::asio::cancellation_type type) {
                boost::asio::dispatch(owner, [watched, type] {
                    if (auto const watch = watched.lock()) {
                        emit_cancellation(watch->signal, type);
                    }
                });
            });
        }
    }

    executor_type get_executor() const noexcept { return watch_->owner; }
    cancellation_slot_type get_cancellation_slot() const noexcept { return watch_->signal.slot(); }

    template <class... Results>
    void operator()(Results... results) {
        watch_->countdown.cancel();
        if (watch_->has_expired) {
            (blame_the_deadline(results), ...);
        }
        auto const work = std::move(work_);
        if (as_current_isolate(work.get_executor()) != nullptr) {
            std::move(handler_)(std::move(results)...);
        } else {
            boost::asio::dispatch(work.get_executor(), [handler = std::move(handler_),
                                                        ... all = std::move(results)]() mutable {
                std::move(handler)(std::move(all)...);
            });
        }
    }

private:
    using handler_executor = boost::asio::associated_executor_t<Handler, isolate_executor>;

    /// The handler's own if that is this isolate's, for it tells whether an actor is waiting.
    static isolate_executor own_executor(handler_executor const& executor) {
        isolate_executor const* const own = as_current_isolate(executor);
        return own != nullptr ? *own : this_isolate::executor();
    }

    template <class Result>
    static void blame_the_deadline(Result& result) {
        if constexpr (std::is_same_v<Result, error_code>) {
            if (result == boost::asio::error::operation_aborted) {
                result = error::timed_out;
            }
        } else if constexpr (std::is_same_v<Result, std::exception_ptr>) {
            if (result && is_cancellation(result)) {
                result = std::make_exception_ptr(boost::system::system_error(error::timed_out));
            }
        }
    }

    Handler handler_;
    boost::asio::executor_work_guard<handler_executor> work_;
    std::shared_ptr<deadline_watch> watch_;
};

struct timeout_initiation {
    template <class Handler, class Initiation, class... Args>
    void operator()(Handler&& handler, duration limit, Initiation&& initiation,
                    Args&&... args) const {
        std::forward<Initiation>(initiation)(
            timeout_handler<std::decay_t<Handler>>(std::forward<Handler>(handler), limit),
            std::forward<Args>(args)...);
    }
};

}  // namespace detail

/// A completion token that gives any cancellable operation a time limit, on the current isolate's
/// clock: `co_await socket.async_read_some(buffer, iso::with_timeout(30s))`.
///
/// At the limit the operation gets a terminal cancellation, and its `operation_aborted` becomes
/// `error::timed_out`. One that has completed by then keeps its result.
template <class Token = boost::asio::deferred_t>
detail::timeout_token<std::decay_t<Token>> with_timeout(duration limit, Token&& token = {}) {
    detail::require_isolate("with_timeout");
    return {limit, std::forward<Token>(token)};
}

}  // namespace isolates

template <class Token, class... Signatures>
struct boost::asio::async_result<isolates::detail::timeout_token<Token>, Signatures...> {
    template <class Initiation, class Given, class... Args>
    static auto initiate(Initiation&& initiation, Given&& given, Args&&... args) {
        isolates::duration const limit = given.limit;
        Token token = std::forward<Given>(given).token;
        return async_initiate<Token, Signatures...>(isolates::detail::timeout_initiation{}, token,
                                                    limit, std::forward<Initiation>(initiation),
                                                    std::forward<Args>(args)...);
    }
};
