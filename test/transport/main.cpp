// Runs the tests, or one of the entries that they start as child processes.

#include "support.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <csignal>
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

void report_descriptor(iso::send_port<bool> parent, int number) {
    parent.send(::fcntl(number, F_GETFD) != -1);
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
                                               {"report_descriptor", report_descriptor},
                                               {"leave_failing_actor", leave_failing_actor},
                                               {"take_tree", [](tree const&) {}},
                                               {"take_numbered", [](numbered) {}}},
                                              std::move(quiet))) {
        return *status;
    }
    return doctest::Context(argc, argv).run();
}
