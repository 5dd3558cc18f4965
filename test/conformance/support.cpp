#include "support.hpp"

#include <memory>

namespace conformance {

namespace {

host* current_host = nullptr;

struct as_line {
    std::string operator()(std::string const& line) const { return line; }
    std::string operator()(iso::error_notice const& notice) const {
        return "error: " + notice.what;
    }
    std::string operator()(iso::exit_notice const&) const { return "exit"; }
    std::string operator()(parcel const&) const { return "an unexpected parcel"; }
};

}  // namespace

scenario_list all_scenarios() {
    scenario_list all;
    for (auto const group :
         {lifecycle_scenarios, error_scenarios, port_scenarios, message_scenarios,
          control_scenarios, event_loop_scenarios, zone_scenarios, combination_scenarios,
          stream_scenarios, process_scenarios}) {
        scenario_list const members = group();
        all.insert(all.end(), members.begin(), members.end());
    }
    return all;
}

host::host() noexcept : outer_(std::exchange(current_host, this)) {}

host::~host() {
    current_host = outer_;
}

void log(std::string_view line) {
    current_host->log(line);
}

void block(std::chrono::milliseconds length) {
    current_host->block(length);
}

std::string yes_no(bool answer) {
    return answer ? "yes" : "no";
}

void attempt(std::string const& label, std::function<void()> const& action) {
    try {
        action();
        log(label + ": ok");
    } catch (std::exception const&) {
        log(label + ": refused");
    }
}

void send_each(line_port const& port, std::initializer_list<char const*> lines) {
    for (char const* const line : lines) {
        port.send(line);
    }
}

std::function<void()> logs(std::string line) {
    return [line = std::move(line)] { log(line); };
}

std::function<void()> sends(line_port out, std::string line) {
    return [out = std::move(out), line = std::move(line)] { out.send(line); };
}

std::string text_of(std::exception_ptr const& error) {
    try {
        std::rethrow_exception(error);
    } catch (std::exception const& thrown) {
        return thrown.what();
    }
}

void guarded(line_port const& out, std::function<void()> body) {
    iso::run_guarded(std::move(body), [out](std::exception_ptr const& error) {
        out.send("zone caught " + text_of(error));
    });
}

void post(std::function<void()> action) {
    auto const port = iso::open_port<bool>();
    port.set_handler([port, action = std::move(action)](bool) {
        port.close();
        action();
    });
    port.sender().send(true);
}

steps turn() {
    latch reached;
    reached.open();
    co_await reached.wait();
}

steps inbox::until(std::string_view last) {
    for (;;) {
        auto const message = co_await port_.async_receive();
        std::string const line = std::visit(as_line{}, message);
        log(line);
        if (line == last) {
            co_return;
        }
    }
}

asio::awaitable<parcel> inbox::next_parcel() {
    for (;;) {
        auto const message = co_await port_.async_receive();
        if (auto const* const wanted = std::get_if<parcel>(&message)) {
            co_return *wanted;
        }
        log(std::visit(as_line{}, message));
    }
}

child::child(void (*entry)(out_port), iso::spawn_options options)
    : isolate(iso::spawn(reporting_here(std::move(options)), entry, port())) {}

child::child(steps (*entry)(out_port), iso::spawn_options options)
    : isolate(iso::spawn(reporting_here(std::move(options)), entry, port())) {}

iso::spawn_options child::reporting_here(iso::spawn_options options) const {
    options.on_exit = port();
    options.on_error = port();
    return options;
}

steps child::probe() {
    co_await iso::async_sleep(20ms);
    isolate.ping(port(), "pong");
    co_await until("pong");
}

steps child::join() {
    co_await until("exit");
    close();
}

void worker_main(out_port out) {
    auto const port = iso::open_port<std::string>();
    port.set_handler([port, out](std::string const& command) {
        constexpr std::string_view throw_prefix = "throw ";
        if (command == "stop") {
            port.close();
        } else if (command.starts_with(throw_prefix)) {
            throw failure(command.substr(throw_prefix.size()));
        } else {
            out.send("handled " + command);
        }
    });
    out.send(parcel::of(port.sender()));
}

asio::awaitable<child> spawn_worker(bool errors_are_fatal) {
    child worker(worker_main, {.errors_are_fatal = errors_are_fatal});
    worker.commands = co_await worker.take<line_port>();
    co_return worker;
}

void gate::hold(out_port const& out) {
    gate const made{iso::share(std::make_shared<std::atomic<bool>>(false))};
    out.send(parcel::of(made));
    while (!made.is_open->load()) {
        iso::this_isolate::checkpoint();
        block(1ms);
    }
}

}  // namespace conformance
