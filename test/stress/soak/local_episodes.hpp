// Episodes within one runtime. Each leaves no isolate behind for long.
#pragma once

#include "player.hpp"

#include "sockets.hpp"

#include <isolates/actors/values/value.hpp>
#include <isolates/inspection.hpp>

#include <boost/asio/write.hpp>

#include <memory_resource>
#include <numeric>
#include <string>
#include <vector>

namespace soak {

/// A stash or a pause may keep one from ending by itself.
inline void dismiss(std::vector<worker_ref> const& workers) {
    for (worker_ref const& each : workers) {
        each.isolate().kill(iso::priority::immediate);
    }
}

/// Senders and workers in a group, all of which are paused, stopped and killed at random.
inline coroutine crowd(player& self) {
    auto const pelt = [](std::vector<worker_ref> targets, int sender,
                         std::uint64_t seed) -> coroutine {
        dice random(seed);
        for (int left = random.between(1, 1000); left > 0; --left) {
            post(random.among(targets), sender);
            if (random.one_in(30)) {
                co_await settle();
                iso::this_isolate::checkpoint();
            }
        }
    };
    iso::group const team({.name = "crowd"});
    auto const workers = self.hire(self.between(1, 20), team);
    std::vector<iso::isolate> senders;
    for (int sender = self.between(1, 8); sender > 0; --sender) {
        senders.push_back(
            self.enter(iso::spawn(self.options(team), pelt, workers, -sender, self.seed())));
    }

    for (int left = self.between(1, 30); left > 0; --left) {
        self.pester(self.among(workers));
        self.disturb(self.among(senders));
        co_await self.linger();
    }

    if (self.one_in(2)) {
        team.kill(self.priority());
    } else {
        co_await team.async_shutdown(self.up_to(3ms));
    }
    co_await team.async_join();
    require(team.size() == 0, "a group that has been joined is empty");
}

/// Tasks wait for room in a narrow mailbox, give up, or find that it has closed.
inline coroutine back_pressure(player& self) {
    iso::spawn_options narrow = self.options();
    narrow.capacity = static_cast<std::size_t>(self.between(1, 4));
    worker_ref const target = self.enter(iso::spawn_actor<worker>(narrow));

    std::vector<iso::task> tasks;
    for (int sender = self.between(1, 6); sender > 0; --sender) {
        tasks.push_back(iso::launch([&self, &target, sender]() -> coroutine {
            for (int left = self.between(1, 60); left > 0; --left) {
                parcel const next = next_parcel(-sender);
                auto const [failure] =
                    co_await target.async_send(next, iso::with_timeout(self.up_to(2ms), no_throw));
                ledger.sent.add(failure ? 0 : 1);
            }
        }));
    }
    for (iso::task const& each : tasks) {
        self.disturb(target.isolate());
        co_await each.async_join();
    }
}

/// Requests are answered in every manner, time out, or meet a kill.
inline coroutine requests(player& self) {
    std::vector<worker_ref> const workers = self.hire(self.between(1, 4));
    for (int left = self.between(1, 40); left > 0; --left) {
        query const asked{left, static_cast<manner>(self.between(0, self.one_in(4) ? 4 : 2))};
        worker_ref const& target = self.one_in(3) ? self.on.service : self.among(workers);
        iso::duration const timeout = self.one_in(2) ? self.up_to(500us) : 1h;

        if (self.one_in(5)) {
            for (auto const& answer : co_await iso::async_request_all(workers, asked, timeout)) {
                book(asked, answer.error(), answer ? *answer : 0);
            }
        } else {
            auto const [failure, answer] = co_await target.async_request(asked, timeout, no_throw);
            book(asked, failure, answer);
        }
        if (self.one_in(5)) {
            self.disturb(self.among(workers).isolate());
        }
    }
}

/// Workers wait for each other, sometimes in a cycle, which the runtime has to break.
inline coroutine cycle(player& self) {
    std::vector<worker_ref> const workers = self.hire(self.between(1, 5));
    consult asked{{workers.begin(), workers.end()}};
    if (self.one_in(2)) {
        asked.others.erase(asked.others.begin());
    }
    self.disturb(self.among(workers).isolate());
    auto const [failure] = co_await workers.front().async_request(asked, 1h, no_throw);
    require(failure != iso::error::timed_out, "a cycle of requests is broken");
}

/// A tree of supervisors whose children crash, until it is shut down, is killed or gives up.
inline coroutine supervision(player& self) {
    auto const rules = [&self] {
        return iso::supervisor_options{.strategy = static_cast<iso::strategy>(self.between(0, 2)),
                                       .max_restarts =
                                           static_cast<std::size_t>(self.between(1, 20)),
                                       .within = 5ms,
                                       .backoff = self.one_in(2) ? self.up_to(200us) : 0us};
    };
    iso::supervisor const top = iso::spawn_supervisor(rules(), {.on_exit = self.on.records});
    iso::supervisor const branch = top.spawn_supervisor(rules(), {.on_exit = self.on.records});
    iso::isolate const root = self.enter(top.isolate());
    self.enter(branch.isolate());

    std::vector<worker_ref> children;
    for (int left = self.between(1, 6); left > 0; --left) {
        iso::spawn_options options = self.options();
        options.restart = static_cast<iso::restart>(self.between(0, 2));
        children.push_back(
            self.enter((self.one_in(2) ? top : branch).spawn_actor<worker>(options)));
        children.back().add_restart_listener(self.on.records);
    }

    for (int left = self.between(1, 50); left > 0; --left) {
        self.pester(self.among(children));
        if (self.one_in(4)) {
            std::ignore = self.among(children).try_send(crash{});
        }
        co_await self.linger();
    }

    if (self.one_in(3)) {
        root.kill(self.priority());
    } else {
        co_await top.async_shutdown(self.up_to(3ms), no_throw);
    }
    co_await root.async_join();
}

/// Parcels go to the lasting service by its name, and to a few workers by a broadcast.
inline coroutine directory(player& self) {
    std::vector<worker_ref> const workers = self.hire(self.between(1, 6));
    std::string const name = "worker of " + std::to_string(self.number);
    iso::unregister_name(name);
    iso::register_name(name, workers.front());

    iso::broadcast<parcel> audience;
    for (worker_ref const& each : workers) {
        audience.add(each);
    }
    audience.add(iso::lookup<parcel>("service").value());

    for (int left = self.between(1, 50); left > 0; --left) {
        auto const full = audience.send(next_parcel(self.number));
        ledger.sent.add(static_cast<long>(audience.size() - full.size()));
        if (auto const found = iso::lookup<parcel>(name)) {
            post(*found, self.number);
        }
        if (self.one_in(5)) {
            self.pester(self.among(workers));
            co_await self.linger();
        }
    }

    iso::receive_port<iso::close_notice> closings;
    workers.front().add_close_listener(closings.sender());
    dismiss(workers);
    co_await closings.async_receive();
    require(!iso::lookup<parcel>(name), "a closed port has no name");
}

inline iso::zone_key<std::uint64_t> const zone_mark;
inline iso::isolate_local<receipts> const own_receipts;

/// Keeps ports, timers, microtasks and tasks going in a zone, until it is ended.
inline void juggle(iso::send_port<iso::send_port<parcel>> parent, std::uint64_t seed) {
    auto const random = std::make_shared<dice>(seed);
    auto const act = [random, seed] {
        require(*zone_mark.get() == seed, "a callback runs in the zone that it was begun in");
        std::pmr::vector<char> const scratch(random->seed() % 1000, iso::this_isolate::memory());
        if (random->one_in(20)) {
            throw_planned();
        }
    };
    auto const guard = [random](std::exception_ptr const& caught) {
        if (random->one_in(5)) {
            std::rethrow_exception(caught);
        }
    };

    iso::zone::current().fork({.on_error = guard, .values = {zone_mark.with(seed)}}).run([&] {
        iso::receive_port<parcel> stream(20);
        parent.send(stream.sender());
        auto const listening = std::move(stream).listen([act](parcel const& taken) {
            own_receipts->take(taken);
            iso::schedule_microtask(act);
        });
        iso::every(100us, [=] {
            listening.paused() ? listening.resume() : listening.pause();
            iso::timer const later = iso::after(random->up_to(300us), act);
            iso::task const sleeper = iso::launch([=]() -> coroutine {
                co_await iso::async_sleep(random->up_to(300us));
                act();
            });
            if (random->one_in(3)) {
                later.cancel();
                sleeper.cancel();
            }
        });
    });
}

inline coroutine zones(player& self) {
    iso::receive_port<iso::send_port<parcel>> ports;
    iso::isolate const juggler =
        self.enter(iso::spawn(self.options(), juggle, ports.sender(), self.seed()));
    iso::send_port<parcel> const port = co_await ports.async_receive();

    for (int left = self.between(1, 100); left > 0; --left) {
        post(port, self.number);
        if (self.one_in(30)) {
            self.disturb(juggler);
        }
        co_await self.linger();
    }
    self.one_in(2) ? juggler.stop() : juggler.kill(self.priority());
    co_await juggler.async_join();
}

/// Computations in fresh isolates and on the lasting pool, which fail or run out of time.
inline coroutine computing(player& self) {
    auto const square = [](int number) {
        iso::this_isolate::checkpoint();
        return number >= 0 ? number * number : (throw_planned(), 0);
    };
    std::vector<int> numbers(static_cast<std::size_t>(self.between(1, 500)));
    std::iota(numbers.begin(), numbers.end(), self.one_in(4) ? -1 : 0);
    iso::duration const limit = self.one_in(3) ? self.up_to(300us) : 1h;
    auto const [failure, squares] =
        co_await self.on.pool.async_map(square, numbers, iso::with_timeout(limit, no_throw));
    require(failure || (numbers.front() == 0 && squares.back() == square(numbers.back())),
            "a map gives its results in order, or its error");

    auto const renamed = [](iso::value graph, iso::transferable_bytes name) {
        graph["itself"].set("size", static_cast<long>(name.materialize().size()));
        return graph;
    };
    iso::value graph = iso::value::map{};
    graph.set("itself", graph.root());
    iso::transferable_bytes bytes{numbers};
    auto const [lost, changed] =
        co_await iso::async_compute(renamed, graph, bytes, iso::with_timeout(limit, no_throw));
    require(lost || changed["size"].as<std::size_t>() == numbers.size() * sizeof(int),
            "a value keeps its cycle");
}

/// A socket goes to an isolate that reads it, and closes when that is killed.
inline coroutine handover(player& self) {
    auto const read = [](iso::transferred<sockets::stream> given) -> coroutine {
        sockets::stream socket = given.open();
        for (char byte = 0;;) {
            co_await socket.async_read_some(asio::buffer(&byte, 1), no_throw);
        }
    };
    sockets::stream ours(iso::this_isolate::executor());
    sockets::stream theirs(iso::this_isolate::executor());
    sockets::connect_pair(ours, theirs);
    iso::isolate const reader =
        self.enter(iso::spawn(self.options(), read, iso::transfer(std::move(theirs))));

    for (int left = self.between(0, 10); left > 0; --left) {
        asio::write(ours, asio::buffer("bytes"));
        co_await self.linger();
    }
    reader.kill(self.priority());
    char byte = 0;
    auto const [end, size] = co_await ours.async_read_some(asio::buffer(&byte, 1), no_throw);
    require(end && size == 0, "a kill closes the socket that a coroutine reads");
}

inline coroutine inspecting(player& self) {
    iso::inspect_options const options{.sort = static_cast<iso::sort_by>(self.between(0, 11)),
                                       .limit = 20,
                                       .patience = self.up_to(200us)};
    require(!iso::inspect(options).isolates.empty(), "an inspection sees the living");
    co_return;
}

}  // namespace soak
