// isolates-bench WORKLOAD THREADS [SCALE]
//
// bench.hpp describes the output and the workloads that the peers run too;
// the headers in workloads/ describe the others.
#include "workloads/flow.hpp"
#include "workloads/observed.hpp"
#include "workloads/remote.hpp"
#include "workloads/workloads.hpp"

#include <string>
#include <string_view>

namespace {

namespace iso = isolates;

struct workload {
    std::string_view name;
    void (*run)(iso::runtime&);
};

constexpr workload known_workloads[] = {
    {"pingpong", workloads::pingpong},
    {"ring", workloads::ring},
    {"fanin", workloads::fanin},
    {"big", workloads::big},
    {"skynet", workloads::skynet},
    {"ask", workloads::ask},
    {"requests", workloads::requests},
    {"requests_single", workloads::requests},
    {"requests_many", workloads::requests},
    {"timers", workloads::timers},
    {"idle", workloads::idle},
    {"control", workloads::control},
    {"compute", workloads::compute},
    {"map", workloads::map},
    {"map_on_threads", workloads::map_on_threads},
    {"microtasks", workloads::microtasks},
    {"value_10", workloads::value_10},
    {"value_100k", workloads::value_100k},
    {"transfer_1kb", workloads::transfer_1kb},
    {"transfer_100mb", workloads::transfer_100mb},
    {"cpu", workloads::cpu},
    {"pipeline", workloads::pipeline},
    {"pipeline_of_actors", workloads::pipeline_of_actors},
    {"pipeline_on_channels", workloads::pipeline_on_channels},
    {"restart", workloads::restart},
    {"schedules", workloads::schedules},
    {"simulated_day", workloads::simulated_day},
    {"via_coroutine_handlers", workloads::via_coroutine_handlers},
    {"via_raw_port", workloads::via_raw_port},
    {"via_listen", workloads::via_listen},
    {"via_async_receive", workloads::via_async_receive},
    {"via_callback_request", workloads::via_callback_request},
    {"via_blocking_request", workloads::via_blocking_request},
    {"via_thread_send", workloads::via_thread_send},
};

const workload& find_workload(const std::string& name) {

    std::string names;
    for (const workload& known : known_workloads) {
        if (known.name == name)
            return known;
        names.append(" ").append(known.name);
    }
    bench::fail(2, "unknown workload: " + name + "\nworkloads:" + names);
}

}  // namespace

int main(int argc, char** argv) {
    if (const auto status = workloads::run_if_child(argc, argv))
        return *status;

    bench::read_command_line("isolates", argc, argv);
    workloads::run_if_remote(bench::workload);
    const workload& chosen = find_workload(bench::workload);

    const auto threads = static_cast<unsigned>(bench::threads);
    iso::runtime rt{{.threads = threads, .max_threads = threads}};

#ifdef BENCH_HAS_OBSERVATORY
    workloads::observe_if_asked(rt);
#endif

    chosen.run(rt);
    bench::park();
}
