// Links over real sockets, on this machine only.

#include "frames.hpp"
#include "heap.hpp"
#include "proxy.hpp"
#include "reserved_port.hpp"
#include "support.hpp"

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/use_future.hpp>

#include <csignal>
#include <future>

namespace {

using namespace harness;

using iso::link_state;
using iso::transport_error;
using unix_socket = asio::local::stream_protocol::socket;

constexpr char const* any_port = "tls://127.0.0.1:0";

/// Diagnostics are allowed, and each test has a folder for its sockets.
struct link_world {
    link_world() { std::filesystem::create_directories(folder); }

    ~link_world() {
        CHECK(rt.shutdown().killed.empty());
        std::filesystem::remove_all(folder);
    }

    std::string const folder =
        std::filesystem::temp_directory_path() / ("isolates-test-" + std::to_string(::getpid()));
    std::string const path = folder + "/node";
    journal diagnostics;
    journal dead_letters;
    iso::runtime rt{iso::runtime_options{
        .threads = 2,
        .grace = 60s,
        .on_diagnostic = [this](iso::diagnostic const& said) { diagnostics.add(said.text); },
        .on_dead_letter =
            [this](iso::dead_letter const& lost) {
                if (!lost.sender.empty()) {
                    dead_letters.add(lost.type_name());
                }
            },
    }};
};

iso::node_options with_key(std::string name, std::string key = test_key) {
    return {.name = std::move(name), .key = std::move(key), .patience = 60s};
}

iso::node_options with_certificate(std::string const& name,
                                   std::string const& trusted = "authority") {
    std::string const folder = CERTIFICATES "/";
    return {
        .name = name,
        .certificates = {folder + name + ".crt", folder + name + ".key", folder + trusted + ".crt"},
        .patience = 60s};
}

/// How a call from `caller` to `called` ends. If it succeeds, a request must work too.
asio::awaitable<error_code> call(iso::node_options const& caller, iso::node_options const& called,
                                 std::string wanted = "") {
    iso::node server(called);
    server.publish("recorder", iso::spawn_actor<recorder>());
    std::string url = co_await server.async_listen(any_port);
    url.insert(std::string_view("tls://").size(), wanted);

    iso::node client(caller);
    auto const [failure, link] = co_await client.async_connect(url, no_throw);
    if (!failure) {
        CHECK(link.peer() == called.name);
        auto const port = link.named_port<doubling>("recorder");
        CHECK(co_await port.async_request(doubling{2}) == 4);
    }
    co_return failure;
}

/// A node in a child process.
struct server_process : server_ready {
    coroutine start(std::string at = any_port, long heartbeat_ms = 1'000) {
        iso::receive_port<server_ready> ready;
        iso::process_options const options{.entry = "server"};
        handle = co_await iso::async_spawn_process(options, ready.sender(), at, heartbeat_ms);
        static_cast<server_ready&>(*this) = co_await ready.async_receive();
    }

    iso::isolate handle;
};

asio::awaitable<iso::link_notice> next_is(iso::receive_port<iso::link_notice>& states,
                                          link_state expected) {
    iso::link_notice notice = co_await states.async_receive();
    CHECK(notice.state == expected);
    co_return notice;
}

/// A short patience is for the greeting too, which may take longer on a busy machine.
asio::awaitable<iso::link> connect_in_time(iso::node& caller, std::string url) {
    for (int attempt = 0; attempt < 20; ++attempt) {
        auto const [failure, link] = co_await caller.async_connect(url, no_throw);
        if (!failure) {
            co_return link;
        }
    }
    co_return co_await caller.async_connect(url);
}

/// Returns all that comes before the other end closes.
template <class Socket>
asio::awaitable<std::string> read_to_the_end(Socket& socket) {
    std::string all;
    co_await asio::async_read(socket, asio::dynamic_buffer(all), no_throw);
    co_return all;
}

}  // namespace

TEST_CASE_FIXTURE(link_world, "a shared key lets in those who have it, and nobody else") {
    rt.run([]() -> coroutine {
        auto const server = with_key("server");
        auto const friendly = with_key("client", std::string(" ") + test_key + "\r\n");
        auto const stranger = with_key("client", "another key, which is long enough");
        auto const certified = with_certificate("alice");

        CHECK(co_await call(friendly, server) == error_code());
        CHECK(co_await call(friendly, server, "server@") == error_code());
        CHECK(co_await call(friendly, server, "other@") == transport_error::wrong_peer);
        CHECK(co_await call(stranger, server) == transport_error::not_authenticated);
        CHECK(co_await call(certified, server) == transport_error::not_authenticated);
        CHECK(co_await call(friendly, certified) == transport_error::not_authenticated);
    });
}

TEST_CASE_FIXTURE(link_world, "certificates are checked in both directions, and so are names") {
    rt.run([]() -> coroutine {
        auto const alice = with_certificate("alice");
        auto const bob = with_certificate("bob");
        auto const mallory = with_certificate("mallory");

        CHECK(co_await call(bob, alice) == error_code());
        CHECK(co_await call(alice, bob, "bob@") == error_code());
        CHECK(co_await call(alice, bob) == transport_error::wrong_peer);
        CHECK(co_await call(bob, alice, "bob@") == transport_error::wrong_peer);
        CHECK(co_await call(mallory, alice) == transport_error::not_authenticated);
        CHECK(co_await call(bob, mallory) == transport_error::not_authenticated);
    });
}

TEST_CASE_FIXTURE(link_world, "no frame passes without a certificate, or under another's name") {
    rt.run([]() -> coroutine {
        iso::node server(with_certificate("alice"));
        std::string const url = co_await server.async_listen(any_port);
        asio::ip::tcp::endpoint const address(
            asio::ip::address_v4::loopback(),
            static_cast<asio::ip::port_type>(std::stoi(url.substr(url.rfind(':') + 1))));

        for (bool const is_bob : {false, true}) {
            asio::ssl::context context(asio::ssl::context::tlsv13);
            if (is_bob) {
                context.use_certificate_chain_file(CERTIFICATES "/bob.crt");
                context.use_private_key_file(CERTIFICATES "/bob.key", asio::ssl::context::pem);
            }
            asio::ssl::stream<asio::ip::tcp::socket> mock(iso::this_isolate::executor(), context);
            mock.next_layer().connect(address);
            error_code failure;
            std::ignore = mock.handshake(asio::ssl::stream_base::client, failure);
            asio::write(mock, asio::buffer(frames::hello()), failure);

            std::string answer;
            asio::read(mock, asio::dynamic_buffer(answer), failure);
            CHECK(answer ==
                  (is_bob ? frames::frame(2, frames::values(transport_error::not_authenticated))
                          : ""));
        }
    });
    CHECK(rt.shutdown().killed.empty());
    CHECK(diagnostics.text().find("authentication failed") != std::string::npos);
}

TEST_CASE_FIXTURE(link_world, "options and addresses that can't work are refused with the cause") {
    auto const refusal = [&](iso::node_options const& options) {
        try {
            iso::node const made(rt, options);
        } catch (std::exception const& refused) {
            return std::string(refused.what());
        }
        return std::string();
    };
    auto both = with_certificate("alice");
    both.key = test_key;
    auto misnamed = with_certificate("alice");
    misnamed.name = "bob";
    auto mismatched = with_certificate("alice");
    mismatched.certificates.private_key = CERTIFICATES "/bob.key";

    CHECK(refusal({.key = "secret"}).find("too short") != std::string::npos);
    CHECK(refusal({.key = "\n"}).find("too short") != std::string::npos);
    CHECK(refusal({.heartbeat = 0s}).find("heartbeat") != std::string::npos);
    CHECK(refusal({.limits = {.message_size = 0}}).find("limits") != std::string::npos);
    CHECK(refusal(both).find("not both") != std::string::npos);
    CHECK(refusal(misnamed).find("name in the node's certificate") != std::string::npos);
    CHECK(refusal(mismatched).find("private key") != std::string::npos);
    CHECK(refusal(with_certificate("nobody")).find("nobody.crt") != std::string::npos);

    rt.run([]() -> coroutine {
        iso::node node(with_key("node"));
        for (char const* const url :
             {"", "tcp://127.0.0.1:1", "127.0.0.1:1", "tls://127.0.0.1", "tls://:1",
              "tls://127.0.0.1:99999", "tls://127.0.0.1:x", "tls://127.0.0.1:1/path", "tls://::1:1",
              "tls://[::1:1", "tls://a/b:1", "tls://name@:1", "unix://"}) {
            auto const [failure, bound] = co_await node.async_listen(url, no_throw);
            CAPTURE(url);  // It belongs to a thread, so it must not span a co_await.
            CHECK(failure == transport_error::bad_address);
        }

        std::string const url = co_await node.async_listen(" TLS://127.0.0.1:0/\r\n");
        CHECK(std::get<0>(co_await node.async_listen(url, no_throw)) ==
              asio::error::address_in_use);
        CHECK(std::get<0>(co_await node.async_connect(url, no_throw)) ==
              transport_error::wrong_peer);

        iso::node keyless;
        CHECK(std::get<0>(co_await keyless.async_connect(url, no_throw)) ==
              transport_error::no_credentials);

        iso::node caller(with_key("caller"));
        co_await caller.async_connect("tls://localhost" + url.substr(url.rfind(':')));
        co_await node.async_shutdown(60s);
        CHECK(std::get<0>(co_await caller.async_connect(url, no_throw)) ==
              asio::error::connection_refused);
    });
}

TEST_CASE_FIXTURE(link_world, "a unix socket is private, replaces a dead one, and is removed") {
    rt.run([this]() -> coroutine {
        asio::local::stream_protocol::acceptor(iso::this_isolate::executor(), path).close();
        iso::node server({.patience = 60s});
        server.publish("recorder", iso::spawn_actor<recorder>());
        std::string const url = co_await server.async_listen("unix://" + path);
        CHECK(std::filesystem::status(path).permissions() == std::filesystem::perms{0600});

        iso::node client({.patience = 60s});
        CHECK(std::get<0>(co_await client.async_listen(url, no_throw)) ==
              asio::error::address_in_use);
        std::ofstream(folder + "/file") << "precious";
        CHECK(std::get<0>(co_await client.async_listen("unix://" + folder + "/file", no_throw)) ==
              asio::error::address_in_use);

        iso::link const link = co_await client.async_connect(url);
        auto const port = co_await link.async_lookup<doubling>("recorder");
        CHECK(co_await port.async_request(doubling{2}) == 4);

        co_await server.async_shutdown(60s);
        CHECK_FALSE(std::filesystem::exists(path));
    });
    CHECK(diagnostics.text() == "");
}

TEST_CASE_FIXTURE(link_world, "a message that overfills a socket's buffer arrives whole") {
    rt.run([this]() -> coroutine {
        iso::receive_port<std::string> arrivals;
        iso::node server;
        server.publish("arrivals", arrivals.sender());
        std::string const url = co_await server.async_listen("unix://" + path);
        iso::node client;
        iso::link const link = co_await client.async_connect(url);

        std::string const large = std::string(std::size_t{8} << 20U, 'x') + "the end";
        link.named_port<std::string>("arrivals").send(large);
        bool const is_whole = co_await arrivals.async_receive() == large;
        CHECK(is_whole);
    });
}

TEST_CASE_FIXTURE(link_world, "what a root has sent arrives, although its node goes with it") {
    long const count = ::faults::scaled(200'000);
    iso::node server(rt, with_key("server"));
    auto const actor = rt.spawn_actor<recorder>();
    server.publish("recorder", actor);
    std::string const url = server.async_listen(any_port, asio::use_future).get();

    iso::run({.grace = 60s}, [&]() -> coroutine {
        iso::node client(with_key("client"));
        iso::link const link = co_await client.async_connect(url);
        auto const port = link.named_port<numbered>("recorder");
        for (long number = 1; number <= count; ++number) {
            port.send(numbered{number, std::string(number % 1'000 == 0 ? 300'000 : 0, 'x')});
        }
    });
    record const seen = actor.blocking_request(tally{});
    CHECK(seen.count == count);
    CHECK(seen.faults == 0);
    CHECK(diagnostics.text() == "");
}

TEST_CASE_FIXTURE(link_world, "through many cuts, nothing is doubled, reordered or lost untold") {
    rt.run([]() -> coroutine {
        server_process server;
        co_await server.start();
        proxy middle(server.url);
        iso::node client(with_key("client"));
        iso::link const link = co_await client.async_connect(middle.url());
        iso::receive_port<iso::link_notice> states;
        link.add_state_listener(states.sender());
        auto const port = co_await link.async_lookup<numbered, tally>("recorder");

        long const cuts = ::faults::scaled(100);
        long number = 0;
        for (long cut = 0; cut < cuts; ++cut) {
            for (int i = 0; i < 5'000; ++i) {
                port.send(numbered{++number, "in plain sight"});
                if (i == 1'000) {
                    co_await port.async_request(tally{});
                } else if (i % 100 == 0) {
                    co_await settle();
                }
            }
            middle.cut();
            co_await next_is(states, link_state::disconnected);
            CHECK_FALSE((co_await next_is(states, link_state::connected)).peer_has_restarted);
        }

        port.send(numbered{++number});
        record const seen = co_await port.async_request(tally{});
        CHECK(seen.faults == 0);
        CHECK(seen.last == number);
        CHECK(seen.count > cuts * 1'000);
        CHECK(seen.disconnections == cuts);
        CHECK(middle.overheard().find("in plain sight") == std::string::npos);
        CHECK(middle.overheard().find("recorder") == std::string::npos);
    });
}

TEST_CASE_FIXTURE(link_world,
                  "a silent link and a restarted node each give one notice, and recover") {
    rt.run([]() -> coroutine {
        reserved_port const place;
        server_process server;
        co_await server.start("tls://" + place.place());
        proxy middle(server.url);
        iso::node client({.key = test_key, .heartbeat = 50ms, .patience = 2s});
        iso::link const link = co_await connect_in_time(client, middle.url());
        iso::receive_port<iso::link_notice> states;
        link.add_state_listener(states.sender());
        auto const named = link.named_port<doubling>("recorder");
        auto const looked_up = co_await link.async_lookup<doubling>("recorder");

        middle.stall();
        CHECK((co_await next_is(states, link_state::disconnected)).cause ==
              transport_error::peer_is_silent);
        CHECK_FALSE((co_await next_is(states, link_state::connected)).peer_has_restarted);
        CHECK(co_await looked_up.async_request(doubling{1}) == 2);

        server.handle.kill(iso::priority::immediate);
        co_await server.handle.async_join();
        co_await server.start(server.url);
        co_await next_is(states, link_state::disconnected);
        CHECK((co_await next_is(states, link_state::connected)).peer_has_restarted);
        CHECK(co_await named.async_request(doubling{2}) == 4);
        CHECK(looked_up.try_send(doubling{}) == iso::error::closed);
    });
}

TEST_CASE_FIXTURE(link_world, "a node whose workers are all blocked does not look dead") {
    iso::node_options const quick{.key = test_key, .heartbeat = 20ms, .patience = 1s};
    iso::runtime busy({.threads = 1, .max_threads = 1});
    iso::node server(busy, quick);
    server.publish("recorder", busy.spawn_actor<recorder>());
    std::string const url = server.async_listen(any_port, asio::use_future).get();

    rt.run([&]() -> coroutine {
        iso::node client(quick);
        iso::link const link = co_await connect_in_time(client, url);
        iso::receive_port<iso::link_notice> states;
        link.add_state_listener(states.sender());

        auto const release = iso::share(std::make_shared<std::promise<void>>());
        iso::receive_port<int> blocked;
        busy.spawn(
            [](iso::shared<std::promise<void>> until, iso::send_port<int> told) {
                std::future<void> const released = until->get_future();
                told.send(0);
                released.wait();
            },
            release, blocked.sender());
        co_await blocked.async_receive();

        auto const [failure, notice] =
            co_await states.async_receive(iso::with_timeout(2s, no_throw));
        CHECK(failure == iso::error::timed_out);
        release->set_value();
        auto const port = link.named_port<doubling>("recorder");
        CHECK(co_await port.async_request(doubling{2}) == 4);
    });
}

TEST_CASE_FIXTURE(link_world, "2 GiB for a paused isolate fill neither process") {
    rt.run([]() -> coroutine {
        constexpr std::size_t mebibyte = 1 << 20;
        std::size_t const limit = static_cast<std::size_t>(::faults::scaled(256, 8)) * mebibyte;
        server_process server;
        co_await server.start();
        auto options = with_key("client");
        options.limits.waiting = limit;
        iso::node client(options);
        iso::link const link = co_await client.async_connect(server.url);
        auto const port = co_await link.async_lookup<numbered>("recorder");
        server.recorder.pause();
        co_await served(server.recorder);
        std::uint64_t const before = peak_bytes(server.process_id);
        std::size_t const own_before = heap::bytes_in_use();

        std::size_t accepted = 0;
        numbered const offer{0, std::string(mebibyte, 'x')};
        for (int i = 0; i < 2'048; ++i) {
            accepted += port.try_send(offer) ? 0 : mebibyte;
            co_await settle();
        }
        CHECK(accepted > limit / 2);
        CHECK(accepted <= limit);

        co_await link.async_lookup<doubling>("recorder");
        CHECK((is_sanitized || peak_bytes(server.process_id) - before < limit));
        CHECK(heap::bytes_in_use() < own_before + limit);
        server.recorder.kill(iso::priority::immediate);
        CHECK((co_await server.recorder.async_join()).reason == iso::exit_reason::killed);
    });
}

TEST_CASE_FIXTURE(link_world, "a peer that ignores credit is not read past the limit") {
    rt.run([this]() -> coroutine {
        std::size_t const limit = static_cast<std::size_t>(::faults::scaled(256, 64)) << 20U;
        iso::node server({.patience = 60s, .limits = {.waiting = limit}});
        auto const stuck = iso::spawn_actor<recorder>({.paused = true});
        server.publish("stuck", stuck);
        server.publish("neighbour", iso::spawn_actor<recorder>());
        std::string const url = co_await server.async_listen("unix://" + path);

        unix_socket mock(iso::this_isolate::executor());
        mock.connect(path);
        asio::write(mock, asio::buffer(frames::hello()));
        std::string const flood =
            frames::message({}, "stuck", numbered{0, std::string(60'000, 'x')});
        std::size_t written = 0;
        for (error_code failure; !failure && written < 2 * limit; written += flood.size()) {
            auto const patience = written <= limit / 2 ? 60s : 1s;
            failure = std::get<0>(co_await asio::async_write(
                mock, asio::buffer(flood), iso::with_timeout(patience, no_throw)));
        }
        CHECK(written > limit / 2);
        CHECK(written < limit + (1 << 20));

        iso::node client({.patience = 60s});
        iso::link const link = co_await client.async_connect(url);
        auto const neighbour = link.named_port<doubling>("neighbour");
        CHECK(co_await neighbour.async_request(doubling{2}) == 4);
        stuck.isolate().kill(iso::priority::immediate);
        co_await stuck.isolate().async_join();
    });
}

TEST_CASE_FIXTURE(link_world, "a guessed id has no effect, and nonsense ends only its connection") {
    rt.run([this]() -> coroutine {
        iso::node server({.patience = 60s});
        auto const actor = iso::spawn_actor<recorder>();
        server.publish("recorder", actor);
        iso::receive_port<iso::link_notice> states;
        server.add_state_listener(states.sender());
        co_await server.async_listen("unix://" + path);

        auto const say = [this](std::string bytes) -> asio::awaitable<std::string> {
            unix_socket mock(iso::this_isolate::executor());
            mock.connect(path);
            asio::write(mock, asio::buffer(bytes));
            co_return co_await read_to_the_end(mock);
        };
        CHECK(co_await say(frames::hello(2)) ==
              frames::frame(2, frames::values(transport_error::incompatible_peer)));
        CHECK(co_await say("GET / HTTP/1.1\r\n\r\n") == "");

        std::vector<std::string> const violations{
            frames::frame(99),
            frames::frame(33, "\xff\xff\xff\xff"),
            frames::frame(36, frames::values(1, error_code(iso::error::died))),
            frames::hello(),
            "\x21\xff\xff\xff",
        };
        long number = 0;
        for (std::string const& violation : violations) {
            // Each is a new link, for one that is just ending would have its caller call again.
            ++number;
            std::string const bytes = frames::hello(1, number) +
                                      frames::message({std::byte{7}}, "", numbered{-1}) +
                                      frames::message({}, "recorder", numbered{number}) + violation;
            co_await say(bytes);
            iso::link_notice notice;
            while (notice.state != link_state::disconnected) {
                notice = co_await states.async_receive();
            }
            CHECK(notice.cause == transport_error::protocol_violated);
        }
        record const seen = co_await actor.async_request(tally{});
        CHECK(seen.count == number);
        CHECK(seen.faults == 0);
    });
    CHECK(dead_letters.text().starts_with("test.numbered"));
}

TEST_CASE("nodes, links and ports are safe beyond their runtime, and leave no descriptor") {
    std::ptrdiff_t const before = open_descriptors();
    std::optional<iso::runtime> rt(std::in_place,
                                   iso::runtime_options{.on_diagnostic = [](auto&) {}});
    iso::node server(*rt, with_key("server"));
    iso::node client(*rt, with_key("client"));
    server.publish("recorder", rt->spawn_actor<recorder>());
    std::string const url = server.async_listen(any_port, asio::use_future).get();
    iso::link const link = client.async_connect(url, asio::use_future).get();
    auto const port = link.async_lookup<numbered>("recorder", asio::use_future).get();

    std::thread sender([port] {
        while (port.try_send(numbered{}) != iso::error::closed) {
            std::this_thread::yield();
        }
    });
    rt->shutdown(0s);
    rt.reset();
    sender.join();

    link.close();
    CHECK(link.named_port<numbered>("recorder").try_send(numbered{}) == iso::error::closed);
    CHECK_THROWS(client.async_connect(url, asio::use_future).get());
    CHECK(open_descriptors() == before);
}
