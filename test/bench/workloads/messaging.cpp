// One-way messages to actor classes.
#include "rally.hpp"
#include "workloads.hpp"

#include <cstddef>
#include <utility>
#include <vector>

namespace workloads {
namespace {

struct number {
    i64 value;
};

// pingpong

struct echo {
    using messages = iso::messages<ping>;

    explicit echo(iso::send_port<pong> client) : answer{std::move(client)} { ++bench::started; }

    void operator()(ping m) const { answer(m); }

    answer_pings answer;
};

struct pinger {
    using messages = iso::messages<go, pong>;

    void on_start() {
        rally.server = iso::spawn_actor<echo>(iso::self(this).port()).port();
        ++bench::started;
    }

    void operator()(go) const { rally.server.send(ping{0}); }

    void operator()(pong m) { rally(m); }

    return_pongs rally;
};

// pingpong with coroutine handlers

struct coroutine_echo {
    using messages = iso::messages<ping>;

    explicit coroutine_echo(iso::send_port<pong> client) : answer{std::move(client)} {
        ++bench::started;
    }

    asio::awaitable<void> operator()(ping m) const {
        answer(m);
        co_return;
    }

    answer_pings answer;
};

struct coroutine_pinger {
    using messages = iso::messages<go, pong>;

    void on_start() {
        rally.server = iso::spawn_actor<coroutine_echo>(iso::self(this).port()).port();
        ++bench::started;
    }

    void operator()(go) const { rally.server.send(ping{0}); }

    asio::awaitable<void> operator()(pong m) {
        rally(m);
        co_return;
    }

    return_pongs rally;
};

// ring

struct ring_node;

/// Read-only once the clock has started.
std::vector<iso::actor_ref<ring_node>> ring_nodes;

struct ring_node {
    using messages = iso::messages<number>;

    explicit ring_node(i64 position)
        : index(position), next(static_cast<std::size_t>((position + 1) % bench::ring_actors)) {
        ++bench::started;
    }

    void operator()(number hop) const {
        if (hop.value == n) {
            bench::done(hop.value + index);
        } else {
            ring_nodes[next].send(number{hop.value + 1});
        }
    }

    i64 index;
    std::size_t next;
};

// fanin

struct adder {
    using messages = iso::messages<number>;

    explicit adder(i64 count) : left(count) { ++bench::started; }

    void operator()(number m) {
        sum += m.value;
        if (--left == 0)
            bench::done(sum);
    }

    i64 left;
    i64 sum = 0;
};

void send_burst(const iso::actor_ref<adder>& receiver) {
    for (i64 i = 1; i <= n; ++i)
        receiver.send(number{i});
}

struct fanin_sender {
    using messages = iso::messages<go>;

    explicit fanin_sender(iso::actor_ref<adder> to) : receiver(std::move(to)) { ++bench::started; }

    void operator()(go) const { send_burst(receiver); }

    iso::actor_ref<adder> receiver;
};

// big

struct big_node;

/// Read-only once the clock has started.
std::vector<iso::actor_ref<big_node>> big_nodes;

/// A ping carries the sender's index, and its pong the responder's.
struct big_node {
    using messages = iso::messages<go, ping, pong>;

    explicit big_node(i64 position) : index(position), pick(position) { ++bench::started; }

    void operator()(go) { ping_next(); }

    void operator()(ping m) const {
        big_nodes[static_cast<std::size_t>(m.value)].send(pong{index});
    }

    void operator()(pong m) {
        sum += m.value;
        if (++count == n) {
            bench::done(sum);
        } else {
            ping_next();
        }
    }

    void ping_next() { big_nodes[static_cast<std::size_t>(pick.next())].send(ping{index}); }

    i64 index;
    bench::peer_picker pick;
    i64 count = 0;
    i64 sum = 0;
};

}  // namespace

void pingpong(iso::runtime& rt) {
    bench::plan("pingpong");
    run_from<pinger>(2, {rt.spawn_actor<pinger>()});
}

void via_coroutine_handlers(iso::runtime& rt) {
    bench::plan("pingpong");
    run_from<coroutine_pinger>(2, {rt.spawn_actor<coroutine_pinger>()});
}

void ring(iso::runtime& rt) {
    bench::plan("ring");
    for (i64 i = 0; i < bench::ring_actors; ++i)
        ring_nodes.push_back(rt.spawn_actor<ring_node>(i));
    bench::await_started(bench::ring_actors);

    bench::start();
    ring_nodes.front().send(number{1});
}

void fanin(iso::runtime& rt) {
    bench::plan("fanin");
    const auto receiver = rt.spawn_actor<adder>(n * bench::fanin_senders);

    std::vector<iso::actor_ref<fanin_sender>> senders;
    senders.reserve(bench::fanin_senders);
    for (i64 i = 0; i < bench::fanin_senders; ++i) {
        senders.push_back(rt.spawn_actor<fanin_sender>(receiver));
    }
    run_from(bench::fanin_senders + 1, senders);
}

void via_thread_send(iso::runtime& rt) {
    bench::set_size(2e6);
    bench::expect(n, bench::triangle(n));
    const auto receiver = rt.spawn_actor<adder>(n);
    bench::await_started(1);

    bench::start();
    send_burst(receiver);
}

void big(iso::runtime& rt) {
    bench::plan("big");
    for (i64 i = 0; i < bench::big_actors; ++i)
        big_nodes.push_back(rt.spawn_actor<big_node>(i));
    run_from(bench::big_actors, big_nodes);
}

}  // namespace workloads
