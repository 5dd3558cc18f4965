// Isolates in other programs.

#include "support.hpp"

#include <isolates/transport/process.hpp>

#include <sstream>
#include <utility>
#include <vector>

namespace conformance {

namespace {

void uri_child(std::vector<std::string> const& args, line_port out, int payload) {
    std::ostringstream line;
    for (char const* separator = "args: "; std::string const& each : args) {
        line << std::exchange(separator, "|") << each;
    }
    out.send(line.str());
    out.send("payload: " + std::to_string(payload));
    out.send("name: " + iso::this_isolate::handle().name());
}

/// A program is started with arguments and a message. One that is missing fails the spawn, and no
/// listener hears of it.
steps spawn_uri() {
    inbox lines;
    std::vector<std::string> const args{"one", "two words", ""};
    line_port const out = lines.port();
    iso::process_options options{
        .entry = "uri_child", .name = "gamma", .on_exit = lines.port(), .on_error = lines.port()};

    co_await iso::async_spawn_process(options, args, out, 42);
    co_await lines.until("exit");

    try {
        options.program = "./no_such_program";
        co_await iso::async_spawn_process(options, args, out, 42);
        log("missing program: started");
    } catch (boost::system::system_error const&) {
        log("missing program: spawn failed");
    }
    co_await iso::async_sleep(20ms);
    out.send("no notices");
    co_await lines.until("no notices");
    lines.close();
}

}  // namespace

scenario_list process_scenarios() {
    return {{"spawn_uri", spawn_uri}};
}

std::optional<int> run_if_uri_child(int argc, char** argv) {
    return iso::run_if_child(argc, argv, {{"uri_child", uri_child}});
}

}  // namespace conformance
