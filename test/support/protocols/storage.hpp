// Clients that share data through an actor.
#pragma once

#include "common.hpp"

#include <array>

namespace protocols {

/// Two clients read a counter and write it back. The fix writes only over the value that was read.
namespace lost_update {

struct write {
    using reply_type = bool;
    int seen;
    int value;
};

struct counter {
    using messages = iso::messages<read, write>;

    int operator()(read) const { return value; }

    bool operator()(write asked) {
        if (code == form::fixed && asked.seen != value) {
            return false;
        }
        value = asked.value;
        return true;
    }

    form code;
    int value = 0;
};

inline coroutine increment(iso::actor_ref<counter> shared) {
    for (bool written = false; !written;) {
        int const seen = co_await shared.async_request(read{});
        written = co_await shared.async_request(write{seen, seen + 1});
    }
}

inline void scenario(simulation& sim, form code) {
    auto const shared = sim.spawn_actor<counter>(code);
    sim.spawn(increment, shared);
    sim.spawn(increment, shared);
    sim.run_until_idle();
    ISOLATES_REQUIRE(read_from(sim, shared) == 2);
}

}  // namespace lost_update

/// A reader fills a cache with what a writer has replaced since. The fix refuses older versions.
namespace stale_fill {

struct update {
    using reply_type = int;
};

struct fill {
    int version;
};

struct invalidate {
    int version;
};

struct database {
    using messages = iso::messages<read, update>;

    int operator()(read) const { return version; }
    int operator()(update) { return ++version; }

    int version = 1;
};

struct cache {
    using messages = iso::messages<read, fill, invalidate>;

    int operator()(read) const { return held; }

    void operator()(fill offered) {
        if (code == form::buggy || offered.version >= newest) {
            held = offered.version;
        }
    }

    void operator()(invalidate told) {
        held = 0;
        newest = told.version;
    }

    form code;
    int held = 0;
    int newest = 0;
};

inline coroutine reader(iso::actor_ref<cache> front, iso::actor_ref<database> back) {
    int const cached = co_await front.async_request(read{});
    if (cached == 0) {
        int const version = co_await back.async_request(read{});
        front.send(fill{version});
    }
}

inline coroutine writer(iso::actor_ref<cache> front, iso::actor_ref<database> back) {
    int const version = co_await back.async_request(update{});
    front.send(invalidate{version});
}

inline void scenario(simulation& sim, form code) {
    auto const front = sim.spawn_actor<cache>(code);
    auto const back = sim.spawn_actor<database>();
    sim.spawn(reader, front, back);
    sim.spawn(writer, front, back);
    sim.run_until_idle();
    ISOLATES_REQUIRE(read_from(sim, front) != 1);
}

}  // namespace stale_fill

/// A free list's top is the same again after two pops and a push. The fix compares a version.
namespace aba {

struct view {
    int top;
    int next;
    int version;
};

struct look {
    using reply_type = view;
};

struct pop {
    using reply_type = bool;
    view seen;
};

struct push {
    int slot;
};

struct free_list {
    using messages = iso::messages<look, pop, push>;

    view operator()(look) const { return {top, below.at(static_cast<std::size_t>(top)), version}; }

    bool operator()(pop asked) {
        if (code == form::buggy ? asked.seen.top != top : asked.seen.version != version) {
            return false;
        }
        top = asked.seen.next;
        ++version;
        return true;
    }

    void operator()(push freed) {
        below.at(static_cast<std::size_t>(freed.slot)) = std::exchange(top, freed.slot);
        ++version;
    }

    form code;
    int top = 0;
    int version = 0;
    std::array<int, 5> below{1, 2, 3, 4, 4};
};

inline asio::awaitable<int> take(iso::actor_ref<free_list> slots) {
    for (;;) {
        view const seen = co_await slots.async_request(look{});
        bool const taken = co_await slots.async_request(pop{seen});
        if (taken) {
            co_return seen.top;
        }
    }
}

inline coroutine keep_second(iso::actor_ref<free_list> slots, iso::send_port<int> kept) {
    int const first = co_await take(slots);
    int const second = co_await take(slots);
    slots.send(push{first});
    kept.send(second);
}

inline coroutine keep_first(iso::actor_ref<free_list> slots, iso::send_port<int> kept) {
    int const first = co_await take(slots);
    kept.send(first);
}

inline void scenario(simulation& sim, form code) {
    probe<int> kept{sim};
    auto const slots = sim.spawn_actor<free_list>(code);
    sim.spawn(keep_first, slots, kept.sender());
    sim.spawn(keep_second, slots, kept.sender());
    sim.run_until_idle();

    int const next_free = slots.async_request(look{}, sim.use_pending()).get().top;
    ISOLATES_REQUIRE(kept.expect<int>() != next_free && kept.expect<int>() != next_free);
}

}  // namespace aba

/// Two writers reach two replicas in different orders. The fix keeps the higher stamp.
namespace diverging_replicas {

struct store {
    int stamp;
};

struct replica {
    using messages = iso::messages<read, store>;

    int operator()(read) const { return held; }

    void operator()(store told) {
        held = code == form::fixed ? std::max(held, told.stamp) : told.stamp;
    }

    form code;
    int held = 0;
};

inline void write_both(iso::actor_ref<replica> left, iso::actor_ref<replica> right, int stamp) {
    left.send(store{stamp});
    right.send(store{stamp});
}

inline void scenario(simulation& sim, form code) {
    auto const left = sim.spawn_actor<replica>(code);
    auto const right = sim.spawn_actor<replica>(code);
    sim.spawn(write_both, left, right, 1);
    sim.spawn(write_both, left, right, 2);
    sim.run_until_idle();
    ISOLATES_REQUIRE(read_from(sim, left) == read_from(sim, right));
}

}  // namespace diverging_replicas

/// A second quorum read misses a write that the first saw. The fix writes back what it has read.
namespace quorum_read {

using diverging_replicas::replica;
using diverging_replicas::store;
using replicas = std::array<iso::actor_ref<replica>, 3>;

inline void write_all(replicas all) {
    for (auto const& each : all) {
        each.send(store{1});
    }
}

inline coroutine read_twice(replicas all, form code) {
    int before = 0;
    for (std::size_t first = 0; first < 2; ++first) {
        int const one = co_await all[first].async_request(read{});
        int const other = co_await all[first + 1].async_request(read{});
        int const newest = std::max(one, other);
        if (code == form::fixed) {
            all[first].send(store{newest});
            all[first + 1].send(store{newest});
        }
        ISOLATES_REQUIRE(newest >= before);
        before = newest;
    }
}

inline void scenario(simulation& sim, form code) {
    replicas all;
    for (auto& each : all) {
        each = sim.spawn_actor<replica>(form::fixed);
    }
    sim.spawn(write_all, all);
    sim.spawn(read_twice, all, code);
    sim.run_until_idle();
}

}  // namespace quorum_read

/// A follower takes a snapshot and then subscribes, and misses a change. The fix subscribes first.
namespace missed_change {

struct change {
    int value;
};

struct subscribe {
    iso::send_port<int> follower;
};

struct source {
    using messages = iso::messages<read, change, subscribe>;

    int operator()(read) const { return value; }
    void operator()(subscribe asked) { follower = asked.follower; }

    void operator()(change told) {
        value = told.value;
        if (follower) {
            follower.send(value);
        }
    }

    int value = 0;
    iso::send_port<int> follower{};
};

inline coroutine follow(iso::actor_ref<source> origin, iso::send_port<int> screen, form code) {
    if (code == form::fixed) {
        origin.send(subscribe{screen});
    }
    int const snapshot = co_await origin.async_request(read{});
    screen.send(snapshot);
    if (code == form::buggy) {
        origin.send(subscribe{screen});
    }
}

inline void scenario(simulation& sim, form code) {
    probe<int> screen{sim};
    auto const origin = sim.spawn_actor<source>();
    sim.spawn(follow, origin, screen.sender(), code);
    origin.send(change{1});

    while (screen.expect<int>() != 1) {
    }
}

}  // namespace missed_change

}  // namespace protocols
