// Prints the trace of one scenario, run on real threads.

#include "scenario.hpp"

#include <charconv>
#include <cstdlib>
#include <future>
#include <iostream>
#include <thread>

namespace {

using namespace conformance;

constexpr std::chrono::seconds time_limit{20};

class console final : public host {
public:
    void log(std::string_view line) override { std::cout << line << '\n' << std::flush; }

    void block(std::chrono::milliseconds length) override { std::this_thread::sleep_for(length); }
};

void print_trace(scenario const& chosen, std::size_t threads) {
    console output;

    // Many scenarios lose messages on purpose.
    iso::runtime runtime({.threads = threads, .on_dead_letter = [](iso::dead_letter const&) {}});
    run_scenario(runtime, chosen);
    runtime.join();
}

int run_in_time(scenario const& chosen, std::size_t threads) {
    auto outcome = std::async(std::launch::async, print_trace, chosen, threads);
    if (outcome.wait_for(time_limit) == std::future_status::timeout) {
        std::cerr << "scenario failed: timeout\n";
        std::_Exit(EXIT_FAILURE);
    }

    try {
        outcome.get();
        return EXIT_SUCCESS;
    } catch (std::exception const& thrown) {
        std::cerr << "scenario failed: " << thrown.what() << '\n';
        return EXIT_FAILURE;
    }
}

/// Zero if `text` is no number.
std::size_t parse_count(std::string const& text) {
    std::size_t count = 0;
    char const* const end = text.data() + text.size();
    return std::from_chars(text.data(), end, count).ptr == end ? count : 0;
}

}  // namespace

int main(int argc, char** argv) {
    std::vector<std::string> const args(argv + 1, argv + argc);

    if (args.size() == 1 && args[0] == "--list") {
        for (scenario const& each : all_scenarios()) {
            std::cout << each.name << '\n';
        }
        return EXIT_SUCCESS;
    }

    std::size_t const threads = args.size() == 2 ? parse_count(args[1]) : 2;
    if ((args.size() == 1 || args.size() == 2) && threads != 0) {
        for (scenario const& each : all_scenarios()) {
            if (each.name == args[0]) {
                return run_in_time(each, threads);
            }
        }
    }

    std::cerr << "usage: isolates-conformance NAME [THREADS] | --list\n";
    return 2;
}
