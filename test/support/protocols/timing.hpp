// Timers that race with messages.
#pragma once

#include "common.hpp"

#include <set>

namespace protocols {

/// A heartbeat that is 5 ms late makes a live peer look dead. The fix allows for a whole period.
namespace failure_detector {

struct heartbeat {};
struct suspicion {};

struct detector {
    using messages = iso::messages<heartbeat>;

    void on_start() {
        deadline = iso::after(patience, [this] { alarms.send(suspicion{}); });
    }

    void operator()(heartbeat) const { deadline.restart(patience); }

    std::chrono::milliseconds patience;
    iso::send_port<suspicion> alarms;
    iso::timer deadline{};
};

inline void beat(iso::actor_ref<detector> watcher) {
    iso::every(100ms, [watcher] { watcher.send(heartbeat{}); });
}

inline void scenario(simulation& sim, form code) {
    probe<suspicion> alarms{sim};
    auto const patience = code == form::fixed ? 200ms : 105ms;
    auto const peer = sim.spawn(beat, sim.spawn_actor<detector>(patience, alarms.sender()));
    alarms.silent_for(350ms);

    peer.kill();
    alarms.expect<suspicion>(1s);
}

}  // namespace failure_detector

/// The holder of an expired lease writes after its successor. The fix has the store fence it off.
namespace expired_lease {

struct acquire {
    using reply_type = int;
};

struct write {
    int token;
};

struct lock_service {
    using messages = iso::messages<acquire>;

    asio::awaitable<int> operator()(acquire) {
        if (token != 0) {
            co_await iso::async_sleep(8ms);
        }
        co_return ++token;
    }

    int token = 0;
};

struct store {
    using messages = iso::messages<read, write>;

    int operator()(read) const { return writer; }

    void operator()(write told) {
        if (code == form::buggy || told.token > writer) {
            writer = told.token;
        }
    }

    form code;
    int writer = 0;
};

inline coroutine client(iso::actor_ref<lock_service> locks, iso::actor_ref<store> data) {
    int const token = co_await locks.async_request(acquire{});
    data.send(write{token});
}

inline void scenario(simulation& sim, form code) {
    auto const locks = sim.spawn_actor<lock_service>();
    auto const data = sim.spawn_actor<store>(code);
    sim.spawn(client, locks, data);
    sim.spawn(client, locks, data);
    sim.advance(1s);
    ISOLATES_REQUIRE(read_from(sim, data) == 2);
}

}  // namespace expired_lease

/// A request times out after it was served, and its retry is served too. The fix remembers keys.
namespace repeated_retry {

struct deposit {
    using reply_type = void;
    int key;
};

struct account {
    using messages = iso::messages<read, deposit>;

    int operator()(read) const { return balance; }

    void operator()(deposit asked) {
        if (keys.insert(asked.key).second || code == form::buggy) {
            ++balance;
        }
    }

    form code;
    int balance = 0;
    std::set<int> keys{};
};

inline coroutine insist(iso::actor_ref<account> target) {
    for (bool failed = true; failed;) {
        auto const [error] =
            co_await target.async_request(deposit{1}, 5ms, asio::as_tuple(asio::deferred));
        failed = error.failed();
    }
}

inline void scenario(simulation& sim, form code) {
    auto const target = sim.spawn_actor<account>(code);
    sim.spawn(insist, target);
    sim.advance(1s);
    ISOLATES_REQUIRE(read_from(sim, target) == 1);
}

}  // namespace repeated_retry

}  // namespace protocols
