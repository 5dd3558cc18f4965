// Requests with a timeout: from a coroutine, a callback and a plain thread.
#include "workloads.hpp"

#include <boost/system/error_code.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace workloads {
namespace {

struct increment {
    using reply_type = i64;

    i64 value;
};

struct incrementer {
    using messages = iso::messages<increment>;

    incrementer() { ++bench::started; }

    i64 operator()(increment m) const { return m.value + 1; }
};

iso::actor_ref<incrementer> start_server(iso::runtime& rt) {
    auto server = rt.spawn_actor<incrementer>();
    bench::await_started(1);
    return server;
}

asio::awaitable<void> ask_in_turn(iso::actor_ref<incrementer> server) {
    bench::start();

    i64 sum = 0;
    for (i64 i = 0; i < n; ++i) {
        sum += co_await server.async_request(increment{i}, bench::ask_timeout);
    }
    bench::done(sum);
}

struct service {
    using messages = iso::messages<increment>;

    explicit service(iso::actor_ref<incrementer> to) : store(std::move(to)) { ++bench::started; }

    asio::awaitable<i64> operator()(increment m) const {
        co_return co_await store.async_request(m, bench::ask_timeout);
    }

    iso::actor_ref<incrementer> store;
};

struct client {
    using messages = iso::messages<go>;

    explicit client(iso::actor_ref<service> to) : server(std::move(to)) { ++bench::started; }

    asio::awaitable<void> operator()(go) const {
        i64 sum = 0;
        for (i64 i = 0; i < n; ++i)
            sum += co_await server.async_request(increment{i}, bench::ask_timeout);
        bench::done(sum);
    }

    iso::actor_ref<service> server;
};

/// Spawns `count` actors, and deals `next_tier` out to them.
template <class Actor, class Next>
auto spawn_tier(iso::runtime& rt, i64 count, const std::vector<Next>& next_tier) {
    std::vector<iso::actor_ref<Actor>> tier(static_cast<std::size_t>(count));
    for (std::size_t i = 0; i < tier.size(); ++i)
        tier[i] = rt.spawn_actor<Actor>(next_tier[i % next_tier.size()]);
    return tier;
}

struct callback_asker {
    using messages = iso::messages<go>;

    explicit callback_asker(iso::actor_ref<incrementer> to) : server(std::move(to)) {
        ++bench::started;
    }

    void operator()(go) { request(0); }

    void request(i64 value) {
        server.async_request(
            increment{value}, bench::ask_timeout,
            [this](boost::system::error_code failure, i64 reply) { on_reply(failure, reply); });
    }

    void on_reply(boost::system::error_code failure, i64 reply) {
        if (failure)
            bench::fail(1, "request failed: " + failure.message());

        sum += reply;
        if (reply == n) {
            bench::done(sum);
        } else {
            request(reply);
        }
    }

    iso::actor_ref<incrementer> server;
    i64 sum = 0;
};

}  // namespace

void ask(iso::runtime& rt) {
    bench::plan("ask");
    rt.spawn(ask_in_turn, start_server(rt));
}

void requests(iso::runtime& rt) {
    bench::plan(bench::workload);
    const auto [clients, services, stores] = bench::tiers;

    std::vector<iso::actor_ref<incrementer>> last_tier(static_cast<std::size_t>(stores));
    for (auto& store : last_tier)
        store = rt.spawn_actor<incrementer>();
    run_from(clients + services + stores,
             spawn_tier<client>(rt, clients, spawn_tier<service>(rt, services, last_tier)));
}

void via_callback_request(iso::runtime& rt) {
    bench::plan("pingpong");
    run_from<callback_asker>(2, {rt.spawn_actor<callback_asker>(start_server(rt))});
}

void via_blocking_request(iso::runtime& rt) {
    // Fewer rounds than pingpong, because each one crosses threads twice.
    bench::set_size(5e4);
    bench::expect(2 * n, bench::triangle(n));
    const auto server = start_server(rt);

    bench::start();
    i64 sum = 0;
    for (i64 i = 0; i < n; ++i)
        sum += server.blocking_request(increment{i}, bench::ask_timeout);
    bench::done(sum);
}

}  // namespace workloads
