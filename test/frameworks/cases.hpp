// What the test of each framework's header runs. check.py looks for the failures in its output.
#pragma once

#include <isolates/actors/testing/probe.hpp>

#include <stdexcept>

namespace cases {

struct parcel {
    int number;

    bool operator==(parcel const&) const = default;
};

inline void crash_unheard(isolates::testing::simulation& sim) {
    sim.spawn([] { throw std::runtime_error("overlooked"); });
    sim.run_until_idle();
}

}  // namespace cases
