// What polls a stream: an asynchronous operation that does one turn in each of its events.
//
// An *end* says what the operation does with the items. It has a `signature`, a `result` unless it
// completes without one, and `progress poll(closable<Stage>&, turn&)`, where `ended` and `failed`
// complete the operation. It `consumes` the stream if nothing may be read after it. One that has
// `act_for(isolate_executor)` is given the executor of the coroutine that awaits the operation.
#pragma once

#include <isolates/actors/streams/detail/stage.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/append.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace isolates::streams::detail {

/// Chooses a turn's effort so that it takes about as long as the scheduler's own slice. Slow steps
/// then starve no mail and hold no item back, and fast ones rarely pay for an event.
class pace {
public:
    std::size_t effort() const noexcept { return effort_; }

    void learn(turn const& past, duration::ticks taken) noexcept {
        if (taken > 2 * slice) {
            effort_ = std::max<std::size_t>(1, std::min(effort_, past.spent()) /
                                                   static_cast<std::size_t>(taken / slice));
        } else if (past.is_spent() && taken < slice) {
            effort_ = std::min(2 * effort_, most_effort);
        }
    }

private:
    static constexpr std::chrono::microseconds slice{50};

    /// Bounds a turn whose items have become slow, and any turn in virtual time.
    static constexpr std::size_t most_effort = 4 * batch_size;

    std::size_t effort_ = 1;
};

/// A stage, as its owner shares it with the operation that is reading it.
template <class Stage>
struct cursor {
    closable<Stage> stage;
    waker woken = std::make_shared<wake_slot>();
    pace speed{};
    bool is_read = false;    ///< An operation is pending.
    bool is_polled = false;  ///< The stage is on the call stack.
    bool is_dropped = false;

    /// Cancels the stage and the operation.
    void drop() {
        is_dropped = true;
        if (!is_polled) {
            stage.close();
        }
        woken->wake();
    }

    closable<Stage> take_stage() {
        if (is_read) {
            throw usage_error("a stream was given a step while it was being read");
        }
        return std::move(stage);
    }
};

/// Drops its cursor when it is destroyed.
template <class Stage>
class cursor_owner {
public:
    cursor_owner() = default;

    explicit cursor_owner(closable<Stage> stage)
        : cursor_(std::make_shared<cursor<Stage>>(cursor<Stage>{std::move(stage)})) {}

    cursor_owner(cursor_owner&&) noexcept = default;

    cursor_owner& operator=(cursor_owner&& other) noexcept {
        cursor_owner replaced(std::move(other));
        cursor_.swap(replaced.cursor_);
        return *this;
    }

    // NOLINTNEXTLINE(bugprone-exception-escape): a pending request can always be answered.
    ~cursor_owner() {
        if (cursor_) {
            cursor_->drop();
        }
    }

    std::shared_ptr<cursor<Stage>> const& get() const noexcept { return cursor_; }

private:
    std::shared_ptr<cursor<Stage>> cursor_;
};

/// Null unless `executor` is, or holds, one of the current isolate's.
template <class Executor>
isolate_executor const* as_this_isolates(Executor const& executor) noexcept {
    if constexpr (std::is_same_v<Executor, isolate_executor>) {
        return executor.running_in_this_thread() ? &executor : nullptr;
    } else if constexpr (std::is_same_v<Executor, boost::asio::any_io_executor>) {
        auto const* const ours = executor.template target<isolate_executor>();
        return ours != nullptr ? as_this_isolates(*ours) : nullptr;
    } else {
        return nullptr;
    }
}

/// Its pending wait owns it. It takes items only in the event that goes on to call the handler, or
/// to give them to the end, so a cancellation never finds one in between.
template <class Stage, class End, class Handler>
class operation : public std::enable_shared_from_this<operation<Stage, End, Handler>> {
public:
    operation(std::shared_ptr<cursor<Stage>> read, End end, Handler handler)
        : cursor_(std::move(read)), end_(std::move(end)), handler_(std::move(handler)) {
        if (cursor_->is_read) {
            cursor_ = std::make_shared<cursor<Stage>>();
            cursor_->stage.close(std::make_exception_ptr(
                usage_error("a stream was read while an earlier operation on it was pending")));
        }
        cursor_->is_read = true;
    }

    operation(operation const&) = delete;
    operation& operator=(operation const&) = delete;

    ~operation() {
        if (cursor_) {
            cursor_->is_read = false;
        }
    }

    void start() {
        isolate_executor home = this_isolate::executor();
        auto const own = boost::asio::get_associated_executor(handler_, home);
        isolate_executor const* const ours = as_this_isolates(own);
        if (ours == nullptr) {
            elsewhere_.emplace(own);
        }
        if (auto slot = boost::asio::get_associated_cancellation_slot(handler_);
            slot.is_connected()) {
            slot.assign(canceller{this->weak_from_this(), std::move(home)});

            // A detached `co_spawn` shares a handler's executor, but has no slot.
            if constexpr (requires { end_->act_for(*ours); }) {
                if (ours != nullptr) {
                    end_.value().act_for(*ours);
                }
            }
        }
        cursor_->woken->wake();
        wait();
    }

private:
    /// Is called on the handler's executor.
    struct canceller {
        void operator()(boost::asio::cancellation_type type) const {
            if (type == boost::asio::cancellation_type::none) {
                return;
            }
            if (!home.running_in_this_thread()) {
                boost::asio::post(home, [again = *this, type] { again(type); });
            } else if (auto const self = cancelled.lock()) {
                self->is_cancelled_ = true;
                detail::cancel(self->signal_);
            }
        }

        std::weak_ptr<operation> cancelled;
        isolate_executor home;
    };

    void wait() {
        cursor_->woken->wait(boost::asio::bind_cancellation_slot(
            signal_.slot(), [self = this->shared_from_this()](error_code) { self->resume(); }));
    }

    bool is_aborted() const noexcept { return is_cancelled_ || cursor_->is_dropped; }

    void resume() {
        turn current(cursor_->woken, cursor_->speed.effort());
        progress const made = is_aborted() ? progress::waiting : take_turn(current);

        if (made == progress::ended || made == progress::failed) {
            complete(current.take_error(), made == progress::failed);
        } else if (is_aborted()) {
            current.fail(boost::asio::error::operation_aborted);
            complete(current.take_error(), false);
        } else {
            if (made == progress::more) {
                cursor_->woken->wake();
            }
            wait();
        }
    }

    progress take_turn(turn& current) {
        time_point const began = now();
        cursor_->woken->reset();
        cursor_->is_polled = true;

        progress made = progress::more;
        try {
            do {
                std::size_t const spent_before = current.spent();
                made = end_.value().poll(cursor_->stage, current);
                current.spend(current.spent() == spent_before ? 1 : 0);
            } while (made == progress::more && !current.is_spent() && !is_aborted());
        } catch (...) {
            made = current.fail(std::current_exception());
        }

        cursor_->is_polled = false;
        cursor_->speed.learn(current, now() - began);
        return made;
    }

    void complete(std::exception_ptr error, bool has_failed) {
        auto const finished = std::move(cursor_);
        finished->is_read = false;
        if (End::consumes || has_failed || finished->is_dropped) {
            finished->stage.close(error);
        }

        if constexpr (requires { end_->result; }) {
            auto result = std::move(end_.value().result);
            call_handler(std::move(error), std::move(result));
        } else {
            call_handler(std::move(error));
        }
    }

    template <class... Results>
    void call_handler(Results... results) {
        end_.reset();
        if (elsewhere_) {
            boost::asio::dispatch(elsewhere_->get_executor(),
                                  boost::asio::append(std::move(handler_), std::move(results)...));
        } else {
            boost::asio::get_associated_cancellation_slot(handler_).clear();
            std::move(handler_)(std::move(results)...);
        }
    }

    using handler_executor = boost::asio::associated_executor_t<Handler, isolate_executor>;

    std::shared_ptr<cursor<Stage>> cursor_;  // Null once it has completed.
    std::optional<End> end_;
    Handler handler_;
    std::optional<boost::asio::executor_work_guard<handler_executor>> elsewhere_;
    boost::asio::cancellation_signal signal_;
    bool is_cancelled_ = false;
};

struct start_operation {
    // Asio's `cancel_after` makes its timer on this.
    using executor_type = isolate_executor;
    static executor_type get_executor() { return this_isolate::executor(); }

    template <class Handler, class Stage, class End>
    void operator()(Handler handler, std::shared_ptr<cursor<Stage>> read, End end) const {
        std::make_shared<operation<Stage, End, Handler>>(std::move(read), std::move(end),
                                                         std::move(handler))
            ->start();
    }
};

}  // namespace isolates::streams::detail
