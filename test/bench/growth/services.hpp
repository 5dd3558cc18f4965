// Scenarios on names, broadcasts, scatter and gather, and worker pools.
#pragma once

#include "support.hpp"

#include <string>

namespace growth {

inline scenario names() {
    const auto actor = iso::spawn_actor<idler>();
    const auto all = many([i = 0]() mutable { return std::to_string(i++); });
    watch.restart();

    for (const std::string& name : all)
        iso::register_name(name, actor);
    watch.lap("register_name");

    for (const std::string& name : all)
        require(iso::lookup<tick>(name).has_value(), "a name");
    watch.lap("lookup");

    for (const std::string& name : all)
        require(iso::unregister_name(name), "a name");
    watch.lap("unregister_name");
    co_return;
}

inline scenario audiences() {
    const auto actors = many([] { return iso::spawn_actor<idler>(); });
    co_await settle(actors.back());
    watch.restart();

    const auto answers = co_await iso::async_request_all(actors, question{}, 60s);
    watch.lap("async_request_all");
    require(std::ranges::all_of(answers, [](auto& one) { return one.has_value(); }), "answers");

    iso::broadcast<tick> audience;
    watch.restart();
    for (const auto& actor : actors)
        audience.add(actor);
    watch.lap("broadcast add");

    require(audience.send(tick{}).empty(), "room");
    watch.lap("broadcast send");

    for (const auto& actor : actors)
        audience.remove(actor.port());
    watch.lap("broadcast remove");
}

inline int twice(int number) {
    return 2 * number;
}

inline scenario pools() {
    const iso::worker_pool pool;
    const auto items = many([] { return 1; });
    co_await pool.async_compute(twice, 1);
    watch.restart();

    const auto results = co_await pool.async_map(twice, items);
    watch.lap("pool async_map");
    require(results.size() == items.size() && results.back() == 2, "results");

    countdown computed;
    repeat([&] { pool.async_compute(twice, 1)(computed.callback()); });
    co_await computed.wait();
    watch.lap("pool async_compute");
}

}  // namespace growth
