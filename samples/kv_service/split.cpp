// The key-value service over two processes: the store has the keys, and the front has the clients.
//
//   export KV_KEY=$(openssl rand -hex 32)
//   kv_split store tls://127.0.0.1:7000
//   kv_split front tls://127.0.0.1:7000 --port 8080
//
// Either may be restarted while the other runs. Without a store, the front answers 503.

#include "front.hpp"
#include "settings.hpp"
#include "shards.hpp"

#include <isolates/transport.hpp>

#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

namespace iso = isolates;

namespace kv {

struct count_shards {
    static constexpr std::string_view wire_name = "kv.count_shards";
    using reply_type = std::size_t;
};

std::string shard_name(std::size_t index) {
    return "shard " + std::to_string(index);
}

asio::awaitable<void> run_store(std::string key, std::string url, settings limits) {
    store keys(limits);
    keys.end_on_signal();
    iso::node node{{.name = "store", .key = key}};
    for (std::size_t i = 0; i < keys.shards.size(); ++i) {
        node.publish(shard_name(i), keys.shards[i]);
    }
    auto const counter = iso::open_port<count_shards>([&](count_shards) { return limits.shards; });
    node.publish("store", counter.sender());

    url = co_await node.async_listen(url);
    std::cout << "listening on " << url << '\n' << std::flush;
    co_await keys.await_end();

    // Links first, for their requests need the shards.
    co_await node.async_shutdown(5s, no_throw);
    counter.close();
    co_await keys.close();
}

asio::awaitable<void> run_front(std::string key, std::string url, settings limits) {
    asio::signal_set signals(iso::this_isolate::executor(), SIGINT, SIGTERM);
    iso::node node{{.name = "front", .key = key}};
    iso::link const link = co_await node.async_connect(url);

    // A named port reaches the store's next incarnation too.
    auto const counter = link.named_port<count_shards>("store");
    std::vector<shard_port> shards(co_await counter.async_request(count_shards{}));
    for (std::size_t i = 0; i < shards.size(); ++i) {
        shards[i] = link.named_port<command>(shard_name(i));
    }

    listener door(limits, std::move(shards));
    std::cout << "listening on http://" << door.address() << '\n' << std::flush;
    co_await signals.async_wait(no_throw);
    co_await door.drain();
}

}  // namespace kv

int main(int argc, char** argv) {
    std::string_view const role = argc >= 3 ? argv[1] : "";
    auto const limits = kv::parse_settings(argc - 2, argv + 2);
    if ((role != "store" && role != "front") || !limits) {
        std::cerr << "usage: [KV_KEY=KEY] kv_split store|front URL [OPTIONS]\n" << kv::usage;
        return 2;
    }

    try {
        char const* const key = std::getenv("KV_KEY");
        iso::run({.threads = limits->threads}, role == "store" ? kv::run_store : kv::run_front,
                 std::string(key != nullptr ? key : ""), std::string(argv[2]), *limits);
        std::cout << "drained\n";
    } catch (std::exception const& failure) {
        std::cerr << "kv_split: " << failure.what() << '\n';
        return 1;
    }
}
