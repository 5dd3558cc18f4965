// What a scenario is, and how to run one on any runtime.
#pragma once

#include <isolates/actors.hpp>

#include <chrono>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace conformance {

namespace iso = isolates;
namespace asio = boost::asio;

using steps = asio::awaitable<void>;

struct scenario {
    std::string_view name;
    steps (*body)();

    /// One isolate stays inside an event until another has acted, so one thread can't run both.
    bool needs_threads = false;
};

using scenario_list = std::vector<scenario>;

scenario_list lifecycle_scenarios();
scenario_list error_scenarios();
scenario_list port_scenarios();
scenario_list message_scenarios();
scenario_list control_scenarios();
scenario_list event_loop_scenarios();
scenario_list zone_scenarios();
scenario_list combination_scenarios();
scenario_list stream_scenarios();

scenario_list process_scenarios();

scenario_list all_scenarios();

/// As `run_if_child`, for the child that `spawn_uri` starts.
std::optional<int> run_if_uri_child(int argc, char** argv);

/// The world outside the runtime. While one exists, the scenarios use it.
class host {
public:
    host() noexcept;
    host(host const&) = delete;
    host& operator=(host const&) = delete;
    virtual ~host();

    /// Adds a line to the trace.
    virtual void log(std::string_view line) = 0;

    /// Lets at least `length` pass on the runtime's clock, without ending the caller's event.
    virtual void block(std::chrono::milliseconds length) = 0;

private:
    host* outer_;
};

/// Runs `chosen` in a fresh isolate, until that exits by itself. Throws if the isolate fails, or
/// exits before the scenario has finished.
///
/// @pre A `host` exists.
template <class Runtime>
void run_scenario(Runtime& runtime, scenario const& chosen) {
    // `run` throws if an entry that has a result never gives it.
    runtime.run([body = chosen.body]() -> asio::awaitable<bool> {
        co_await body();
        co_return true;
    });
}

}  // namespace conformance
