#include <isolates/testing.hpp>
#include <isolates/transport.hpp>
#include <isolates/transport/testing/network.hpp>

#include <iostream>
#include <string>
#include <string_view>

namespace iso = isolates;
namespace asio = boost::asio;
using namespace std::chrono_literals;

struct greet {
    static constexpr std::string_view wire_name = "example.greet";
    using reply_type = std::string;

    std::string name;
};

struct greeter {
    using messages = iso::messages<greet>;

    std::string operator()(greet const& asked) const { return "hello, " + asked.name; }
};

asio::awaitable<void> call(std::string key, std::string url) {
    iso::node client{{.name = "client", .key = key}};
    iso::link const link = co_await client.async_connect(url);
    auto const port = co_await link.async_lookup<greet>("greeter");

    greet const asked{"Ada"};
    std::cout << co_await port.async_request(asked) << '\n';
}

asio::awaitable<void> serve(std::string key) {
    iso::node server{{.name = "server", .key = key}};
    server.publish("greeter", iso::spawn_actor<greeter>());
    std::string const url = co_await server.async_listen("tls://127.0.0.1:0");

    co_await call(key, url);
}

void simulate(std::string const& key) {
    iso::testing::simulation sim;
    iso::testing::network net{sim};
    iso::node server{sim, {.name = "server", .key = key}};
    iso::node client{sim, {.name = "client", .key = key}};
    server.publish("greeter", sim.spawn_actor<greeter>());
    server.async_listen("tls://server:7000", sim.use_pending()).get();
    iso::link const link = client.async_connect("tls://server:7000", sim.use_pending()).get();
    auto const port = link.named_port<greet>("greeter");

    net.partition(client, server);
    std::cout << port.async_request(greet{"Ada"}, sim.use_pending()).error().message() << '\n';

    net.heal();
    sim.advance(10s);
    std::cout << port.blocking_request(greet{"again"}) << '\n';
}

int main() {
    std::string const key = "a real program reads this from a file";
    iso::run(serve, key);
    simulate(key);
}
