// The quiet phase: one chain of messages keeps one thread busy, and a plain thread drops in.
#pragma once

#include "player.hpp"

#include <isolates/inspection.hpp>

#include <future>
#include <memory>
#include <thread>
#include <vector>

namespace soak {

struct relay;

/// The one message that goes round.
struct baton {
    long hops = 0;
};

struct follow {
    iso::actor_ref<relay> next;
};

/// Has a relay stand still with the baton until another isolate has answered.
struct block {};

/// Has a relay wait for a timer, or for a new isolate, before it passes the baton on.
struct detour {};

struct count_hops {
    using reply_type = long;
};

struct relay {
    using messages = iso::messages<baton, follow, block, detour, count_hops, parcel>;

    void operator()(baton given) {
        require(given.hops > hops, "the baton is never doubled");
        hops = given.hops;

        if (std::exchange(will_block, false)) {
            auto const done = std::make_shared<std::promise<void>>();
            iso::spawn([](iso::shared<std::promise<void>> told) { told->set_value(); },
                       iso::share(done));
            done->get_future().wait();
        }

        if (!std::exchange(will_detour, false)) {
            next.send(baton{hops + 1});
        } else if (hops % 2 == 0) {
            iso::after(100us, [this] { next.send(baton{hops + 1}); });
        } else {
            iso::spawn([](iso::actor_ref<relay> to, baton passed) { to.send(passed); }, next,
                       baton{hops + 1});
        }
    }

    void operator()(follow order) { next = std::move(order.next); }
    void operator()(block) { will_block = true; }
    void operator()(detour) { will_detour = true; }
    long operator()(count_hops) const { return hops; }
    void operator()(parcel const& given) { taken.take(given); }

    iso::actor_ref<relay> next;
    receipts taken;
    long hops = 0;
    bool will_block = false;
    bool will_detour = false;
};

/// One visit of a plain thread, to the ring or to an isolate beside it.
inline void drop_in(iso::runtime& rt, player& self, iso::actor_ref<relay> const& member) {
    switch (self.between(0, 5)) {
    case 0:
        post(member, self.number);
        break;
    case 1:
        member.send(block{});
        break;
    case 2:
        member.send(detour{});
        break;
    case 3: {
        iso::capability const pause = member.isolate().pause();
        std::this_thread::sleep_for(self.up_to(2ms));
        member.isolate().resume(pause);
        break;
    }
    case 4:
        require(rt.inspect({.id = member.isolate().id()}).matching == 1, "a relay can be seen");
        break;
    default:
        book(query{21}, {}, self.on.service.blocking_request(query{21}, 1h));
    }
}

/// Runs on a plain thread, for some tens of milliseconds.
inline void chain_phase(iso::runtime& rt, player self) {
    std::vector<iso::actor_ref<relay>> ring;
    for (int left = self.one_in(2) ? 2 : self.between(1, 50); left > 0; --left) {
        ring.push_back(rt.spawn_actor<relay>({.on_exit = self.on.records}));
        self.enter(ring.back().isolate());
    }
    for (std::size_t i = 0; i < ring.size(); ++i) {
        ring[i].send(follow{ring[(i + 1) % ring.size()]});
        ring[i].blocking_request(count_hops{}, 1h);
    }
    ring.front().send(baton{1});

    for (int visits = self.between(1, 6); visits > 0; --visits) {
        std::this_thread::sleep_for(self.up_to(25ms));
        drop_in(rt, self, self.among(ring));
    }

    // If the baton was lost, this never ends, and the watchdog tells.
    long const hops = ring.front().blocking_request(count_hops{}, 1h);
    while (ring.front().blocking_request(count_hops{}, 1h) == hops) {
        std::this_thread::sleep_for(1ms);
    }
    for (auto const& member : ring) {
        member.isolate().kill(self.priority());
    }
}

}  // namespace soak
