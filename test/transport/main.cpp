// Runs the tests, or one of the entries that they start as child processes.

#include "support.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <memory>
#include <vector>

namespace {

using namespace harness;

using line_port = iso::send_port<std::string>;
using line_ports = iso::send_port<line_port>;

/// A node that publishes a `recorder`, until it is stopped.
coroutine server(iso::send_port<server_ready> parent, std::string url, long heartbeat_ms) {
    iso::node node{{.name = "server",
                    .key = test_key,
                    .heartbeat = std::chrono::milliseconds(heartbeat_ms),
                    .patience = 30s}};
    auto const actor = iso::spawn_actor<recorder>();
    node.publish("recorder", actor);
    node.add_state_listener(actor);

    url = co_await node.async_listen(url);
    parent.send(server_ready{url, ::getpid(), actor.isolate()});
    iso::receive_port<int> never;
    co_await never.async_receive();
}

void greet(line_port out, std::string const& whom, int times) {
    for (int i = 0; i < times; ++i) {
        out.send("hello " + whom + " from " + iso::this_isolate::handle().name());
    }
}

/// Answers each line. "throw" throws, "crash" crashes, and "exit" exits.
void serve_lines(line_ports parent, line_port out) {
    iso::this_isolate::on_stop([out] { out.send("stopped"); });
    auto const lines = iso::open_port<std::string>([out](std::string const& line) {
        if (line == "throw") {
            throw std::runtime_error("thrown");
        }
        if (line == "crash") {
            std::raise(SIGKILL);
        }
        if (line == "exit") {
            iso::this_isolate::exit();
        }
        out.send("got " + line);
    });
    parent.send(lines.sender());
}

/// Its own isolate exits at once.
void leave_actor(iso::send_port<iso::actor_ref<recorder>> parent) {
    parent.send(iso::spawn_actor<recorder>());
}

void leave_failing_actor() {
    struct failing {
        using messages = iso::messages<int>;

        void operator()(int) const { throw std::runtime_error("thrown"); }
    };
    iso::spawn_actor<failing>().send(1);
}

void answer(iso::request<doubling> asked) {
    asked.reply(2 * asked.message().number);
}

void do_mischief(mischief what) {
    rlimit const no_core{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGSEGV, SIG_DFL);

    std::vector<std::string> hoard;
    for (bool volatile goes_on = true; goes_on && what != mischief::stay;) {
        if (what == mischief::segfault) {
            std::raise(SIGSEGV);
        } else if (what == mischief::allocate) {
            goes_on = hoard.emplace_back(1 << 20, 'x').size() * hoard.size() < 1 << 30;
        } else if (what == mischief::exit_3) {
            std::_Exit(3);
        } else if (what == mischief::kill_self) {
            std::raise(SIGKILL);
        } else if (what == mischief::raise) {
            throw std::runtime_error("thrown");
        }
    }
}

/// Tells its parent its process id, and begins when that has been heard.
coroutine misbehave(iso::send_port<doubling> parent, mischief what) {
    co_await parent.async_request(doubling{::getpid()});
    stay_alive();
    do_mischief(what);
}

/// Its own isolate exits at once, and leaves one that tells the process id.
void leave_id(iso::send_port<doubling> parent) {
    iso::spawn(misbehave, std::move(parent), mischief::stay);
}

coroutine parent_of_spinners(iso::send_port<doubling> grandparent, long count) {
    co_await grandparent.async_request(doubling{::getpid()});
    iso::process_options const options{.entry = "misbehave"};
    for (long i = 0; i < count; ++i) {
        co_await iso::async_spawn_process(options, grandparent, mischief::spin);
    }
    stay_alive();
}

/// Answers each message, until a negative number has it end as `how` says.
void answer_until_crash(iso::send_port<iso::send_port<numbered, doubling>> parent,
                        iso::send_port<numbered> results, mischief how) {
    struct worker {
        using messages = iso::messages<numbered, doubling>;

        void operator()(numbered const& job) const {
            if (job.number < 0) {
                do_mischief(how);
            }
            results.send(
                numbered{job.number, std::string(job.number % 50 == 0 ? 700'000 : 0, 'x')});
        }

        long operator()(doubling asked) const { return 2 * asked.number; }

        iso::send_port<numbered> results;
        mischief how;
    };
    parent.send(iso::spawn_actor<worker>(results, how).port());
}

/// Runs a shell command that prints the ids of processes, and tells those. The first line that it
/// is sent makes it crash.
void start_helpers(iso::send_port<int> ids, line_ports parent, std::string const& command) {
    // NOLINTNEXTLINE(bugprone-command-processor): the tests have written the command.
    std::FILE* const output = ::popen(command.c_str(), "r");
    for (int id = 0; std::fscanf(output, "%d", &id) == 1 && id != 0;) {
        ids.send(id);
    }
    parent.send(
        iso::open_port<std::string>([](std::string const&) { std::raise(SIGKILL); }).sender());
}

coroutine parent_of_helpers(iso::send_port<int> ids, line_ports parent, std::string command) {
    iso::receive_port<line_port> ports;
    iso::process_options const options{.entry = "start_helpers"};
    co_await iso::async_spawn_process(options, ids, ports.sender(), command);
    line_port const childs = co_await ports.async_receive();
    parent.send(iso::open_port<std::string>([childs](std::string const&) {
                    std::raise(SIGKILL);
                }).sender());
}

void report_surroundings(iso::send_port<surroundings> parent) {
    surroundings found{std::filesystem::current_path()};
    for (char** each = environ; *each != nullptr; ++each) {
        if (std::string_view(*each).starts_with("ISOLATES_")) {
            found.environment.emplace_back(*each);
        }
    }
    std::ranges::sort(found.environment);
    for (int const each : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE}) {
        if (std::signal(each, SIG_DFL) == SIG_IGN) {
            found.ignored_signals.push_back(each);
        }
    }
    parent.send(std::move(found));
}

void report_descriptor(iso::send_port<bool> parent, int number) {
    parent.send(::fcntl(number, F_GETFD) != -1);
}

void report_context(line_port parent) {
    static constexpr iso::context_key<std::string> key{"test.cause"};
    parent.send(key.get() != nullptr ? *key.get() : "none");
}

}  // namespace

int main(int argc, char** argv) {
    iso::runtime_options quiet{.on_diagnostic = [](iso::diagnostic const&) {}};
    if (auto const status = iso::run_if_child(argc, argv,
                                              {{"server", server},
                                               {"greet", greet},
                                               {"serve_lines", serve_lines},
                                               {"leave_actor", leave_actor},
                                               {"leave_id", leave_id},
                                               {"answer", answer},
                                               {"misbehave", misbehave},
                                               {"parent_of_spinners", parent_of_spinners},
                                               {"answer_until_crash", answer_until_crash},
                                               {"start_helpers", start_helpers},
                                               {"parent_of_helpers", parent_of_helpers},
                                               {"report_surroundings", report_surroundings},
                                               {"report_descriptor", report_descriptor},
                                               {"report_context", report_context},
                                               {"leave_failing_actor", leave_failing_actor},
                                               {"take_tree", [](tree const&) {}},
                                               {"take_numbered", [](numbered) {}}},
                                              std::move(quiet))) {
        return *status;
    }
    return doctest::Context(argc, argv).run();
}
