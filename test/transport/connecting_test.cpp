// Connecting while names are slow to look up, and while a crowd does the same.

#include "mock_resolver.hpp"
#include "scale.hpp"
#include "support.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_future.hpp>

#include <sys/resource.h>

#include <deque>
#include <future>
#include <vector>

namespace connecting_test {

using namespace harness;

namespace {

struct one_worker {
    ~one_worker() { CHECK(rt.shutdown().killed.empty()); }

    std::string at(std::string const& host) const {
        return "tls://" + host + url.substr(url.rfind(':'));
    }

    iso::runtime rt{iso::runtime_options{.threads = 1, .max_threads = 1, .grace = 60s}};
    iso::node server{rt, {.name = "server", .key = test_key, .patience = 60s}};
    iso::node client{rt, {.name = "client", .key = test_key, .patience = 60s}};
    std::string const url = server.async_listen("tls://127.0.0.1:0", asio::use_future).get();
};

}  // namespace

TEST_CASE_FIXTURE(one_worker, "a slow look-up holds up no address, and no other name") {
    slow_name slow;
    auto first = client.async_connect(at(slow.name), asio::use_future);
    auto second = client.async_connect(at(slow.name), asio::use_future);
    auto listening = server.async_listen("tls://" + slow.name + ":0", asio::use_future);
    slow.await_lookup();

    CHECK(client.async_connect(url, asio::use_future).get().peer() == "server");
    CHECK(client.async_connect(at("localhost"), asio::use_future).get().peer() == "server");
    CHECK_THROWS_AS(client.async_connect(at("unknown.test"), asio::use_future).get(),
                    boost::system::system_error);
    CHECK(slow.await_lookup() == 1);

    slow.answer();
    CHECK(first.get().peer() == "server");
    CHECK(second.get().peer() == "server");
    CHECK(client.async_connect(listening.get(), asio::use_future).get().peer() == "server");
}

TEST_CASE("a slow look-up does not hold up the end of its runtime") {
    slow_name const slow;
    std::future<iso::link> connecting;
    std::future<std::string> listening;
    {
        one_worker world;
        connecting = world.client.async_connect(world.at(slow.name), asio::use_future);
        listening = world.server.async_listen("tls://" + slow.name + ":0", asio::use_future);
        slow.await_lookup();
    }
    CHECK_THROWS_AS(connecting.get(), boost::system::system_error);
    CHECK_THROWS_AS(listening.get(), boost::system::system_error);
}

TEST_CASE_FIXTURE(one_worker, "a peer that never greets is given up after the patience") {
    asio::io_context context;
    asio::ip::tcp::acceptor const mute(context, {asio::ip::address_v4::loopback(), 0});
    iso::node hasty(rt, {.key = test_key, .heartbeat = 20ms});
    error_code outcome;
    try {
        std::string const port = std::to_string(mute.local_endpoint().port());
        hasty.async_connect("tls://127.0.0.1:" + port, asio::use_future).get();
    } catch (boost::system::system_error const& failed) {
        outcome = failed.code();
    }
    CHECK(outcome == asio::error::timed_out);
}

TEST_CASE("2,000 nodes that connect at once all get in") {
    long const count = faults::scaled(2000);
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors);

    // The patience is scaled with the crowd, whose greetings together take longer on a slow
    // machine.
    iso::node_options const options{.key = test_key,
                                    .heartbeat = is_sanitized ? 1s : count * 500us};
    iso::runtime rt({.threads = 1, .grace = 60s, .on_diagnostic = [](iso::diagnostic const&) {}});
    iso::node server(rt, options);
    std::string const url = server.async_listen("tls://127.0.0.1:0", asio::use_future).get();

    std::deque<iso::node> crowd;
    for (long i = 0; i < count; ++i) {
        crowd.emplace_back(rt, options);
    }
    std::vector<std::future<iso::link>> links;
    links.reserve(crowd.size());
    for (iso::node& each : crowd) {
        links.push_back(each.async_connect(url, asio::use_future));
    }
    for (std::future<iso::link>& each : links) {
        REQUIRE_NOTHROW(each.get());
    }
}

}  // namespace connecting_test
