// The smallest actor, a request, and a pause.

#include <isolates/actors.hpp>

#include <iostream>

namespace asio = boost::asio;
namespace iso = isolates;

struct add {
    long amount;
};

struct total {
    using reply_type = long;  // This makes it a request.
};

struct counter {
    using messages = iso::messages<add, total>;

    void operator()(add message) { sum += message.amount; }
    long operator()(total) const { return sum; }

    long sum = 0;
};

int main() {
    iso::run([]() -> asio::awaitable<void> {
        auto tally = iso::spawn_actor<counter>();
        auto paused = tally.isolate().pause();  // Control overtakes the mailbox.
        tally.send(add{42});
        tally.isolate().resume(paused);
        std::cout << co_await tally.async_request(total{}) << '\n';
    });
}
