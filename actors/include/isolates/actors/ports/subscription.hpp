#pragma once

#include <isolates/actors/async/detail/owned.hpp>
#include <isolates/actors/ports/detail/port_stream.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <utility>

namespace isolates {

/// A handle to a port that is being listened to. Dropping it changes nothing.
///
/// Use it inside the port's isolate; once that has exited, it does nothing anywhere.
class subscription {
public:
    subscription() = default;

    explicit operator bool() const noexcept { return port_ != nullptr; }

    /// Buffers messages until there have been as many resumes as pauses.
    void pause() const {
        if (auto* const listened = stream("subscription::pause")) {
            listened->pause();
        }
    }

    /// After the last resume, the buffered messages are delivered one per microtask.
    void resume() const {
        if (auto* const listened = stream("subscription::resume")) {
            listened->resume();
        }
    }

    bool paused() const {
        auto* const listened = stream("subscription::paused");
        return listened != nullptr && listened->is_paused();
    }

    /// Closes the port. Buffered messages become dead letters, and `on_done` is not called.
    void cancel() const {
        if (auto* const listened = stream("subscription::cancel")) {
            listened->cancel();
        }
    }

    /// Closes the port. Buffered messages are still delivered, and then `on_done` is called: inside
    /// this call, if nothing is buffered and the listener is neither paused nor running. If
    /// `on_done` throws inside this call and no zone's guard takes the exception, the call returns,
    /// and the error is raised after the current event, ahead of its microtasks.
    void close() const {
        if (stream("subscription::close") != nullptr) {
            port_->close();
            detail::unwind_if_muted(*detail::current_cell);
        }
    }

private:
    friend detail::access;

    explicit subscription(detail::ref<detail::local_port> port) noexcept : port_(std::move(port)) {}

    detail::port_stream* stream(char const* caller) const {
        bool const usable = port_ && detail::may_use(port_->owner(), caller);
        return usable ? detail::port_stream::of(*port_) : nullptr;
    }

    detail::ref<detail::local_port> port_;
};

template <>
inline constexpr bool detail::is_isolate_bound<subscription> = true;

}  // namespace isolates
