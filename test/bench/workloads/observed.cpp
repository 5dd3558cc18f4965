#include "observed.hpp"

#include "../bench.hpp"

#include <isolates/observatory.hpp>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

namespace workloads {

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

void ask_for_state(isolates::observatory const& asked) {
    std::string const url = asked.url();
    auto const port = static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)));
    std::string const request = "GET /api/state?sort=busy&limit=50&token=" + asked.token() +
                                " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";

    asio::io_context context;
    asio::ip::tcp::socket socket(context);
    socket.connect({asio::ip::address_v4::loopback(), port});
    asio::write(socket, asio::buffer(request));

    std::string response;
    boost::system::error_code ended;
    asio::read(socket, asio::dynamic_buffer(response), ended);
    if (!response.starts_with("HTTP/1.1 200")) {
        bench::fail(1, "the observatory answered: " + response);
    }
}

/// The pauses are those of `refresh` in the page's script. The first is short, so that even a brief
/// workload is looked at while it runs.
[[noreturn]] void watch(isolates::observatory const& watched) {
    for (bench::clock::duration pause = 50ms;;) {
        std::this_thread::sleep_for(pause);
        auto const began = bench::clock::now();
        ask_for_state(watched);
        pause = std::clamp<bench::clock::duration>(20 * (bench::clock::now() - began), 1s, 10s);
    }
}

}  // namespace

void observe_if_asked(isolates::runtime& rt) {
    char const* const mode = std::getenv("ISOLATES_BENCH_OBSERVATORY");
    if (mode == nullptr) {
        return;
    }
    static isolates::observatory const observatory(rt);
    if (mode == std::string("watched")) {
        std::thread([] { watch(observatory); }).detach();
    } else if (mode != std::string("unvisited")) {
        bench::fail(2, "ISOLATES_BENCH_OBSERVATORY must be unvisited or watched");
    }
}

}  // namespace workloads
