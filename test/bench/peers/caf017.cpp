// Peer benchmarks for the C++ Actor Framework 0.17 (Debian: libcaf-dev).
// ../bench.hpp describes the command line and the workloads.
//
//   g++ -std=c++17 -O2 -DNDEBUG caf017.cpp -o caf017 -lcaf_io -lcaf_core -pthread
//
// THREADS is the number of scheduler workers. The clock and the network
// multiplexer have threads of their own.
#include <caf/all.hpp>
#include <caf/io/all.hpp>

#include "../bench.hpp"

using namespace caf;
using bench::i64;
using bench::n;

namespace {

using actor_t = event_based_actor;
std::vector<actor> actors;  // Read-only once the clock has started.

// Holds one actor's counters.
struct tally {
    i64 count = 0, sum = 0;
};
using counting_actor = stateful_actor<tally>;

behavior echo(actor_t*) {
    ++bench::started;
    return {[](i64 x) { return x + 1; }};
}

behavior pinger(counting_actor* self, actor server) {
    ++bench::started;
    return {[=](i64 x) {
                self->state.sum += x;
                if (x == n)
                    bench::done(self->state.sum);
                else
                    self->send(server, x);
            },
            [=](ok_atom) { self->send(server, i64{0}); }};
}

void ask_next(counting_actor* self, i64 x) {
    self->request(actors.back(), bench::ask_timeout, x)
        .then(
            [self](i64 y) {
                self->state.sum += y;
                if (y == n)
                    bench::done(self->state.sum);
                else
                    ask_next(self, y);
            },
            [](error&) { bench::fail(1, "request failed"); });
}

behavior asker(counting_actor* self) {
    ++bench::started;
    return {[=](ok_atom) { ask_next(self, 0); }};
}

behavior ring_node(actor_t* self, i64 index) {
    ++bench::started;
    const i64 next = (index + 1) % bench::ring_actors;
    return {[=](i64 hop) {
        if (hop == n)
            bench::done(hop + index);
        else
            self->send(actors[std::size_t(next)], hop + 1);
    }};
}

behavior fanin_receiver(counting_actor* self) {
    ++bench::started;
    return {[=](i64 x) {
        self->state.sum += x;
        if (++self->state.count == n * bench::fanin_senders)
            bench::done(self->state.sum);
    }};
}

behavior fanin_sender(actor_t* self, actor receiver) {
    ++bench::started;
    return {[=](ok_atom) {
        for (i64 i = 1; i <= n; ++i)
            self->send(receiver, i);
    }};
}

struct big_state : tally {
    bench::peer_picker pick{0};
};

// A ping is an int32 and its pong an int64.
behavior big_node(stateful_actor<big_state>* self, i64 index) {
    ++bench::started;
    self->state.pick = bench::peer_picker(index);
    auto ping = [=] { self->send(actors[std::size_t(self->state.pick.next())], int32_t(index)); };
    return {[=](int32_t) { return index; },
            [=](i64 responder) {
                self->state.sum += responder;
                if (++self->state.count == n)
                    bench::done(self->state.sum);
                else
                    ping();
            },
            [=](ok_atom) { ping(); }};
}

behavior skynet(counting_actor* self, actor parent, i64 first, i64 size) {
    if (size == 1) {
        self->send(parent, first);
        return {};
    }
    for (i64 i = 0; i < 10; ++i)
        self->spawn(skynet, actor_cast<actor>(self), first + i * (size / 10), size / 10);
    return {[=](i64 x) {
        self->state.sum += x;
        if (++self->state.count < 10)
            return;
        if (parent)
            self->send(parent, self->state.sum);
        else
            bench::done(self->state.sum);
        self->quit();
    }};
}

behavior timer_node(counting_actor* self, i64 index) {
    ++bench::started;
    return {[=](i64 ms) {
                self->state.sum += ms;
                if (++self->state.count == n)
                    bench::done(self->state.sum);
            },
            [=](ok_atom) {
                for (i64 k = 0; k < n; ++k) {
                    const i64 ms = bench::timer_delay_ms(index, k);
                    self->delayed_send(self, std::chrono::milliseconds(ms), ms);
                }
            }};
}

behavior idler(actor_t*) {
    ++bench::started;
    return {[](ok_atom) { bench::done(1); }};
}

behavior busy(actor_t*) {
    return {[](i64) { bench::work_one_microsecond(); }};
}

behavior remote_server(counting_actor* self) {
    return {[=](i64 x, const std::string& text) { self->state.sum += x + i64(text.size()); },
            [](i64 x) { return x + 1; }, [=](get_atom) { return self->state.sum; }};
}

behavior streamer(actor_t* self, actor server) {
    ++bench::started;
    return {[=](ok_atom) {
                const std::string text(bench::text_size, 'x');
                for (i64 i = 1; i <= n; ++i)
                    self->send(server, i, text);
                self->send(server, get_atom::value);
            },
            [](i64 sum) { bench::done(sum); }};
}

struct config : actor_system_config {
    explicit config(bool network) {
        set("scheduler.max-threads", bench::threads);
        if (!network)
            return;
        load<io::middleman>();
        set("middleman.workers", 0);  // Deserialize on the multiplexer's thread.
        // A mostly idle worker wakes sooner under work sharing.
        if (bench::workload == "remote_pingpong")
            set("scheduler.policy", atom("sharing"));
    }
};

// Waits for `count` actors, starts the clock and sets `starters` going.
void go(i64 count, const std::vector<actor>& starters) {
    bench::await_started(count);
    bench::start();
    for (auto& a : starters)
        anon_send(a, ok_atom::value);
    bench::park();
}

}  // namespace

int main(int argc, char** argv) {
    bench::init("caf017", argc, argv);
    const std::string& w = bench::workload;
    const bool remote = w.rfind("remote_", 0) == 0;
    const uint16_t port = !remote ? 0 : bench::fork_server([](auto announce) {
        config cfg(true);
        actor_system sys(cfg);
        auto server = sys.spawn(remote_server);
        if (auto bound = sys.middleman().publish(server, 0, "127.0.0.1"))
            announce(*bound);
        bench::fail(1, "cannot listen");
    });
    config cfg(remote);
    actor_system sys(cfg);

    if (remote) {
        auto server = sys.middleman().remote_actor("127.0.0.1", port);
        if (!server)
            bench::fail(1, "cannot connect");
        go(1, {w == "remote_stream" ? sys.spawn(streamer, *server) : sys.spawn(pinger, *server)});
    } else if (w == "pingpong") {
        go(2, {sys.spawn(pinger, sys.spawn(echo))});
    } else if (w == "ask") {
        actors.push_back(sys.spawn(echo));
        go(2, {sys.spawn(asker)});
    } else if (w == "ring") {
        for (i64 i = 0; i < bench::ring_actors; ++i)
            actors.push_back(sys.spawn(ring_node, i));
        bench::await_started(bench::ring_actors);
        bench::start();
        anon_send(actors[0], i64{1});
    } else if (w == "fanin") {
        auto receiver = sys.spawn(fanin_receiver);
        for (i64 i = 0; i < bench::fanin_senders; ++i)
            actors.push_back(sys.spawn(fanin_sender, receiver));
        go(bench::fanin_senders + 1, actors);
    } else if (w == "big") {
        for (i64 i = 0; i < bench::big_actors; ++i)
            actors.push_back(sys.spawn(big_node, i));
        go(bench::big_actors, actors);
    } else if (w == "timers") {
        for (i64 i = 0; i < bench::timer_actors; ++i)
            actors.push_back(sys.spawn(timer_node, i));
        go(bench::timer_actors, actors);
    } else if (w == "skynet") {
        bench::start();
        sys.spawn(skynet, actor{}, i64{0}, n);
    } else if (w == "idle") {
        actors.resize(std::size_t(n));
        bench::start();
        for (i64 i = 1; i <= n; ++i) {
            actors[std::size_t(i - 1)] = sys.spawn(idler);
            if (i % bench::idle_batch == 0 || i == n)
                bench::await_started(i);
        }
        bench::measure_idle();
        for (auto& a : actors)
            anon_send(a, ok_atom::value);
    } else if (w == "control") {
        scoped_actor self(sys);
        bench::control(
            [&] {
                auto receiver = sys.spawn(busy);
                self->monitor(receiver);
                return receiver;
            },
            [](const actor& receiver, i64 x) { anon_send(receiver, x); },
            [&](const actor& receiver) {  // send_exit itself would wait its turn.
                self->send<message_priority::high>(receiver,
                                                   exit_msg{self->address(), exit_reason::kill});
                self->receive([](const down_msg&) {});
            });
    }
    bench::park();
}
