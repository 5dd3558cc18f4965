// The introductory example for the C++ Actor Framework, 0.17 or 1.1, which has no pause.

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/exec_main.hpp>
#include <caf/scoped_actor.hpp>

#include <iostream>
#include <memory>
#include <utility>

namespace {

caf::behavior counter() {
    auto const sum = std::make_shared<int>();
    return {
        [sum](caf::add_atom, int amount) { *sum += amount; },
        [sum](caf::get_atom) { return *sum; },
    };
}

void caf_main(caf::actor_system& system) {
    auto const tally = system.spawn(counter);
    caf::scoped_actor const self{system};
#if CAF_VERSION >= 10000
    self->mail(caf::add_atom{}, 42).send(tally);
    auto asked = self->mail(caf::get_atom{}).request(tally, caf::infinite);
#else
    self->send(tally, caf::add_atom{}, 42);
    auto asked = self->request(tally, caf::infinite, caf::get_atom{});
#endif
    std::move(asked).receive([](int sum) { std::cout << sum << '\n'; }, [](caf::error const&) {});
}

}  // namespace

CAF_MAIN()
