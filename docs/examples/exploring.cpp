// Finds a lost update, replays it, and finds a fault that loses another.
// The test kit needs no test framework.

#include <isolates/testing.hpp>

#include <iostream>

namespace asio = boost::asio;
namespace iso = isolates;

using namespace iso::testing;

struct load {
    using reply_type = int;
};

struct store {
    int value;
};

struct counter {
    using messages = iso::messages<load, store>;

    int operator()(load) const { return value; }
    void operator()(store message) { value = message.value; }

    int value = 0;
};

asio::awaitable<void> increment(iso::actor_ref<counter> shared) {
    int seen = co_await shared.async_request(load{});
    shared.send(store{seen + 1});
}

void two_increments(simulation& sim) {
    auto shared = sim.spawn_actor<counter>();
    sim.spawn({.name = "alice"}, increment, shared);
    sim.spawn({.name = "bob"}, increment, shared);
    sim.run_until_idle();
    ISOLATES_REQUIRE(shared.blocking_request(load{}) == 2);
}

void increment_despite_loss(simulation& sim) {
    auto shared = sim.spawn_actor<counter>();
    sim.spawn({.name = "alice"}, increment, shared);

    auto window = sim.faults().allow("lose a store", 1, [&] { sim.faults().drop<store>(shared); });
    sim.run_until_idle();
    window.close();

    ISOLATES_REQUIRE(shared.blocking_request(load{}) == 1);
}

int main() {
    exploration found = explore(two_increments);
    std::cout << found;

    exploration again = replay(found.schedule, two_increments);
    exploration lost = explore(increment_despite_loss);
    std::cout << lost;

    return found.failed() && lost.failed() && again.trace == found.trace ? 0 : 1;
}
