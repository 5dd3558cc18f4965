// Turns Asio's completion tokens into one type, so that the operations themselves need no
// templates.
#pragma once

#include <isolates/actors/async/executor.hpp>
#include <isolates/actors/async/moved.hpp>
#include <isolates/actors/core/detail/core.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <optional>

namespace isolates::detail {

using boost::system::error_code;

/// Where a completion handler has to run.
enum class runs_in : std::uint8_t {
    initiator,  ///< In the isolate that began the operation; on the pool if there was none.
    elsewhere,  ///< On an executor of its own.
    anywhere,   ///< It only wakes a thread.
};

/// A handler that waits for an error or a result. `run` gets it called, where it has to run.
class completion : public event {
public:
    void run() override {
        bool const is_inside = current_cell != nullptr && where == runs_in::initiator;
        if (is_inside && incarnation_ != incarnation_of(*current_cell)) {
            delete this;
        } else if (is_inside && home_.zone) {
            home_.run(*current_cell, [this] { call(); });
        } else {
            context_scope const values(std::move(home_.context));
            call();
        }
    }

    /// A handler that is not the isolate's outlives it, and is told.
    void discard() noexcept final {
        if (where == runs_in::initiator) {
            delete this;
            return;
        }
        error = error ? error : boost::asio::error::operation_aborted;
        try {
            run();
        } catch (...) {  // With no memory to post it, it is destroyed.
        }
    }

    event_kind kind() const noexcept final { return event_kind::handler; }

    /// Deletes this and calls the handler, here and now.
    virtual void call() = 0;

    error_code error;
    envelope_ptr result;  ///< Null on failure.
    boost::asio::cancellation_slot slot;
    runs_in where = runs_in::initiator;
    bool blocks_actor =
        false;  ///< The handler resumes an actor's handler, for which its mail waits.

    /// Destroyed with this, however the operation ends. It is never run.
    event_ptr attachment;

private:
    zone_binding home_;
    std::uint32_t incarnation_ = current_cell != nullptr ? incarnation_of(*current_cell) : 0;
};

using completion_ptr = owner_ptr<completion>;

/// How a handler gets its `Result` out of a message.
template <class Result>
struct result_of_envelope {
    using signature = void(error_code, Result);

    static Result take(envelope* mail) {
        static_assert(std::is_default_constructible_v<Result>,
                      "isolates: a failed operation needs a default-constructible result; wrap the "
                      "type in std::optional");
        return mail != nullptr ? Result(std::move(content_of<Result>(*mail))) : Result();
    }
};

template <>
struct result_of_envelope<void> {
    using signature = void(error_code);
};

/// The current isolate's executor that `executor` is or holds; otherwise null.
template <class Executor>
isolate_executor const* as_current_isolate(Executor const& executor) noexcept {
    isolate_executor const* ours = nullptr;
    if constexpr (std::is_same_v<Executor, isolate_executor>) {
        ours = &executor;
    } else if constexpr (std::is_same_v<Executor, boost::asio::any_io_executor>) {
        ours = executor.template target<isolate_executor>();
    }
    return ours != nullptr && ours->running_in_this_thread() ? ours : nullptr;
}

struct call_completion {
    void operator()() { pending.release()->call(); }

    completion_ptr pending;
};

template <class Unpack, class Handler>
class handler_completion : public completion {
public:
    explicit handler_completion(Handler&& handler) : handler_(std::move(handler)) {
        slot = boost::asio::get_associated_cancellation_slot(handler_);
    }

    void call() final {
        completion_ptr self(this);
        auto outcome = take_failure();
        if constexpr (requires { &Unpack::take; }) {
            auto value = Unpack::take(result.get());
            Handler handler = std::move(handler_);
            self.reset();
            std::move(handler)(std::move(outcome), std::move(value));
        } else {
            Handler handler = std::move(handler_);
            self.reset();
            std::move(handler)(std::move(outcome));
        }
    }

private:
    /// The handler's first argument: the error itself, unless `Unpack` makes something else of it.
    auto take_failure() {
        if constexpr (requires { &Unpack::take_failure; }) {
            return Unpack::take_failure(error, result);
        } else {
            return error;
        }
    }

    Handler handler_;
};

template <class Unpack, class Handler, class Executor>
class posted_completion final : public handler_completion<Unpack, Handler> {
public:
    posted_completion(Handler&& handler, Executor const& executor)
        : handler_completion<Unpack, Handler>(std::move(handler)), work_(executor) {
        this->where = runs_in::elsewhere;
    }

    /// Asio signals after unlocking, so `post` may still be inside the context when the handler has
    /// finished. A second guard keeps that context's `run` from returning until then.
    void run() override {
        auto const still_inside = work_;
        boost::asio::post(still_inside.get_executor(), call_completion{completion_ptr(this)});
    }

private:
    boost::asio::executor_work_guard<Executor> work_;
};

template <class Unpack, class Handler>
ISOLATES_HOT completion_ptr make_completion(Handler handler) {
    using executor_type = boost::asio::associated_executor_t<Handler, isolate_executor>;
    constexpr bool is_promise = requires { handler.get_future(); };
    constexpr bool has_executor =
        !std::is_same_v<
            boost::asio::associated_executor_t<Handler, boost::asio::io_context::executor_type>,
            boost::asio::io_context::executor_type> ||
        !std::is_same_v<executor_type, isolate_executor>;

    bool blocks_actor = false;
    if constexpr (has_executor && !is_promise) {
        auto const executor = boost::asio::get_associated_executor(handler);
        if (isolate_executor const* const ours = as_current_isolate(executor)) {
            blocks_actor = access::inside(*ours).blocks_actor;
        } else {
            using posted = posted_completion<Unpack, Handler, std::decay_t<decltype(executor)>>;
            return completion_ptr(new posted(std::move(handler), executor));
        }
    }
    completion_ptr made(new handler_completion<Unpack, Handler>(std::move(handler)));
    made->where = is_promise ? runs_in::anywhere : runs_in::initiator;
    // A detached `co_spawn` shares the handler's executor, but not its cancellation.
    made->blocks_actor = blocks_actor && made->slot.is_connected();
    return made;
}

template <class Unpack>
struct initiation {
    // Asio's `cancel_after` makes its timer on this.
    using executor_type = isolate_executor;
    static executor_type get_executor() { return this_isolate::executor(); }

    template <class Handler, class Start>
    ISOLATES_INLINE void operator()(Handler&& handler, Start start) const {
        start(make_completion<Unpack>(std::forward<Handler>(handler)));
    }
};

/// The asynchronous operation that `start(completion_ptr)` begins.
template <class Unpack, class Start, class Token>
auto async_operation(Start start, Token&& token) {
    return boost::asio::async_initiate<Token, typename Unpack::signature>(initiation<Unpack>{},
                                                                          token, std::move(start));
}

}  // namespace isolates::detail
