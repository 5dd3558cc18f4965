// CPU-bound isolates. One isolate hands out all the work, so the scheduler has to spread it.
#include "crunch.hpp"
#include "workloads.hpp"

#include <vector>

namespace workloads {
namespace {

constexpr i64 cruncher_count = 8;

struct cruncher {
    using messages = iso::messages<go>;

    cruncher() { ++bench::started; }

    void operator()(go) const { bench::done(crunch(n)); }
};

struct foreman {
    using messages = iso::messages<go>;

    foreman() {
        for (i64 i = 0; i < cruncher_count; ++i)
            crunchers.push_back(iso::spawn_actor<cruncher>());
        ++bench::started;
    }

    void operator()(go) const {
        for (const auto& worker : crunchers)
            worker.send(go{});
    }

    std::vector<iso::actor_ref<cruncher>> crunchers;
};

}  // namespace

void cpu(iso::runtime& rt) {
    bench::set_size(1e8);
    bench::expect(cruncher_count * n, cruncher_count * crunch(n), cruncher_count);
    run_from<foreman>(cruncher_count + 1, {rt.spawn_actor<foreman>()});
}

}  // namespace workloads
