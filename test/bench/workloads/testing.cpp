// The test kit, which runs on the calling thread and leaves the runtime unused.
#include "workloads.hpp"

#include <isolates/testing.hpp>

#include <chrono>

namespace workloads {
namespace {

constexpr i64 relays = 5;
constexpr i64 tokens = 4;

i64 handled = 0;

struct relay {
    using messages = iso::messages<go>;

    void operator()(go) const {
        ++handled;
        if (next)
            next.send(go{});
    }

    iso::send_port<go> next;
};

void pass_tokens(iso::testing::simulation& sim) {
    iso::send_port<go> first;
    for (i64 i = 0; i < relays; ++i)
        first = sim.spawn_actor<relay>(first).port();
    for (i64 i = 0; i < tokens; ++i)
        first.send(go{});
    sim.run_until_idle();
}

}  // namespace

void schedules(iso::runtime&) {
    bench::set_size(1e5);
    bench::expect(n, n * relays * tokens);

    bench::start();
    const auto result = iso::testing::explore({.runs = static_cast<std::size_t>(n)}, pass_tokens);
    if (result.failed())
        bench::fail(1, result.error);
    bench::done(handled);
}

void simulated_day(iso::runtime&) {
    bench::set_size(10);
    bench::expect(n, n * 24 * 60 * 60);

    bench::start();
    for (i64 day = 0; day < n; ++day) {
        iso::testing::simulation sim;
        sim.spawn([] { iso::every(std::chrono::seconds(1), [] { ++handled; }); });
        sim.advance(std::chrono::hours(24));
    }
    bench::done(handled);
}

}  // namespace workloads
