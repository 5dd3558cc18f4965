// Scenarios within one isolate: timers, tasks, microtasks and zones.
#pragma once

#include "support.hpp"

#include <boost/asio/as_tuple.hpp>

namespace growth {

inline scenario timers() {
    auto scattered = [i = i64{0}]() mutable { return 1h + 1ms * (++i * 7919 % n); };

    auto pending = many([&] { return iso::after(scattered(), [] {}); });
    watch.lap("after");

    for (iso::timer& timer : pending)
        timer.restart(scattered());
    watch.lap("timer restart");

    for (iso::timer& timer : pending)
        timer.cancel();
    watch.lap("timer cancel");

    for (iso::timer& timer : many([&] { return iso::every(scattered(), [] {}); }))
        timer.cancel();
    watch.lap("every, and its cancel");

    countdown fired;
    repeat([&] { iso::after(1us, fired.callback()); });
    co_await fired.wait();
    watch.lap("after, until it fires");

    repeat([&] { iso::async_sleep(1h, iso::with_timeout(1us, fired.callback())); });
    co_await fired.wait();
    watch.lap("async_sleep, ended by with_timeout");
}

inline scenario tasks() {
    countdown begun;
    auto sleepers = many([&] {
        return iso::launch([&begun]() -> asio::awaitable<void> {
            begun.count();
            co_await iso::async_sleep(1h, asio::as_tuple(asio::use_awaitable));
        });
    });
    co_await begun.wait();
    watch.lap("launch");

    for (iso::task& sleeper : sleepers)
        sleeper.cancel();
    for (iso::task& sleeper : sleepers)
        co_await sleeper.async_join(asio::as_tuple(asio::use_awaitable));
    watch.lap("task cancel and join");
}

inline scenario zones() {
    static const iso::zone_key<int> key;

    countdown ran;
    repeat([&] { iso::schedule_microtask([&] { ran.count(); }); });
    co_await ran.wait();
    watch.lap("schedule_microtask");

    const iso::zone outer = iso::zone::current().fork({.values = {key.with(1)}});
    for (const iso::zone& zone : many([&] { return outer.fork({}); }))
        zone.run([] { require(*key.get() == 1, "a value"); });
    watch.lap("zone fork and run, side by side");

    iso::zone inner = outer;
    repeat([&] { inner = inner.fork({.on_error = [](const std::exception_ptr&) {}}); });
    watch.lap("zone fork, nested");

    constexpr i64 lookups = 100;
    for (i64 i = 0; i < lookups; ++i)
        inner.run([] { require(*key.get() == 1, "a value"); });
    watch.lap("zone_key get, nested", lookups);

    // Zones are released by microtasks, which run before the next message.
    inner = outer;
    iso::receive_port<tick> later;
    later.sender().send(tick{});
    co_await later.async_receive();
    watch.lap("zone release, nested");
}

}  // namespace growth
