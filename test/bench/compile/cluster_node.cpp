// A node of a cluster, whose compile time is measured: a cache with a share of the keys on each
// node.

#include "../../../samples/kv_service/http.hpp"
#include "../../../samples/kv_service/table.hpp"

#include <isolates/sockets.hpp>
#include <isolates/transport/cluster.hpp>

#include <boost/asio/signal_set.hpp>

#include <csignal>
#include <cstdlib>
#include <iostream>

namespace iso = isolates;
using namespace std::chrono_literals;

namespace kv {

constexpr std::size_t shard_bytes = 64 << 20;
constexpr std::size_t body_bytes = 1 << 20;

/// Owns this node's share of the keys.
class shard {
public:
    using messages = iso::messages<command>;

    shard() {
        iso::every(1s, [this] { table_.expire(iso::now()); });
    }

    answer operator()(command order) { return table_.apply(std::move(order), iso::now()); }

private:
    table table_{shard_bytes};
};

asio::awaitable<answer> ask_owner(iso::cluster cluster, command order) {
    auto const owner = cluster.named_port<command>("kv", order.key);
    auto [failed, given] = co_await owner.async_request(iso::moved(order), 5s, no_throw);
    if (failed) {
        given = {status::service_unavailable, failed.message() + "; try again\n"};
    }
    co_return std::move(given);
}

/// One client, in an isolate of its own.
asio::awaitable<void> talk(iso::sockets::socket accepted, iso::cluster cluster) {
    http_client client(std::move(accepted), body_bytes);
    iso::timer patience = iso::every(30s, [&client] { client.interrupt(); });

    while (client.is_open()) {
        std::optional<inquiry> asked = co_await client.read();
        if (!asked) {
            break;
        }
        patience.restart(30s);
        if (command* const order = std::get_if<command>(&*asked)) {
            *asked = co_await ask_owner(cluster, std::move(*order));
        }
        co_await client.write(std::get<answer>(std::move(*asked)));
    }
    co_await client.close();
    patience.cancel();
}

asio::awaitable<void> accept(iso::sockets::acceptor& door, iso::cluster cluster) {
    for (;;) {
        iso::sockets::socket socket = co_await door.async_accept(asio::use_awaitable);
        iso::spawn(talk, std::move(socket), cluster);
    }
}

void report(iso::member_notice const& notice) {
    if (notice.state == iso::member_state::joined) {
        std::cout << notice.who.name << " has joined\n" << std::flush;
    } else if (notice.state == iso::member_state::left) {
        std::cout << notice.who.name << " has left\n" << std::flush;
    } else if (notice.state == iso::member_state::lost) {
        std::cout << notice.who.name << " is lost\n" << std::flush;
    }
}

asio::awaitable<void> serve(std::string name, std::string key, std::string servers,
                            asio::ip::port_type port) {
    asio::signal_set signals(iso::this_isolate::executor(), SIGINT, SIGTERM);

    iso::node node{{.name = name, .key = key, .heartbeat = 500ms}};
    node.publish("kv", iso::spawn_actor<shard>());
    iso::cluster const cluster = co_await node.async_join_cluster(servers);

    iso::sockets::acceptor door("127.0.0.1", port);
    iso::task const accepting = iso::launch([&] { return accept(door, cluster); });
    std::cout << "listening on http://" << door.local_endpoint() << '\n' << std::flush;

    auto const notices = iso::open_port<iso::member_notice>(report);
    cluster.add_member_listener(notices.sender());

    co_await signals.async_wait(asio::use_awaitable);
    accepting.cancel();
    co_await accepting.async_join(no_throw);

    auto const [cut_off] = co_await node.async_shutdown(5s, no_throw);
    if (cut_off) {
        std::cerr << "a member did not answer the goodbye\n";
    }
    notices.close();
}

}  // namespace kv

int main(int argc, char** argv) {
    char const* const key = std::getenv("KV_KEY");
    auto const port = argc == 4 ? kv::parse_number(argv[3]) : 0;
    if (argc < 3 || argc > 4 || key == nullptr || !port || *port > 65535) {
        std::cerr << "usage: KV_KEY=SECRET kv_cluster NAME NATS_SERVERS [HTTP_PORT]\n";
        return 2;
    }

    try {
        iso::run(kv::serve, std::string(argv[1]), std::string(key), std::string(argv[2]),
                 static_cast<boost::asio::ip::port_type>(*port));
    } catch (std::exception const& failure) {
        std::cerr << "kv_cluster: " << failure.what() << '\n';
        return 1;
    }
}
