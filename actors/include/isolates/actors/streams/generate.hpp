#pragma once

#include <isolates/actors/streams/detail/arguments.hpp>
#include <isolates/actors/streams/detail/job.hpp>
#include <isolates/actors/streams/stream.hpp>

#include <list>
#include <memory>
#include <optional>
#include <utility>

namespace isolates::streams {

namespace detail {

/// The pending calls of `async_emit`.
template <class T>
struct emissions {
    struct emission {
        std::optional<T> item;  // Empty once it has been taken.
        request<wake_up> emitted;
    };

    std::list<emission> pending;
    waker woken;  // Null once the stream is gone.
};

struct start_emission {
    // Asio's `cancel_after` makes its timer on this.
    using executor_type = isolate_executor;
    static executor_type get_executor() { return this_isolate::executor(); }

    template <class Handler, class T>
    void operator()(Handler handler, std::shared_ptr<emissions<T>> const& all, T item) const {
        request<wake_up> emitted = make_request(wake_up{}, std::move(handler));
        if (all->woken) {
            all->pending.push_back({std::move(item), std::move(emitted)});
            all->woken->wake();
        } else {
            emitted.fail(boost::asio::error::operation_aborted);
        }
    }
};

template <class T, class Function>
class generated_source;

}  // namespace detail

/// What the coroutine of `generate` gives its items to. Use it in that isolate only.
template <class T>
class emitter {
public:
    /// Gives the stream an item, and waits until the one after it is asked for.
    ///
    /// Completes with `(error_code)`, which is `operation_aborted` once the stream is gone.
    /// Cancelling ends the wait, but the stream keeps the item.
    template <class Item = T, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_emit(Item&& item, Token&& token = {}) const {
        static_assert(std::is_convertible_v<detail::passed<Item>, T>,
                      "isolates: this value does not convert to the stream's type of item");
        auto const initiate = [&] {
            T converted = detail::pass(std::forward<Item>(item));
            return boost::asio::async_initiate<Token, void(boost::system::error_code)>(
                detail::start_emission{}, token, emissions_, std::move(converted));
        };
        detail::require_safe_value<decltype(initiate()), Item>();
        return initiate();
    }

private:
    template <class, class>
    friend class detail::generated_source;

    explicit emitter(std::shared_ptr<detail::emissions<T>> all) noexcept
        : emissions_(std::move(all)) {}

    std::shared_ptr<detail::emissions<T>> emissions_;
};

namespace detail {

template <class T, class Function>
class generated_source {
public:
    using item_type = T;

    explicit generated_source(Function function)
        : function_(std::make_shared<Function>(std::move(function))) {}

    generated_source(generated_source&&) noexcept = default;
    generated_source& operator=(generated_source&&) = delete;

    // NOLINTNEXTLINE(bugprone-exception-escape): a pending request can always be failed.
    ~generated_source() {
        if (emissions_) {
            emissions_->woken = nullptr;
            for (auto& each : std::exchange(emissions_->pending, {})) {
                each.emitted.fail(boost::asio::error::operation_aborted);
            }
        }
    }

    progress poll(std::size_t /*wanted*/, auto&& sink, turn& current) {
        emissions_->woken = current.woken;
        if (function_) {
            body_.emplace(std::move(function_), emitter<T>(emissions_), current.woken);
        }

        auto& pending = emissions_->pending;
        if (!pending.empty() && !pending.front().item) {
            pending.front().emitted.reply();
            pending.pop_front();
        }
        if (!pending.empty()) {
            hand_on(pending.front().item, sink);
            return progress::more;
        }

        if (body_ && !body_->is_done(current.woken)) {
            return progress::waiting;
        }
        std::exception_ptr const error = body_ ? body_->error() : nullptr;
        body_.reset();
        return error ? current.fail(error) : progress::ended;
    }

private:
    std::shared_ptr<Function> function_;  // Null once it has been started.
    std::shared_ptr<emissions<T>> emissions_ = std::make_shared<emissions<T>>();
    std::optional<job<void>> body_;
};

}  // namespace detail

/// The items that a coroutine emits, as with Dart's `async*`.
///
/// `function(emitter<T>)` returns `asio::awaitable<void>`. It is called at the first operation, and
/// kept with its captures until it has finished. Its return ends the stream, and its exception is
/// the stream's error. If the stream is cancelled, so is the coroutine, as by `task::cancel`.
template <class T, class Function>
auto generate(Function function) {
    static_assert(std::is_invocable_r_v<boost::asio::awaitable<void>, Function&, emitter<T>>,
                  "isolates: generate<T> needs a coroutine that takes an emitter<T> by value and "
                  "returns asio::awaitable<void>");
    return pipeline(detail::generated_source<T, Function>(std::move(function)));
}

}  // namespace isolates::streams
