// Prints the trace of one scenario, run on real threads or under many simulated orders.

#include "scenario.hpp"

#include <isolates/testing.hpp>

#include <charconv>
#include <cstdlib>
#include <future>
#include <iostream>
#include <optional>
#include <thread>

namespace {

using namespace conformance;

constexpr std::chrono::seconds time_limit{20};

constexpr std::string_view usage = R"(usage: isolates-conformance NAME [THREADS [TIMES]]
       isolates-conformance --explore NAME [RUNS]
       isolates-conformance --list
)";

class recorder : public host {
public:
    void log(std::string_view line) override { trace.append(line).push_back('\n'); }

    std::string trace;
};

class real_host final : public recorder {
public:
    void block(std::chrono::milliseconds length) override { std::this_thread::sleep_for(length); }
};

class simulated_host final : public recorder {
public:
    /// Only checkpoints let virtual time pass inside an event.
    void block(std::chrono::milliseconds length) override {
        auto const end = iso::now() + length;
        while (iso::now() < end) {
            iso::this_isolate::checkpoint();
        }
    }
};

/// Prints the first trace, and throws if a later one differs.
class same_trace {
public:
    void add(std::string const& trace) {
        if (!first_) {
            first_ = trace;
            std::cout << trace << std::flush;
        } else if (trace != *first_) {
            throw std::runtime_error("another run printed:\n" + trace);
        }
    }

private:
    std::optional<std::string> first_;
};

void run_on_threads(scenario const& chosen, std::size_t threads) {
    // Many scenarios lose messages on purpose.
    iso::runtime runtime({.threads = threads, .on_dead_letter = [](iso::dead_letter const&) {}});
    run_scenario(runtime, chosen);
    runtime.join();
}

void repeat(scenario const& chosen, std::size_t threads, std::size_t times) {
    same_trace traces;
    for (std::size_t run = 0; run < times; ++run) {
        real_host output;
        auto outcome = std::async(std::launch::async, run_on_threads, chosen, threads);
        if (outcome.wait_for(time_limit) == std::future_status::timeout) {
            std::cerr << "scenario failed: timeout, after:\n" << output.trace;
            std::_Exit(EXIT_FAILURE);
        }
        traces.add(output.trace);
        outcome.get();
    }
}

void explore(scenario const& chosen, std::size_t runs) {
    same_trace traces;
    auto const result = iso::testing::explore({.runs = runs}, [&](iso::testing::simulation& sim) {
        simulated_host output;
        run_scenario(sim, chosen);
        sim.join();
        traces.add(output.trace);
    });
    if (result.failed()) {
        std::cerr << result;
        throw std::runtime_error("not every order gives one trace");
    }
}

scenario find(std::string const& name) {
    for (scenario const& each : all_scenarios()) {
        if (each.name == name) {
            return each;
        }
    }
    throw std::runtime_error("there is none named " + name);
}

/// The argument at `index`, or `fallback` if there is none.
std::size_t count_at(std::vector<std::string> const& args, std::size_t index,
                     std::size_t fallback) {
    if (index >= args.size()) {
        return fallback;
    }
    std::size_t count = 0;
    char const* const end = args[index].data() + args[index].size();
    if (std::from_chars(args[index].data(), end, count).ptr != end || count == 0) {
        throw std::runtime_error(args[index] + " is no positive number");
    }
    return count;
}

}  // namespace

int main(int argc, char** argv) try {
    if (auto const status = run_if_uri_child(argc, argv)) {
        return *status;
    }
    std::vector<std::string> const args(argv + 1, argv + argc);

    if (args.size() == 1 && args[0] == "--list") {
        for (scenario const& each : all_scenarios()) {
            std::cout << each.name << '\n';
        }
    } else if ((args.size() == 2 || args.size() == 3) && args[0] == "--explore") {
        explore(find(args[1]), count_at(args, 2, 200));
    } else if (!args.empty() && args.size() <= 3 && !args[0].starts_with('-')) {
        repeat(find(args[0]), count_at(args, 1, 2), count_at(args, 2, 1));
    } else {
        std::cerr << usage;
        return 2;
    }
    return EXIT_SUCCESS;
} catch (std::exception const& thrown) {
    std::cerr << "scenario failed: " << thrown.what() << '\n';
    return EXIT_FAILURE;
}
