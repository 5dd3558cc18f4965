// The baseline for compile time: one Asio coroutine that waits for a timer.
// WHOLE_ASIO selects <boost/asio.hpp> instead of only the headers that it needs.
#ifdef WHOLE_ASIO
#include <boost/asio.hpp>
#else
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#endif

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
