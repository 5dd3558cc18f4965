// The code of docs/service.md.

#include <isolates/actors.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;

constexpr auto no_throw = asio::as_tuple(asio::use_awaitable);

struct put {
    int key;
    int value;
};

struct count {
    using reply_type = std::size_t;
};

struct shard {
    using messages = iso::messages<put, count>;

    void operator()(put entry) {
        if (entry.key < 0) {
            throw std::invalid_argument("negative key");
        }
        entries[entry.key] = entry.value;
    }

    std::size_t operator()(count) const { return entries.size(); }

    std::map<int, int> entries;
};

using shard_list = std::vector<iso::actor_ref<shard>>;

asio::awaitable<void> fill(iso::actor_ref<shard> store) {
    if (store.try_send(put{0, 0}) == iso::error::full) {
        std::cout << "busy, try later\n";
    }

    for (int key = 1; key < 1000; ++key) {
        co_await store.async_send(put{key, key * key});  // Waits while the mailbox is full.
    }
}

asio::awaitable<void> crash(iso::actor_ref<shard> store) {
    iso::receive_port<iso::restart_notice> restarts;
    store.add_restart_listener(restarts.sender());

    store.send(put{-1, 0});  // Its handler throws.
    iso::restart_notice const notice = co_await restarts.async_receive();
    std::cout << "restarted after: " << notice.cause.detail << '\n';
}

void use_a_name(iso::actor_ref<shard> const& store) {
    iso::register_name("settings", store);

    if (auto const found = iso::lookup<put>("settings")) {
        found->send(put{1, 1});
    }
}

asio::awaitable<void> count_all(shard_list shards) {
    auto const answers = co_await iso::async_request_all(shards, count{}, 5s);
    for (auto const& answer : answers) {
        std::cout << (answer ? std::to_string(*answer) : answer.error().message()) << '\n';
    }
}

struct price {
    int cents;
};

asio::awaitable<void> publish() {
    iso::receive_port<price> subscriber(1);

    iso::broadcast<price> subscribers;
    subscribers.add(subscriber.sender());

    for (int const cents : {100, 101}) {
        for (auto const& full : subscribers.send(price{cents})) {
            subscribers.remove(full);  // It has missed this one.
        }
    }

    price const first = co_await subscriber.async_receive();
    std::cout << first.cents << " cents, " << subscribers.size() << " subscribers\n";
}

struct shard_gone {
    int number;
};

asio::awaitable<void> watch(iso::actor_ref<shard> store) {
    iso::receive_port<shard_gone> news;
    store.add_close_listener(news.sender(), shard_gone{1});

    store.stop();
    shard_gone const gone = co_await news.async_receive();
    std::cout << "shard " << gone.number << " is gone\n";
}

struct quote {
    using reply_type = int;
};

struct ticker {
    using messages = iso::messages<price, quote>;

    void operator()(iso::request<quote> asked) {
        if (cents == 0) {
            iso::stash(std::move(asked));  // There is no price yet.
        } else {
            asked.reply(cents);
        }
    }

    void operator()(price latest) {
        cents = latest.cents;
        iso::unstash();
    }

    int cents = 0;
};

asio::awaitable<void> ask_early() {
    auto const prices = iso::spawn_actor<ticker>();
    iso::after(1ms, [prices] { prices.send(price{102}); });
    int const cents = co_await prices.async_request(quote{});
    std::cout << cents << " cents\n";
}

asio::awaitable<void> wait_briefly() {
    iso::receive_port<price> prices;
    auto const [failed, next] = co_await prices.async_receive(iso::with_timeout(10ms, no_throw));
    if (failed == iso::error::timed_out) {
        std::cout << "no news\n";
    }
}

asio::awaitable<void> serve() {
    auto const supervisor = iso::spawn_supervisor(
        {.strategy = iso::strategy::one_for_one, .max_restarts = 3, .within = 10s, .backoff = 5ms});

    shard_list shards;
    shards.push_back(supervisor.spawn_actor<shard>({.name = "shard 0", .capacity = 2000}));
    shards.push_back(supervisor.spawn_actor<shard>({.name = "shard 1", .capacity = 2000}));

    co_await fill(shards[0]);
    co_await crash(shards[1]);
    use_a_name(shards[1]);
    co_await count_all(shards);
    co_await publish();
    co_await watch(shards[1]);
    co_await ask_early();
    co_await wait_briefly();

    iso::shutdown_report const report = co_await supervisor.async_shutdown(5s);
    std::cout << report.killed.size() << " had to be killed\n";
}

int main() {
    iso::run(serve);
}
