// TLS and Beast's WebSocket on the library's sockets, on real loopback TCP and in a simulation.

#include "harness.hpp"
#include "test_authority.hpp"

#include <isolates/actors/testing/tcp_network.hpp>
#include <isolates/sockets.hpp>
#include <isolates/testing.hpp>

#include <boost/asio/read.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket.hpp>

#include <string>

namespace socket_streams_test {
namespace {

using namespace harness;
namespace beast = boost::beast;
namespace ssl = asio::ssl;
using iso::sockets::acceptor;
using iso::sockets::socket;

template <class... Args>
void on_every_network(coroutine (*body)(Args...), Args const&... args) {
    iso::run({.threads = 2}, body, args...);

    auto const found = iso::testing::explore({.runs = 16}, [&](iso::testing::simulation& sim) {
        iso::testing::tcp_network const net{sim};
        sim.run(body, args...);
        sim.advance(1s);
        ISOLATES_REQUIRE(sim.report().isolates.empty());
    });
    CHECK(found == iso::testing::passed);
}

coroutine answer_over_tls(acceptor door, iso::certificates files) {
    ssl::context settings(ssl::context::tls_server);
    settings.use_certificate_chain_file(files.certificate);
    settings.use_private_key_file(files.private_key, ssl::context::pem);
    ssl::stream<socket> peer(co_await door.async_accept(), settings);

    co_await peer.async_handshake(ssl::stream_base::server, asio::use_awaitable);
    std::string text(40'000, ' ');
    co_await asio::async_read(peer, asio::buffer(text), asio::use_awaitable);
    co_await asio::async_write(peer, asio::buffer(text), asio::use_awaitable);
    co_await peer.async_shutdown(asio::use_awaitable);
}

coroutine ask_over_tls(iso::certificates files) {
    acceptor door("127.0.0.1", 0);
    ssl::context settings(ssl::context::tls_client);
    settings.load_verify_file(files.authority);
    settings.set_verify_mode(ssl::verify_peer);
    ssl::stream<socket> peer(co_await iso::sockets::async_connect(door.local_endpoint()), settings);
    iso::isolate const server = iso::spawn(answer_over_tls, std::move(door), files);

    co_await peer.async_handshake(ssl::stream_base::client, asio::use_awaitable);
    std::string const sent(40'000, 'x');
    co_await asio::async_write(peer, asio::buffer(sent), asio::use_awaitable);
    std::string heard;
    auto const [ended, size] =
        co_await asio::async_read(peer, asio::dynamic_buffer(heard), no_throw);
    CHECK(ended == asio::error::eof);
    CHECK((heard == sent));
    co_await peer.async_shutdown(asio::use_awaitable);
    iso::exit_notice const notice = co_await server.async_join();
    CHECK(notice.reason == iso::exit_reason::normal);
}

TEST_CASE("TLS runs on a socket, from its handshake to its shutdown") {
    test_authority const authority;
    on_every_network(ask_over_tls, authority.issue("server", {.key_type = "ED25519"}));
}

using websocket = beast::websocket::stream<socket, false>;

coroutine echo_frames(socket accepted) {
    websocket peer(std::move(accepted));
    co_await peer.async_accept(asio::use_awaitable);
    beast::flat_buffer frame;
    co_await peer.async_read(frame, asio::use_awaitable);
    co_await peer.async_write(frame.data(), asio::use_awaitable);

    auto const [ended, size] = co_await peer.async_read(frame, asio::as_tuple(asio::use_awaitable));
    CHECK(ended == beast::websocket::error::closed);
    CHECK_FALSE(peer.next_layer().is_open());
}

coroutine send_frames() {
    acceptor door("127.0.0.1", 0);
    websocket peer(co_await iso::sockets::async_connect(door.local_endpoint()));
    iso::isolate const server = iso::spawn(echo_frames, co_await door.async_accept());

    co_await peer.async_handshake("localhost", "/", asio::use_awaitable);
    std::string const sent(20'000, 'x');
    co_await peer.async_write(asio::buffer(sent), asio::use_awaitable);
    beast::flat_buffer frame;
    co_await peer.async_read(frame, asio::use_awaitable);
    CHECK((beast::buffers_to_string(frame.data()) == sent));

    co_await peer.async_close(beast::websocket::close_code::normal, asio::use_awaitable);
    CHECK_FALSE(peer.next_layer().is_open());
    iso::exit_notice const notice = co_await server.async_join();
    CHECK(notice.reason == iso::exit_reason::normal);
}

TEST_CASE("a WebSocket runs on a socket, from its upgrade to its teardown") {
    on_every_network(send_frames);
}

}  // namespace
}  // namespace socket_streams_test
