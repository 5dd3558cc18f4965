// The telemetry sample, whole, in virtual time.
#include "../../samples/telemetry/service.hpp"
#include "heap.hpp"

#include <isolates/actors/testing/tcp_network.hpp>
#include <isolates/testing.hpp>

#include <boost/asio/read.hpp>
#include <boost/json/src.hpp>
#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

namespace simulated_telemetry_test {

using namespace telemetry;
using namespace iso::testing;

using numbers = std::vector<std::int64_t>;

/// What the world around the service has seen.
struct observations {
    struct call {
        std::string device;
        iso::time_point at;
    };

    std::map<std::string, numbers> written;
    std::map<std::string, numbers> accepted;
    std::vector<iso::time_point> batches;
    std::vector<call> calls;
    std::vector<double> paged;
    std::size_t lines_sent = 0;
    iso::time_point gateway_down_until;
};

using observer = iso::shared<observations>;

struct fake_writer {
    using messages = iso::messages<batch>;

    coroutine operator()(batch records) const {
        ISOLATES_REQUIRE(records.size() <= 100);
        seen->batches.push_back(iso::now());
        co_await iso::async_sleep(delay);
        for (record const& each : records) {
            seen->written[each.device].push_back(each.measured.number);
        }
    }

    observer seen;
    std::chrono::milliseconds delay;
};

struct fake_gateway {
    using messages = iso::messages<page>;

    void operator()(iso::request<page> asked) const {
        ISOLATES_REQUIRE(device_name.get() != nullptr);
        seen->calls.push_back({*device_name.get(), iso::now()});
        if (iso::now() < seen->gateway_down_until) {
            asked.fail(iso::error::disconnected);
        } else {
            seen->paged.push_back(asked.message().celsius);
            asked.reply();
        }
    }

    observer seen;
};

struct sigterm {
    using reply_type = void;
};

coroutine serve(iso::send_port<batch> writer, iso::send_port<page> gateway,
                iso::send_port<iso::send_port<sigterm>> started) {
    service running(iso::sockets::acceptor("0.0.0.0", 7000), writer, gateway);
    iso::receive_port<sigterm> signals;
    started.send(signals.sender());
    iso::request<sigterm> asked = co_await signals.async_receive();
    co_await running.drain();
    asked.reply();
}

std::string hello_line(std::string const& name) {
    return R"({"hello": ")" + name + "\"}\n";
}

std::string reading_line(int number, int celsius = 20) {
    return R"({"number": )" + std::to_string(number) + R"(, "celsius": )" +
           std::to_string(celsius) + "}\n";
}

/// Sends `count` readings as fast as the socket takes them, and notes which are accepted.
coroutine flood(std::string name, int count, observer seen) {
    iso::sockets::socket server = co_await iso::sockets::async_connect("server", 7000);
    server.set_option(asio::socket_base::send_buffer_size(4096));

    iso::task sending = iso::launch([&]() -> coroutine {
        for (int number = -1; number < count; ++number, ++seen->lines_sent) {
            std::string const text = number < 0 ? hello_line(name) : reading_line(number);
            auto const [failed, size] =
                co_await asio::async_write(server, asio::buffer(text), no_throw);
            if (failed) {
                co_return;
            }
        }
        server.shutdown(iso::sockets::socket::shutdown_send);
    });

    auto answers = st::lines(server, 100);
    auto const note = [&](std::string const& answer) {
        if (answer.starts_with("ok ")) {
            seen->accepted[name].push_back(std::stoll(answer.substr(3)));
        }
    };
    co_await answers.async_for_each(note, no_throw);
    sending.cancel();
    co_await sending.async_join(no_throw);
}

/// The service on its own machine, with a writer and a gateway.
struct plant {
    explicit plant(simulation& given, std::chrono::milliseconds write_time = 25ms)
        : sim(given), writer(sim.spawn_actor<fake_writer>({.capacity = 2}, seen, write_time)) {
        probe<iso::send_port<sigterm>> started{sim};
        tcp_network(sim).host("server", serve, writer.port(),
                              sim.spawn_actor<fake_gateway>(seen).port(), started.sender());
        signals = started.expect<iso::send_port<sigterm>>();
    }

    iso::sockets::socket connect() {
        return iso::sockets::async_connect(sim, "server", 7000, sim.use_pending()).get();
    }

    /// Sends `text` on a new connection, and gives all that the service answers before it hangs up.
    std::string converse(std::string const& text, bool hangs_up = true) {
        iso::sockets::socket client = connect();
        asio::async_write(client, asio::buffer(text), sim.use_pending()).get();
        if (hangs_up) {
            client.shutdown(iso::sockets::socket::shutdown_send);
        }
        std::string answers;
        auto read = asio::async_read(client, asio::dynamic_buffer(answers), sim.use_pending());
        ISOLATES_REQUIRE(read.error() == asio::error::eof);
        return answers;
    }

    void drain() {
        signals.blocking_request(sigterm{}, 2min);
        sim.advance(1min);
        ISOLATES_REQUIRE(sim.report() == clean);
        ISOLATES_REQUIRE(sim.report().isolates.size() <= 2);  // The two fakes.
    }

    simulation& sim;
    observer seen = iso::share(std::make_shared<observations>());
    iso::actor_ref<fake_writer> writer;
    iso::send_port<sigterm> signals;
};

numbers up_to(std::size_t end) {
    numbers all(end);
    std::iota(all.begin(), all.end(), 0);
    return all;
}

TEST_CASE("telemetry: each line is answered by the device's state, and a repeat is written once") {
    auto const found = explore({.runs = 20}, [](simulation& sim) {
        plant site(sim);
        std::string const answers = site.converse(
            reading_line(0) + hello_line("a.b") + hello_line("pump") + hello_line("pump") + "[\n" +
            std::string(line_limit + 1, ' ') + "\n{\"number\": 1}\n" + reading_line(1));
        ISOLATES_REQUIRE(answers ==
                         "error: say hello first\n"
                         "error: a name has only small letters, digits and hyphens\n"
                         "ok\n"
                         "error: you have said hello\n"
                         "error: not a JSON object\n"
                         "error: too long\n"
                         "error: a reading has an integer 'number' and a numeric 'celsius'\n"
                         "ok 1\n");
        ISOLATES_REQUIRE(site.converse(hello_line("pump") + reading_line(1) + reading_line(2)) ==
                         "ok\nok 1\nok 2\n");
        site.drain();
        ISOLATES_REQUIRE((site.seen->written["pump"] == numbers{1, 2}));
    });
    CHECK(found == passed);
}

TEST_CASE("telemetry: a silent device is dropped, sooner if it has not said hello") {
    simulation sim;
    plant site(sim);
    CHECK(site.converse("\n", false) == "error: not a JSON object\n");
    CHECK((sim.now() - iso::time_point()) / 1s == 10);
    CHECK(site.converse(hello_line("pump"), false) == "ok\n");
    CHECK((sim.now() - iso::time_point()) / 1s == 310);
    site.drain();
}

TEST_CASE("telemetry: a stalled writer stops the socket, memory stays flat, and nothing is lost") {
    constexpr std::size_t count = 3000;
    simulation sim;
    plant site(sim, 0ms);
    sim.faults().freeze(site.writer.isolate(), 1h);
    sim.spawn(flood, std::string("pump"), int{count}, site.seen);

    sim.advance(10s);
    std::size_t const sent = site.seen->lines_sent;
    std::size_t const memory = heap::bytes_in_use();
    CHECK(site.seen->accepted["pump"].size() <= 500);  // The port, two steps and the writer's mail.
    CHECK(sent < 1000);

    sim.advance(59min);
    CHECK(site.seen->lines_sent == sent);
    CHECK(heap::bytes_in_use() <= memory + 4096);

    sim.advance(2min);
    site.drain();
    CHECK(site.seen->accepted["pump"] == up_to(count));
    CHECK(site.seen->written["pump"] == up_to(count));

    // Those that waited for the writer come at once. The others keep to the throttle.
    auto const& batches = site.seen->batches;
    REQUIRE(batches.size() >= count / 100);
    for (std::size_t i = 3; i + 5 < batches.size(); ++i) {
        CHECK(batches[i + 5] - batches[i] >= 100ms);
    }
}

TEST_CASE("telemetry: overheating pages once, and a breaker spares the gateway while it is down") {
    auto const found = explore({.runs = 20, .stall = 10ms}, [](simulation& sim) {
        plant site(sim);
        site.seen->gateway_down_until = sim.now() + 3s;
        site.converse(hello_line("boiler") + reading_line(0, 95) + reading_line(1, 99) +
                      reading_line(2, 85) + reading_line(3, 96) + reading_line(4, 70) +
                      reading_line(5, 91));

        sim.advance(1s);
        ISOLATES_REQUIRE(site.seen->written["boiler"] == up_to(6));
        site.drain();
        ISOLATES_REQUIRE((site.seen->paged == std::vector<double>{95, 91}));

        // Three failures open it. The last call is for the second alarm, and finds it closed.
        auto const& calls = site.seen->calls;
        ISOLATES_REQUIRE(calls.size() >= 5);
        for (std::size_t i = 1; i < calls.size(); ++i) {
            bool const is_trial = i >= 3 && i + 1 < calls.size();
            ISOLATES_REQUIRE((calls[i].at - calls[i - 1].at >= 1s) == is_trial);
            ISOLATES_REQUIRE(calls[i].device == "boiler");
        }
    });
    CHECK(found == passed);
}

TEST_CASE("telemetry: a drain at any moment writes just what was accepted") {
    auto const found = explore({.runs = 24}, [](simulation& sim) {
        plant site(sim);
        for (char const* const name : {"boiler", "pump"}) {
            sim.spawn(flood, std::string(name), 40, site.seen);
        }
        while (site.seen->accepted.size() < 2) {
            sim.step() ? void() : sim.advance(50us);
        }
        site.drain();
        ISOLATES_REQUIRE(site.seen->written == site.seen->accepted);
    });
    CHECK(found == passed);
}

TEST_CASE("telemetry: a drain empties every stage that a slow writer has filled") {
    simulation sim;
    plant site(sim, 1s);
    sim.spawn(flood, std::string("pump"), 100'000, site.seen);
    sim.advance(1500ms);
    CHECK(site.seen->accepted["pump"].size() >= site.seen->written["pump"].size() + 500);

    site.drain();
    CHECK(site.seen->written == site.seen->accepted);
    CHECK(site.seen->written["pump"] == up_to(site.seen->written["pump"].size()));
}

TEST_CASE("telemetry: what was accepted before a connection broke is written") {
    auto const found = explore({.runs = 24}, [](simulation& sim) {
        plant site(sim);
        {
            auto const window = tcp_network(sim).allow_resets(1);
            sim.spawn(flood, std::string("pump"), 10, site.seen);
            sim.advance(1s);
        }
        site.drain();
        ISOLATES_REQUIRE(
            std::ranges::includes(site.seen->written["pump"], site.seen->accepted["pump"]));
    });
    CHECK(found == passed);
}

}  // namespace simulated_telemetry_test
