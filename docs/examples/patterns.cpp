// Topics, retries and circuit breakers: see docs/service.md.
#include <isolates/patterns.hpp>

#include <chrono>
#include <iostream>
#include <string>

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;

namespace example {

struct alarm {
    std::string text;
};

struct quote {
    using reply_type = int;
};

/// Turns its first three requests away.
struct busy_supplier {
    using messages = iso::messages<quote>;

    void operator()(iso::request<quote> asked) {
        ++requests <= 3 ? asked.fail(iso::error::full) : asked.reply(250);
    }

    int requests = 0;
};

asio::awaitable<void> publish_and_subscribe() {
    iso::receive_port<alarm> fire_brigade;
    iso::receive_port<alarm> log;

    iso::topics<alarm> const alarms;
    alarms.subscribe("plant.*.smoke", fire_brigade.sender());
    alarms.subscribe("plant.>", log.sender());

    alarms.publish("plant.kitchen.smoke", alarm{"smoke in the kitchen"});
    alarms.publish("plant.cellar.pump.pressure", alarm{"the pump has failed"});

    auto const result = alarms.publish("plant.kitchen.smoke", alarm{"more smoke"});
    for (auto const& slow : result.missed_by) {
        alarms.unsubscribe(slow);
    }

    for (int i = 0; i < 2; ++i) {
        alarm const heard = co_await fire_brigade.async_receive();
        std::cout << "fire brigade: " << heard.text << '\n';
    }
    for (int i = 0; i < 3; ++i) {
        alarm const heard = co_await log.async_receive();
        std::cout << "log: " << heard.text << '\n';
    }
}

asio::awaitable<void> retry() {
    auto const supplier = iso::spawn_actor<busy_supplier>();

    int const cents = co_await iso::async_retry({.attempts = 4, .delay = 10ms},
                                                [&] { return supplier.async_request(quote{}); });
    std::cout << "after retries: " << cents << '\n';
}

asio::awaitable<void> retry_behind_a_breaker() {
    auto const supplier = iso::spawn_actor<busy_supplier>();

    iso::circuit_breaker const breaker{{.failures = 2, .open_for = 20ms}};

    auto const ask = [&] { return supplier.async_request(quote{}, 1s); };
    int const cents = co_await iso::async_retry({.attempts = 10, .delay = 10ms},
                                                [&] { return breaker.async_call(ask); });
    std::cout << "behind a breaker: " << cents << '\n';
}

}  // namespace example

int main() {
    iso::run([]() -> asio::awaitable<void> {
        co_await example::publish_and_subscribe();
        co_await example::retry();
        co_await example::retry_behind_a_breaker();
    });
}
