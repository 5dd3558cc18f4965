// A program of its own: PROGRAM WORKLOAD THREADS [SCALE]. topics.hpp describes the workloads.
#include "topics.hpp"

#include <isolates/patterns.hpp>

#include <type_traits>
#include <utility>

namespace {

namespace iso = isolates;
using namespace publishing;

struct go {};
struct burst_received {};

using shared_message = iso::immutable<large_message>;

template <class M>
struct subscriber {
    using messages = iso::messages<M>;

    explicit subscriber(iso::send_port<burst_received> source) : publisher(std::move(source)) {
        ++bench::started;
    }

    void operator()(small_message m) { receive(m.value); }
    void operator()(const shared_message& m) { receive(m->value); }

    void receive(i64 value) {
        if (received.add(value))
            publisher.send(burst_received{});
    }

    iso::send_port<burst_received> publisher;
    tally received;
};

template <class M>
struct publisher {
    using messages = iso::messages<go, burst_received>;

    void on_start() {
        for (i64 i = 0; i < subscribers; ++i)
            prices.subscribe("prices.*", iso::spawn_actor<subscriber<M>>(iso::self(this).port()));
        ++bench::started;
    }

    void operator()(go) {
        flow.open([this](i64 value) { publish(value); });
    }

    void operator()(burst_received) {
        flow.on_burst_received([this](i64 value) { publish(value); });
    }

    void publish(i64 value) const {
        if (prices.publish("prices.copper", make(value)).missed != 0)
            bench::fail(1, "a subscriber has missed a message");
    }

    static M make(i64 value) {
        if constexpr (std::is_same_v<M, shared_message>) {
            return iso::make_immutable<large_message>(value);
        } else {
            return M{value};
        }
    }

    iso::topics<M> prices;
    window flow;
};

template <class M>
[[noreturn]] void run(iso::runtime& rt) {
    const auto source = rt.spawn_actor<publisher<M>>();
    bench::await_started(subscribers + 1);
    source.send(go{});
    bench::park();
}

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("isolates", argc, argv);
    const bool is_large = plan();

    const auto threads = static_cast<unsigned>(bench::threads);
    iso::runtime rt{{.threads = threads, .max_threads = threads}};
    is_large ? run<shared_message>(rt) : run<small_message>(rt);
}
