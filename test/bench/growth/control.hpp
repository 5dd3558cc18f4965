// Scenarios that pile pauses, pings and listeners on one isolate.
#pragma once

#include "support.hpp"

namespace growth {

inline scenario pauses() {
    const auto actor = iso::spawn_actor<idler>();
    const iso::isolate handle = actor.isolate();

    countdown answered;
    const auto pongs = answered.open<tick>();

    const auto held = many([&] { return handle.pause(); });
    for (const iso::capability& pause : held)
        handle.resume(pause);
    co_await settle(actor);
    watch.lap("pause and resume");

    repeat([&] { handle.ping(pongs.sender(), tick{}); });
    co_await answered.wait();
    watch.lap("ping");

    repeat([&] { handle.async_join(answered.callback()); });
    handle.kill();
    co_await answered.wait();
    watch.lap("async_join");

    pongs.close();
}

inline scenario listeners() {
    const auto actor = iso::spawn_actor<idler>({.errors_are_fatal = false});
    const iso::isolate handle = actor.isolate();

    countdown told;
    const auto ports = many([&] {
        return iso::open_port<tick, iso::error_notice>([&](const auto&) { told.count(); });
    });
    watch.lap("open_port");

    for (const auto& port : ports)
        handle.add_error_listener(port.sender());
    actor.send(crash{});
    co_await told.wait();
    watch.lap("add_error_listener, and its notice");

    for (const auto& port : ports)
        handle.remove_error_listener(port.sender());
    co_await settle(actor);
    watch.lap("remove_error_listener");

    for (const auto& port : ports)
        handle.add_exit_listener(port.sender(), tick{});
    handle.kill();
    co_await told.wait();
    watch.lap("add_exit_listener, and its notice");

    const auto watched = iso::open_port<tick>();
    for (const auto& port : ports)
        watched.sender().add_close_listener(port.sender(), tick{});
    watched.close();
    co_await told.wait();
    watch.lap("add_close_listener, and its notice");

    for (const auto& port : ports)
        port.close();
    watch.lap("close a port");
}

}  // namespace growth
