// Requests with a timeout: from a coroutine, a callback and a plain thread.
#include "workloads.hpp"

#include <boost/system/error_code.hpp>

#include <utility>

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
