// A telemetry service. Devices send JSON lines over TCP, and get an answer to each.
//
//   telemetry readings.csv          listens on a free port of loopback, and prints it
//   {"hello": "boiler"}             ok
//   {"number": 1, "celsius": 95}    ok 1
//
// SIGTERM or Ctrl-C ends it, after every reading that it has accepted is written.

#include "service.hpp"

#include <boost/asio/signal_set.hpp>
#include <boost/json/src.hpp>

#include <csignal>
#include <fstream>
#include <limits>

namespace telemetry {

/// Stands for a slow database.
class writer {
public:
    using messages = iso::messages<batch>;

    explicit writer(std::string const& path) : file_(path, std::ios::app) {
        file_.exceptions(std::ios::failbit | std::ios::badbit);
        file_.precision(std::numeric_limits<double>::digits10);
    }

    coroutine operator()(batch records) {
        co_await iso::async_sleep(25ms);
        for (auto const& [name, measured] : records) {
            file_ << name << ',' << measured.number << ',' << measured.celsius << '\n';
        }
        file_.flush();
    }

private:
    std::ofstream file_;
};

/// Stands for a paging service that fails two calls in three.
struct flaky_gateway {
    using messages = iso::messages<page>;

    void operator()(iso::request<page> asked) {
        if (++calls % 3 == 0) {
            log("paged");
            asked.reply();
        } else {
            log("the gateway has failed");
            asked.fail(iso::error::disconnected);
        }
    }

    int calls = 0;
};

coroutine serve(std::string path) {
    asio::signal_set signals(iso::this_isolate::executor(), SIGINT, SIGTERM);
    iso::sockets::acceptor door("127.0.0.1", 0);
    std::cout << "listening on " << door.local_endpoint() << '\n' << std::flush;

    service running(std::move(door),
                    iso::spawn_actor<writer>({.name = "writer", .capacity = 2}, path),
                    iso::spawn_actor<flaky_gateway>());
    co_await signals.async_wait(asio::deferred);
    co_await running.drain();
}

}  // namespace telemetry

int main(int argc, char** argv) {
    if (argc != 2) {
        std::cerr << "usage: telemetry FILE\n";
        return 2;
    }

    try {
        // At its end this lets the writer and the pager finish their mail, or else throws.
        isolates::run(telemetry::serve, std::string(argv[1]));
        std::cout << "drained\n";
    } catch (std::exception const& failure) {
        std::cerr << "telemetry: " << failure.what() << '\n';
        return 1;
    }
}
