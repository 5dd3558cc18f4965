// Sizes, checksums, clock and report shared by isolates-bench and the C++ peers.
//
//   PROGRAM WORKLOAD THREADS [SCALE]
//
// prints one line of JSON. Exit status: 0 verified, 1 wrong checksum, 2 usage,
// 3 workload not supported. Actors are created before the clock starts, except
// in skynet and idle, which measure creation.
//
//   pingpong  send i, get i + 1 back; checksum: the sum of the replies
//   ring      the token counts its hops; checksum: last token + last index
//   fanin     each sender sends 1..n in one burst; checksum: the sum received
//   big       a pong carries the responder's index; checksum: their sum
//   skynet    checksum: the sum of the leaves' ordinals
//   ask       pingpong by request and reply, each with a 5 s timeout
//   timers    a timer carries its delay in ms; checksum: their sum
//   idle      RSS once all have started; checksum: how many then answer
//   control   median of three kills of a busy actor; checksum: deaths seen
//   requests* clients ask a service, which asks a store, each with a 5 s timeout; checksum: as ask
//   remote_*  pingpong, and a stream of {int64, string}, over 127.0.0.1
//
// This header is C++17, because CAF 0.17 is.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace bench {

using i64 = std::int64_t;
using clock = std::chrono::steady_clock;

constexpr i64 ring_actors = 1000;
constexpr i64 fanin_senders = 100;
constexpr i64 big_actors = 120;
constexpr i64 timer_actors = 1000;
constexpr i64 idle_batch = 1000;
constexpr i64 control_trials = 3;
constexpr i64 text_size = 32;
constexpr std::chrono::seconds ask_timeout{5};

inline std::string peer;
inline std::string workload;
inline int threads;

/// The workload's scaled size.
inline i64 n;

/// How many actors requests* has in each tier. Client i asks service i % services, and service j
/// asks store j % stores. The store adds one, and the service passes its answer on.
struct tier_sizes {
    i64 clients, services, stores;
};

inline tier_sizes tiers;

/// Actors that have finished starting.
inline std::atomic<i64> started{0};

/// The sequence of peers that actor `self` pings in big; never itself.
struct peer_picker {
    explicit peer_picker(i64 index) : self(index), state(static_cast<std::uint32_t>(index) + 1) {}

    i64 next() {
        state = state * 1664525u + 1013904223u;
        return (self + 1 + (state >> 16) % (big_actors - 1)) % big_actors;
    }

    i64 self;
    std::uint32_t state;
};

inline i64 timer_delay_ms(i64 actor, i64 k) {
    return 1 + (actor + 7 * k) % 50;
}

/// The sum of 1..x.
inline i64 triangle(i64 x) {
    return x * (x + 1) / 2;
}

namespace detail {

inline double scale = 1;
inline i64 ops;
inline i64 expected;

inline std::atomic<i64> parts{1};
inline std::atomic<i64> sum{0};

inline std::atomic<i64> handled{0};
inline std::atomic<bool> gate{false};
inline std::atomic<bool> held{false};

inline i64 rss0;
inline double cpu0;
inline clock::time_point t0;

inline double seconds = -1;
inline std::string extra;

inline double since(clock::time_point t) {
    return std::chrono::duration<double>(clock::now() - t).count();
}

inline double cpu() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return double(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e-6 * double(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

inline i64 rss() {
    i64 size = 0;
    i64 resident = 0;
    std::ifstream("/proc/self/statm") >> size >> resident;
    return resident * sysconf(_SC_PAGESIZE);
}

inline void add_field(const char* name, double value) {
    extra += std::string(",\"") + name + "\":" + std::to_string(value);
}

inline i64 big_checksum() {
    i64 total = 0;
    for (i64 i = 0; i < big_actors; ++i) {
        peer_picker pick(i);
        for (i64 k = 0; k < n; ++k)
            total += pick.next();
    }
    return total;
}

inline i64 timers_checksum() {
    i64 total = 0;
    for (i64 i = 0; i < timer_actors; ++i) {
        for (i64 k = 0; k < n; ++k)
            total += timer_delay_ms(i, k);
    }
    return total;
}

}  // namespace detail

[[noreturn]] inline void fail(int status, const std::string& why) {
    std::fprintf(stderr, "%s\n", why.c_str());
    std::_Exit(status);
}

[[noreturn]] inline void unsupported() {
    fail(3, "not supported: " + workload);
}

inline void read_command_line(const char* name, int argc, char** argv) {
    if (argc > 3)
        detail::scale = std::atof(argv[3]);
    if (argc < 3 || std::atoi(argv[2]) < 1 || !(detail::scale > 0)) {
        fail(2, "usage: PROGRAM WORKLOAD THREADS [SCALE]");
    }

    peer = name;
    workload = argv[1];
    threads = std::atoi(argv[2]);
}

/// Sets `n` from the workload's size at scale 1.
inline void set_size(double full_size) {
    n = std::max<i64>(1, std::llround(full_size * detail::scale));
}

/// Declares the work: `ops` operations, whose checksum arrives in `parts` calls of `done`.
inline void expect(i64 ops, i64 checksum, i64 parts = 1) {
    detail::ops = ops;
    detail::expected = checksum;
    detail::parts = parts;
}

/// Works out the size and the checksum of one of the workloads listed above.
inline void plan(const std::string& name, i64 idle_per_thread_max = 0) {
    if (name == "pingpong" || name == "remote_pingpong") {
        set_size(name == "pingpong" ? 1e6 : 2e4);
        expect(2 * n, triangle(n));
    } else if (name == "ring") {
        set_size(2e6);
        expect(n, n + (n - 1) % ring_actors);
    } else if (name == "fanin") {
        set_size(5e4);
        expect(fanin_senders * n, fanin_senders * triangle(n));
    } else if (name == "big") {
        set_size(1e4);
        expect(2 * big_actors * n, detail::big_checksum(), big_actors);
    } else if (name == "skynet") {
        // n leaves, rounded to a power of ten.
        n = std::llround(std::pow(10, std::max(1.0, std::round(6 + std::log10(detail::scale)))));
        expect((10 * n - 1) / 9, triangle(n - 1));
    } else if (name == "ask") {
        set_size(5e5);
        expect(n, triangle(n));
    } else if (name == "requests" || name == "requests_single" || name == "requests_many") {
        tiers = name == "requests"          ? tier_sizes{64, 8, 4}
                : name == "requests_single" ? tier_sizes{1, 1, 1}
                                            : tier_sizes{2000, 200, 50};
        set_size(5e5 / double(tiers.clients));
        expect(tiers.clients * n, tiers.clients * triangle(n), tiers.clients);
    } else if (name == "timers") {
        set_size(1e3);
        expect(timer_actors * n, detail::timers_checksum(), timer_actors);
    } else if (name == "idle") {
        set_size(1e6);
        if (idle_per_thread_max != 0)
            n = std::min(n, idle_per_thread_max * threads);
        expect(n, n, n);
    } else if (name == "control") {
        set_size(1e6);
        expect(1, control_trials);
    } else if (name == "remote_stream") {
        set_size(1e6);
        expect(n, triangle(n) + n * text_size);
    } else {
        fail(2, "unknown workload: " + name);
    }
}

/// Reads the command line and plans the workload that it names.
inline void init(const char* name, int argc, char** argv, i64 idle_per_thread_max = 0) {
    read_command_line(name, argc, argv);
    plan(workload, idle_per_thread_max);
}

inline void await_started(i64 count) {
    while (started < count)
        std::this_thread::yield();
}

inline void start() {
    detail::rss0 = detail::rss();
    detail::cpu0 = detail::cpu();
    detail::t0 = clock::now();
}

/// Adds one part of the checksum. The last part stops the clock, reports and
/// ends the process: shutting the runtime down is not measured.
inline void done(i64 part) {
    using namespace detail;

    sum += part;
    if (--parts > 0)
        return;

    if (seconds < 0) {
        seconds = since(t0);
        add_field("cpu_seconds", cpu() - cpu0);
    }
    if (sum != expected) {
        fail(1, "checksum " + std::to_string(sum) + ", expected " + std::to_string(expected));
    }

    std::printf("{\"peer\":\"%s\",\"workload\":\"%s\",\"threads\":%d,\"ops\":%lld,"
                "\"seconds\":%.6f,\"ns_per_op\":%.1f,\"checksum\":%lld%s}\n",
                peer.c_str(), workload.c_str(), threads, static_cast<long long>(ops), seconds,
                1e9 * seconds / double(ops), static_cast<long long>(sum), extra.c_str());
    std::fflush(stdout);
    std::_Exit(0);
}

[[noreturn]] inline void park() {
    for (;;)
        pause();
}

/// idle: call once every actor has started and before waking them.
inline void measure_idle() {
    using namespace detail;

    seconds = since(t0);
    add_field("bytes_per_actor", double(rss() - rss0) / double(n));
}

/// control: the receiver's handler. It holds still until the backlog is queued.
inline void work_one_microsecond() {
    using namespace detail;

    while (!gate) {
        held = true;
        std::this_thread::yield();
    }

    const auto end = clock::now() + std::chrono::microseconds(1);
    while (clock::now() < end) {
    }
    handled.store(handled.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

/// control: `spawn` starts a receiver, `send` queues one message for it, and
/// `kill` asks it to die and returns on being told that it has.
template <class Spawn, class Send, class Kill>
void control(Spawn spawn, Send send, Kill kill) {
    using namespace detail;

    std::vector<double> times;
    for (i64 i = 0; i < control_trials; ++i) {
        gate = false;
        held = false;
        handled = 0;

        auto receiver = spawn();
        send(receiver, i64{0});
        while (!held)
            std::this_thread::yield();
        for (i64 k = 1; k < n; ++k)
            send(receiver, k);

        gate = true;
        while (handled < std::min<i64>(n, 1000))
            std::this_thread::yield();

        const auto asked = clock::now();
        kill(receiver);
        times.push_back(since(asked));
    }

    std::sort(times.begin(), times.end());
    seconds = times[times.size() / 2];
    add_field("median_us", 1e6 * seconds);
    add_field("handled_before_death", double(handled));
    done(i64(times.size()));
}

/// remote_*: forks a server and returns its port. `serve` receives a function
/// that announces the port and then blocks until this process has gone.
/// Call before any thread exists.
template <class Serve>
std::uint16_t fork_server(Serve serve) {
    int up[2];
    int down[2];
    if (pipe(up) != 0 || pipe(down) != 0)
        fail(1, "pipe failed");

    const pid_t child = fork();
    if (child < 0)
        fail(1, "fork failed");

    if (child == 0) {
        close(up[0]);
        close(down[1]);
        serve([&](std::uint16_t port) {
            char byte = 0;
            const bool ok = write(up[1], &port, sizeof port) > 0 && read(down[0], &byte, 1) == 0;
            std::_Exit(ok ? 0 : 1);
        });
        std::_Exit(1);
    }

    close(up[1]);
    close(down[0]);
    std::uint16_t port = 0;
    if (read(up[0], &port, sizeof port) != sizeof port)
        fail(1, "the server did not start");
    return port;
}

}  // namespace bench
