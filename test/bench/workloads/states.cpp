// isolates-bench-states WORKLOAD THREADS [SCALE]
//
// states.hpp describes the workloads.
#include "states.hpp"

#include <isolates/actors.hpp>

#include <vector>

namespace {

namespace iso = isolates;

using bench::i64;

struct untimed {};

struct timed {
    static constexpr auto timeout = states_bench::timeout;
};

template <std::size_t Words, class Timing>
class machine {
public:
    using payload = states_bench::payload<Words>;

    template <int Place>
    struct phase : Timing {
        payload data{};
    };

    using messages = iso::messages<payload>;
    using states = iso::states<phase<0>, phase<1>, phase<2>>;

    void on_start() { ++bench::started; }

    void on_enter(auto& state) {
        sum_ += state.data.words.front();
        if (state.data.words.front() == bench::n)
            bench::done(sum_);
    }

    void on_leave(auto& state) { sum_ += state.data.words.back(); }

    void on_timeout(timed&) { bench::fail(1, "timed out"); }

    template <int Place>
    void operator()(phase<Place>&, const payload& message) {
        iso::become(this, phase<(Place + 1) % 3>{{}, message});
        if (const i64 value = message.words.front(); value < bench::n)
            self_.send(payload::of(value + 1));
    }

private:
    iso::actor_ref<machine> self_ = iso::self(this);
    i64 sum_ = 0;
};

template <class Machine>
[[noreturn]] void run(iso::runtime& rt) {
    std::vector<iso::actor_ref<Machine>> all(states_bench::machines);
    for (auto& each : all)
        each = rt.spawn_actor<Machine>();
    bench::await_started(states_bench::machines);

    bench::start();
    for (const auto& each : all)
        each.send(Machine::payload::of(1));
    bench::park();
}

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("isolates", argc, argv);
    states_bench::plan();

    const auto threads = static_cast<unsigned>(bench::threads);
    iso::runtime rt{{.threads = threads, .max_threads = threads}};

    if (bench::workload == "states_large")
        run<machine<states_bench::large, untimed>>(rt);
    if (bench::workload == "states_timeout")
        run<machine<states_bench::small, timed>>(rt);
    run<machine<states_bench::small, untimed>>(rt);
}
