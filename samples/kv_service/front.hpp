// The isolates that serve clients. They don't know which process the shards are in.
#pragma once

#include "http.hpp"
#include "settings.hpp"
#include "table.hpp"

#include <isolates/actors.hpp>
#include <isolates/sockets.hpp>

#include <iostream>
#include <unordered_map>
#include <vector>

namespace kv {

namespace iso = isolates;
using namespace std::chrono_literals;

using shard_port = iso::send_port<command>;

/// What all connections share.
struct service {
    settings limits;
    std::vector<shard_port> shards;

    shard_port const& owner_of(std::string const& key) const {
        return shards[std::hash<std::string>{}(key) % shards.size()];
    }
};

class connection {
public:
    using messages = iso::messages<>;

    connection(iso::sockets::socket accepted, iso::immutable<service> shared, bool welcome)
        : service_(std::move(shared)),
          client_(std::move(accepted), service_->limits.body_bytes),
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
    http_client<iso::sockets::socket> client_;
    iso::timer patience_;
    iso::task talking_;
};

/// Gives each client an isolate, and keeps count of them.
class listener {
public:
    listener(settings const& limits, std::vector<shard_port> shards)
        : service_(iso::make_immutable<service>(service{limits, std::move(shards)})),
          acceptor_(limits.address, static_cast<asio::ip::port_type>(limits.port)),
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
        error_code failed;
        for (; most > 0 && !failed; --most) {
            if (iso::sockets::socket socket = acceptor_.accept(failed); !failed) {
                admit(std::move(socket));
            }
        }
    }

    void admit(iso::sockets::socket socket) {
        bool const welcome = served_.size() < service_->limits.connections;
        auto const born =
            iso::spawn_actor<connection>({.name = "connection", .on_exit = exits_.sender()},
                                         std::move(socket), service_, welcome);
        (welcome ? served_ : refused_).emplace(born.isolate().id(), born.isolate());
    }

    iso::immutable<service> service_;
    iso::sockets::acceptor acceptor_;
    roll served_;
    roll refused_;
    iso::raw_receive_port<iso::exit_notice> exits_;
    iso::task accepting_;
};

}  // namespace kv
