// The whole service, for `main` and for a test in a simulation.
#pragma once

#include "front.hpp"
#include "settings.hpp"
#include "shards.hpp"

namespace kv {

struct server {
    explicit server(settings const& limits) : keys(limits), door(limits, keys.shards) {}

    /// Serves until `keys.end()`, and then answers every request that has begun to arrive.
    asio::awaitable<void> run() {
        co_await keys.await_end();

        // Connections first, for they need the shards.
        co_await door.drain();
        co_await keys.close();
    }

    store keys;
    listener door;
};

}  // namespace kv
