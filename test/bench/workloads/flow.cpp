// A bounded pipeline, ours and Asio's, and a supervised restart.
#include "flow.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/io_context.hpp>

#include <deque>
#include <stdexcept>
#include <thread>
#include <utility>

namespace workloads {
namespace {

constexpr i64 stages = 3;
constexpr std::size_t hop_capacity = 64;

void plan_pipeline() {
    bench::set_size(5e5);
    bench::expect((stages + 1) * n, bench::triangle(n) + stages * n);
}

// Isolates

using inlet = iso::send_port<i64>;

asio::awaitable<void> source(inlet next) {
    bench::start();
    for (i64 i = 1; i <= n; ++i)
        co_await next.async_send(i);
}

asio::awaitable<void> stage(inlet next, iso::send_port<inlet> builder) {
    iso::receive_port<i64> input(hop_capacity);
    builder.send(input.sender());

    for (i64 i = 0; i < n; ++i) {
        const i64 number = co_await input.async_receive();
        co_await next.async_send(number + 1);
    }
}

asio::awaitable<void> build_and_sink() {
    iso::receive_port<i64> input(hop_capacity);
    iso::receive_port<inlet> inlets;

    inlet first = input.sender();
    for (i64 i = 0; i < stages; ++i) {
        iso::spawn(stage, first, inlets.sender());
        first = co_await inlets.async_receive();
    }
    iso::spawn(source, first);

    i64 sum = 0;
    for (i64 i = 0; i < n; ++i)
        sum += co_await input.async_receive();
    bench::done(sum);
}

// Actors

struct stage_actor {
    using messages = iso::messages<i64>;

    explicit stage_actor(inlet to) : next(std::move(to)) { ++bench::started; }

    asio::awaitable<void> operator()(i64 number) const { co_await next.async_send(number + 1); }

    inlet next;
};

struct sink_actor {
    using messages = iso::messages<i64>;

    sink_actor() { ++bench::started; }

    void operator()(i64 number) {
        sum += number;
        if (++count == n)
            bench::done(sum);
    }

    i64 sum = 0;
    i64 count = 0;
};

// Channels. They are thread-safe, so the coroutines need no strands.

using boost::system::error_code;
using channel = asio::experimental::concurrent_channel<void(error_code, i64)>;

asio::awaitable<void> channel_source(channel& next) {
    bench::start();
    for (i64 i = 1; i <= n; ++i)
        co_await next.async_send(error_code(), i, asio::deferred);
}

asio::awaitable<void> channel_stage(channel& input, channel& next) {
    for (i64 i = 0; i < n; ++i) {
        const i64 number = co_await input.async_receive(asio::deferred);
        co_await next.async_send(error_code(), number + 1, asio::deferred);
    }
}

asio::awaitable<void> channel_sink(channel& input) {
    i64 sum = 0;
    for (i64 i = 0; i < n; ++i)
        sum += co_await input.async_receive(asio::deferred);
    bench::done(sum);
}

// Restarts

// Each round has a new supervisor, on both sides. Past 1,000 restarts, Erlang's walks the list of
// its recent ones each time, and that would be all we measured.
constexpr i64 restarts_per_round = 500;

struct crash {};

struct add_answers {
    using reply_type = i64;

    i64 value;
};

/// Adds how often it has been asked, so the checksum holds only if each answer is a first one.
struct fragile {
    using messages = iso::messages<crash, add_answers>;

    void operator()(crash) const { throw std::runtime_error("crash"); }
    i64 operator()(add_answers m) { return m.value + ++answers; }

    i64 answers = 0;
};

asio::awaitable<void> crash_in_turn() {
    bench::start();

    i64 sum = 0;
    for (i64 round = 0; round < n; ++round) {
        const auto supervisor = iso::spawn_supervisor({.max_restarts = restarts_per_round});
        const auto server = supervisor.spawn_actor<fragile>();
        co_await server.async_request(add_answers{0}, bench::ask_timeout);

        for (i64 i = 0; i < restarts_per_round; ++i) {
            server.send(crash{});
            sum += co_await server.async_request(add_answers{i}, bench::ask_timeout);
        }
        co_await supervisor.async_shutdown(bench::ask_timeout);
    }
    bench::done(sum);
}

}  // namespace

void pipeline(iso::runtime& rt) {
    plan_pipeline();
    rt.spawn(build_and_sink);
}

void pipeline_of_actors(iso::runtime& rt) {
    plan_pipeline();

    inlet first = rt.spawn_actor<sink_actor>({.capacity = hop_capacity});
    for (i64 i = 0; i < stages; ++i)
        first = rt.spawn_actor<stage_actor>({.capacity = hop_capacity}, first);

    bench::await_started(stages + 1);
    rt.spawn(source, first);
}

void pipeline_on_channels(iso::runtime&) {
    plan_pipeline();

    asio::io_context context(bench::threads);
    std::deque<channel> hops;
    hops.emplace_back(context, hop_capacity);
    asio::co_spawn(context, channel_sink(hops.back()), asio::detached);

    for (i64 i = 0; i < stages; ++i) {
        channel& next = hops.back();
        channel& input = hops.emplace_back(context, hop_capacity);
        asio::co_spawn(context, channel_stage(input, next), asio::detached);
    }
    asio::co_spawn(context, channel_source(hops.back()), asio::detached);

    for (int i = 0; i < bench::threads; ++i)
        std::thread([&context] { context.run(); }).detach();
    bench::park();
}

void restart(iso::runtime&) {
    bench::set_size(200);
    bench::expect(n * restarts_per_round, n * bench::triangle(restarts_per_round));

    // A runtime of its own, because the common one would log each crash.
    const auto threads = static_cast<unsigned>(bench::threads);
    iso::runtime quiet{{.threads = threads,
                        .max_threads = threads,
                        .on_diagnostic = [](const iso::diagnostic&) {}}};
    quiet.spawn(crash_in_turn);
    bench::park();
}

}  // namespace workloads
