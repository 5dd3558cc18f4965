// The baseline of remote_bytes: blocking reads and writes on Asio's TLS stream, with the cipher and
// the key of a link. Each side has one buffer, which it reuses.

#include "remote.hpp"

#include <isolates/transport/streams/detail/tls_context.hpp>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

#include <thread>
#include <vector>

namespace workloads {

namespace {

namespace asio = boost::asio;

using asio::ip::tcp;
using bench::i64;
using tls_socket = asio::ssl::stream<tcp::socket>;

void receive_all(tcp::acceptor& acceptor) {
    isolates::detail::tls_context credentials(shared_key);
    credentials.get().set_verify_mode(asio::ssl::verify_none);
    tls_socket socket(acceptor.accept(), credentials.get());
    socket.handshake(tls_socket::server);

    std::vector<std::byte> message(large_message_size);
    i64 sum = 0;
    for (i64 i = 0; i < bench::n; ++i)
        sum += static_cast<i64>(asio::read(socket, asio::buffer(message)));
    asio::write(socket, asio::buffer(&sum, sizeof sum));
}

}  // namespace

void tls_bytes() {
    const std::uint16_t port = bench::fork_server([](auto announce) {
        asio::io_context context;
        tcp::acceptor acceptor(context, {asio::ip::address_v4::loopback(), 0});
        std::thread(receive_all, std::ref(acceptor)).detach();
        announce(acceptor.local_endpoint().port());
    });

    asio::io_context context;
    isolates::detail::tls_context credentials(shared_key);
    tls_socket socket(context, credentials.get());
    socket.next_layer().connect({asio::ip::address_v4::loopback(), port});
    socket.handshake(tls_socket::client);

    const std::vector<std::byte> message(large_message_size);
    bench::start();
    for (i64 i = 0; i < bench::n; ++i)
        asio::write(socket, asio::buffer(message));
    i64 sum = 0;
    asio::read(socket, asio::buffer(&sum, sizeof sum));
    bench::done(sum);
    bench::park();
}

}  // namespace workloads
