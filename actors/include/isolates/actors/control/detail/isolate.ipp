#pragma once

#include <isolates/actors/control/detail/listeners.hpp>
#include <isolates/actors/control/detail/pauses.hpp>
#include <isolates/actors/control/detail/ping.hpp>
#include <isolates/actors/control/isolate.hpp>

namespace isolates {

void detail::start_join(isolate_cell& cell, completion_ptr waiting) {
    auto joiner = make_owned<join_listener>();
    responder& slot = joiner->waiting;
    event_ptr request = listeners::make_add(listeners::topic::exits, std::move(joiner));
    slot = open_reply(cell.runtime(), std::move(waiting), {resource::role::join, cell.id()});
    cell.post_control(*request.release());
}

capability isolate::pause(capability resume_with) const {
    auto const token = detail::access::inside(resume_with);
    if (is_ours_to_serve(detail::right::pause, {.verb = verb::pause, .token = token})) {
        post(detail::pauses::make_pause(token));
    }
    return resume_with;
}

void isolate::resume(capability paused_with) const {
    auto const token = detail::access::inside(paused_with);
    if (is_ours_to_serve(detail::right::pause, {.verb = verb::resume, .token = token})) {
        post(detail::pauses::make_resume(token));
    }
}

void isolate::kill(priority when) const {
    if (is_ours_to_serve(detail::right::terminate, {.verb = verb::kill, .when = when})) {
        post_and_serve(detail::make_kill(when), when);
    }
}

void isolate::stop() const {
    if (is_ours_to_serve(detail::right::terminate, {.verb = verb::stop})) {
        detail::stop_event::post(*inside_, detail::make_stop());
    }
}

void isolate::set_errors_fatal(bool fatal) const {
    verb const wanted = fatal ? verb::make_errors_fatal : verb::make_errors_harmless;
    if (is_ours_to_serve(detail::right::terminate, {.verb = wanted})) {
        configure(detail::make_control("set_errors_fatal", [fatal](detail::isolate_cell& cell) {
            cell.errors_are_fatal = fatal;
        }));
    }
}

void isolate::add_exit_listener(send_port<exit_notice> const& port) const {
    add(topic::exits, detail::make_owned<detail::exit_listener>(port));
}

void isolate::add_error_listener(send_port<error_notice> port) const {
    add(topic::errors, detail::make_owned<detail::notice_listener<error_notice>>(std::move(port)));
}

void isolate::add_restart_listener(send_port<restart_notice> port) const {
    add(topic::restarts,
        detail::make_owned<detail::notice_listener<restart_notice>>(std::move(port)));
}

exit_notice isolate::blocking_join() const {
    detail::isolate_cell& joined = cell();
    detail::require_blockable(joined, "blocking_join");
    detail::envelope_ptr const notice = detail::block_on(
        joined.runtime(), "blocking_join", [&joined](detail::completion_ptr waiting) {
            detail::start_join(joined, std::move(waiting));
        });
    return std::move(detail::content_of<exit_notice>(*notice));
}

bool isolate::is_relayed(detail::control_order const& order) const {
    detail::relay* const relay = detail::relay::of(cell());
    return relay != nullptr && relay->pass_on(order);
}

bool isolate::is_ours_to_serve(detail::right needed, detail::control_order order) const {
    order.held = needed == detail::right::pause ? pause_ : terminate_;
    if (is_relayed(order)) {
        return false;
    }
    if (order.held == detail::capability_for(id(), needed)) {
        return true;
    }
    inside_->runtime().reports.refused_control.add();
    return false;
}

void isolate::send_ping(detail::addressed_message pong, priority when) const {
    if (detail::sender_is_muted() ||
        is_relayed({.verb = verb::ping, .when = when, .pong = &pong})) {
        return;
    }
    post_and_serve(detail::make_owned<detail::ping_request>(std::move(pong), when), when);
}

void isolate::post(detail::event_ptr request) const {
    // Serving the request may destroy this handle.
    detail::cell_ref const target(&cell());
    target->post_control(*request.release());
}

void isolate::post_and_serve(detail::event_ptr request, priority when) const {
    bool const inside_the_call = when == priority::immediate && cell().is_current();
    post(std::move(request));
    if (inside_the_call) {
        detail::checkpoint(*detail::current_cell);
    }
}

void isolate::configure(detail::event_ptr request) const {
    if (cell().is_current() && cell().is_live()) {
        request.release()->run();
    } else {
        post(std::move(request));
    }
}

void isolate::add(topic about, detail::owner_ptr<detail::listener> added) const {
    configure(detail::listeners::make_add(about, std::move(added)));
    if (about != topic::exits) {
        is_relayed({about == topic::errors ? verb::watch_errors : verb::watch_restarts});
    }
}

void isolate::remove(topic about, detail::any_sender const& port) const {
    configure(detail::listeners::make_remove(about, detail::access::inside(port)));
}

}  // namespace isolates
