// The chat and key-value samples, each whole, in virtual time.
#include "../../samples/chat_server.hpp"
#include "../../samples/kv_service/server.hpp"

#include <isolates/actors/testing/tcp_network.hpp>
#include <isolates/testing.hpp>

#include <boost/asio/read.hpp>
#include <doctest/doctest.h>

#include <array>
#include <string>
#include <string_view>

namespace {

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;
using namespace iso::testing;

using coroutine = asio::awaitable<void>;
using iso::sockets::socket;

/// Stands for SIGTERM.
struct stop {};

using stopper = iso::send_port<stop>;

/// Starts `entry` on the host "server", and waits until it listens.
stopper start(simulation& sim, coroutine (*entry)(iso::send_port<stopper>)) {
    probe<stopper> started{sim};
    tcp_network(sim).host("server", entry, started.sender());
    return started.expect<stopper>();
}

void require_all_ended(simulation& sim) {
    sim.advance(1min);
    ISOLATES_REQUIRE(sim.report().isolates.empty());
    ISOLATES_REQUIRE(sim.report().uncaught_errors.empty());
}

// The chat room

coroutine serve_chat(iso::send_port<stopper> started) {
    chat::server const running(iso::sockets::acceptor("0.0.0.0", 23));
    iso::receive_port<stop> stops;
    started.send(stops.sender());
    co_await stops.async_receive();
    co_await running.stop();
}

coroutine expect(chat::client& hearer, std::string_view line) {
    std::string const heard = co_await hearer.hear();
    ISOLATES_REQUIRE(heard == line);
}

coroutine join(chat::client& guest, std::string_view greeting) {
    guest.socket = co_await iso::sockets::async_connect("server", 23);
    co_await expect(guest, greeting);
}

coroutine converse(stopper server) {
    chat::client ann;
    chat::client bob;
    co_await join(ann, "* guest1 has joined");
    co_await join(bob, "* guest2 has joined");
    co_await expect(ann, "* guest2 has joined");

    co_await bob.say("café\x1b\r\nsecond\n");
    for (chat::client* const each : {&ann, &bob}) {
        co_await expect(*each, "guest2: café?");
        co_await expect(*each, "guest2: second");
    }

    co_await bob.say(std::string(chat::line_limit, 'x'));
    co_await expect(ann, "* guest2 has left");
    server.send(stop{});
    co_await expect(ann, "* the server is closing");
}

TEST_CASE("chat: every guest hears whole lines in order, up to the last") {
    auto const found = explore({.runs = 60}, [](simulation& sim) {
        sim.run(converse, start(sim, serve_chat));
        require_all_ended(sim);
    });
    CHECK(found == passed);
}

coroutine outtalk_a_deaf_guest(stopper server) {
    chat::client talker;
    chat::client deaf;
    co_await join(talker, "* guest1 has joined");
    co_await join(deaf, "* guest2 has joined");
    co_await expect(talker, "* guest2 has joined");

    std::string const filler(chat::line_limit - 1, 'x');
    for (std::string heard; heard != "* guest2 has left"; heard = co_await talker.hear()) {
        ISOLATES_REQUIRE(iso::now() < iso::time_point(10s));
        co_await talker.say(filler + '\n');
        co_await iso::async_sleep(30ms);
    }
    co_await expect(talker, "guest1: " + filler);
    server.send(stop{});
}

TEST_CASE("chat: a guest that stops reading is dropped, and the others go on") {
    auto const found = explore({.runs = 4}, [](simulation& sim) {
        sim.run(outtalk_a_deaf_guest, start(sim, serve_chat));
        require_all_ended(sim);
    });
    CHECK(found == passed);
}

// The key-value service

coroutine serve_keys(iso::send_port<stopper> started) {
    kv::settings const limits{.address = "0.0.0.0", .port = 80, .shards = 2, .body_bytes = 100};
    kv::server whole(limits);
    auto const stops = iso::open_port<stop>([&whole](stop) { whole.keys.end(); });
    started.send(stops.sender());
    co_await whole.run();
    stops.close();
}

constexpr std::string_view put_blue =
    "PUT /keys/colour?ttl_ms=60000 HTTP/1.1\r\nContent-Length: 4\r\n\r\nblue";
constexpr std::string_view get_and_close = "GET /keys/colour HTTP/1.1\r\nConnection: close\r\n\r\n";

/// The test as a client. Its errors show as a response that is cut short.
struct http_test {
    explicit http_test(simulation& given)
        : sim(given),
          client(iso::sockets::async_connect(sim, "server", 80, sim.use_pending()).get()) {}

    http_test& send(std::string_view text) {
        std::ignore = asio::async_write(client, asio::buffer(text), sim.use_pending()).error();
        return *this;
    }

    std::string read_to_end() {
        std::string text;
        std::ignore =
            asio::async_read(client, asio::dynamic_buffer(text), sim.use_pending()).error();
        client.close();
        return text;
    }

    simulation& sim;
    socket client;
};

/// A shard that stalls past its timeout would rightly make the answer a 503.
constexpr explore_options without_stalls{.runs = 40, .stall = 10ms};

bool begins(std::string_view response, std::string_view status) {
    return response.starts_with("HTTP/1.1 " + std::string(status));
}

TEST_CASE("kv: requests that follow each other are answered in order, and a key expires") {
    auto const found = explore(without_stalls, [](simulation& sim) {
        stopper const server = start(sim, serve_keys);
        std::string const both = http_test(sim).send(put_blue).send(get_and_close).read_to_end();
        ISOLATES_REQUIRE(begins(both, "20") && both.ends_with("\r\n\r\nblue"));

        sim.advance(1min);
        ISOLATES_REQUIRE(begins(http_test(sim).send(get_and_close).read_to_end(), "404"));
        ISOLATES_REQUIRE(begins(http_test(sim).send("GET /keys/").read_to_end(), "408"));

        server.send(stop{});
        require_all_ended(sim);
        ISOLATES_REQUIRE(sim.report() == clean);
    });
    CHECK(found == passed);
}

TEST_CASE("kv: a drain answers the request that has begun to arrive") {
    auto const found = explore(without_stalls, [](simulation& sim) {
        stopper const server = start(sim, serve_keys);
        http_test late(sim);
        late.send(put_blue.substr(0, 10));
        sim.advance(50ms);

        server.send(stop{});
        ISOLATES_REQUIRE(begins(late.send(put_blue.substr(10)).read_to_end(), "20"));
        require_all_ended(sim);
    });
    CHECK(found == passed);
}

TEST_CASE("kv: connections that break at any moment leave it serving, and nothing behind") {
    auto const found = explore(without_stalls, [](simulation& sim) {
        stopper const server = start(sim, serve_keys);
        {
            http_test unlucky(sim);
            tcp_network const net{sim};
            std::array const windows{net.allow_resets(1), net.allow_half_closes(1)};
            unlucky.send(put_blue).send(get_and_close).read_to_end();
        }

        // The value is stored whole, or not at all.
        std::string const found_there = http_test(sim).send(get_and_close).read_to_end();
        ISOLATES_REQUIRE(begins(found_there, "404") || found_there.ends_with("\r\n\r\nblue"));
        server.send(stop{});
        require_all_ended(sim);
    });
    CHECK(found == passed);
}

}  // namespace
