// Brings isolates into each kind of wait, and then calls `stop_here`, where gdb_test.py breaks.

#include "../observatory/blockade.hpp"

#include <isolates/actors.hpp>
#include <isolates/inspection.hpp>

#include <chrono>
#include <cstdlib>
#include <thread>

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;

namespace {

using coroutine = asio::awaitable<void>;

struct question {
    using reply_type = int;
};

struct clerk {
    using messages = iso::messages<question, block>;

    int operator()(question) const { return 0; }
    void operator()(block message) const { message.wait(); }
};

struct door {
    struct shut {};
    struct ajar {};

    using messages = iso::messages<block>;
    using states = iso::states<shut, ajar>;

    void operator()(block) const {}
};

BOOST_NOINLINE void stop_here() {
    std::_Exit(0);
}

/// Returns once every isolate has come to its wait.
void settle(iso::runtime& rt) {
    using state = iso::isolate_state;
    auto const is_at_rest = [](iso::isolate_totals const& seen) {
        return seen.in(state::ready) + seen.in(state::running) + seen.in(state::stuck) == 0;
    };
    while (!is_at_rest(rt.inspect().totals)) {
        std::this_thread::yield();
    }
}

void start_waiting(iso::runtime& rt, iso::actor_ref<clerk> const& busy) {
    rt.spawn(
        {.name = "asker"},
        [](iso::actor_ref<clerk> asked) -> coroutine { co_await asked.async_request(question{}); },
        busy);
    iso::isolate const sleeper =
        rt.spawn({.name = "sleeper"}, []() -> coroutine { co_await iso::async_sleep(1h); });
    rt.spawn(
        {.name = "joiner"}, [](iso::isolate other) -> coroutine { co_await other.async_join(); },
        sleeper);
    rt.spawn({.name = "timers"}, [] {
        iso::after(1h, [] {});
        iso::every(1h, [] {});
    });
    rt.spawn({.name = "Empfänger\n"}, []() -> coroutine {
        iso::receive_port<int> numbers;
        co_await numbers.async_receive();
    });
}

}  // namespace

int main() {
    iso::runtime{{.threads = 1}}.join();  // Its remains must not be listed.

    iso::runtime other{{.threads = 1}};
    auto const lonely = other.spawn_actor<clerk>({.name = "lonely"});
    auto const departed = other.spawn_actor<clerk>({.name = "departed"});
    departed.isolate().kill();
    while (other.metrics().isolates != 1) {
        std::this_thread::yield();
    }

    iso::runtime rt{{.threads = 2}};
    auto const boss = iso::spawn_supervisor(rt, {}, {.name = "boss"});
    auto const paused = boss.spawn_actor<clerk>({.name = "on leave"});
    paused.blocking_request(question{});
    iso::isolate const handle = paused.isolate();
    [[maybe_unused]] iso::capability const pause = handle.pause();
    settle(rt);

    iso::send_port<block> const port = paused;
    [[maybe_unused]] iso::send_port<block> const unset;
    port.send(block{});
    auto const door_handle = rt.spawn_actor<door>({.name = "door"});
    start_waiting(rt, paused);
    settle(rt);
    settle(other);

    blockade const blocked(lonely);
    other.spawn({.name = "inside"}, [] {
        iso::receive_port<int> const received;
        auto const raw = iso::open_port<int>([](int) {});
        [[maybe_unused]] auto const executor = iso::this_isolate::executor();
        stop_here();
    });
    other.join();
}
