// A chain of microtasks, each of which schedules the next.
#include "workloads.hpp"

namespace workloads {
namespace {

void step(i64 ordinal, i64 sum) {
    if (ordinal > n) {
        bench::done(sum);
        return;
    }
    iso::schedule_microtask([ordinal, sum] { step(ordinal + 1, sum + ordinal); });
}

}  // namespace

void microtasks(iso::runtime& rt) {
    bench::set_size(1e7);
    bench::expect(n, bench::triangle(n));

    rt.spawn([] {
        bench::start();
        step(1, 0);
    });
}

}  // namespace workloads
