// What one context value adds to a message: isolates-bench-context WORKLOAD THREADS [SCALE].
//
// Each workload also runs as NAME_bare, without the value. Every handler reads the key.
//
//   context_pingpong  two actors answer each other, under one value
//   context_ask       a coroutine makes one request after another, under one value
//   context_burst     an isolate sends bursts of 1,000 to an actor, under one value
//   context_requests  64 clients set a new value for each request to a service, which asks a store
#include "../bench.hpp"

#include <isolates/actors.hpp>

#include <string_view>

namespace {

namespace asio = boost::asio;
namespace iso = isolates;

using bench::i64;
using bench::n;

iso::context_key<i64> const request_id{"bench.request"};

bool has_values;

/// One, if the value has come along as it should.
i64 check() {
    return (request_id.get() != nullptr) == has_values ? 1 : 0;
}

iso::scoped_context scope_for(i64 id) {
    return has_values ? request_id.scoped(id) : iso::context_values().scoped();
}

struct ball {
    i64 sum;
};

struct player {
    using messages = iso::messages<iso::send_port<ball>, ball>;

    void operator()(iso::send_port<ball> port) { other = std::move(port); }

    void operator()(ball m) {
        ++handled == n ? bench::done(m.sum + check()) : other.send(ball{m.sum + check()});
    }

    iso::send_port<ball> other;
    i64 handled = 0;
};

struct query {
    using reply_type = i64;
};

struct store {
    using messages = iso::messages<ball, query>;

    void operator()(ball) { sum += check(); }
    i64 operator()(query) { return std::exchange(sum, 0) + check(); }

    i64 sum = 0;
};

struct service {
    using messages = iso::messages<query>;

    asio::awaitable<i64> operator()(query m) const { co_return co_await behind.async_request(m); }

    iso::send_port<query> behind;
};

void pingpong() {
    auto const first = iso::spawn_actor<player>();
    auto const second = iso::spawn_actor<player>();
    first.send(iso::send_port<ball>(second));
    second.send(iso::send_port<ball>(first));

    auto const guard = scope_for(1);
    first.send(ball{0});
}

asio::awaitable<void> ask_in_bursts(i64 burst) {
    auto const asked = iso::spawn_actor<store>();
    auto const guard = scope_for(1);
    i64 sum = 0;
    for (i64 round = 0; round < n; ++round) {
        for (i64 i = 1; i < burst; ++i) {
            asked.send(ball{0});
        }
        sum += co_await asked.async_request(query{});
    }
    bench::done(sum);
}

asio::awaitable<void> client(iso::send_port<query> asked) {
    i64 sum = 0;
    for (i64 id = 0; id < n; ++id) {
        auto const guard = scope_for(id);
        sum += co_await asked.async_request(query{});
    }
    bench::done(sum);
}

constexpr i64 services = 8;
constexpr i64 clients_per_service = 8;

void requests() {
    for (i64 i = 0; i < services; ++i) {
        auto const own =
            iso::spawn_actor<service>(iso::send_port<query>(iso::spawn_actor<store>()));
        for (i64 k = 0; k < clients_per_service; ++k) {
            iso::spawn(client, iso::send_port<query>(own));
        }
    }
}

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("isolates", argc, argv);
    std::string_view name = bench::workload;
    has_values = !name.ends_with("_bare");
    name.remove_suffix(has_values ? 0 : std::string_view("_bare").size());

    auto const threads = static_cast<unsigned>(bench::threads);
    iso::runtime rt{{.threads = threads, .max_threads = threads}};
    bench::start();

    if (name == "context_pingpong") {
        bench::set_size(5e6);
        bench::expect(2 * n - 1, 2 * n - 1);
        rt.spawn(pingpong);
    } else if (name == "context_ask" || name == "context_burst") {
        i64 const burst = name == "context_ask" ? 1 : 1000;
        bench::set_size(burst == 1 ? 2e6 : 1e4);
        bench::expect(burst * n, burst * n);
        rt.spawn(ask_in_bursts, burst);
    } else if (name == "context_requests") {
        i64 const clients = services * clients_per_service;
        bench::set_size(2e4);
        bench::expect(clients * n, clients * n, clients);
        rt.spawn(requests);
    } else {
        bench::unsupported();
    }
    bench::park();
}
