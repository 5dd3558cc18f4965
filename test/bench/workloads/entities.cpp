// Entities in memory, beside plain actors: isolates-bench-entities WORKLOAD THREADS [SCALE].
//
//   entity_ask        one request after another to `entities[key]`, which is looked up each time
//   entity_ask_port   the same through a port that is kept
//   entity_ask_actor  the same to an actor
//   entity_idle       RSS once a million keys are active; checksum: how many then answer
//   entity_churn      one request to each of a million keys, of which a thousand may be active
#include "../bench.hpp"

#include <isolates/entities.hpp>

#include <string>

namespace {

namespace asio = boost::asio;
namespace iso = isolates;

using bench::i64;
using bench::n;

struct add {
    using reply_type = i64;
    i64 amount;
};

struct counter {
    using messages = iso::messages<add>;

    counter() = default;
    explicit counter(iso::entity<counter>) {}

    i64 operator()(add m) { return sum += m.amount; }

    i64 sum = 0;
};

template <class Target>
asio::awaitable<void> ask_each(Target target) {
    i64 sum = 0;
    bench::start();
    for (i64 i = 0; i < n; ++i) {
        sum += co_await target(i).async_request(add{1}, bench::ask_timeout);
    }
    bench::done(sum);
}

asio::awaitable<void> idle(iso::entities<counter> counters) {
    bench::start();
    for (i64 i = 0; i < n; ++i) {
        co_await counters[std::to_string(i)].async_request(add{1});
    }
    bench::measure_idle();
    for (i64 i = 0; i < n; ++i) {
        bench::done(co_await counters[std::to_string(i)].async_request(add{0}));
    }
}

asio::awaitable<void> run() {
    bool const churns = bench::workload == "entity_churn";
    iso::entities<counter> const counters{
        {.name = "counter", .max_active = churns ? std::size_t{1000} : SIZE_MAX}};
    auto const port = counters["alice"];
    auto const actor = iso::spawn_actor<counter>();

    if (bench::workload == "entity_idle") {
        bench::plan("idle");
        co_await idle(counters);
    } else if (churns) {
        bench::set_size(1e6);
        bench::expect(n, n);
        co_await ask_each([&](i64 i) { return counters[std::to_string(i)]; });
    }
    bench::set_size(2e6);
    bench::expect(n, bench::triangle(n));
    if (bench::workload == "entity_ask") {
        co_await ask_each([&](i64) { return counters["alice"]; });
    } else if (bench::workload == "entity_ask_port") {
        co_await ask_each([&](i64) -> auto const& { return port; });
    } else if (bench::workload == "entity_ask_actor") {
        co_await ask_each([&](i64) -> auto const& { return actor; });
    }
    bench::unsupported();
}

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("isolates", argc, argv);
    iso::run(iso::runtime_options{.threads = static_cast<std::size_t>(bench::threads)}, run);
}
