// pingpong between isolates that use ports instead of an actor class.
#include "rally.hpp"
#include "workloads.hpp"

#include <utility>

namespace workloads {
namespace {

/// The server's first message, which says where the pings go.
struct hello {
    iso::send_port<ping> server;
};

/// Spawns `entry` as the server, and returns its port once it is open.
template <class Entry>
asio::awaitable<iso::send_port<ping>> start_server(Entry entry, iso::send_port<pong> client) {
    iso::receive_port<hello> greetings;
    iso::spawn(entry, greetings.sender(), std::move(client));

    const hello greeting = co_await greetings.async_receive();
    co_return greeting.server;
}

// Raw ports

void raw_server(iso::send_port<hello> parent, iso::send_port<pong> client) {
    auto pings = iso::open_port<ping>(answer_pings{std::move(client)});
    parent.send(hello{pings.sender()});
}

asio::awaitable<void> raw_client() {
    auto pongs = iso::open_port<pong>([](pong) {});
    const auto server = co_await start_server(raw_server, pongs.sender());
    pongs.set_handler(return_pongs{server});

    bench::start();
    server.send(ping{0});
}

// listen

void listening_server(iso::send_port<hello> parent, iso::send_port<pong> client) {
    iso::receive_port<ping> pings;
    parent.send(hello{pings.sender()});
    std::move(pings).listen(answer_pings{std::move(client)});
}

asio::awaitable<void> listening_client() {
    iso::receive_port<pong> pongs;
    const auto server = co_await start_server(listening_server, pongs.sender());
    std::move(pongs).listen(return_pongs{server});

    bench::start();
    server.send(ping{0});
}

// async_receive

asio::awaitable<void> receiving_server(iso::send_port<hello> parent, iso::send_port<pong> client) {
    iso::receive_port<ping> pings;
    parent.send(hello{pings.sender()});

    const answer_pings answer{std::move(client)};
    for (;;)
        answer(co_await pings.async_receive());
}

asio::awaitable<void> receiving_client() {
    iso::receive_port<pong> pongs;
    const auto server = co_await start_server(receiving_server, pongs.sender());
    return_pongs rally{server};

    bench::start();
    server.send(ping{0});
    for (;;)
        rally(co_await pongs.async_receive());
}

}  // namespace

void via_raw_port(iso::runtime& rt) {
    bench::plan("pingpong");
    rt.spawn(raw_client);
}

void via_listen(iso::runtime& rt) {
    bench::plan("pingpong");
    rt.spawn(listening_client);
}

void via_async_receive(iso::runtime& rt) {
    bench::plan("pingpong");
    rt.spawn(receiving_client);
}

}  // namespace workloads
