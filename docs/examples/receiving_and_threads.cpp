// The code of docs/receiving.md and docs/threads.md.

#include <isolates/actors.hpp>

#include <iostream>
#include <set>
#include <string>
#include <thread>

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;

struct square {
    using reply_type = int;
    int number;
};

struct calculator {
    using messages = iso::messages<square>;

    int operator()(square asked) const { return asked.number * asked.number; }
};

asio::awaitable<void> with_a_handler() {
    auto const port = iso::open_port<square>([](square asked) {
        return asked.number * asked.number;  // The reply.
    });

    iso::send_port<square> const address = port.sender();
    std::cout << co_await address.async_request(square{3}) << '\n';  // 9
    port.close();  // An open port would keep this isolate alive.
}

asio::awaitable<void> with_a_loop() {
    iso::receive_port<int> results;
    for (int const number : {1, 2, 3}) {
        iso::spawn([](int n, iso::send_port<int> out) { out.send(n * n); }, number,
                   results.sender());
    }

    int sum = 0;
    for (int left = 3; left > 0; --left) {
        sum += co_await results.async_receive();
    }
    std::cout << sum << '\n';  // 14
}

asio::awaitable<void> at_a_full_mailbox() {
    auto const busy = iso::spawn_actor<calculator>({.capacity = 1});

    int const patient =
        co_await busy.async_request(square{2}, {.timeout = 5s, .waits_for_room = true});
    int const hurried = co_await busy.async_request(iso::urgent(square{3}));
    std::cout << patient << ' ' << hurried << '\n';  // 4 9
}

struct charge {
    using reply_type = int;
    int cents;
};

struct till {
    using messages = iso::messages<charge>;

    void operator()(iso::request<charge> asked) {
        iso::request_id const id = asked.id();
        if (id.empty() || seen.emplace(id.view()).second) {
            total += asked.message().cents;
        }
        asked.reply(total);
    }

    std::set<std::string> seen;
    int total = 0;
};

asio::awaitable<void> with_an_id() {
    auto const shop = iso::spawn_actor<till>();

    co_await shop.async_request(charge{250}, {.id = "order-7"});
    std::cout << co_await shop.async_request(charge{250}, {.id = "order-7"}) << '\n';  // 250
}

int slow_lookup(int key) {
    std::this_thread::sleep_for(20ms);  // Stands for a call of a blocking library.
    return key + 1;
}

asio::awaitable<void> off_the_isolate() {
    int const found = co_await iso::async_compute(slow_lookup, 41);
    std::cout << found << '\n';  // 42
}

void on_a_thread_of_its_own() {
    iso::runtime rt;
    iso::runner const own_thread = rt.add_runner("calculator");
    auto const pinned = rt.spawn_actor<calculator>({.runner = own_thread});

    std::cout << pinned.blocking_request(square{5}) << '\n';  // 25
}

int main() {
    iso::run(with_a_handler);
    iso::run(with_a_loop);
    iso::run(at_a_full_mailbox);
    iso::run(with_an_id);
    iso::run(off_the_isolate);
    on_a_thread_of_its_own();
}
