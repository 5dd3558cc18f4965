// A TCP chat server. A client that stops reading is dropped, and slows nobody.
//
//   chat_server PORT   serves on loopback until Ctrl-C; port 0 takes any free one
//   chat_server        runs clients of its own, checks what they see, and exits
//
// The server itself is in chat_server.hpp.

#include "chat_server.hpp"

#include <boost/asio/signal_set.hpp>

#include <charconv>
#include <csignal>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace asio = boost::asio;
namespace iso = isolates;
using chat::client;
using chat::line_limit;

// Its own clients

void check(bool holds, char const* claim) {
    if (!holds) {
        throw std::runtime_error(std::string("it is not true that ") + claim);
    }
    std::cout << claim << '\n';
}

asio::awaitable<void> try_out(iso::sockets::endpoint server, client& talker) {
    client deaf;
    client verbose;
    for (client* const each : {&talker, &deaf, &verbose}) {
        each->socket = co_await iso::sockets::async_connect(server);
        co_await talker.hear();
    }

    co_await talker.say("café \x1b[2J\xc2\x9b\r\n");
    std::string heard = co_await talker.hear();
    check(heard == "guest1: café ?[2J??", "text stays text");

    co_await verbose.say(std::string(line_limit, 'x'));
    heard = co_await talker.hear();
    check(heard == "* guest3 has left", "a line that is too long ends its connection");

    std::string const filler(line_limit - 1, 'x');
    for (int i = 0; i < 10'000 && !heard.starts_with("* guest2"); ++i) {
        co_await talker.say(filler + '\n');
        heard = co_await talker.hear();
    }
    check(heard == "* guest2 has left", "a client that stops reading is dropped");

    heard = co_await talker.hear();
    check(heard == "guest1: " + filler, "the others go on");
}

// The program

asio::awaitable<void> serve(std::optional<asio::ip::port_type> port) {
    iso::sockets::acceptor acceptor("127.0.0.1", port.value_or(0));
    iso::sockets::endpoint const address = acceptor.local_endpoint();
    chat::server const running(std::move(acceptor));

    client talker;
    if (port) {
        asio::signal_set signals(iso::this_isolate::executor(), SIGINT, SIGTERM);
        std::cout << "listening on " << address << "; Ctrl-C stops\n" << std::flush;
        co_await signals.async_wait(asio::use_awaitable);
    } else {
        co_await try_out(address, talker);
    }

    // Once this returns, iso::run lets the connections write what they have.
    co_await running.stop();

    if (!port) {
        std::string const heard = co_await talker.hear();
        check(heard == "* the server is closing", "the last line is delivered");
    }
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
        std::cerr << "usage: chat_server [PORT]\n";
        return 2;
    }

    try {
        iso::run(serve, port);
    } catch (std::exception const& failure) {
        std::cerr << "chat_server: " << failure.what() << '\n';
        return 1;
    }
}
