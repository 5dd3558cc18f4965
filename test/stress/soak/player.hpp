// What an episode works with: random numbers, and the parts that last for the whole soak.
#pragma once

#include "worker.hpp"

#include <chrono>
#include <cstdint>
#include <random>
#include <vector>

namespace soak {

class dice {
public:
    explicit dice(std::uint64_t seed) : engine_(seed) {}

    std::uint64_t seed() { return engine_(); }

    /// From `least` to `most`, both included.
    int between(int least, int most) {
        return least + static_cast<int>(engine_() % static_cast<unsigned>(most - least + 1));
    }

    bool one_in(int times) { return between(1, times) == 1; }

    std::chrono::microseconds up_to(std::chrono::microseconds most) {
        return std::chrono::microseconds(between(0, static_cast<int>(most.count())));
    }

    template <class Items>
    auto const& among(Items const& items) {
        return items[engine_() % items.size()];
    }

    iso::priority priority() {
        return one_in(2) ? iso::priority::immediate : iso::priority::before_next_event;
    }

private:
    std::mt19937_64 engine_;
};

/// These outlive every episode, so whatever one leaks into them adds up.
struct stage {
    explicit stage(iso::runtime& rt)
        : records(rt.spawn_actor<registrar>()),
          keeper(iso::spawn_supervisor(rt, {.max_restarts = 1'000'000, .within = 10ms})),
          service(keeper.spawn_actor<worker>({.name = "service", .capacity = 500})),
          own_thread(rt.add_runner("soak-runner")),
          pool(rt, {.size = 3}) {
        service.add_restart_listener(records);
        iso::register_name(rt, "service", service);
    }

    iso::actor_ref<registrar> records;
    iso::supervisor keeper;
    worker_ref service;
    iso::runner own_thread;
    iso::worker_pool pool;
};

/// One of the isolates that play episodes side by side. Nothing kills it.
struct player : dice {
    player(stage const& shared, int own_number, std::uint64_t first)
        : dice(first), on(shared), number(own_number) {}

    /// Random options. The isolate's exit notice goes to the ledger, so `enter` it there.
    iso::spawn_options options(iso::group const& team = {}) {
        return {.errors_are_fatal = !one_in(4),
                .on_exit = on.records,
                .capacity = one_in(3) ? static_cast<std::size_t>(between(1, 50)) : 0,
                .group = team,
                .runner = one_in(8) ? on.own_thread : iso::runner()};
    }

    static iso::isolate enter(iso::isolate spawned) {
        ledger.spawned.add(spawned.id());
        return spawned;
    }

    static worker_ref enter(worker_ref spawned) {
        enter(spawned.isolate());
        return spawned;
    }

    std::vector<worker_ref> hire(int how_many, iso::group const& team = {}) {
        std::vector<worker_ref> hired;
        while (std::ssize(hired) < how_many) {
            hired.push_back(enter(iso::spawn_actor<worker>(options(team))));
        }
        return hired;
    }

    /// Lets other isolates run: for no time, or a little.
    coroutine linger() {
        if (one_in(4)) {
            co_await iso::async_sleep(up_to(500us));
        } else {
            co_await settle();
        }
    }

    /// Pauses `target` for a while, pings it, or sometimes ends it.
    void disturb(iso::isolate const& target) {
        int const choice = between(1, 10);
        if (choice <= 6) {
            iso::after(up_to(1ms), [target, pause = target.pause()] { target.resume(pause); });
        } else if (choice <= 8) {
            iso::receive_port<int> const gone_before_the_answer;
            target.ping(gone_before_the_answer.sender(), 0, priority());
        } else if (choice == 9) {
            target.kill(priority());
        } else {
            target.stop();
        }
    }

    /// Does one thing to `target`: mostly mail, and now and then something that holds it up.
    void pester(worker_ref const& target) {
        int const choice = between(1, 20);
        if (choice <= 14) {
            for (int left = between(1, 40); left > 0; --left) {
                choice % 2 == 0 ? post(target, number) : void(offer(target, number));
            }
        } else if (choice <= 16) {
            std::ignore = target.try_send(gate{choice == 15});
        } else if (choice == 17) {
            std::ignore = target.try_send(nap{up_to(500us)});
        } else if (choice == 18) {
            std::ignore = target.try_send(crash{});
        } else {
            disturb(target.isolate());
        }
    }

    stage const& on;
    int const number;  ///< As a sender. Isolates that it spawns have negative ones.
};

}  // namespace soak
