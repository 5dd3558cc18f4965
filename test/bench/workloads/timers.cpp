// Many actors, each with many timers pending at once.
#include "workloads.hpp"

#include <chrono>
#include <vector>

namespace workloads {
namespace {

struct timer_node {
    using messages = iso::messages<go>;

    explicit timer_node(i64 position) : index(position) { ++bench::started; }

    void operator()(go) {
        for (i64 k = 0; k < n; ++k) {
            const i64 delay = bench::timer_delay_ms(index, k);
            iso::after(std::chrono::milliseconds(delay), [this, delay] { on_timer(delay); });
        }
    }

    void on_timer(i64 delay) {
        sum += delay;
        if (++count == n)
            bench::done(sum);
    }

    i64 index;
    i64 count = 0;
    i64 sum = 0;
};

}  // namespace

void timers(iso::runtime& rt) {
    bench::plan("timers");

    std::vector<iso::actor_ref<timer_node>> nodes;
    nodes.reserve(bench::timer_actors);
    for (i64 i = 0; i < bench::timer_actors; ++i)
        nodes.push_back(rt.spawn_actor<timer_node>(i));
    run_from(bench::timer_actors, nodes);
}

}  // namespace workloads
