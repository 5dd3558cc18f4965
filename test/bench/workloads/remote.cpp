#include "remote.hpp"

#include "wire_messages.hpp"

#include <isolates/transport.hpp>

#include <boost/asio/use_future.hpp>

#include <string>
#include <vector>

namespace workloads {

namespace {

namespace asio = boost::asio;
namespace iso = isolates;

using bench::i64;
using bench::n;

struct introduce {
    static constexpr std::string_view wire_name = "bench.introduce";
    using reply_type = void;

    iso::send_port<i64> client;
};

struct total {
    static constexpr std::string_view wire_name = "bench.total";

    iso::send_port<i64> to;
};

using bytes = std::vector<std::byte>;

struct server {
    using messages = iso::messages<introduce, i64, item, increment, bytes, total>;

    void operator()(introduce m) { client = std::move(m.client); }
    void operator()(i64 ping) const { client.send(ping + 1); }
    void operator()(const item& m) { sum += m.number + static_cast<i64>(m.text.size()); }
    i64 operator()(increment m) const { return m.number + 1; }
    void operator()(const bytes& m) { sum += static_cast<i64>(m.size()); }
    void operator()(const total& m) const { m.to.send(sum); }

    iso::send_port<i64> client;
    i64 sum = 0;
};

using server_port = iso::send_port<introduce, i64, item, increment, bytes, total>;
using coroutine = asio::awaitable<void>;

coroutine pingpong(server_port far) {
    const auto pongs = iso::open_port<i64>([far, sum = i64{0}](i64 pong) mutable {
        sum += pong;
        pong < n ? far.send(pong) : bench::done(sum);
    });
    const introduce self{pongs.sender()};
    co_await far.async_request(self);
    bench::start();
    far.send(i64{0});
}

coroutine finish(server_port far) {
    iso::receive_port<i64> sums;
    const total asked{sums.sender()};
    co_await far.async_send(asked);
    bench::done(co_await sums.async_receive());
}

/// Sends what `make(i)` gives, for 1 to n, and waits only when the link is full.
template <class Make>
coroutine send_all(server_port far, Make make) {
    bench::start();
    for (i64 i = 1; i <= n; ++i) {
        if (decltype(auto) message = make(i); far.try_send(std::move(message)))
            co_await far.async_send(iso::moved(message));
    }
    co_await finish(far);
}

coroutine stream(server_port far) {
    return send_all(far, [](i64 i) { return item{i, std::string(bench::text_size, 'x')}; });
}

coroutine large(server_port far) {
    return send_all(far, [](i64) { return bytes(large_message_size); });
}

coroutine ask(server_port far) {
    bench::start();
    i64 sum = 0;
    for (i64 i = 0; i < n; ++i)
        sum += co_await far.async_request(increment{i});
    bench::done(sum);
}

coroutine idle(server_port far) {
    bench::start();
    co_await iso::async_sleep(std::chrono::seconds(n));
    co_await finish(far);
}

iso::runtime_options fixed_pool(int threads) {
    const auto count = static_cast<std::size_t>(threads);
    return {.threads = count, .max_threads = count};
}

using workload = coroutine (*)(server_port);

[[noreturn]] void over_tls(workload work) {
    const std::uint16_t port = bench::fork_server([](auto announce) {
        iso::runtime rt(fixed_pool(bench::threads));
        iso::node node(rt, {.key = std::string(shared_key)});
        node.publish("server", rt.spawn_actor<server>());
        const std::string url = node.async_listen("tls://127.0.0.1:0", asio::use_future).get();
        announce(static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1))));
    });

    iso::runtime rt(fixed_pool(bench::threads));
    iso::node node(rt, {.key = std::string(shared_key)});
    const iso::link link =
        node.async_connect("tls://127.0.0.1:" + std::to_string(port), asio::use_future).get();
    rt.spawn(work, link.async_lookup<introduce, i64, item, increment, bytes, total>(
                           "server", asio::use_future)
                       .get());
    bench::park();
}

void child_main(iso::send_port<server_port> parent) {
    parent.send(iso::spawn_actor<server>().port());
}

[[noreturn]] void with_child(workload work) {
    iso::runtime rt(fixed_pool(bench::threads));
    rt.run([work]() -> coroutine {
        iso::receive_port<server_port> ports;
        const iso::process_options options{.entry = "server"};
        co_await iso::async_spawn_process(options, ports.sender());
        iso::spawn(work, co_await ports.async_receive());
    });
    bench::park();
}

[[noreturn]] void spawn_processes() {
    iso::run(fixed_pool(bench::threads), []() -> coroutine {
        const iso::process_options options{.entry = "nothing"};
        bench::start();
        i64 normal_exits = 0;
        for (i64 i = 0; i < n; ++i) {
            const iso::isolate child = co_await iso::async_spawn_process(options);
            normal_exits += (co_await child.async_join()).reason == iso::exit_reason::normal;
        }
        bench::done(normal_exits);
    });
    bench::park();
}

}  // namespace

std::optional<int> run_if_child(int argc, char** argv) {
    return iso::run_if_child(argc, argv, {{"server", child_main}, {"nothing", [] {}}});
}

void run_if_remote(std::string_view name) {
    const auto run = name.starts_with("process_") ? with_child : over_tls;

    if (name == "remote_pingpong" || name == "process_pingpong") {
        bench::plan("remote_pingpong");
        run(pingpong);
    } else if (name == "remote_stream" || name == "process_stream") {
        bench::plan("remote_stream");
        run(stream);
    } else if (name == "remote_ask") {
        bench::plan("remote_pingpong");
        run(ask);
    } else if (name == "remote_bytes" || name == "tls_bytes") {
        bench::set_size(large_messages);
        bench::expect(n, n * static_cast<i64>(large_message_size));
        name == "tls_bytes" ? tls_bytes() : run(large);
    } else if (name == "remote_idle") {
        bench::set_size(5);
        bench::expect(1, 0);
        run(idle);
    } else if (name == "process_spawn") {
        bench::set_size(200);
        bench::expect(n, n);
        spawn_processes();
    }
}

}  // namespace workloads
