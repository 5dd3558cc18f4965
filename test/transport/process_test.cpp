#include "support.hpp"

#include <isolates/inspection.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <vector>

namespace {

using namespace harness;

using line_port = iso::send_port<std::string>;
using line_ports = iso::send_port<line_port>;
using iso::exit_reason;

/// No test leaves a child, a zombie or a descriptor behind.
struct parent_world {
    ~parent_world() {
        CHECK(::waitpid(-1, nullptr, WNOHANG) == -1);
        CHECK(open_descriptors() == descriptors);
    }

    template <class Entry>
    void run(Entry entry, std::size_t threads = 2) {
        iso::runtime rt(
            {.threads = threads,
             .max_threads = threads,
             .grace = 60s,
             .on_diagnostic = [this](iso::diagnostic const& said) { diagnostics.add(said.text); }});
        rt.run(std::move(entry));
        for (iso::killed_isolate const& each : rt.shutdown().killed) {
            FAIL_CHECK("the shutdown lost work of \"" << each.name << "\": " << each.why);
        }
    }

    std::ptrdiff_t descriptors = open_descriptors();
    journal diagnostics;
};

/// A child that runs "serve_lines".
struct line_server {
    coroutine start() {
        options.entry = "serve_lines";
        handle = co_await iso::async_spawn_process(options, ports.sender(), lines.sender());
        if (!options.paused) {
            co_await await_port();
        }
    }

    coroutine await_port() { port = co_await ports.async_receive(); }

    iso::process_options options;
    iso::receive_port<line_port> ports;
    iso::receive_port<std::string> lines;
    iso::isolate handle;
    line_port port;
};

/// Answers a child that has told its process id, and returns that.
asio::awaitable<int> hear_id(iso::receive_port<doubling>& ids) {
    iso::request<doubling> told = co_await ids.async_receive();
    told.reply(0);
    co_return static_cast<int>(told.message().number);
}

asio::awaitable<iso::exit_notice> end_of(mischief what, iso::send_port<iso::error_notice> on_error,
                                         std::size_t memory_limit = 0) {
    iso::receive_port<doubling> ids;
    iso::process_options const options{
        .entry = "misbehave", .on_error = std::move(on_error), .memory_limit = memory_limit};
    iso::isolate const child = co_await iso::async_spawn_process(options, ids.sender(), what);
    co_await hear_id(ids);
    co_return co_await child.async_join();
}

template <class... Args>
asio::awaitable<error_code> failure_of(iso::process_options const& options, Args... args) {
    auto const [failure, child] = co_await iso::async_spawn_process(options, args..., no_throw);
    CHECK_FALSE(child);
    co_return failure;
}

/// A child that has started other processes. Each would end by itself after two minutes.
struct child_with_helpers {
    static constexpr char const* in_its_group =
        "sleep 120 >&- & echo $!; (sleep 120 >&- & echo $!); echo $$ 0; exec sleep 120";

    /// One has its own session, and one has lost its parent besides.
    static constexpr char const* daemons =
        "setsid sh -c 'echo $$; exec sleep 120 >&-' | head -1 & "
        "(setsid sh -c 'echo $$; exec sleep 120 >&-' &) | head -1; exec >&-; wait";

    ~child_with_helpers() {
        for (pollfd const& each : ends) {
            ::syscall(SYS_pidfd_send_signal, each.fd, SIGKILL, nullptr, 0);
            ::close(each.fd);
        }
    }

    coroutine start(std::string command, std::size_t count) {
        iso::receive_port<int> ids;
        iso::receive_port<line_port> ports;
        options.on_error = errors.sender();
        handle = co_await iso::async_spawn_process(options, ids.sender(), ports.sender(), command);
        while (ends.size() < count) {
            int const id = co_await ids.async_receive();
            ends.push_back({static_cast<int>(::syscall(SYS_pidfd_open, id, 0)), POLLIN, 0});
            REQUIRE(ends.back().fd >= 0);
        }
        crash = co_await ports.async_receive();
    }

    bool have_all_ended(int patience_ms = 30'000) {
        return std::ranges::all_of(
            ends, [&](pollfd& each) { return ::poll(&each, 1, patience_ms) == 1; });
    }

    iso::process_options options{.entry = "start_helpers"};
    iso::receive_port<iso::error_notice> errors;
    iso::isolate handle;
    line_port crash;
    std::vector<pollfd> ends;
};

/// A folder with a script that runs this program as a child of its own.
struct wrapper_script {
    wrapper_script() {
        namespace fs = std::filesystem;
        fs::create_directories(folder);
        std::ofstream(path) << "#!/bin/sh\n'" << fs::read_symlink("/proc/self/exe").string()
                            << "' \"$@\"\nexit $?\n";
        fs::permissions(path, fs::perms::owner_all);
    }

    ~wrapper_script() { std::filesystem::remove_all(folder); }

    std::string const folder = std::filesystem::canonical(std::filesystem::temp_directory_path()) /
                               ("isolates-wrapper-" + std::to_string(::getpid()));
    std::string const path = folder + "/wrapper";
};

asio::awaitable<surroundings> surroundings_with(iso::process_options& options) {
    iso::receive_port<surroundings> reports;
    options.entry = "report_surroundings";
    co_await iso::async_spawn_process(options, reports.sender());
    co_return co_await reports.async_receive();
}

}  // namespace

TEST_CASE_FIXTURE(parent_world, "all that a child has sent comes before its exit notice") {
    run([]() -> coroutine {
        constexpr int times = 20'000;
        iso::receive_port<std::string, iso::exit_notice> inbox;
        iso::process_options const options{
            .entry = "greet", .name = "kid", .on_exit = inbox.sender()};
        iso::isolate const child =
            co_await iso::async_spawn_process(options, line_port(inbox.sender()), "you", times);
        CHECK(child.name() == "kid");

        // Nobody reads the port meanwhile.
        iso::exit_notice const notice = co_await child.async_join();
        CHECK(notice == iso::exit_notice{child.id(), exit_reason::normal});
        int greetings = 0;
        for (auto next = co_await inbox.async_receive(); next.index() == 0;
             next = co_await inbox.async_receive()) {
            greetings += std::get<0>(next) == "hello you from kid" ? 1 : 0;
        }
        CHECK(greetings == times);
    });
    CHECK(diagnostics.text() == "");
}

TEST_CASE_FIXTURE(parent_world, "an inspection tells a child from its link") {
    run([]() -> coroutine {
        line_server server;
        co_await server.start();
        iso::isolate const child = server.handle;

        // Only one that is parked, or has answered, tells what holds it.
        iso::isolate_info seen;
        while (std::ranges::count(seen.held_by, "its process") == 0) {
            co_await settle();
            seen = iso::inspect({.id = child.id()}).isolates.at(0);
        }
        CHECK(seen.type == "process");
        CHECK(!seen.is_internal);
        CHECK(iso::inspect({.search = "link"}).isolates.at(0).is_internal);

        child.kill(iso::priority::immediate);
        co_await child.async_join();
    });
}

TEST_CASE_FIXTURE(parent_world, "a spawn that fails says why, and sends no notice") {
    run([]() -> coroutine {
        journal const notices;
        auto const listener = iso::open_port<iso::exit_notice, iso::error_notice>(
            [notices](auto const&) { notices.add("notice"); });
        iso::process_options options{.on_exit = listener.sender(), .on_error = listener.sender()};

        options.entry = "nonesuch";
        CHECK(co_await failure_of(options) == iso::transport_error::unknown_entry);

        options.entry = "greet";
        CHECK(co_await failure_of(options) == iso::transport_error::bad_arguments);
        CHECK(co_await failure_of(options, line_port(), 1, 2) ==
              iso::transport_error::bad_arguments);
        options.entry = "take_numbered";
        CHECK(co_await failure_of(options, doubling{1}) == iso::transport_error::bad_arguments);

        options.program = "/no/such/program";
        CHECK(co_await failure_of(options) == boost::system::errc::no_such_file_or_directory);
        options.program = "/";
        CHECK(co_await failure_of(options) == boost::system::errc::permission_denied);
        options.program = "true";
        CHECK(co_await failure_of(options) == iso::transport_error::not_a_child);

        co_await settle();
        CHECK(notices.text() == "");
        listener.close();
    });
    CHECK(diagnostics.text() == "");
}

TEST_CASE_FIXTURE(parent_world, "a child's end is its own, and the notice says what it was") {
    run([]() -> coroutine {
        iso::receive_port<iso::error_notice> errors;
        std::size_t memory_limit = 0;
        auto const check = [&](mischief what, char const* cause) -> coroutine {
            iso::exit_notice const notice = co_await end_of(what, errors.sender(), memory_limit);
            CHECK(notice.reason == exit_reason::error);
            CHECK(notice.detail == cause);
            iso::error_notice const error = co_await errors.async_receive();
            CHECK(error.what == cause);
            CHECK(error.id == notice.id);
        };

        co_await check(mischief::segfault, "the process was ended by signal 11 (SIGSEGV)");
        co_await check(mischief::raise, "thrown");
        co_await check(mischief::exit_3, "the process exited with status 3");
        if (!is_sanitized) {
            memory_limit = 50'000'000;
            co_await check(mischief::allocate,
                           "the process went past its memory limit of 50000000 bytes");
        }
    });
    CHECK(diagnostics.text() == "");
}

TEST_CASE_FIXTURE(parent_world, "a crash that nobody listens for is a diagnostic") {
    run([]() -> coroutine { co_await end_of(mischief::segfault, {}); });
    CHECK(diagnostics.text().ends_with("signal 11 (SIGSEGV)"));
}

TEST_CASE_FIXTURE(parent_world, "an immediate kill ends a child that spins, or is frozen") {
    run([]() -> coroutine {
        for (bool const freezes : {false, true}) {
            iso::receive_port<doubling> ids;
            iso::process_options const options{.entry = "misbehave"};
            iso::isolate const child =
                co_await iso::async_spawn_process(options, ids.sender(), mischief::spin);
            int const id = co_await hear_id(ids);
            if (freezes) {
                ::kill(id, SIGSTOP);
            }

            iso::isolate(child.control_port()).kill(iso::priority::immediate);
            child.kill(iso::priority::immediate);
            CHECK((co_await child.async_join()).reason == exit_reason::killed);
            CHECK(::kill(id, 0) == -1);
        }
    });
}

TEST_CASE_FIXTURE(parent_world,
                  "what a child has sent before its crash arrives, whatever the crash") {
    run([]() -> coroutine {
        constexpr long jobs = 500;
        for (mischief const how : {mischief::segfault, mischief::kill_self, mischief::exit_3}) {
            auto const results = iso::spawn_actor<recorder>();
            iso::receive_port<iso::send_port<numbered, doubling>> ports;
            iso::receive_port<iso::error_notice> errors;
            iso::process_options const options{.entry = "answer_until_crash",
                                               .on_error = errors.sender()};
            iso::isolate const child = co_await iso::async_spawn_process(
                options, ports.sender(), iso::send_port<numbered>(results), how);
            auto const port = co_await ports.async_receive();

            for (long number = 1; number <= jobs; ++number) {
                port.send(numbered{number});
            }
            iso::receive_port<long> replies;
            port.async_request(doubling{21},
                               [to = replies.sender()](error_code, long reply) { to.send(reply); });
            port.send(numbered{-1});

            CHECK((co_await child.async_join()).reason == exit_reason::error);
            CHECK(co_await replies.async_receive() == 42);
            record const seen = co_await results.async_request(tally{});
            CHECK(seen.count == jobs);
            CHECK(seen.faults == 0);
        }
    });
}

TEST_CASE_FIXTURE(parent_world, "a kill ends all that a child has started, also behind a script") {
    wrapper_script const wrapper;
    run([&]() -> coroutine {
        for (std::string const& program : {std::string(), wrapper.path}) {
            for (auto const when : {iso::priority::immediate, iso::priority::before_next_event}) {
                child_with_helpers plain;
                child_with_helpers sly;
                plain.options.program = sly.options.program = program;
                co_await plain.start(child_with_helpers::in_its_group, 3);
                co_await sly.start(child_with_helpers::daemons, 2);

                plain.handle.kill(when);
                CHECK((co_await plain.handle.async_join()).reason == exit_reason::killed);
                CHECK(plain.have_all_ended());
                CHECK_FALSE(sly.have_all_ended(0));

                sly.handle.kill(when);
                CHECK((co_await sly.handle.async_join()).reason == exit_reason::killed);
                CHECK(sly.have_all_ended());
            }
        }
    });
}

TEST_CASE_FIXTURE(parent_world, "what a child has started ends with its crash, or its parent's") {
    run([]() -> coroutine {
        child_with_helpers orphaned;
        orphaned.options.entry = "parent_of_helpers";
        co_await orphaned.start(child_with_helpers::daemons, 2);
        orphaned.crash.send("now");
        co_await orphaned.handle.async_join();
        CHECK(orphaned.have_all_ended());

        // On a terminal, a child has no group of its own.
        if (!std::ifstream("/dev/tty")) {
            child_with_helpers crashed;
            co_await crashed.start(child_with_helpers::in_its_group, 3);
            crashed.crash.send("now");
            co_await crashed.handle.async_join();
            CHECK(crashed.have_all_ended());
        }
    });
}

TEST_CASE_FIXTURE(parent_world, "a child that is stopped leaves what it has started alone") {
    run([]() -> coroutine {
        child_with_helpers child;
        co_await child.start(child_with_helpers::in_its_group, 3);
        child.handle.stop();
        CHECK((co_await child.handle.async_join()).reason == exit_reason::normal);
        CHECK(::poll(child.ends.data(), child.ends.size(), 0) == 0);
    });
}

TEST_CASE_FIXTURE(parent_world, "a child ignores the signals that its parent was told to ignore") {
    std::vector<std::pair<int, void (*)(int)>> before;
    for (int const each : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE}) {
        before.emplace_back(each, std::signal(each, each == SIGQUIT ? SIG_DFL : SIG_IGN));
    }
    run([]() -> coroutine {
        iso::process_options options;
        surroundings const found = co_await surroundings_with(options);
        CHECK(found.ignored_signals == std::vector{SIGHUP, SIGINT});
    });
    for (auto const& [number, handler] : before) {
        std::signal(number, handler);
    }
}

TEST_CASE_FIXTURE(parent_world, "a child gets the environment and the directory that it is given") {
    wrapper_script const wrapper;
    for (char const* const name : {"ISOLATES_TEST_A", "ISOLATES_TEST_B", "ISOLATES_TEST_C"}) {
        ::setenv(name, "inherited", 1);
    }
    run([&]() -> coroutine {
        iso::process_options options;
        options.environment = {
            {"ISOLATES_TEST_A", "a=b"}, {"ISOLATES_TEST_B", std::nullopt}, {"ISOLATES_TEST_D", ""}};
        options.working_directory = wrapper.folder;
        surroundings found = co_await surroundings_with(options);
        std::erase_if(found.environment, [](std::string const& each) {
            return !each.starts_with("ISOLATES_TEST_") || each.find('=') != 15;
        });
        std::vector<std::string> const expected{"ISOLATES_TEST_A=a=b", "ISOLATES_TEST_C=inherited",
                                                "ISOLATES_TEST_D="};
        CHECK(found.environment == expected);
        CHECK(found.directory == wrapper.folder);

        options.program = "./" + std::filesystem::relative(wrapper.path).string();
        options.working_directory = "/usr/include";
        CHECK((co_await surroundings_with(options)).directory == "/usr/include");

        options.working_directory = wrapper.folder + "/missing";
        CHECK(co_await failure_of(options) == boost::system::errc::no_such_file_or_directory);
        for (char const* const name : {"", "A=B", "ISOLATES_CHILD"}) {
            options.environment = {{name, "value"}};
            CHECK_THROWS_AS(static_cast<void>(iso::async_spawn_process(options)), iso::usage_error);
        }
    });
}

TEST_CASE_FIXTURE(parent_world, "a child is paused, pinged and killed as any isolate is") {
    run([]() -> coroutine {
        line_server child;
        child.options.paused = true;
        co_await child.start();
        child.handle.ping(child.lines.sender(), "pong");
        CHECK(co_await child.lines.async_receive() == "pong");
        child.handle.resume(*child.handle.pause_capability());
        co_await child.await_port();

        auto const first = child.handle.pause();
        auto const second = child.handle.pause();
        child.port.send("a");
        child.handle.resume(first);
        iso::isolate(child.handle.control_port()).resume(second);
        child.handle.ping(child.lines.sender(), "still paused");
        CHECK(co_await child.lines.async_receive() == "still paused");
        child.handle.resume(second);
        CHECK(co_await child.lines.async_receive() == "got a");

        child.handle.kill();
        CHECK((co_await child.handle.async_join()).reason == exit_reason::killed);
        CHECK(child.port.try_send("late") == iso::error::closed);
    });
    CHECK(diagnostics.text() == "");
}

TEST_CASE_FIXTURE(parent_world, "a child whose errors are not fatal reports them and goes on") {
    run([]() -> coroutine {
        iso::receive_port<iso::error_notice> errors;
        line_server child;
        child.options = {.errors_are_fatal = false, .on_error = errors.sender()};
        co_await child.start();

        child.port.send("throw");
        child.port.send("a");
        CHECK((co_await errors.async_receive()).what == "thrown");
        CHECK(co_await child.lines.async_receive() == "got a");

        child.handle.set_errors_fatal(true);
        child.port.send("throw");
        CHECK((co_await errors.async_receive()).what == "thrown");
        iso::exit_notice const notice = co_await child.handle.async_join();
        CHECK(notice == iso::exit_notice{child.handle.id(), exit_reason::error, "thrown"});
    });
    CHECK(diagnostics.text() == "");
}

TEST_CASE_FIXTURE(parent_world, "a stop lets a child finish its mail and run on_stop") {
    run([]() -> coroutine {
        line_server child;
        co_await child.start();
        child.port.send("a");
        child.handle.stop();
        CHECK(co_await child.lines.async_receive() == "got a");
        CHECK(co_await child.lines.async_receive() == "stopped");
        CHECK((co_await child.handle.async_join()).reason == exit_reason::normal);
    });
    CHECK(diagnostics.text() == "");
}

TEST_CASE_FIXTURE(parent_world, "a shutdown stops a child after its mail, even a paused one") {
    journal const heard;
    run([heard]() -> coroutine {
        iso::receive_port<line_port> ports;
        iso::receive_port<line_port> outs;
        iso::spawn(
            [](journal log, iso::send_port<line_port> root) {
                auto const lines =
                    iso::open_port<std::string>([log](std::string const& line) { log.add(line); });
                root.send(lines.sender());
            },
            heard, outs.sender());

        iso::process_options const options{.entry = "serve_lines"};
        line_port const out = co_await outs.async_receive();
        iso::isolate const child = co_await iso::async_spawn_process(options, ports.sender(), out);
        line_port const port = co_await ports.async_receive();
        child.pause();
        port.send("a");
    });
    CHECK(heard.text() == "got a stopped");
    CHECK(diagnostics.text() == "");
}

TEST_CASE_FIXTURE(parent_world, "a child lives for as long as any of its isolates does") {
    run([]() -> coroutine {
        iso::receive_port<iso::actor_ref<recorder>> actors;
        iso::process_options const options{.entry = "leave_actor"};
        iso::isolate const child = co_await iso::async_spawn_process(options, actors.sender());
        iso::actor_ref<recorder> actor = co_await actors.async_receive();
        CHECK(co_await actor.async_request(doubling{21}) == 42);
        co_await served(child);

        actor = {};
        CHECK((co_await child.async_join()).reason == exit_reason::normal);
    });
    CHECK(diagnostics.text() == "");
}

TEST_CASE_FIXTURE(parent_world,
                  "a child whose entry has exited answers pings itself, and outlives SIGTERM") {
    run([]() -> coroutine {
        iso::receive_port<doubling> ids;
        iso::process_options const options{.entry = "leave_id"};
        iso::isolate const child = co_await iso::async_spawn_process(options, ids.sender());
        int const id = co_await hear_id(ids);
        ::kill(id, SIGINT);
        ::kill(id, SIGTERM);
        iso::receive_port<int> pongs;
        for (int i = 0; i < 20; ++i) {
            child.ping(pongs.sender(), 0,
                       i % 2 == 0 ? iso::priority::before_next_event : iso::priority::immediate);
            co_await pongs.async_receive();
        }

        siginfo_t stopped{};
        ::kill(id, SIGSTOP);
        REQUIRE(::waitid(P_PID, static_cast<id_t>(id), &stopped, WSTOPPED) == 0);
        child.ping(pongs.sender(), 0);
        auto const [failure, pong] =
            co_await pongs.async_receive(iso::with_timeout(50ms, no_throw));
        CHECK(failure == iso::error::timed_out);
        ::kill(id, SIGCONT);
        co_await pongs.async_receive();

        child.kill();
        CHECK((co_await child.async_join()).reason == exit_reason::killed);
    });
}

TEST_CASE_FIXTURE(parent_world, "a request can be an argument, and is answered by the child") {
    run([]() -> coroutine {
        auto const port = iso::open_port<doubling>([](iso::request<doubling> asked) -> coroutine {
            iso::process_options const options{.entry = "answer"};
            co_await iso::async_spawn_process(options, std::move(asked));
        });
        CHECK(co_await port.sender().async_request(doubling{4}) == 8);
        port.close();
    });
}

TEST_CASE_FIXTURE(parent_world, "a supervisor restarts a child that crashes, under one handle") {
    run([]() -> coroutine {
        iso::supervisor const keeper = iso::spawn_supervisor({.max_restarts = 100});
        line_server child;
        iso::process_options const options{.entry = "serve_lines"};
        child.handle = co_await keeper.async_spawn_process(options, child.ports.sender(),
                                                           child.lines.sender());
        iso::receive_port<iso::restart_notice> restarts;
        child.handle.add_restart_listener(restarts.sender());
        co_await child.await_port();

        for (char const* const way : {"crash", "throw", "crash"}) {
            child.port.send(way);
            CHECK((co_await restarts.async_receive()).cause.reason == exit_reason::error);
            CHECK(child.port.try_send("stale") == iso::error::closed);
            co_await child.await_port();
            child.port.send("a");
            CHECK(co_await child.lines.async_receive() == "got a");
        }

        iso::process_options const wrong{.entry = "nonesuch"};
        auto const [failure, none] = co_await keeper.async_spawn_process(wrong, no_throw);
        CHECK(failure == iso::transport_error::unknown_entry);

        CHECK((co_await keeper.async_shutdown(30s)).killed.empty());
        CHECK(co_await child.lines.async_receive() == "stopped");
    });
    CHECK(diagnostics.text().find("signal 9 (SIGKILL)") != std::string::npos);
    CHECK(diagnostics.text().find("uncaught") == std::string::npos);
}

TEST_CASE_FIXTURE(parent_world, "a child takes the limits that its parent has set") {
    run([]() -> coroutine {
        iso::process_options options{.entry = "take_tree"};
        tree deep;
        for (int level = 0; level < 80; ++level) {
            deep = tree{{deep}};
        }
        CHECK(co_await failure_of(options, deep) == iso::error::too_large);

        options.limits.nesting = 200;
        iso::isolate const child = co_await iso::async_spawn_process(options, deep);
        CHECK((co_await child.async_join()).reason == exit_reason::normal);
    });
}

TEST_CASE_FIXTURE(parent_world, "a cancelled spawn leaves no process") {
    run(
        []() -> coroutine {
            line_server child;
            iso::process_options const options{.entry = "serve_lines"};
            asio::cancellation_signal cancel;
            iso::receive_port<error_code> outcomes;
            iso::async_spawn_process(
                options, child.ports.sender(), child.lines.sender(),
                asio::bind_cancellation_slot(cancel.slot(), [&](error_code failure, iso::isolate) {
                    outcomes.sender().send(failure);
                }));
            cancel.emit(asio::cancellation_type::terminal);
            CHECK(co_await outcomes.async_receive() == aborted);
        },
        1);  // So the spawn can't be quicker than the cancellation.
}

TEST_CASE_FIXTURE(parent_world, "a child inherits no descriptor of its parent's") {
    constexpr int number = 200;
    REQUIRE(::dup2(STDERR_FILENO, number) == number);
    run([&]() -> coroutine {
        iso::receive_port<bool> answers;
        iso::process_options const options{.entry = "report_descriptor"};
        co_await iso::async_spawn_process(options, answers.sender(), number);
        CHECK_FALSE(co_await answers.async_receive());
    });
    ::close(number);
}

TEST_CASE_FIXTURE(parent_world, "busy children end with a parent that is killed outright") {
    run([]() -> coroutine {
        long const children = ::faults::scaled(10, 3);
        int const patience_ms = children == 10 ? 2'000 : 60'000;  // Only the stress run is timed.
        for (long round = ::faults::scaled(20); round > 0; --round) {
            iso::receive_port<doubling> ids;
            iso::receive_port<iso::error_notice> errors;
            iso::process_options const options{.entry = "parent_of_spinners",
                                               .on_error = errors.sender()};
            iso::isolate const parent =
                co_await iso::async_spawn_process(options, ids.sender(), children);
            int const parents_id = co_await hear_id(ids);

            std::vector<pollfd> ends;
            for (long i = 0; i < children; ++i) {
                int const id = co_await hear_id(ids);
                ends.push_back({static_cast<int>(::syscall(SYS_pidfd_open, id, 0)), POLLIN, 0});
            }
            ::kill(parents_id, SIGKILL);

            for (pollfd& each : ends) {
                CHECK(::poll(&each, 1, patience_ms) == 1);
                ::close(each.fd);
            }
            CHECK((co_await parent.async_join()).detail ==
                  "the process was ended by signal 9 (SIGKILL)");
        }
    });
}

TEST_CASE_FIXTURE(parent_world, "destroying a runtime whose context nobody runs reaps its child") {
    asio::io_context context;
    iso::runtime rt(context, {.on_diagnostic = [](iso::diagnostic const&) {}});
    iso::isolate child;
    iso::async_spawn_process(rt, {.entry = "serve_lines", .paused = true}, line_ports(),
                             line_port(),
                             [&](error_code, iso::isolate started) { child = std::move(started); });
    while (!child) {
        context.run_one();
    }
    CHECK(::waitpid(-1, nullptr, WNOHANG) == 0);
}

TEST_CASE_FIXTURE(parent_world, "the failure of an actor that an entry has left is the child's") {
    run([]() -> coroutine {
        iso::process_options const options{.entry = "leave_failing_actor"};
        iso::isolate const child = co_await iso::async_spawn_process(options);
        iso::exit_notice const notice = co_await child.async_join();
        CHECK(notice.reason == exit_reason::error);
        CHECK(notice.detail.ends_with("thrown"));
    });
}

TEST_CASE_FIXTURE(parent_world, "a crash is an error also to a parent that ignores SIGCHLD") {
    auto const before = std::signal(SIGCHLD, SIG_IGN);
    run([]() -> coroutine {
        CHECK((co_await end_of(mischief::segfault, {})).reason == exit_reason::error);

        iso::process_options const options{.entry = "take_numbered"};
        numbered const argument;
        iso::isolate const child = co_await iso::async_spawn_process(options, argument);
        CHECK((co_await child.async_join()).reason == exit_reason::normal);
    });
    std::signal(SIGCHLD, before);
}

TEST_CASE_FIXTURE(parent_world, "many children come and go at once") {
    run([]() -> coroutine {
        auto const spawn_many = []() -> coroutine {
            iso::process_options const options{.entry = "take_numbered"};
            numbered const argument;
            for (long left = ::faults::scaled(1'000, 200); left > 0; --left) {
                iso::isolate const child = co_await iso::async_spawn_process(options, argument);
                CHECK((co_await child.async_join()).reason == exit_reason::normal);
            }
        };
        co_await (spawn_many() && spawn_many() && spawn_many() && spawn_many());

        iso::process_options const tiny{.memory_limit = 512};
        CHECK_THROWS_AS(static_cast<void>(iso::async_spawn_process(tiny)), iso::usage_error);
    });
    CHECK(diagnostics.text() == "");
}

TEST_CASE_FIXTURE(parent_world, "a child's entry has the named context values of its spawn") {
    run([]() -> coroutine {
        static constexpr iso::context_key<std::string> key{"test.cause"};
        auto const guard = key.scoped("the spawn");

        iso::receive_port<std::string> lines;
        iso::process_options const options{.entry = "report_context"};
        iso::isolate const child = co_await iso::async_spawn_process(options, lines.sender());
        CHECK(co_await lines.async_receive() == "the spawn");
        co_await child.async_join();
    });
}
