// An echo of 64 bytes over loopback: isolates-bench-sockets WORKLOAD THREADS [SCALE].
//
//   socket_echo       one client, through sockets::socket
//   socket_echo_many  32 clients at once
//
// Each also runs as NAME_asio, with the same isolates on asio::ip::tcp::socket. An operation is a
// round trip, and the checksum is the sum of the numbers that came back.
#include "../bench.hpp"

#include <isolates/actors.hpp>
#include <isolates/sockets.hpp>

#include <boost/asio/read.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <string_view>

namespace {

namespace asio = boost::asio;
namespace iso = isolates;

using asio::ip::tcp;
using bench::i64;
using bench::n;

using frame = std::array<i64, 8>;

iso::sockets::socket unpack(iso::sockets::socket sent) {
    return sent;
}

tcp::socket unpack(iso::transferred<tcp::socket> sent) {
    return sent.open();
}

template <class Sent>
asio::awaitable<void> echo(Sent sent) {
    auto peer = unpack(std::move(sent));
    peer.set_option(tcp::no_delay(true));
    frame bytes{};
    for (i64 i = 0; i < n; ++i) {
        co_await asio::async_read(peer, asio::buffer(bytes), asio::use_awaitable);
        co_await asio::async_write(peer, asio::buffer(bytes), asio::use_awaitable);
    }
}

template <class Sent>
asio::awaitable<void> call(Sent sent) {
    auto peer = unpack(std::move(sent));
    peer.set_option(tcp::no_delay(true));
    i64 sum = 0;
    for (i64 i = 1; i <= n; ++i) {
        frame const out{i};
        frame in{};
        co_await asio::async_write(peer, asio::buffer(out), asio::use_awaitable);
        co_await asio::async_read(peer, asio::buffer(in), asio::use_awaitable);
        sum += in[0];
    }
    bench::done(sum);
}

asio::awaitable<void> connect_ours(i64 clients) {
    iso::sockets::acceptor door("127.0.0.1", 0);
    for (i64 i = 0; i < clients; ++i) {
        iso::sockets::socket client = co_await iso::sockets::async_connect(door.local_endpoint());
        iso::sockets::socket server = co_await door.async_accept();
        iso::spawn(echo<iso::sockets::socket>, std::move(server));
        iso::spawn(call<iso::sockets::socket>, std::move(client));
    }
}

asio::awaitable<void> connect_asios(i64 clients) {
    tcp::acceptor door(iso::this_isolate::executor(), {asio::ip::address_v4::loopback(), 0});
    for (i64 i = 0; i < clients; ++i) {
        tcp::socket client(iso::this_isolate::executor());
        co_await client.async_connect(door.local_endpoint(), asio::use_awaitable);
        tcp::socket server = co_await door.async_accept(asio::use_awaitable);
        iso::spawn(echo<iso::transferred<tcp::socket>>, iso::transfer(std::move(server)));
        iso::spawn(call<iso::transferred<tcp::socket>>, iso::transfer(std::move(client)));
    }
}

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("isolates", argc, argv);
    std::string_view name = bench::workload;
    bool const is_baseline = name.ends_with("_asio");
    name.remove_suffix(is_baseline ? std::string_view("_asio").size() : 0);
    if (name != "socket_echo" && name != "socket_echo_many") {
        bench::unsupported();
    }

    i64 const clients = name == "socket_echo" ? 1 : 32;
    bench::set_size(2e5 / static_cast<double>(clients));
    bench::expect(clients * n, clients * bench::triangle(n), clients);

    auto const threads = static_cast<unsigned>(bench::threads);
    iso::runtime rt{{.threads = threads, .max_threads = threads}};
    bench::start();
    rt.spawn(is_baseline ? connect_asios : connect_ours, clients);
    bench::park();
}
