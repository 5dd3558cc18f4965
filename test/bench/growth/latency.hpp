// How long a request takes while `n` actors keep every thread busy.
#pragma once

#include "support.hpp"

#include <latch>
#include <thread>

namespace growth {

struct spinner {
    using messages = iso::messages<tick>;

    void on_start() { (*this)(tick{}); }

    void operator()(tick) { iso::self(this).send(tick{}); }
};

/// A plain thread asks at a steady rate and doesn't wait for the answers, so a stall shows in
/// every request that it delays.
inline void latency(iso::runtime& rt) {
    constexpr std::size_t count = 10'000;
    constexpr auto period = 100us;

    const auto load = many([&] { return rt.spawn_actor<spinner>(); });
    const auto server = rt.spawn_actor<idler>();
    server.blocking_request(question{});

    std::vector<std::chrono::duration<double, std::micro>> times(count);
    std::latch answered(count);
    auto due = bench::clock::now();

    for (auto& time : times) {
        std::this_thread::sleep_until(due += period);
        server.async_request(question{}, [&, sent = bench::clock::now()](error_code failed, int) {
            time = bench::clock::now() - sent;
            require(!failed, "an answer");
            answered.count_down();
        });
    }
    answered.wait();

    std::ranges::sort(times);
    watch.record("p50", times[count / 2].count());
    watch.record("p99", times[count * 99 / 100].count());
    watch.record("p99.9", times[count * 999 / 1000].count());

    for (const auto& actor : load)
        actor.isolate().kill();
}

}  // namespace growth
