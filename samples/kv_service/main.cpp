// A key-value service over HTTP: an isolate for each connection, and supervised shards.
//
//   kv_service --port 8080
//   curl -X PUT -d blue 'localhost:8080/keys/colour?ttl_ms=60000'
//   curl localhost:8080/keys/colour
//   curl -X DELETE localhost:8080/keys/colour
//
// SIGTERM or Ctrl-C ends it, after every request that has begun to arrive is answered.

#include "http.hpp"
#include "settings.hpp"
#include "table.hpp"

#include <isolates/actors.hpp>

#include <boost/asio/signal_set.hpp>

#include <csignal>
#include <iostream>
#include <unordered_map>
#include <vector>

namespace iso = isolates;
using namespace std::chrono_literals;

namespace kv {

/// Owns some of the keys. If it fails, it starts again empty, and its queue waits for it.
class shard {
public:
    using messages = iso::messages<command>;

    explicit shard(std::size_t most_bytes) : table_(most_bytes) {
        iso::every(1s, [this] { table_.expire(iso::now()); });
    }

    answer operator()(command order) { return table_.apply(std::move(order), iso::now()); }

private:
    table table_;
};

/// What all connections share.
struct service {
    settings limits;
    std::vector<iso::actor_ref<shard>> shards;

    iso::actor_ref<shard> const& owner_of(std::string const& key) const {
        return shards[std::hash<std::string>{}(key) % shards.size()];
    }
};

class connection {
public:
    using messages = iso::messages<>;

    connection(iso::transferred<tcp::socket> accepted, iso::immutable<service> shared, bool welcome)
        : service_(std::move(shared)),
          client_(accepted.open(), service_->limits.body_bytes),
          patience_(iso::every(service_->limits.idle_time(), [this] { client_.interrupt(); })),
          talking_(iso::launch([this, welcome] { return talk(welcome); })) {}

    asio::awaitable<void> on_stop() {
        client_.drain();
        iso::every(2s, [this] { client_.interrupt(); });    // For a client that stalls.
        iso::after(4s, [] { iso::this_isolate::exit(); });  // For one that never lets up.
        co_await talking_.async_join();
    }

private:
    asio::awaitable<void> talk(bool welcome) {
        if (!welcome) {
            co_await client_.turn_away();
        }

        while (client_.is_open()) {
            std::optional<inquiry> asked = co_await client_.read();
            if (!asked) {
                break;
            }
            patience_.restart(service_->limits.idle_time());

            if (command* const order = std::get_if<command>(&*asked)) {
                // A shard that is full, slow or failing shows as an error here.
                auto const& owner = service_->owner_of(order->key);
                auto [failed, given] =
                    co_await owner.async_request(iso::moved(*order), 2s, no_throw);
                *asked = failed ? overloaded() : std::move(given);
            }
            co_await client_.write(std::get<answer>(std::move(*asked)));
        }

        patience_.restart(500ms);
        co_await client_.close();
        patience_.cancel();
    }

    iso::immutable<service> service_;
    http_client client_;
    iso::timer patience_;
    iso::task talking_;
};

/// Gives each client an isolate, and keeps count of them.
class listener {
public:
    listener(tcp::endpoint const& address, iso::immutable<service> shared)
        : service_(std::move(shared)),
          acceptor_(iso::this_isolate::executor(), address),
          exits_(iso::open_port<iso::exit_notice>([this](iso::exit_notice const& ended) {
              served_.erase(ended.id);
              refused_.erase(ended.id);
          })),
          accepting_(iso::launch([this] { return accept(); })) {}

    tcp::endpoint address() const { return acceptor_.local_endpoint(); }

    asio::awaitable<void> drain() {
        accepting_.cancel();
        co_await accepting_.async_join(no_throw);

        // These clients are connected as far as they can tell, and may have sent a request.
        admit_backlog(tcp::acceptor::max_listen_connections);
        acceptor_.close();

        roll remaining = std::exchange(served_, {});
        remaining.merge(refused_);
        for (auto const& [id, each] : remaining) {
            each.stop();
        }
        for (auto const& [id, each] : remaining) {
            co_await each.async_join();
        }
        exits_.close();
    }

private:
    using roll = std::unordered_map<iso::isolate_id, iso::isolate>;

    // Saying 503 takes memory too. Beyond this many at once, clients wait in the kernel's backlog.
    static constexpr std::size_t most_refusals = 64;

    asio::awaitable<void> accept() {
        for (;;) {
            while (refused_.size() >= most_refusals) {
                co_await iso::async_sleep(5ms);
            }

            auto [failed, socket] = co_await acceptor_.async_accept(no_throw);
            if (!failed) {
                admit(std::move(socket));
                admit_backlog(most_refusals - refused_.size());
            } else if (failed != asio::error::operation_aborted) {
                // Most likely there is no descriptor to spare until a connection closes.
                std::cerr << "accept: " + failed.message() + '\n';
                co_await iso::async_sleep(100ms);
            }
        }
    }

    void admit_backlog(std::size_t most) {
        acceptor_.non_blocking(true);
        error_code failed;
        for (; most > 0 && !failed; --most) {
            if (tcp::socket socket = acceptor_.accept(failed); !failed) {
                admit(std::move(socket));
            }
        }
    }

    void admit(tcp::socket socket) {
        bool const welcome = served_.size() < service_->limits.connections;
        auto const born =
            iso::spawn_actor<connection>({.name = "connection", .on_exit = exits_.sender()},
                                         iso::transfer(std::move(socket)), service_, welcome);
        (welcome ? served_ : refused_).emplace(born.isolate().id(), born.isolate());
    }

    iso::immutable<service> service_;
    tcp::acceptor acceptor_;
    roll served_;
    roll refused_;
    iso::raw_receive_port<iso::exit_notice> exits_;
    iso::task accepting_;
};

iso::immutable<service> start_shards(iso::supervisor const& keeper, settings const& limits) {
    service started{limits, {}};
    for (std::size_t i = 0; i < limits.shards; ++i) {
        started.shards.push_back(keeper.spawn_actor<shard>(
            {.name = "shard " + std::to_string(i), .capacity = limits.queue}, limits.shard_bytes));
    }
    return iso::make_immutable<service>(std::move(started));
}

asio::awaitable<void> serve(settings limits) {
    asio::signal_set signals(iso::this_isolate::executor(), SIGINT, SIGTERM);
    tcp::endpoint const address(asio::ip::make_address(limits.address),
                                static_cast<asio::ip::port_type>(limits.port));

    // A supervisor that gives up ends the service as a signal does.
    auto const alarm =
        iso::open_port<iso::exit_notice>([&signals](iso::exit_notice const&) { signals.cancel(); });
    iso::supervisor const keeper =
        iso::spawn_supervisor({.backoff = 10ms}, {.name = "shards", .on_exit = alarm.sender()});

    listener door(address, start_shards(keeper, limits));
    std::cout << "listening on http://" << door.address() << '\n' << std::flush;
    auto const [gave_up, signal] = co_await signals.async_wait(no_throw);

    // Connections first, for they need the shards.
    co_await door.drain();
    keeper.isolate().remove_exit_listener(alarm.sender());
    alarm.close();
    co_await keeper.async_shutdown(5s);
    if (gave_up) {
        throw std::runtime_error("the shards failed too often");
    }
    std::cout << "drained\n";
}

}  // namespace kv

int main(int argc, char** argv) {
    auto const limits = kv::parse_settings(argc, argv);
    if (!limits) {
        std::cerr << "usage: kv_service [OPTIONS]\n" << kv::usage;
        return 2;
    }

    // No handler here blocks, so the pool has no reason to grow.
    std::size_t const threads = limits->threads > 0 ? limits->threads : iso::default_thread_count();

    try {
        iso::run({.threads = threads, .max_threads = threads}, kv::serve, *limits);
    } catch (std::exception const& failure) {
        std::cerr << "kv_service: " << failure.what() << '\n';
        return 1;
    }
}
