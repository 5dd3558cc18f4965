// Simulated machines, and the faults of their sockets.
#include "both.hpp"

#include <isolates/actors/testing/tcp_network.hpp>
#include <isolates/sockets.hpp>

#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <set>

namespace hosts_test {
namespace {

using namespace harness;
using namespace iso::testing;
using iso::sockets::acceptor;
using iso::sockets::async_connect;
using iso::sockets::socket;

coroutine echo(socket peer) {
    std::array<char, 512> room{};
    for (;;) {
        auto const [failed, size] = co_await peer.async_read_some(asio::buffer(room), no_throw);
        if (failed) {
            co_return;
        }
        co_await asio::async_write(peer, asio::buffer(room, size), no_throw);
    }
}

coroutine echo_server(std::string address) {
    acceptor door(address, 7);
    for (;;) {
        socket peer = co_await door.async_accept();
        iso::spawn(echo, std::move(peer));
    }
}

/// A server on "db", and the test as its client.
struct echoing {
    explicit echoing(simulation& given) : sim(given) {
        net.host("db", echo_server, "0.0.0.0");
        sim.run_until_idle();
        client = connect("db").get();
    }

    pending<socket> connect(std::string host) {
        return async_connect(sim, std::move(host), 7, sim.use_pending());
    }

    pending<std::size_t> write(std::string_view text) {
        return asio::async_write(client, asio::buffer(text), sim.use_pending());
    }

    pending<std::size_t> read() {
        return client.async_read_some(asio::buffer(room), sim.use_pending());
    }

    simulation& sim;
    tcp_network net{sim};
    std::array<char, 16> room{};
    socket client;
};

struct own_simulation {
    simulation owned;
};

struct echo_fixture : own_simulation, echoing {
    echo_fixture() : echoing(owned) {}
};

TEST_CASE_FIXTURE(echo_fixture, "each host has its own address, loopback and ports") {
    net.host("private", echo_server, "127.0.0.1");
    net.host("other", echo_server, "0.0.0.0");
    sim.run_until_idle();

    CHECK(client.remote_endpoint().address() == net.address_of("db"));
    CHECK(client.local_endpoint().address().to_string() == "10.0.0.1");
    CHECK_FALSE(connect(net.address_of("other").to_string()).error());
    CHECK(connect("private").error() == asio::error::connection_refused);
    CHECK(connect("localhost").error() == asio::error::connection_refused);
    CHECK(connect("nowhere").error() == asio::error::host_not_found);
    CHECK(connect("10.9.9.9").error() == asio::error::timed_out);
    CHECK_THROWS_AS(acceptor(sim, net.address_of("db").to_string(), 8),
                    boost::system::system_error);

    CHECK_THROWS_AS(net.host("db", echo_server, "0.0.0.0"), iso::usage_error);
    CHECK_THROWS_WITH(net.crash("bd"), doctest::Contains("no host \"bd\""));
    CHECK_THROWS_AS(net.crash("test"), iso::usage_error);
}

TEST_CASE_FIXTURE(echo_fixture, "a crash is silent, and a write is reset after the restart") {
    auto answer = read();
    net.crash("db");
    sim.advance(1h);
    net.restart("db");
    sim.advance(1h);
    CHECK_FALSE(answer.ready());

    CHECK(write("x").get() == 1);
    CHECK(answer.error() == asio::error::connection_reset);
    client = connect("db").get();
    write("y");
    CHECK(read().get() == 1);
    CHECK(sim.report() == clean);
}

TEST_CASE_FIXTURE(echo_fixture, "those who call a host that stays down time out") {
    net.crash("db");
    auto const crashed_at = sim.now();
    write("x");
    CHECK(connect("db").error() == asio::error::timed_out);
    CHECK(sim.now() - crashed_at > 2min);
    CHECK(read().error() == asio::error::timed_out);
    CHECK(sim.now() - crashed_at > 15min);
    CHECK(sim.report().isolates.empty());
}

TEST_CASE_FIXTURE(echo_fixture, "a writer that waits for room learns of a restart") {
    net.freeze("db", 1h);
    std::string const flood(1'000'000, 'x');
    auto written = write(flood);
    sim.advance(1min);
    CHECK_FALSE(written.ready());

    net.restart("db", 5s);
    sim.advance(4s);
    CHECK_FALSE(written.ready());
    CHECK(written.error() == asio::error::connection_reset);
}

TEST_CASE_FIXTURE(echo_fixture, "a partition holds bytes and calls until it heals") {
    net.partition("test", "db");
    write("x");
    auto answer = read();
    auto call = connect("db");
    sim.advance(1min);
    CHECK_FALSE(answer.ready());
    CHECK_FALSE(call.ready());

    net.heal();
    CHECK(answer.get() == 1);
    CHECK_FALSE(call.error());

    net.reset("db", "test");
    CHECK(read().error() == asio::error::connection_reset);
}

TEST_CASE_FIXTURE(echo_fixture, "a frozen host takes calls, and answers when it thaws") {
    auto const frozen_at = sim.now();
    net.freeze("db", 10s);
    net.freeze("db", 5s);
    client = connect("db").get();
    CHECK(sim.now() - frozen_at < 1ms);
    write("x");
    CHECK(read().get() == 1);
    CHECK(sim.now() - frozen_at == 10s + 100us);
}

TEST_CASE_FIXTURE(echo_fixture, "a frozen host can crash, and leaves nothing for a shutdown") {
    net.freeze("db", 1h);
    net.crash("db");
    sim.run_until_idle();
    CHECK(sim.shutdown().killed.empty());
    CHECK(sim.now() < iso::time_point(1s));
}

struct hold {
    using reply_type = int;
};

struct worker {
    using messages = iso::messages<int, hold>;

    explicit worker(iso::send_port<std::string> log) : told(std::move(log)) {
        iso::register_name("worker", iso::send_port<int, hold>(iso::self(this)));
        told.send("started");
    }

    worker(worker const&) = delete;
    worker& operator=(worker const&) = delete;
    ~worker() { std::ignore = told.try_send(std::string("destroyed")); }

    void operator()(int) const { told.send("handled"); }

    asio::awaitable<int> operator()(hold) const {
        co_await iso::async_sleep(1h);
        co_return 0;
    }

    void on_stop() const { told.send("stopped"); }

    iso::send_port<std::string> told;
};

coroutine supervise(iso::send_port<std::string> told, iso::send_port<iso::actor_ref<worker>> out) {
    iso::supervisor const keeper = iso::spawn_supervisor();
    out.send(keeper.spawn_actor<worker>({.restart = iso::restart::always}, told));
    co_await iso::async_sleep(iso::duration::max());
}

TEST_CASE("a crash ends all that a host has spawned, with no goodbye and no false alarm") {
    auto const found = explore({.runs = 40}, [](simulation& sim) {
        tcp_network const net{sim};
        probe<std::string> told{sim};
        probe<iso::actor_ref<worker>> spawned{sim};
        net.host("a", supervise, told.sender(), spawned.sender());
        auto const first = spawned.expect<iso::actor_ref<worker>>();
        ISOLATES_REQUIRE(told.expect<std::string>() == "started");

        auto held = first.async_request(hold{}, sim.use_pending());
        first.send(1);
        sim.run_until_idle();
        net.crash("a");
        ISOLATES_REQUIRE(sim.report() == clean);
        ISOLATES_REQUIRE(held.error() == iso::error::died);
        first.send(2);
        told.silent_for(2h);
        ISOLATES_REQUIRE(sim.report().isolates.empty());

        // The name is free again, and another host has its own.
        net.restart("a");
        net.host("b", supervise, told.sender(), spawned.sender());
        ISOLATES_REQUIRE(told.expect<std::string>() == "started");
        ISOLATES_REQUIRE(told.expect<std::string>() == "started");
        ISOLATES_REQUIRE(!iso::lookup<int>(sim, "worker"));
        sim.run_until_idle();
        ISOLATES_REQUIRE(sim.report() == clean);
        ISOLATES_REQUIRE(sim.report().restarts.empty());
    });
    CHECK(found == passed);
}

coroutine hold_lock(iso::shared<int> holders) {
    ISOLATES_REQUIRE(++*holders == 1);
    std::shared_ptr<void> const release(nullptr, [holders](void*) { --*holders; });
    co_await iso::async_sleep(1h);
}

TEST_CASE("a host's state is gone before it runs again") {
    auto const found = explore({.runs = 40}, [](simulation& sim) {
        tcp_network const net{sim};
        auto const holders = iso::share(std::make_shared<int>(0));
        net.host("a", hold_lock, holders);
        auto const crashes = sim.faults().allow("crash", 2, [&] { net.restart("a"); });
        sim.advance(1s);
        net.crash("a");
        ISOLATES_REQUIRE(*holders == 0);
    });
    CHECK(found == passed);
}

void tick(std::vector<int> counts, iso::send_port<int, iso::wall_clock::time_point> told) {
    told.send(++counts[0]);
    iso::after(1s, [told] { told.send(iso::wall_clock::now()); });
}

TEST_CASE("a restart has fresh arguments, a freeze holds timers, and the wall clock goes on") {
    using date = iso::wall_clock::time_point;
    simulation sim;
    tcp_network const net{sim};
    probe<int, date> told{sim};
    net.host("a", tick, std::vector{0}, told.sender());
    CHECK(told.expect<int>() == 1);
    net.restart("a", 3s);
    CHECK(told.expect<int>() == 1);

    net.freeze("a", 5s);
    CHECK(told.expect<date>() - iso::wall_clock::simulated_start == 8s);
    CHECK(iso::wall_clock::now(sim) - iso::wall_clock::simulated_start == 8s);

    net.restart("a", 1s);
    net.crash("a");
    CHECK(told.silent_for(1min));

    auto const before = std::chrono::system_clock::now();
    date const real = iso::run([] { return iso::wall_clock::now(); });
    CHECK(std::chrono::abs(real - before) < 1h);
}

TEST_CASE("the search finds a message that arrives in parts, and replays it") {
    auto const scenario = [](simulation& sim) {
        echoing test(sim);
        test.write("hello");
        ISOLATES_REQUIRE(test.read().get() == 5);
    };
    exploration const found = explore(scenario);
    REQUIRE(found != passed);
    CHECK(mentions(to_text(found), "FAULT: short"));
    CHECK(replay(found.schedule, scenario) != passed);
}

TEST_CASE("resets and half-closes happen only where a scenario allows them") {
    auto const outcomes_with = [](fault_window (tcp_network::*allow)(std::size_t) const) {
        std::set<std::string> outcomes;
        auto const found = explore({.runs = 100}, [&](simulation& sim) {
            echoing test(sim);
            fault_window const window = allow != nullptr ? (test.net.*allow)(1) : fault_window();
            error_code const failed = test.write("x").error();
            outcomes.insert((failed ? failed : test.read().error()).message());
        });
        CHECK(found == passed);
        return outcomes;
    };
    CHECK(outcomes_with(nullptr) == std::set{error_code().message()});
    CHECK(outcomes_with(&tcp_network::allow_resets)
              .contains(error_code(asio::error::connection_reset).message()));
    CHECK(outcomes_with(&tcp_network::allow_half_closes)
              .contains(error_code(asio::error::eof).message()));
}

/// Goes on calling until it has had `rounds` echoes.
coroutine insist(int rounds) {
    socket server;
    while (rounds > 0) {
        try {
            if (!server.is_open()) {
                server = co_await async_connect("db", 7, iso::with_timeout(1s));
            }
            std::string const sent = "round " + std::to_string(rounds);
            std::string heard(sent.size(), ' ');
            co_await asio::async_write(server, asio::buffer(sent), iso::with_timeout(1s));
            co_await asio::async_read(server, asio::buffer(heard), iso::with_timeout(1s));
            ISOLATES_REQUIRE(heard == sent);
            --rounds;
        } catch (boost::system::system_error const&) {
            server.close();
        }
        co_await iso::async_sleep(10ms);
    }
}

TEST_CASE("a client that retries gets through any mix of faults") {
    std::size_t faults = 0;
    auto const found = explore({.runs = 150}, [&](simulation& sim) {
        tcp_network const net{sim};
        net.host("db", echo_server, "0.0.0.0");
        std::array const windows{
            net.allow_resets(2), net.allow_half_closes(2),
            sim.faults().allow("restart", 2, [&] { net.restart("db", 1500ms); }),
            sim.faults().allow("freeze", 2, [&] { net.freeze("db", 1500ms); })};
        sim.run(insist, 4);
        for (fault_window const& each : windows) {
            faults += each.calls();
        }
        ISOLATES_REQUIRE(sim.report().dead_letters.empty());
    });
    CHECK(found == passed);
    CHECK(faults > 20);
}

}  // namespace
}  // namespace hosts_test
