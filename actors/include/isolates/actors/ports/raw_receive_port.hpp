#pragma once

#include <isolates/actors/async/detail/owned.hpp>
#include <isolates/actors/ports/detail/local_port.hpp>
#include <isolates/actors/ports/send_port.hpp>

#include <utility>

namespace isolates {

/// A handle to a port that calls a handler for each message, and buffers nothing.
///
/// The port belongs to the isolate that opened it, and dropping the handle does not close it.
/// Except for `sender`, use it inside that isolate; once that has exited, it does nothing anywhere.
template <class... Ms>
class raw_receive_port {
public:
    raw_receive_port() = default;

    explicit operator bool() const noexcept { return inside_ != nullptr; }

    send_port<Ms...> sender() const& noexcept {
        return detail::access::make<send_port<Ms...>>(detail::port_ref(inside_));
    }

    // NOLINTNEXTLINE(readability-const-return-type)
    send_port<Ms...> const sender() && noexcept { return sender(); }

    /// Replaces the handler, also for messages that are already queued. With `nullptr`, messages
    /// become dead letters.
    template <class Handler>
    void set_handler(Handler handler) const {
        if (!usable("raw_receive_port::set_handler") || !inside_->is_open()) {
            return;
        }
        if (inside_->is_adopted) {
            detail::throw_usage_error("set_handler",
                                      "was called on a port that a receive_port owns");
        }
        inside_->set_receiver(detail::make_receiver<messages<Ms...>>(std::move(handler)));
    }

    /// Whether the port keeps its isolate alive, as an open one does by default.
    bool keep_alive() const {
        return usable("raw_receive_port::keep_alive") && inside_->keeps_alive();
    }

    void keep_alive(bool keep) const {
        if (usable("raw_receive_port::keep_alive")) {
            inside_->set_keeps_alive(keep);
        }
    }

    /// Messages that are still queued, and any sent later, become dead letters.
    void close() const {
        if (usable("raw_receive_port::close")) {
            inside_->close();
            detail::unwind_if_muted(*detail::current_cell);
        }
    }

private:
    friend detail::access;

    explicit raw_receive_port(detail::ref<detail::local_port> opened) noexcept
        : inside_(std::move(opened)) {}

    bool usable(char const* caller) const {
        return inside_ && detail::may_use(inside_->owner(), caller);
    }

    detail::ref<detail::local_port> inside_;
};

template <class... Ms>
inline constexpr bool detail::is_isolate_bound<raw_receive_port<Ms...>> = true;

/// Opens a port in the current isolate, which calls `handler` with each message.
///
/// For a request `M`, the handler takes `request<M>`, or takes `M` and returns the reply. It may be
/// a coroutine; the next message does not wait for that to finish.
template <class... Ms, class Handler = std::nullptr_t>
raw_receive_port<Ms...> open_port(Handler handler = nullptr) {
    detail::isolate_cell& cell = detail::require_isolate("open_port");
    return detail::access::make<raw_receive_port<Ms...>>(
        detail::local_port::open(cell, detail::make_receiver<messages<Ms...>>(std::move(handler))));
}

}  // namespace isolates
