// The code of docs/observing.md that needs no server.

#include <isolates/inspection.hpp>
#include <isolates/testing.hpp>

#include <iostream>

namespace iso = isolates;

struct job {};

struct worker {
    using messages = iso::messages<job>;

    void operator()(job) const {}
};

void print_the_fullest(iso::runtime const& rt) {
    iso::inspection const seen = rt.inspect({.sort = iso::sort_by::mailbox, .limit = 3});
    for (iso::isolate_info const& each : seen.isolates) {
        std::cout << each.name << " is " << to_string(each.state) << ", with " << each.mailbox
                  << " waiting\n";
        for (std::string const& reason : each.held_by) {
            std::cout << "  " << reason << '\n';
        }
    }
}

int main() {
    iso::testing::simulation sim;
    auto const quick = sim.spawn_actor<worker>({.name = "quick"});
    auto const held = sim.spawn_actor<worker>({.name = "held", .paused = true});
    held.send(job{});
    held.send(job{});
    sim.run_until_idle();
    print_the_fullest(sim);

    iso::trace_recorder recorder(sim);
    quick.send(job{});
    sim.run_until_idle();
    iso::recorded_trace const trace = recorder.stop();

    for (iso::recorded_event const& each : trace.events) {
        std::cout << trace.names.at(each.id) << " handled " << each.what << '\n';
    }
}
