// The workloads of isolates-bench. Each sets its work going; the last call of
// bench::done reports and ends the process.
#pragma once

#include "../bench.hpp"

#include <isolates/actors.hpp>

#include <vector>

namespace workloads {

namespace asio = boost::asio;
namespace iso = isolates;

using bench::i64;
using bench::n;

// Those that the peers run too, described in bench.hpp.
void pingpong(iso::runtime& rt);
void ring(iso::runtime& rt);
void fanin(iso::runtime& rt);
void big(iso::runtime& rt);
void skynet(iso::runtime& rt);
void ask(iso::runtime& rt);
void requests(iso::runtime& rt);
void timers(iso::runtime& rt);
void idle(iso::runtime& rt);
void control(iso::runtime& rt);

// Those that only Dart runs too.

/// One trivial async_compute after another; in Dart, Isolate.run.
void compute(iso::runtime& rt);

/// A chain of microtasks, each of which schedules the next.
void microtasks(iso::runtime& rt);

/// Two isolates copy a `value` of 10 or 100,000 nodes back and forth.
void value_10(iso::runtime& rt);
void value_100k(iso::runtime& rt);

/// The same with `transferable_bytes`, whose size should make no difference.
void transfer_1kb(iso::runtime& rt);
void transfer_100mb(iso::runtime& rt);

// Uneven CPU-bound items: by async_map, and by plain threads that share a counter.
// Starting the workers or the threads is part of the time.
void map(iso::runtime& rt);
void map_on_threads(iso::runtime& rt);

/// A fixed amount of arithmetic, divided among several isolates.
void cpu(iso::runtime& rt);

/// `explore` passes 4 tokens through 5 actors. An operation is one run.
void schedules(iso::runtime& rt);

/// A timer ticks every second of virtual time. An operation is one day.
void simulated_day(iso::runtime& rt);

// pingpong through the other interfaces. An operation is one message, so a
// request and its reply are two.
void via_coroutine_handlers(iso::runtime& rt);
void via_raw_port(iso::runtime& rt);
void via_listen(iso::runtime& rt);
void via_async_receive(iso::runtime& rt);
void via_callback_request(iso::runtime& rt);
void via_blocking_request(iso::runtime& rt);

/// A plain thread sends 1..n to an actor, which does not answer.
void via_thread_send(iso::runtime& rt);

/// Tells an actor that the clock has started.
struct go {};

/// Waits for `count` actors, starts the clock and sets `starters` going.
template <class Actor>
[[noreturn]] void run_from(i64 count, const std::vector<iso::actor_ref<Actor>>& starters) {
    bench::await_started(count);
    bench::start();
    for (const auto& starter : starters)
        starter.send(go{});
    bench::park();
}

}  // namespace workloads
