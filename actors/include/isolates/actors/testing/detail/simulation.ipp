#pragma once

#include <isolates/actors/testing/detail/unheard_errors.hpp>
#include <isolates/actors/testing/simulation.hpp>

#include <algorithm>
#include <memory>
#include <source_location>
#include <string>

namespace isolates::testing {

simulation::simulation(simulation_options options, std::source_location place)
    : simulation(std::make_shared<detail::world>(
          detail::world_settings{.seed = options.seed, .step_limit = options.step_limit})) {
    made_at_ = place;
}

simulation::simulation(std::shared_ptr<detail::world> const& world)
    : runtime(options_for(*world),
              [&](detail::runtime_state& state) {
                  state.simulation = world.get();
                  world->runtime = &state;
                  return world;
              }),
      inside_(*world) {
    if (detail::simulated_serials == nullptr) {
        detail::simulated_serials = inside_.serials();
    }
}

simulation::~simulation() {
    if (std::string const errors = inside_.unheard_errors(); !errors.empty()) {
        detail::fail_without_throwing(failure(
            "nobody heard of these uncaught errors; if the test expects them, have it check "
            "report().uncaught_errors:" +
                errors,
            made_at_));
    }
    inside_.end_everything();
    if (detail::simulated_serials == inside_.serials()) {
        detail::simulated_serials = nullptr;
    }
}

bool simulation::step(std::source_location place) {
    std::size_t const before = inside_.turns();
    return inside_.drive([&] { return inside_.turns() != before; }, now(), place);
}

void simulation::advance(duration length, std::source_location place) {
    time_point const end = std::min(length.after(now()), detail::world::end_of_time);
    inside_.drive([] { return false; }, end, place);
    inside_.rest_until(end);
}

testing::report simulation::report() const {
    return inside_.report();
}

testing::trace simulation::trace() const {
    return inside_.log.read(inside_.agents);
}

}  // namespace isolates::testing
