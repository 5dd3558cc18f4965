// What it costs to create an actor, to keep it and to kill it.
#include "workloads.hpp"

#include <cstddef>

#include <utility>
#include <vector>

namespace workloads {
namespace {

// skynet

struct subtotal {
    i64 value;
};

/// Sums the ordinals of `size` leaves. Only its children refer to it, so it ends after them.
struct skynet_node {
    using messages = iso::messages<subtotal>;

    static constexpr i64 children = 10;

    skynet_node(iso::send_port<subtotal> report_to, i64 first_leaf, i64 leaves)
        : parent(std::move(report_to)), first(first_leaf), size(leaves) {}

    void on_start() {
        if (size == 1) {
            parent.send(subtotal{first});
            return;
        }

        const iso::send_port<subtotal> me = iso::self(this).port();
        const i64 share = size / children;
        for (i64 i = 0; i < children; ++i)
            iso::spawn_actor<skynet_node>(me, first + i * share, share);
    }

    void operator()(subtotal m) {
        sum += m.value;
        if (++count < children)
            return;

        const bool is_root = size == n;
        if (is_root) {
            bench::done(sum);
        } else {
            parent.send(subtotal{sum});
        }
    }

    iso::send_port<subtotal> parent;
    i64 first;
    i64 size;
    i64 count = 0;
    i64 sum = 0;
};

// idle

struct idler {
    using messages = iso::messages<go>;

    idler() { ++bench::started; }

    void operator()(go) const { bench::done(1); }
};

// control

struct chore {
    i64 ordinal;
};

struct busy {
    using messages = iso::messages<chore>;

    void operator()(chore) const { bench::work_one_microsecond(); }
};

/// A busy actor.
struct victim {
    explicit victim(iso::runtime& rt) : actor(rt.spawn_actor<busy>()), handle(actor.isolate()) {}

    void kill_and_wait() {
        handle.kill(iso::priority::immediate);
        if (handle.blocking_join().reason != iso::exit_reason::killed)
            bench::fail(1, "it was not killed");
    }

    iso::actor_ref<busy> actor;
    iso::isolate handle;
};

}  // namespace

void skynet(iso::runtime& rt) {
    bench::plan("skynet");

    bench::start();
    rt.spawn_actor<skynet_node>(iso::send_port<subtotal>{}, i64{0}, n);
}

void idle(iso::runtime& rt) {
    bench::plan("idle");
    std::vector<iso::actor_ref<idler>> idlers(static_cast<std::size_t>(n));

    bench::start();
    i64 spawned = 0;
    for (auto& actor : idlers) {
        actor = rt.spawn_actor<idler>();
        ++spawned;
        if (spawned % bench::idle_batch == 0 || spawned == n)
            bench::await_started(spawned);
    }
    bench::measure_idle();

    for (const auto& actor : idlers)
        actor.send(go{});
    bench::park();
}

void control(iso::runtime& rt) {
    bench::plan("control");
    bench::control([&] { return victim{rt}; },
                   [](victim& target, i64 ordinal) { target.actor.send(chore{ordinal}); },
                   [](victim& target) { target.kill_and_wait(); });
}

}  // namespace workloads
