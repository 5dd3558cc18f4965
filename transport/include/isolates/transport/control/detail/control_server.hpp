// Control crosses a link as ordinary messages, to a port that stands for the isolate's control
// lane. The port makes a handle with the capability that came along, and uses that. So the check is
// the very one that local control gets.
#pragma once

#include <isolates/actors/control/detail/listeners.hpp>
#include <isolates/actors/control/isolate.hpp>
#include <isolates/transport/control/detail/callbacks.hpp>
#include <isolates/transport/wire/capability_codec.hpp>
#include <isolates/transport/wire/notice_codec.hpp>
#include <isolates/transport/wire/port_codec.hpp>

#include <optional>
#include <string_view>

namespace isolates::detail {

struct remote_pong {
    static constexpr std::string_view wire_name = "isolates.control.pong";
};

struct remote_order {
    static constexpr std::string_view wire_name = "isolates.control.order";

    control_verb verb{};
    bool is_immediate = true;
    std::optional<capability> held{};
    std::optional<capability> token{};
    send_port<remote_pong> pong{};
    send_port<error_notice, restart_notice> listener{};
};

struct remote_join {
    static constexpr std::string_view wire_name = "isolates.control.join";
    using reply_type = exit_notice;
};

class control_server {
public:
    static port_offer offer_for(isolate_cell& cell) {
        port_offer offer =
            offer_of(make_callback_port<remote_order, remote_join>(cell, control_server(cell)));
        offer.is_control = true;
        return offer;
    }

    void operator()(remote_order const& order) const {
        isolate const target(access::make<control_port>(cell_ref(cell_)), order.held, order.held);
        priority const when =
            order.is_immediate ? priority::immediate : priority::before_next_event;

        switch (order.verb) {
        case control_verb::pause:
            target.pause(order.token.value());
            break;
        case control_verb::resume:
            target.resume(order.token.value());
            break;
        case control_verb::kill:
            target.kill(when);
            break;
        case control_verb::stop:
            target.stop();
            break;
        case control_verb::make_errors_fatal:
        case control_verb::make_errors_harmless:
            target.set_errors_fatal(order.verb == control_verb::make_errors_fatal);
            break;
        case control_verb::ping:
            target.ping(order.pong, remote_pong{}, when);
            break;
        case control_verb::watch_errors:
            target.add_error_listener(order.listener);
            break;
        case control_verb::watch_restarts:
            target.add_restart_listener(order.listener);
            break;
        }
    }

    void operator()(request<remote_join> asked) const {
        auto joiner = make_owned<join_listener>();
        joiner->waiting = std::move(access::inside(asked));
        cell_->post_control(
            *listeners::make_add(listeners::topic::exits, std::move(joiner)).release());
    }

private:
    explicit control_server(isolate_cell& cell) noexcept : cell_(&cell) {}

    isolate_cell* cell_;  // The port keeps it.
};

}  // namespace isolates::detail
