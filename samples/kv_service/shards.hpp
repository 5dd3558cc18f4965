// The actors that hold the keys.
#pragma once

#include "settings.hpp"
#include "table.hpp"

#include <isolates/actors.hpp>

#include <boost/asio/signal_set.hpp>

#include <csignal>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

namespace kv {

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;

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

/// Supervised shards, for as long as the service is to run.
class store {
public:
    // A supervisor that gives up ends the service too.
    explicit store(settings const& limits)
        : alarm_(iso::open_port<iso::exit_notice>([this](iso::exit_notice const&) {
              has_given_up_ = true;
              end();
          })),
          keeper_(iso::spawn_supervisor({.backoff = 10ms},
                                        {.name = "shards", .on_exit = alarm_.sender()})) {
        for (std::size_t i = 0; i < limits.shards; ++i) {
            shards.push_back(keeper_.spawn_actor<shard>(
                {.name = "shard " + std::to_string(i), .capacity = limits.queue},
                limits.shard_bytes));
        }
    }

    /// Has `await_end` return.
    void end() {
        if (!std::exchange(is_ending_, true)) {
            ends_.sender().send(end_asked{});
        }
    }

    /// Has SIGTERM and Ctrl-C call `end`.
    void end_on_signal() {
        signals_.emplace(iso::this_isolate::executor(), SIGINT, SIGTERM);
        signals_->async_wait([this](boost::system::error_code cancelled, int /*signal*/) {
            if (!cancelled) {
                end();
            }
        });
    }

    asio::awaitable<void> await_end() { co_await ends_.async_receive(); }

    asio::awaitable<void> close() {
        keeper_.isolate().remove_exit_listener(alarm_.sender());
        alarm_.close();
        co_await keeper_.async_shutdown(5s);
        if (has_given_up_) {
            throw std::runtime_error("the shards failed too often");
        }
    }

    std::vector<iso::send_port<command>> shards;

private:
    struct end_asked {};

    iso::receive_port<end_asked> ends_;
    std::optional<asio::signal_set> signals_;
    iso::raw_receive_port<iso::exit_notice> alarm_;
    iso::supervisor keeper_;
    bool is_ending_ = false;
    bool has_given_up_ = false;
};

}  // namespace kv
