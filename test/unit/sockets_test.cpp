// Each body runs on real loopback TCP, in a simulation, and under a search's delays and short
// reads.
#include "both.hpp"

#include <isolates/actors/testing/tcp_network.hpp>
#include <isolates/sockets.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <random>
#include <vector>

namespace sockets_test {
namespace {

using namespace harness;
using iso::sockets::acceptor;
using iso::sockets::async_connect;
using iso::sockets::socket;

void on_every_network(coroutine (*body)()) {
    SUBCASE("on threads") {
        iso::runtime rt{iso::runtime_options{.threads = 2}};
        rt.run(body);
        CHECK(rt.shutdown().killed.empty());
    }
    SUBCASE("in the simulation") {
        auto const scenario = [body](iso::testing::simulation& sim) {
            iso::testing::tcp_network const net{sim};
            sim.run(body);
            sim.advance(1s);
            ISOLATES_REQUIRE(sim.report() == iso::testing::clean);
        };
        iso::testing::simulation plain;
        scenario(plain);
        CHECK(iso::testing::explore({.runs = 16, .stall = 0s}, scenario) == iso::testing::passed);
    }
}

struct connected {
    socket client;
    socket server;
};

asio::awaitable<connected> connect_pair() {
    acceptor door("127.0.0.1", 0);
    connected both;
    both.client = co_await async_connect(door.local_endpoint());
    both.server = co_await door.async_accept();
    co_return both;
}

asio::awaitable<error_code> say(socket& to, std::string_view text) {
    auto const [failed, size] = co_await asio::async_write(to, asio::buffer(text), no_throw);
    co_return failed;
}

/// What arrives until a read fails, and then the failure.
asio::awaitable<std::pair<std::string, error_code>> hear_all(socket& from) {
    std::string text;
    auto const [failed, size] =
        co_await asio::async_read(from, asio::dynamic_buffer(text), no_throw);
    co_return std::pair(text, failed);
}

std::pair<std::string, error_code> ended(std::string text, error_code why = asio::error::eof) {
    return {std::move(text), why};
}

coroutine await_input(socket& at) {
    while (at.available() == 0) {
        co_await iso::async_sleep(1ms);
    }
}

TEST_CASE("sockets know their endpoints, and a half-closed one still reads") {
    on_every_network([]() -> coroutine {
        acceptor door("127.0.0.1", 0);
        CHECK(door.local_endpoint().port() != 0);
        socket client = co_await async_connect("localhost", door.local_endpoint().port());
        socket server = co_await door.async_accept();
        CHECK(client.remote_endpoint() == door.local_endpoint());
        CHECK(server.local_endpoint() == door.local_endpoint());
        CHECK(server.remote_endpoint() == client.local_endpoint());

        co_await say(client, "question");
        client.shutdown(socket::shutdown_send);
        error_code const too_late = co_await say(client, "more");
        CHECK(too_late == asio::error::broken_pipe);
        auto heard = co_await hear_all(server);
        CHECK(heard == ended("question"));

        co_await say(server, "answer");
        server.close();
        heard = co_await hear_all(client);
        CHECK(heard == ended("answer"));
    });
}

TEST_CASE("a port that is taken can't be bound, and one that is free refuses") {
    on_every_network([]() -> coroutine {
        acceptor door("127.0.0.1", 0);
        auto const at = door.local_endpoint();
        error_code bound;
        try {
            acceptor const second(at);
        } catch (boost::system::system_error const& failed) {
            bound = failed.code();
        }
        CHECK(bound == asio::error::address_in_use);

        door.close();
        auto const [refused, none] = co_await async_connect(at, no_throw);
        CHECK(refused == asio::error::connection_refused);
        CHECK_FALSE(none.is_open());
        CHECK(acceptor(at).local_endpoint() == at);
    });
}

// Other systems have other errors for these, and the simulation has those of Linux.
#if defined(__linux__)

TEST_CASE("closing over unread bytes resets, which only the first call is told") {
    on_every_network([]() -> coroutine {
        connected both = co_await connect_pair();
        co_await say(both.client, "x");
        co_await await_input(both.server);
        both.server.close();

        // It does not read again: after a failed read, Asio waits for an event that may be past.
        auto const heard = co_await hear_all(both.client);
        CHECK(heard == ended("", asio::error::connection_reset));
        error_code failed = co_await say(both.client, "x");
        CHECK(failed == asio::error::broken_pipe);
        both.client.remote_endpoint(failed);
        CHECK(failed == asio::error::not_connected);
        both.client.shutdown(socket::shutdown_send, failed);
        CHECK(failed == asio::error::not_connected);
    });
}

TEST_CASE("a linger of zero resets, and so does an acceptor that closes over its backlog") {
    on_every_network([]() -> coroutine {
        connected both = co_await connect_pair();
        both.server.set_option(socket::linger(true, 0));
        both.server.close();
        auto heard = co_await hear_all(both.client);
        CHECK(heard == ended("", asio::error::connection_reset));

        acceptor door("127.0.0.1", 0);
        socket waiting = co_await async_connect(door.local_endpoint());
        door.close();
        heard = co_await hear_all(waiting);
        CHECK(heard == ended("", asio::error::connection_reset));
    });
}

TEST_CASE("the first write to a peer that has closed succeeds, and a later one breaks") {
    on_every_network([]() -> coroutine {
        connected both = co_await connect_pair();
        both.server.close();
        auto heard = co_await hear_all(both.client);
        CHECK(heard == ended(""));

        error_code failed = co_await say(both.client, "x");
        CHECK_FALSE(failed);
        while (!failed) {
            co_await iso::async_sleep(1ms);
            failed = co_await say(both.client, "x");
        }
        CHECK(failed == asio::error::broken_pipe);
        heard = co_await hear_all(both.client);
        CHECK(heard == ended(""));
    });
}

#endif

TEST_CASE("no member blocks, an empty buffer waits for nothing, and a closed socket says so") {
    on_every_network([]() -> coroutine {
        connected both = co_await connect_pair();
        std::array<char, 1> byte{};
        error_code failed;
        CHECK(both.client.read_some(asio::buffer(byte), failed) == 0);
        CHECK(failed == asio::error::would_block);
        CHECK_FALSE(acceptor("127.0.0.1", 0).accept(failed).is_open());
        CHECK(failed == asio::error::would_block);
        std::size_t const nothing = co_await both.client.async_read_some(asio::mutable_buffer());
        CHECK(nothing == 0);

        CHECK(both.server.write_some(asio::buffer("y", 1)) == 1);
        co_await await_input(both.client);
        CHECK(both.client.read_some(asio::buffer(byte)) == 1);
        CHECK(byte[0] == 'y');

        both.client.close();
        CHECK_FALSE(both.client.is_open());
        auto const heard = co_await hear_all(both.client);
        CHECK(heard == ended("", asio::error::bad_descriptor));
        CHECK_THROWS_AS(both.client.available(), boost::system::system_error);

        socket empty;
        empty.close();
        CHECK_THROWS_AS(empty.available(), iso::usage_error);
    });
}

TEST_CASE("a cancelled read, accept or connect takes nothing") {
    on_every_network([]() -> coroutine {
        acceptor door("127.0.0.1", 0);
        auto const [no_caller, none] = co_await door.async_accept(iso::with_timeout(1ms, no_throw));
        CHECK(no_caller == iso::error::timed_out);
        socket client = co_await async_connect(door.local_endpoint());
        socket server = co_await door.async_accept();

        std::array<char, 8> room{};
        auto const [silent, size] =
            co_await server.async_read_some(asio::buffer(room), iso::with_timeout(1ms, no_throw));
        CHECK(silent == iso::error::timed_out);

        iso::after(1ms, [&server] { server.cancel(); });
        auto heard = co_await hear_all(server);
        CHECK(heard == ended("", aborted));

        co_await say(client, "kept");
        client.close();
        heard = co_await hear_all(server);
        CHECK(heard == ended("kept"));

        asio::cancellation_signal stop;
        iso::receive_port<error_code> outcome;
        async_connect(door.local_endpoint(),
                      asio::bind_cancellation_slot(
                          stop.slot(),
                          [to = outcome.sender()](error_code failed, socket) { to.send(failed); }));
        stop.emit(asio::cancellation_type::terminal);
        error_code const cancelled = co_await next(outcome);
        CHECK(cancelled == aborted);
    });
}

coroutine echo(socket peer) {
    std::array<char, 4096> room{};
    for (;;) {
        auto const [failed, size] = co_await peer.async_read_some(asio::buffer(room), no_throw);
        if (failed) {
            co_return;
        }
        co_await say(peer, std::string_view(room.data(), size));
    }
}

TEST_CASE("a writer waits for its reader, and any bytes arrive whole and in order") {
    on_every_network([]() -> coroutine {
        connected both = co_await connect_pair();
        both.client.set_option(socket::send_buffer_size(4096));

        std::mt19937 random(7);
        std::string block(3000, ' ');
        std::string sent;
        for (error_code full; !full;) {
            std::ranges::generate(block, [&] { return static_cast<char>(random()); });
            sent.append(block, 0, both.client.write_some(asio::buffer(block), full));
            CHECK((!full || full == asio::error::would_block));
        }

        iso::spawn(echo, std::move(both.server));
        iso::task const writing = iso::launch([&]() -> coroutine {
            for (int i = 0; i < 10; ++i) {
                sent += block;
                co_await say(both.client, block);
            }
            both.client.shutdown(socket::shutdown_send);
        });
        auto const heard = co_await hear_all(both.client);
        CHECK((heard == ended(sent)));
    });
}

/// Reads with a plain callback that owns the socket, and tells where that runs.
void read_by_callback(std::vector<socket> sent, iso::send_port<iso::isolate_id> told) {
    auto const owned = std::make_shared<std::pair<socket, char>>(std::move(sent[0]), ' ');
    auto const into = asio::buffer(&owned->second, 1);
    owned->first.async_read_some(into, [owned, into, told](error_code, std::size_t) {
        told.send(iso::this_isolate::handle().id());
        owned->first.async_read_some(into, [owned](error_code, std::size_t) {});
    });
}

coroutine use_and_pass_on(socket used, iso::send_port<iso::isolate_id> told,
                          iso::send_port<iso::isolate> spawned) {
    co_await say(used, "hello");
    std::vector<socket> parcel;
    parcel.push_back(std::move(used));
    spawned.send(iso::spawn(read_by_callback, std::move(parcel), told));
}

TEST_CASE("a sent socket outlives its sender, calls back in its receiver, and closes with that") {
    on_every_network([]() -> coroutine {
        connected both = co_await connect_pair();
        iso::receive_port<iso::isolate_id> told;
        iso::receive_port<iso::isolate> spawned;
        iso::isolate const sender =
            iso::spawn(use_and_pass_on, std::move(both.server), told.sender(), spawned.sender());
        co_await sender.async_join();
        iso::isolate const receiver = co_await next(spawned);

        co_await say(both.client, "x");
        iso::isolate_id const ran_in = co_await next(told);
        CHECK(ran_in == receiver.id());

        receiver.kill();
        auto const heard = co_await hear_all(both.client);
        CHECK(heard == ended("hello"));
    });
}

coroutine echo_one(acceptor door) {
    socket peer = co_await door.async_accept();
    co_await echo(std::move(peer));
}

TEST_CASE("a test can be the client itself, outside any isolate") {
    iso::testing::simulation sim;
    CHECK_THROWS_WITH(acceptor(sim, "127.0.0.1", 80), doctest::Contains("tcp_network"));

    iso::testing::tcp_network const net{sim};
    sim.spawn(echo_one, acceptor(sim, "127.0.0.1", 80));
    socket client = async_connect(sim, "localhost", 80, sim.use_pending()).get();
    std::string text = "ping";
    asio::async_write(client, asio::buffer(text), sim.use_pending()).get();
    text = "....";
    asio::async_read(client, asio::buffer(text), sim.use_pending()).get();
    CHECK(text == "ping");
    CHECK(sim.now() - iso::time_point() == 400us);
}

TEST_CASE("so can a plain thread on a real runtime") {
    iso::runtime rt{iso::runtime_options{.threads = 2}};
    acceptor door(rt, "127.0.0.1", 0);
    auto const at = door.local_endpoint();
    iso::isolate const server = rt.spawn(echo_one, std::move(door));

    socket client = async_connect(rt, at, asio::use_future).get();
    std::string text = "ping";
    asio::async_write(client, asio::buffer(text), asio::use_future).get();
    text = "....";
    asio::async_read(client, asio::buffer(text), asio::use_future).get();
    CHECK(text == "ping");
    client.close();
    CHECK(server.blocking_join().reason == iso::exit_reason::normal);
}

}  // namespace
}  // namespace sockets_test
