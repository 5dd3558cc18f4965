// A TCP echo server with one isolate for each connection.
//
//   echo_server PORT   serves on loopback until Ctrl-C; port 0 takes any free one
//   echo_server        talks to itself and exits

#include <isolates/actors.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <charconv>
#include <csignal>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;
using asio::ip::tcp;

constexpr auto no_throw = asio::as_tuple(asio::use_awaitable);

class connection {
public:
    using messages = iso::messages<>;

    explicit connection(iso::transferred<tcp::socket> accepted) : socket_(accepted.open()) {}

    void on_start() {
        echoing_ = iso::launch([this] { return echo(); });
    }

    // Drains: what has arrived is still echoed, and then the read finds the end of the stream.
    asio::awaitable<void> on_stop() {
        boost::system::error_code peer_is_gone;
        std::ignore = socket_.shutdown(tcp::socket::shutdown_receive, peer_is_gone);
        co_await echoing_.async_join();
    }

private:
    asio::awaitable<void> echo() {
        std::array<char, 4096> bytes{};
        for (;;) {
            auto const [ended, size] =
                co_await socket_.async_read_some(asio::buffer(bytes), no_throw);
            if (ended) {
                co_return;
            }
            auto const [failed, written] =
                co_await asio::async_write(socket_, asio::buffer(bytes, size), no_throw);
            if (failed) {
                co_return;
            }
        }
    }

    tcp::socket socket_;
    iso::task echoing_;
};

asio::awaitable<void> accept_connections(iso::transferred<tcp::acceptor> listening) {
    tcp::acceptor acceptor = listening.open();
    for (;;) {
        auto [failed, socket] = co_await acceptor.async_accept(no_throw);
        if (failed) {
            // Most likely there is no descriptor to spare until a connection closes.
            std::cerr << "accept: " << failed.message() << '\n';
            co_await iso::async_sleep(100ms);
        } else {
            iso::spawn_actor<connection>({.name = "connection"}, iso::transfer(std::move(socket)));
        }
    }
}

asio::awaitable<void> wait_for_signal(tcp::endpoint server) {
    asio::signal_set signals(iso::this_isolate::executor(), SIGINT, SIGTERM);
    std::cout << "listening on " << server << "; Ctrl-C stops\n" << std::flush;
    co_await signals.async_wait(asio::use_awaitable);
}

asio::awaitable<void> talk_to(tcp::endpoint server) {
    for (std::string_view const text : {"one", "two", "three"}) {
        tcp::socket socket(iso::this_isolate::executor());
        co_await socket.async_connect(server, asio::use_awaitable);
        co_await asio::async_write(socket, asio::buffer(text), asio::use_awaitable);

        std::string answer(text.size(), '\0');
        co_await asio::async_read(socket, asio::buffer(answer), asio::use_awaitable);
        std::cout << "echoed: " << answer << '\n';
    }
}

asio::awaitable<void> serve(std::optional<asio::ip::port_type> port) {
    tcp::acceptor acceptor(iso::this_isolate::executor(),
                           tcp::endpoint(asio::ip::address_v4::loopback(), port.value_or(0)));
    tcp::endpoint const address = acceptor.local_endpoint();
    iso::isolate const listener =
        iso::spawn({.name = "listener"}, accept_connections, iso::transfer(std::move(acceptor)));

    if (port) {
        co_await wait_for_signal(address);
    } else {
        co_await talk_to(address);
    }

    // The kill closes the acceptor. When this isolate returns, iso::run stops the connections.
    listener.kill();
    co_await listener.async_join();
}

std::optional<asio::ip::port_type> parse_port(std::string_view text) {
    asio::ip::port_type port = 0;
    auto const [end, failure] = std::from_chars(text.data(), text.data() + text.size(), port);
    if (failure != std::errc() || end != text.data() + text.size()) {
        return std::nullopt;
    }
    return port;
}

int main(int argc, char** argv) {
    auto const port = argc == 2 ? parse_port(argv[1]) : std::nullopt;
    if (argc > 1 && !port) {
        std::cerr << "usage: echo_server [PORT]\n";
        return 2;
    }

    try {
        iso::run(serve, port);
        std::cout << "all connections are closed\n";
    } catch (std::exception const& failure) {
        std::cerr << "echo_server: " << failure.what() << '\n';
        return 1;
    }
}
