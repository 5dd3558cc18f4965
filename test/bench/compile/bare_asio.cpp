// The baseline for compile time: one Asio coroutine that waits for a timer.

#include <boost/asio.hpp>

#include <chrono>
#include <iostream>

namespace asio = boost::asio;

asio::awaitable<void> wait_and_print() {
    asio::steady_timer timer{co_await asio::this_coro::executor, std::chrono::milliseconds(1)};
    co_await timer.async_wait(asio::use_awaitable);
    std::cout << "done\n";
}

int main() {
    asio::io_context context;
    asio::co_spawn(context, wait_and_print(), asio::detached);
    context.run();
}
