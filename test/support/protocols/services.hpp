// Services whose bugs need a fault at the right moment, in runs that are mostly heartbeats.
#pragma once

#include <isolates/testing.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

namespace services {

namespace asio = boost::asio;
namespace iso = isolates;

using iso::testing::simulation;
using namespace std::chrono_literals;

enum class bug {
    none,
    answer_before_write,
    retry_without_id,
    truncation_in_recovery,
    answer_despite_disk_error,
    unfenced_lease,
    split_header,
};

struct beat {
    int count;
};

struct monitor {
    using messages = iso::messages<beat>;

    void operator()(beat) const {}
};

inline void send_beats(iso::actor_ref<monitor> watcher) {
    iso::every(40ms, [watcher, count = 0]() mutable { watcher.send(beat{++count}); });
}

/// About 3,000 steps in ten seconds.
inline void start_heartbeats(simulation& sim) {
    auto const watcher = sim.spawn_actor<monitor>();
    for (char const* const name : {"north", "east", "south"}) {
        sim.spawn({.name = name}, send_beats, watcher);
    }
}

/// A server keeps deposits in a log on a disk. Each that it has answered must be there once.
namespace ledger {

constexpr int deposits = 20;
constexpr std::size_t segment_size = 13;

struct deposit {
    using reply_type = void;
    int id;
};

struct append {
    using reply_type = bool;
    int id;
};

struct open_segment {
    using reply_type = void;
};

struct read_all {
    using reply_type = std::vector<int>;
};

struct truncate_log {
    using reply_type = void;
};

struct rewrite {
    using reply_type = void;
    std::vector<int> ids;
};

struct site {
    bug flaw = bug::none;
    std::vector<int> log{};
    int disk_errors = 0;
    int answered = 0;
    iso::send_port<deposit> server{};
};

struct disk {
    using messages = iso::messages<append, open_segment, read_all, truncate_log, rewrite>;

    bool operator()(append entry) const {
        if (std::exchange(at->disk_errors, 0) != 0) {
            return false;
        }
        at->log.push_back(entry.id);
        return true;
    }

    void operator()(open_segment) const {}
    std::vector<int> operator()(read_all) const { return at->log; }
    void operator()(truncate_log) const { at->log.clear(); }
    void operator()(rewrite whole) const { at->log = std::move(whole.ids); }

    iso::shared<site> at;
};

struct server {
    using messages = iso::messages<deposit>;

    asio::awaitable<void> operator()(iso::request<deposit> asked) {
        if (!std::exchange(has_recovered, true)) {
            co_await recover();
        }
        int const id = asked.message().id;
        if (at->flaw != bug::retry_without_id && std::ranges::count(known, id) != 0) {
            asked.reply();
            co_return;
        }
        bool has_answered = false;
        auto const answer_if = [&](bool now) {
            if (now && !std::exchange(has_answered, true)) {
                asked.reply();
            }
        };
        if (known.size() == segment_size) {
            answer_if(at->flaw == bug::answer_before_write);
            co_await store.async_request(open_segment{});
        }
        while (!co_await store.async_request(append{id})) {
            answer_if(at->flaw == bug::answer_despite_disk_error);
            co_await iso::async_sleep(5ms);
        }
        known.push_back(id);
        answer_if(true);
    }

    asio::awaitable<void> recover() {
        known = co_await store.async_request(read_all{});
        if (!known.empty()) {
            if (at->flaw == bug::truncation_in_recovery) {
                co_await store.async_request(truncate_log{});
            }
            rewrite const compacted{known};
            co_await store.async_request(compacted);
        }
    }

    iso::shared<site> at;
    iso::actor_ref<disk> store;
    std::vector<int> known{};
    bool has_recovered = false;
};

inline asio::awaitable<void> client(iso::shared<site> at) {
    while (at->answered < deposits) {
        co_await iso::async_sleep(300ms);
        try {
            co_await at->server.async_request(deposit{at->answered + 1}, 200ms);
            ++at->answered;
        } catch (boost::system::system_error const&) {
            continue;  // With the same deposit.
        }
    }
}

inline void scenario(simulation& sim, bug flaw) {
    start_heartbeats(sim);
    auto const at = iso::share(std::make_shared<site>(site{flaw}));
    auto const store = sim.spawn_actor<disk>(at);
    auto running = sim.spawn_actor<server>(at, store);
    at->server = running;
    sim.spawn({.name = "client"}, client, at);

    {
        bool is_down = false;
        auto const crashes = sim.faults().allow("crash", 2, [&] {
            sim.faults().crash(running.isolate());
            is_down = true;
        });
        auto const errors = sim.faults().allow("disk error", 2, [&] { ++at->disk_errors; });
        for (int tick = 0; tick < 100; ++tick) {
            sim.advance(100ms);
            if (std::exchange(is_down, false)) {
                at->server = running = sim.spawn_actor<server>(at, store);
            }
        }
    }
    sim.advance(1s);
    for (int id = 1; id <= at->answered; ++id) {
        auto const copies = std::ranges::count(at->log, id);
        ISOLATES_REQUIRE(copies != 0);
        ISOLATES_REQUIRE(copies == 1);
    }
}

}  // namespace ledger

/// Two workers add to a total, each under a lease. A write must not outlive its lease.
namespace lease {

struct acquire {
    using reply_type = int;  // The lease's number, or zero.
};

struct release {
    int lease;
};

struct load {
    using reply_type = int;
    int lease;
};

struct save {
    using reply_type = bool;
    int lease;
    int total;
};

struct lock_service {
    using messages = iso::messages<acquire, release>;

    int operator()(acquire) {
        if (iso::now() < expiry) {
            return 0;
        }
        expiry = iso::now() + 1s;
        return ++latest;
    }

    void operator()(release done) { expiry = done.lease == latest ? iso::time_point{} : expiry; }

    int latest = 0;
    iso::time_point expiry{};
};

struct storage {
    using messages = iso::messages<load, save>;

    int operator()(load asked) {
        newest_lease = std::max(newest_lease, asked.lease);
        return total;
    }

    bool operator()(save asked) {
        if (flaw != bug::unfenced_lease && asked.lease < newest_lease) {
            return false;
        }
        ISOLATES_REQUIRE(asked.total == total + 1);
        total = asked.total;
        return true;
    }

    bug flaw;
    int total = 0;
    int newest_lease = 0;
};

inline asio::awaitable<void> worker(iso::actor_ref<lock_service> locks,
                                    iso::actor_ref<storage> store,
                                    std::chrono::milliseconds pause) {
    for (int round = 0; round < 5; ++round) {
        co_await iso::async_sleep(pause);
        if (int const held = co_await locks.async_request(acquire{}); held != 0) {
            int const total = co_await store.async_request(load{held});
            co_await store.async_request(save{held, total + 1});
            locks.send(release{held});
        }
    }
}

inline void scenario(simulation& sim, bug flaw) {
    start_heartbeats(sim);
    auto const locks = sim.spawn_actor<lock_service>();
    auto const store = sim.spawn_actor<storage>(flaw);
    auto const first = sim.spawn({.name = "first"}, worker, locks, store, 1300ms);
    auto const second = sim.spawn({.name = "second"}, worker, locks, store, 1700ms);

    std::array const all{locks.isolate(), store.isolate(), first, second};
    auto const freezes = sim.faults().allow("freeze", 1, [&] {
        sim.faults().freeze(all[sim.faults().choose("victim", all.size())], 3s);
    });
    sim.advance(10s);
}

}  // namespace lease

/// Frames have a length of one byte, or from 128 on, of two. Reads may be short.
namespace framing {

struct bytes {
    std::string text;
};

struct reader {
    using messages = iso::messages<bytes>;

    void operator()(bytes arrived) {
        while (!arrived.text.empty()) {
            std::size_t const limit = faults.choose("short read", arrived.text.size());
            std::size_t const count = limit != 0 ? limit : arrived.text.size();
            buffer += arrived.text.substr(0, count);
            arrived.text.erase(0, count);
            take_frames();
        }
    }

    void take_frames() {
        while (!buffer.empty()) {
            std::size_t const header = (buffer[0] & 0x80) != 0 ? 2 : 1;
            if (buffer.size() < header) {
                buffer.resize(flaw == bug::split_header ? 0 : buffer.size());
                return;
            }
            std::size_t const length = static_cast<unsigned char>(buffer[header - 1]);
            if (buffer.size() < header + length) {
                return;
            }
            ISOLATES_REQUIRE(buffer.substr(header, length) == std::string(length, 'x'));
            buffer.erase(0, header + length);
        }
    }

    iso::testing::faults faults;
    bug flaw;
    std::string buffer{};
};

inline asio::awaitable<void> writer(iso::actor_ref<reader> to) {
    for (std::size_t number = 1; number <= 200; ++number) {
        co_await iso::async_sleep(40ms);
        std::size_t const length = number == 150 ? 200 : 4 + number % 10;
        std::string frame(length >= 128 ? 1 : 0, '\x80');
        to.send(bytes{frame.append(1, static_cast<char>(length)).append(length, 'x')});
    }
}

inline void scenario(simulation& sim, bug flaw) {
    start_heartbeats(sim);
    sim.spawn(writer, sim.spawn_actor<reader>(sim.faults(), flaw));
    sim.advance(10s);
}

}  // namespace framing

}  // namespace services
