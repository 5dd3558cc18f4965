// isolates-bench-growth SCENARIO THREADS SIZE
//
// Prints a JSON object that maps each operation of a scenario in ../growth to its nanoseconds for
// one item. For latency, it maps percentiles to microseconds.
#include "../growth/control.hpp"
#include "../growth/event_loop.hpp"
#include "../growth/latency.hpp"
#include "../growth/lifecycle.hpp"
#include "../growth/messaging.hpp"
#include "../growth/payloads.hpp"
#include "../growth/services.hpp"

#include <map>
#include <string>

namespace {

using namespace growth;

const std::map<std::string, scenario (*)()>& scenarios() {
    static const std::map<std::string, scenario (*)()> all = {
        {"spawning", spawning},   {"groups", groups},     {"supervision", supervision},
        {"siblings", siblings},   {"pauses", pauses},     {"listeners", listeners},
        {"mailboxes", mailboxes}, {"requests", requests}, {"names", names},
        {"audiences", audiences}, {"pools", pools},       {"timers", timers},
        {"tasks", tasks},         {"zones", zones},       {"payloads", payloads},
    };
    return all;
}

iso::runtime_options options() {
    iso::runtime_options chosen;
    chosen.threads = static_cast<unsigned>(bench::threads);
    chosen.max_threads = chosen.threads;
    chosen.on_diagnostic = [](const iso::diagnostic&) {};
    return chosen;
}

asio::awaitable<void> play_rounds() {
    const auto play = scenarios().at(bench::workload);
    while (watch.next_round())
        co_await play();
}

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("isolates", argc, argv);
    bench::set_size(1);

    if (bench::workload == "shutdown") {
        while (watch.next_round()) {
            iso::runtime rt(options());
            watch.restart();
            growth::shutdown(rt);
        }
    } else if (bench::workload == "latency") {
        iso::runtime rt(options());
        latency(rt);
    } else if (scenarios().contains(bench::workload)) {
        iso::runtime rt(options());
        rt.run(play_rounds);
    } else {
        bench::fail(2, "unknown scenario: " + bench::workload);
    }

    watch.print();
}
