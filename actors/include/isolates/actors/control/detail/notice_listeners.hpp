// The listeners that depend on a user's types.
#pragma once

#include <isolates/actors/ports/detail/listener.hpp>
#include <isolates/actors/ports/send_port.hpp>

#include <utility>

namespace isolates::detail {

enum class listener_topic { exits, errors, restarts };

inline void require_listener(any_sender const& port) {
    if (!port) {
        throw_usage_error("a listener", "was given an empty port");
    }
}

/// Sends a copy of `message` from the current isolate. One that can't be made is a dead letter.
template <class Port, class Message>
void send_notice(Port const& port, Message const& message) noexcept {
    try {
        message_factory::notice(port, message).post();
    } catch (...) {
        current_cell->runtime().reports.report(
            dead_letter{access::inside(port)->owner().id(), &typeid(Message), error::dropped});
    }
}

/// A listener that may be told many times, and so makes each message when it is.
template <class Port>
class repeating_listener : public listener {
public:
    explicit repeating_listener(Port port) : port_(std::move(port)) { require_listener(port_); }

    void const* key() const noexcept final { return access::inside(port_).get(); }

    bool has_lost_interest() const noexcept final { return access::inside(port_)->is_closed(); }

protected:
    Port port_;
};

template <class Notice>
class notice_listener final : public repeating_listener<send_port<Notice>> {
public:
    using repeating_listener<send_port<Notice>>::repeating_listener;
    using listener::hear;

    // NOLINTNEXTLINE(modernize-use-override): only for the notices that `listener` knows.
    void hear(Notice const& notice) noexcept { send_notice(this->port_, notice); }
};

template <class Port, class Response>
class response_listener final : public repeating_listener<Port> {
public:
    response_listener(Port port, Response response)
        : repeating_listener<Port>(std::move(port)), response_(std::move(response)) {}

    using listener::hear;

    void hear(restart_notice const&) noexcept override { send_notice(this->port_, response_); }

private:
    Response response_;
};

}  // namespace isolates::detail
