// The ends of a stream. operation.hpp says what an end is.
#pragma once

#include <isolates/actors/core/notices.hpp>
#include <isolates/actors/ports/raw_receive_port.hpp>
#include <isolates/actors/streams/detail/job.hpp>
#include <isolates/actors/streams/detail/stage.hpp>

#include <boost/asio/bind_executor.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace isolates::streams::detail {

template <class T>
struct next_end {
    using signature = void(std::exception_ptr, std::optional<T>);
    static constexpr bool consumes = false;

    progress poll(auto& stage, turn& current) {
        auto const keep = [this](T&& item) {
            result.emplace(std::move(item));
            return false;
        };
        progress const made = stage.poll(1, keep, current);
        return result ? progress::ended : made;
    }

    std::optional<T> result{};
};

template <class T, class Function>
struct for_each_end {
    using signature = void(std::exception_ptr);
    static constexpr bool consumes = true;

    progress poll(auto& stage, turn& current) {
        auto const call = [this](T&& item) {
            std::invoke(function, std::move(item));
            return true;
        };
        return poll_guarded(stage, batch_size, call, current);
    }

    Function function;
};

/// Awaits each call before it takes the next item.
template <class T, class Function>
class awaiting_for_each_end {
public:
    using signature = void(std::exception_ptr);
    static constexpr bool consumes = true;

    explicit awaiting_for_each_end(Function function)
        : function_(std::make_shared<Function>(std::move(function))) {}

    progress poll(auto& stage, turn& current) {
        if (call_ && !call_->is_done(current.woken)) {
            return progress::waiting;
        }
        if (call_ && call_->error()) {
            return current.fail(call_->error());
        }
        call_.reset();

        auto const start = [&](T&& item) {
            call_.emplace(function_, std::move(item), current.woken);
            return false;
        };
        progress const made = poll_guarded(stage, 1, start, current);
        return call_ ? progress::more : made;
    }

private:
    std::shared_ptr<Function> function_;
    std::optional<job<void>> call_;
};

template <class T, class Result, class Function>
struct fold_end {
    using signature = void(std::exception_ptr, Result);
    static constexpr bool consumes = true;

    progress poll(auto& stage, turn& current) {
        auto const add = [this](T&& item) {
            result = std::invoke(function, std::move(result), std::move(item));
            return true;
        };
        return poll_guarded(stage, batch_size, add, current);
    }

    Result result;
    Function function;
};

template <class T>
struct to_vector_end {
    using signature = void(std::exception_ptr, std::vector<T>);
    static constexpr bool consumes = true;

    progress poll(auto& stage, turn& current) {
        auto const append = [this](T&& item) {
            result.push_back(std::move(item));
            return true;
        };
        return poll_guarded(stage, batch_size, append, current);
    }

    std::vector<T> result{};
};

/// Tells whether a port has closed.
template <class Port>
class close_watch {
public:
    close_watch(Port watched, waker const& woken)
        : watched_(std::move(watched)),
          notices_(open_port<close_notice>([this, woken](close_notice) {
              is_closed_ = true;
              woken->wake();
          })) {
        notices_.keep_alive(false);
        watched_.add_close_listener(notices_.sender());
    }

    close_watch(close_watch const&) = delete;
    close_watch& operator=(close_watch const&) = delete;

    ~close_watch() {
        try {
            notices_.close();
            watched_.remove_close_listener(notices_.sender());
        } catch (...) {  // The isolate is ending, or the notice will find the port closed.
        }
    }

    bool is_closed() const noexcept { return is_closed_; }

private:
    Port watched_;
    raw_receive_port<close_notice> notices_;
    bool is_closed_ = false;
};

/// Whether the items are variants that `Port` does not take as they are.
template <class T, class Port>
concept sent_by_alternative =
    requires { std::variant_size<T>::value; } && !std::is_convertible_v<Port, send_port<T>>;

template <class T, class Port>
class send_end {
public:
    using signature = void(std::exception_ptr);
    static constexpr bool consumes = true;

    explicit send_end(Port port) : port_(std::move(port)) {}

    /// The sends count as those of `awaiter`, so an actor's handler does not wait for room in its
    /// own mailbox.
    void act_for(isolate_executor const& awaiter) { sender_ = awaiter; }

    progress poll(auto& stage, turn& current) {
        if (waiting_send_.has_begun()) {
            auto const sent = waiting_send_.take(current.woken);
            if (!sent) {
                return progress::waiting;
            }
            if (sent->error) {
                return current.fail(sent->error);
            }
        }

        auto const send_one = [&](T&& item) {
            if constexpr (sent_by_alternative<T, Port>) {
                return std::visit([&](auto& held) { return this->send(held, current); }, item);
            } else {
                return send(item, current);
            }
        };
        progress const made = poll_guarded(stage, batch_size, send_one, current);
        if (waiting_send_.has_begun() && made != progress::failed) {
            return progress::waiting;
        }
        return made == progress::waiting ? wait_unless_closed(current) : made;
    }

private:
    /// Returns whether the port had room.
    bool send(auto& item, turn& current) {
        error_code const refusal = port_.try_send(std::move(item));
        if (refusal == error::full) {
            auto on_sent = boost::asio::bind_executor(sender_.value_or(this_isolate::executor()),
                                                      waiting_send_.handler(current.woken));
            // NOLINTNEXTLINE(bugprone-use-after-move): a refused message is left alone.
            port_.async_send(std::move(item), std::move(on_sent));
        } else if (refusal) {
            throw boost::system::system_error(refusal);
        }
        return !refusal;
    }

    /// A source that is silent would otherwise outlive the receiver.
    progress wait_unless_closed(turn& current) {
        if (!watch_) {
            watch_ = std::make_unique<close_watch<Port>>(port_, current.woken);
        }
        return watch_->is_closed() ? current.fail(error::closed) : progress::waiting;
    }

    Port port_;
    std::optional<isolate_executor> sender_;
    pending_operation<> waiting_send_;
    std::unique_ptr<close_watch<Port>> watch_;
};

}  // namespace isolates::streams::detail
