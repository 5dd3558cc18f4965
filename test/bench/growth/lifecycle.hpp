// Scenarios on starting and ending isolates.
#pragma once

#include "support.hpp"

namespace growth {

inline scenario spawning() {
    countdown ended;
    const auto exits = ended.open<iso::exit_notice>();
    const iso::spawn_options watched{.on_exit = exits.sender()};
    const auto spawn_idler = [&] { return iso::spawn_actor<idler>(watched); };

    repeat([&] { iso::spawn(watched, [] {}); });
    co_await ended.wait();
    watch.lap("spawn, until the exit");

    auto actors = many(spawn_idler);
    watch.lap("spawn_actor");

    for (const auto& actor : actors)
        actor.stop();
    co_await ended.wait();
    watch.lap("stop");

    actors = many(spawn_idler);
    watch.restart();
    for (const auto& actor : actors)
        actor.isolate().kill();
    co_await ended.wait();
    watch.lap("kill");

    exits.close();
}

inline scenario groups() {
    const iso::group killed({.name = "killed"});
    auto members = many([&] { return iso::spawn_actor<idler>({.group = killed}); });
    watch.lap("spawn into a group");

    killed.kill();
    co_await killed.async_join();
    watch.lap("group kill");

    const iso::group stopped({.name = "stopped"});
    members = many([&] { return iso::spawn_actor<idler>({.group = stopped}); });
    watch.restart();
    const iso::shutdown_report report = co_await stopped.async_shutdown(60s);
    watch.lap("group shutdown");
    require(report.killed.empty(), "a clean shutdown");
}

/// One child in a hundred fails, for most of that time goes to the exception.
inline scenario supervision() {
    const auto supervisor = iso::spawn_supervisor({.max_restarts = 1'000'000, .within = 1h});
    const auto children = many([&] { return supervisor.spawn_actor<idler>(); });

    // The supervisor hears of the births in order, so a restart shows that it has taken all in.
    children.back().send(crash{});
    co_await settle(children.back());
    watch.lap("spawn under a supervisor");

    i64 failures = 0;
    for (std::size_t i = 0; i < children.size(); i += 100, ++failures) {
        children[i].send(crash{});
        co_await settle(children[i]);
    }
    watch.lap("restart, one_for_one", failures);

    const iso::shutdown_report report = co_await supervisor.async_shutdown(60s);
    watch.lap("supervisor shutdown");
    require(report.killed.empty(), "a clean shutdown");
}

inline scenario siblings() {
    const auto supervisor = iso::spawn_supervisor({.strategy = iso::strategy::one_for_all});
    const auto children = many([&] { return supervisor.spawn_actor<idler>(); });
    co_await settle(children.back());
    watch.restart();

    children.front().send(crash{});
    co_await settle(children.front());
    co_await settle(children.back());
    watch.lap("restart, one_for_all");

    supervisor.isolate().kill();
    const iso::isolate handle = supervisor.isolate();
    co_await handle.async_join();
    watch.lap("supervisor kill");
}

/// Runs outside any isolate.
inline void shutdown(iso::runtime& rt) {
    const auto actors = many([&] { return rt.spawn_actor<idler>(); });
    watch.lap("spawn from a plain thread");

    require(rt.shutdown(60s).killed.empty(), "a clean shutdown");
    watch.lap("runtime shutdown");
}

}  // namespace growth
