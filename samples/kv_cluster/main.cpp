// The key-value service on several nodes. Each hosts a share of the keys, and answers for all.
//
//   export KV_KEY=$(openssl rand -hex 32) KV_STORE='host=localhost dbname=kv'
//   kv_cluster red nats://localhost 8081 &
//   kv_cluster green nats://localhost 8082 &
//   curl -X PUT -d blue localhost:8081/keys/colour
//   curl localhost:8082/keys/colour
//
// Each key is an entity that is stored in PostgreSQL, so a value outlasts its node. demo.py runs
// three nodes, and kills one.

#include "../kv_service/http.hpp"

#include <isolates/entities.hpp>
#include <isolates/postgres.hpp>
#include <isolates/sockets.hpp>
#include <isolates/transport/cluster.hpp>

#include <boost/asio/signal_set.hpp>

#include <csignal>
#include <cstdlib>
#include <iostream>

namespace iso = isolates;
using namespace std::chrono_literals;

namespace kv {

constexpr std::size_t body_bytes = 1 << 20;

struct contents {
    static constexpr std::string_view wire_name = "kv.contents";

    std::optional<std::string> value{};
};

struct expire {
    static constexpr std::string_view wire_name = "kv.expire";
};

/// One key.
class entry {
public:
    using messages = iso::messages<command, expire>;
    using state_type = contents;

    explicit entry(iso::entity<entry> self) : self_(self) {}

    answer operator()(command order) const {
        std::optional<std::string> const& value = self_.state().value;
        if (order.what == action::put) {
            status const outcome = value ? status::no_content : status::created;
            self_.edit().value = std::move(order.value);
            order.lifetime ? self_.remind("expiry", *order.lifetime, expire{})
                           : self_.forget("expiry");
            return {outcome};
        }
        if (!value) {
            return {status::not_found, "no such key\n"};
        }
        if (order.what == action::get) {
            return {status::ok, *value};
        }
        self_.erase();
        return {status::no_content};
    }

    void operator()(expire) const { self_.erase(); }

private:
    iso::entity<entry> self_;
};

asio::awaitable<answer> ask_owner(iso::entities<entry> entries, command order) {
    if (order.key.size() > iso::stored::max_key_size) {
        co_return answer{status::uri_too_long, "the key is too long\n"};
    }
    auto const owner = entries[order.key];
    auto [failed, given] = co_await owner.async_request(iso::moved(order), 5s, no_throw);
    if (failed) {
        given = {status::service_unavailable, failed.message() + "; try again\n"};
    }
    co_return std::move(given);
}

/// One client, in an isolate of its own.
asio::awaitable<void> talk(iso::sockets::socket accepted, iso::entities<entry> entries) {
    http_client client(std::move(accepted), body_bytes);
    iso::timer patience = iso::every(30s, [&client] { client.interrupt(); });

    while (client.is_open()) {
        std::optional<inquiry> asked = co_await client.read();
        if (!asked) {
            break;
        }
        patience.restart(30s);
        if (command* const order = std::get_if<command>(&*asked)) {
            *asked = co_await ask_owner(entries, std::move(*order));
        }
        co_await client.write(std::get<answer>(std::move(*asked)));
    }
    co_await client.close();
    patience.cancel();
}

asio::awaitable<void> accept(iso::sockets::acceptor& door, iso::entities<entry> entries) {
    for (;;) {
        iso::sockets::socket socket = co_await door.async_accept(asio::use_awaitable);
        iso::spawn(talk, std::move(socket), entries);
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
                            std::string database, asio::ip::port_type port) {
    asio::signal_set signals(iso::this_isolate::executor(), SIGINT, SIGTERM);

    iso::node node{{.name = name, .key = key, .heartbeat = 500ms}};
    iso::cluster const cluster = co_await node.async_join_cluster(servers);
    iso::entities<entry> const entries{
        {.name = "kv", .store = iso::postgres_store(database), .cluster = cluster}};

    // For members that host no keys themselves.
    node.publish("kv", entries.router());

    iso::sockets::acceptor door("127.0.0.1", port);
    iso::task const accepting = iso::launch([&] { return accept(door, entries); });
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
    char const* const database = std::getenv("KV_STORE");
    auto const port = argc == 4 ? kv::parse_number(argv[3]) : 0;
    if (argc < 3 || argc > 4 || key == nullptr || database == nullptr || !port || *port > 65535) {
        std::cerr
            << "usage: KV_KEY=SECRET KV_STORE=CONNINFO kv_cluster NAME NATS_SERVERS [HTTP_PORT]\n";
        return 2;
    }

    try {
        iso::run(kv::serve, std::string(argv[1]), std::string(key), std::string(argv[2]),
                 std::string(database), static_cast<boost::asio::ip::port_type>(*port));
    } catch (std::exception const& failure) {
        std::cerr << "kv_cluster: " << failure.what() << '\n';
        return 1;
    }
}
