#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/ports/detail/port_stream.hpp>
#include <isolates/actors/ports/detail/select.hpp>
#include <isolates/actors/ports/raw_receive_port.hpp>
#include <isolates/actors/ports/send_port.hpp>
#include <isolates/actors/ports/subscription.hpp>

#include <utility>
#include <variant>

namespace isolates {

namespace detail {

/// How `async_receive` gets its result out of a message.
template <class... Ms>
struct received {
    using result = std::variant<arrival<Ms>...>;
    using signature = void(error_code, result);

    static result take(envelope* mail) {
        result taken = result_of_envelope<result>::take(nullptr);
        if (mail != nullptr) {
            visit_message(messages<Ms...>{}, mail->index,
                          [&]<std::size_t I, class M>(indexed<I, M>) {
                              taken.template emplace<I>(std::move(content_of<arrival<M>>(*mail)));
                          });
        }
        return taken;
    }
};

template <class M>
struct received<M> : result_of_envelope<arrival<M>> {};

template <class... Ms>
constexpr bool has_requests(flat_list<Ms...>) noexcept {
    return (request_message<Ms> || ...);
}

/// The part of a `receive_port` that does not depend on its types.
class stream_owner {
public:
    stream_owner(ref<local_port> adopted, port_stream::staleness_test is_stale)
        : port_(std::move(adopted)) {
        if (checked("receive_port").is_adopted) {
            throw_usage_error("receive_port", "was given a port that another one already owns");
        }
        port_stream::adopt(*port_, is_stale);
    }

    stream_owner(stream_owner&&) noexcept = default;

    stream_owner& operator=(stream_owner&& other) noexcept {
        stream_owner replaced(std::move(other));
        port_.swap(replaced.port_);
        return *this;
    }

    ~stream_owner() {
        if (!port_ || port_->owner().has_exited()) {
            return;
        }
        auto const cancel = [port = port_] {
            if (auto* const stream = port_stream::of(*port)) {
                stream->cancel();
            }
        };
        if (port_->owner().is_current()) {
            cancel();
        } else {
            port_->owner().post(*make_event(cancel).release());
        }
    }

    ref<local_port> const& get() const noexcept { return port_; }

    ref<local_port> give_away() noexcept { return std::move(port_); }

    local_port& checked(char const* caller) const {
        if (!port_) {
            throw_usage_error(caller, "was called on a port that is empty, moved from, or already "
                                      "being listened to");
        }
        if (!port_->owner().is_current()) {
            throw_usage_error(caller, "was called outside the isolate that the port belongs to");
        }
        return *port_;
    }

private:
    ref<local_port> port_;
};

}  // namespace detail

/// A port that buffers its messages until they are received or listened to.
///
/// It belongs to the isolate that made it, and keeps that alive while it is open. Destroying it
/// closes it, and makes dead letters of what it has buffered.
template <class... Ms>
class receive_port {
public:
    receive_port() : receive_port(std::size_t{0}) {}

    /// A port that holds at most `capacity` unhandled messages, queued or buffered. Zero stands for
    /// the isolate's `.capacity`.
    explicit receive_port(std::size_t capacity) : port_(open_weakly(capacity), &is_stale) {
        port_.get()->set_keeps_alive(true);
    }

    /// Takes over a raw port, in place of its handler. Messages that are already queued arrive
    /// here.
    explicit receive_port(raw_receive_port<Ms...> const& raw)
        : port_(detail::access::inside(raw), &is_stale) {}

    /// The same for a raw port that spells these types, in this order, with other interfaces.
    template <class... Same>
        requires std::is_same_v<detail::flatten<Same...>, detail::flatten<Ms...>>
    explicit receive_port(raw_receive_port<Same...> const& raw)
        : port_(detail::access::inside(raw), &is_stale) {}

    /// Empty after a move or a `listen`.
    send_port<Ms...> sender() const noexcept {
        return detail::access::make<send_port<Ms...>>(detail::port_ref(port_.get()));
    }

    /// What is buffered can still be received. What is still queued, and anything sent later,
    /// becomes a dead letter.
    void close() {
        if (port_.get() && detail::may_use(port_.get()->owner(), "receive_port::close")) {
            port_.get()->close();
        }
    }

    /// Waits for the next message.
    ///
    /// Completes with `(error_code, M)`, or a `std::variant` of the port's types, where a request
    /// `M` is a `request<M>`. Fails with `error::closed` once the port is closed and empty.
    /// Cancelling loses no message, and neither does Asio's `||`: with `use_awaitable`, the result
    /// is of a class that derives from `asio::awaitable` to see to that. Several waits are served
    /// in the order that they began.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_receive(Token&& token = {}) {
        // The stream is counted without atomics, and is gone only if the isolate has ended.
        using stream_ref = detail::ref<detail::port_stream>;
        detail::port_stream* const read = detail::port_stream::of(port_.checked("async_receive"));
        auto start = [stream = stream_ref(read)](detail::completion_ptr waiting) {
            if (stream) {
                stream->receive(std::move(waiting));
            }
        };
        auto const initiate = [&] {
            using unpack = typename detail::flatten<Ms...>::template apply<detail::received>;
            return detail::async_operation<unpack>(std::move(start), std::forward<Token>(token));
        };
        if constexpr (detail::is_awaitable<decltype(initiate())>) {
            return detail::selectable(initiate(), stream_ref(read));
        } else {
            return initiate();
        }
    }

    /// Gives the port to the isolate, which calls `on_message` with each message, and `on_done()`
    /// after the last one of a closed port. The handler has the forms that `open_port` describes.
    ///
    /// Buffered messages are delivered one per microtask, never inside this call. Throws
    /// `usage_error` if the port has been listened to before.
    template <class OnMessage, class OnDone = std::nullptr_t>
    subscription listen(OnMessage on_message, OnDone on_done = nullptr) && {
        detail::port_stream* const stream = detail::port_stream::of(port_.checked("listen"));
        auto listener = detail::make_receiver<messages<Ms...>>(std::move(on_message));
        detail::event_ptr done;
        if constexpr (!std::is_null_pointer_v<OnDone>) {
            done = detail::make_event(
                [on_done = std::move(on_done)]() mutable { detail::call_once(on_done); });
        }
        if (stream != nullptr) {
            stream->listen(std::move(listener), std::move(done));
        }
        return detail::access::make<subscription>(port_.give_away());
    }

private:
    /// The port keeps nothing alive until it is certain to have an owner.
    static detail::ref<detail::local_port> open_weakly(std::size_t capacity) {
        auto opened =
            detail::local_port::open(detail::require_isolate("receive_port"), nullptr, capacity);
        opened->set_keeps_alive(false);
        return opened;
    }

    static bool is_stale(detail::envelope& mail) noexcept {
        bool stale = false;
        if constexpr (detail::has_requests(detail::flatten<Ms...>{})) {
            detail::visit_message(messages<Ms...>{}, mail.index, [&]<class Entry>(Entry) {
                stale = detail::is_stale<typename Entry::type>(mail);
            });
        }
        return stale;
    }

    detail::stream_owner port_;
};

template <class... Ms>
inline constexpr bool detail::is_isolate_bound<receive_port<Ms...>> = true;

}  // namespace isolates
