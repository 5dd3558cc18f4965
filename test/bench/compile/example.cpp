// The introductory example, whose compile time is compared with that of bare_asio.cpp.
#include <iostream>
#include <isolates/actors.hpp>
namespace iso = isolates;
namespace asio = boost::asio;

struct add {
    long amount;
};
struct total {
    using reply_type = long;
};  // a reply_type makes it a request

struct counter {
    using messages = iso::messages<add, total>;
    long sum = 0;
    void operator()(add m) { sum += m.amount; }
    long operator()(total) const { return sum; }
};

int main() {
    iso::run([]() -> asio::awaitable<void> {
        auto c = iso::spawn_actor<counter>();
        auto resume = c.isolate().pause();  // control overtakes the mailbox
        c.send(add{2});
        c.isolate().resume(resume);
        std::cout << co_await c.async_request(total{}) << '\n';
    });
}
