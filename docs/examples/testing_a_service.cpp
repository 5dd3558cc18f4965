// The code of docs/testing-a-service.md.

#include <isolates/actors/testing/tcp_network.hpp>
#include <isolates/sockets.hpp>
#include <isolates/testing.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include <iostream>
#include <string>

namespace asio = boost::asio;
namespace iso = isolates;

using namespace std::chrono_literals;
using namespace iso::testing;

constexpr auto no_throw = asio::as_tuple(asio::deferred);

// The service

struct take {
    using reply_type = int;
};

struct counter {
    using messages = iso::messages<take>;

    int operator()(take) { return ++last; }

    int last = 0;
};

asio::awaitable<void> serve_client(iso::sockets::socket client, iso::send_port<take> numbers) {
    std::string const line = std::to_string(co_await numbers.async_request(take{})) + '\n';
    co_await asio::async_write(client, asio::buffer(line), no_throw);
}

asio::awaitable<void> serve_tickets(iso::send_port<take> numbers) {
    iso::sockets::acceptor door("0.0.0.0", 7000);
    for (;;) {
        iso::sockets::socket client = co_await door.async_accept();
        iso::spawn(serve_client, std::move(client), numbers);
    }
}

// Its clients

asio::awaitable<int> get_ticket_in_one_read() {
    iso::sockets::socket server = co_await iso::sockets::async_connect("tickets", 7000);
    std::string line(16, ' ');
    co_await server.async_read_some(asio::buffer(line));
    co_return std::stoi(line);
}

asio::awaitable<int> get_ticket() {
    auto server = co_await iso::sockets::async_connect("tickets", 7000, iso::with_timeout(2s));
    std::string line;
    co_await asio::async_read_until(server, asio::dynamic_buffer(line, 16), '\n',
                                    iso::with_timeout(2s));
    co_return std::stoi(line);
}

asio::awaitable<int> get_ticket_with_retries() {
    for (auto pause = 0ms;; pause += 500ms) {
        co_await iso::async_sleep(pause);
        try {
            co_return co_await get_ticket();
        } catch (boost::system::system_error const&) {
            continue;
        }
    }
}

// The tests

void first_ticket(simulation& sim) {
    tcp_network net{sim};
    net.host("tickets", serve_tickets, sim.spawn_actor<counter>(99));
    sim.run_until_idle();

    ISOLATES_REQUIRE(sim.run(get_ticket_in_one_read) == 100);
}

bool gets_a_ticket(simulation& sim) {
    try {
        return sim.run(get_ticket) > 0;
    } catch (boost::system::system_error const&) {
        return false;
    }
}

void crash_and_restart(simulation& sim) {
    tcp_network net{sim};
    net.host("tickets", serve_tickets, sim.spawn_actor<counter>());
    ISOLATES_REQUIRE(sim.run(get_ticket) == 1);

    net.crash("tickets");
    ISOLATES_REQUIRE(!gets_a_ticket(sim));  // It times out, after two virtual seconds.

    net.restart("tickets");
    ISOLATES_REQUIRE(sim.run(get_ticket) == 2);
    ISOLATES_REQUIRE(sim.report() == clean);
}

void tickets_never_repeat(simulation& sim) {
    tcp_network net{sim};
    net.host("tickets", serve_tickets, sim.spawn_actor<counter>());

    auto crashes = sim.faults().allow("crash", 2, [&] { net.restart("tickets", 1s); });
    auto resets = net.allow_resets(1);
    int const first = sim.run(get_ticket_with_retries);
    ISOLATES_REQUIRE(sim.run(get_ticket_with_retries) > first);
}

int main() {
    simulation plain;
    first_ticket(plain);

    exploration const found = explore(first_ticket);
    std::cout << found;

    simulation other;
    crash_and_restart(other);

    exploration const survived = explore({.runs = 200}, tickets_never_repeat);
    std::cout << survived << '\n';
    return found.failed() && survived == passed ? 0 : 1;
}
