#pragma once

#include <isolates/transport/config.hpp>
#include <isolates/transport/control/detail/control_server.hpp>
#include <isolates/transport/control/handle_codec.hpp>
#include <isolates/transport/protocol/detail/session.hpp>

#include <mutex>
#include <string>
#include <tuple>
#include <utility>

namespace isolates::detail {

/// What a handle refers to when its isolate is in another process. The proxy passes control on,
/// and keeps the listeners. It is also the port that errors and restarts come back to.
class isolate_proxy final : public isolate_cell, port {
public:
    /// There is one for each control port at a time, so that handles compare equal.
    static cell_ref of(remote_port& control, std::string name) {
        std::lock_guard const lock(control.proxy.mutex);
        if (isolate_cell* const known = control.proxy.cell; known && known->try_add_ref()) {
            return adopt(known);
        }
        control.learn(codecs_of<remote_order, remote_join>());
        cell_basics basics{control.owner().runtime()};
        basics.set_name(std::move(name));
        basics.features.find_or(make_owned<proxy_relay>());

        cell_ref made(new isolate_proxy(basics, control));
        made->start_retired();
        control.proxy.cell = made.get();
        return made;
    }

    /// What `cell` is sent as, over the link whose isolate is `link`.
    static port_offer offer_for(isolate_cell& cell, isolate_cell const& link) {
        if (typeid(cell) == typeid(isolate_proxy)) {
            if (remote_port& control = *static_cast<isolate_proxy&>(cell).control_;
                &control.owner() == &link) {
                return {&control};
            }
        }
        return control_server::offer_for(cell);
    }

private:
    struct proxy_relay final : relay {
        bool is_proxy() const noexcept override { return true; }
        bool pass_on(control_order const& order) override { return proxy->pass_on(order); }
        void watch_exit() noexcept override { proxy->watch_exit(); }

        isolate_proxy* proxy = nullptr;
    };

    isolate_proxy(cell_basics& basics, remote_port& control) noexcept
        : isolate_cell(basics), port(static_cast<isolate_cell&>(*this), 0), control_(&control) {
        features().find<proxy_relay>()->proxy = this;
        static_cast<void>(refs.drop());  // As a port, it is referred to by nobody yet.
    }

    ~isolate_proxy() override {
        std::lock_guard const lock(control_->proxy.mutex);
        if (control_->proxy.cell == this) {
            control_->proxy.cell = nullptr;
        }
    }

    // Control

    bool pass_on(control_order const& order) {
        remote_order sent{order.verb, order.when == priority::immediate, capability_of(order.held),
                          capability_of(order.token)};
        if (order.verb == control_verb::ping) {
            sent.pong = port_for_pong(std::move(*order.pong));
        } else if (order.verb == control_verb::watch_errors ||
                   order.verb == control_verb::watch_restarts) {
            sent.listener = port_for_notices();
        }

        // A stop follows the mail. An order for an isolate that is gone is no loss.
        envelope_ptr mail = make_envelope<remote_order>(std::move(sent));
        error const refusal = control_->send(
            *mail, order.verb == control_verb::stop ? urgency::in_order : urgency::overtakes);
        if (refusal != no_error && refusal != error::closed) {
            envelope::reject(std::move(mail), *this, refusal);
        }
        return true;
    }

    send_port<remote_pong> port_for_pong(addressed_message response) {
        // Only the link calls it.
        auto respond = [response = std::move(response)](remote_pong) mutable {
            if (response.mail) {
                std::move(response).post();
            }
        };
        return make_callback_port<remote_pong>(*this, std::move(respond));
    }

    // The exit

    void watch_exit() noexcept {
        if (std::exchange(is_watching_, true)) {
            return;
        }
        envelope_ptr const mail = make_envelope<request<remote_join>>(std::in_place, remote_join{});
        mail->index = 1;
        responder& caller = *mail->caller();
        caller = make_callback_responder(
            [this, kept = cell_ref(this)](error_code const& failure, envelope_ptr told) {
                exit_notice notice = told ? std::move(content_of<exit_notice>(*told))
                                          : exit_notice{0, exit_reason::disconnected};
                notice.detail = failure ? make_error_code(error::disconnected).message()
                                        : std::move(notice.detail);
                call_inside(*this, [this, notice]() mutable { tell_exit(notice); });
            });
        if (error const refusal = control_->send(*mail, urgency::overtakes); refusal != no_error) {
            caller.fail(refusal);
        }
    }

    void tell_exit(exit_notice& notice) noexcept {
        is_watching_ = false;
        notice.id = id();
        features().for_each([&](feature& each) { each.on_exit(notice); });
    }

    // Errors and restarts

    send_port<error_notice, restart_notice> port_for_notices() noexcept {
        if (refs.add()) {
            isolate_cell::add_ref();
        }
        return access::make<send_port<error_notice, restart_notice>>(adopt<port>(this));
    }

    void on_unreferenced() noexcept override { isolate_cell::release(); }

    admission admit_past_capacity() noexcept override { return admission::granted; }

    error forward(envelope_ptr& mail) noexcept override {
        call_inside(*this, [this, told = std::move(mail)] {
            told->index == 0 ? tell(content_of<error_notice>(*told))
                             : tell(content_of<restart_notice>(*told));
        });
        return no_error;
    }

    void tell(error_notice& notice) noexcept {
        notice.id = id();
        report_error(*this, {std::move(notice), nullptr, false});
    }

    void tell(restart_notice& notice) noexcept {
        notice.id = notice.cause.id = id();
        features().for_each([&](feature& each) { each.on_restart(notice); });
    }

    ref<remote_port> const control_;
    bool is_watching_ = false;  // Used inside the cell only.
};

}  // namespace isolates::detail

namespace isolates {

ISOLATES_TRANSPORT_COMPILED void wire::codec<control_port>::write(writer& out,
                                                                  control_port const& port) {
    detail::cell_ref const& cell = detail::access::inside(port);
    detail::port_offer offer;
    if (cell) {
        offer =
            detail::isolate_proxy::offer_for(*cell, detail::outgoing_attachments::of(out).through);
    }
    std::string const called(cell ? cell->name() : "");
    out.write(std::tie(offer, called));
}

ISOLATES_TRANSPORT_COMPILED void wire::codec<control_port>::read(reader& in, control_port& port) {
    std::tuple<std::size_t, std::string> fields;
    in.read(fields);
    auto& [position, called] = fields;
    detail::cell_ref& cell = detail::access::inside(port);
    if (position == 0) {
        cell = nullptr;
        return;
    }

    auto& attached = detail::incoming_attachments::at(in, position);
    if (!attached.foreign && !attached.own.is_control) {
        detail::encoding::fail(error::malformed);
    }
    auto* const remote = static_cast<detail::remote_port*>(attached.foreign.get());
    cell = remote != nullptr ? detail::isolate_proxy::of(*remote, std::move(called))
                             : &attached.own.target->owner();
    if (detail::incoming_attachments::are_surveyed(in)) {
        attached.read_as = detail::control_server::offer_for(*cell);
    }
}

}  // namespace isolates
