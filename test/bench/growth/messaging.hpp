// Scenarios on long queues of messages and requests.
#pragma once

#include "support.hpp"

#include <utility>

namespace growth {

inline scenario mailboxes() {
    const auto actor = iso::spawn_actor<idler>();
    repeat([&] { actor.send(tick{}); });
    co_await settle(actor);
    watch.lap("send");

    repeat([&] { require(!actor.try_send(tick{}), "room"); });
    co_await settle(actor);
    watch.lap("try_send");

    countdown handled;
    const auto narrow = iso::spawn_actor<idler>({.capacity = 1});
    repeat([&] { narrow.async_send(tick{}, handled.callback()); });
    co_await handled.wait();
    watch.lap("async_send, waiting for room");

    iso::receive_port<tick> port;
    const auto sender = port.sender();
    repeat([&] { sender.send(tick{}); });
    for (i64 i = 0; i < n; ++i)
        co_await port.async_receive();
    watch.lap("async_receive");

    repeat([&] { sender.send(tick{}); });
    const iso::subscription listening = std::move(port).listen([&](tick) { handled.count(); });
    co_await handled.wait();
    watch.lap("listen");
    listening.close();

    const iso::isolate handle = actor.isolate();
    handle.pause();
    repeat([&] { actor.send(tick{}); });
    handle.kill(iso::priority::immediate);
    co_await handle.async_join();
    watch.lap("send, as a dead letter");
}

/// Stashes every request until it is sent a tick.
struct procrastinator {
    using messages = iso::messages<tick, question>;

    void operator()(iso::request<question> asked) const {
        if (ready) {
            asked.reply(1);
        } else {
            iso::stash(std::move(asked));
        }
    }

    void operator()(tick) {
        ready = true;
        iso::unstash();
    }

    bool ready = false;
};

inline scenario requests() {
    countdown answered;
    const auto expecting = [&](error_code expected) {
        return [&answered, expected](error_code failed, int) {
            require(failed == expected, "another outcome of a request");
            answered.count();
        };
    };

    const auto actor = iso::spawn_actor<idler>();
    repeat([&] { actor.async_request(question{}, expecting({})); });
    co_await answered.wait();
    watch.lap("async_request");

    const auto slow = iso::spawn_actor<procrastinator>();
    repeat([&] { slow.async_request(question{}, expecting({})); });
    slow.send(tick{});
    co_await answered.wait();
    watch.lap("async_request, with stash and unstash");

    const iso::capability pause = actor.isolate().pause();
    repeat([&] { actor.async_request(question{}, 1us, expecting(iso::error::timed_out)); });
    co_await answered.wait();
    watch.lap("async_request, timing out");

    actor.isolate().resume(pause);
    co_await settle(actor);
}

}  // namespace growth
