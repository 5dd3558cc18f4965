// The harness on virtual time, for tests that would otherwise wait for the clock.
#pragma once

#include "harness.hpp"

#include <isolates/testing.hpp>

namespace harness {

/// As `world`, on a simulation.
struct simulated_world {
    ~simulated_world() {
        CHECK(rt.shutdown().killed.empty());
        CHECK(rt.report().uncaught_errors.empty());
    }

    template <class Entry>
    void run(Entry entry) {
        rt.run(std::move(entry));
        rt.join();
    }

    /// The reason for each, as `world` gives them.
    std::string dead_letters() const {
        using iso::error;
        journal const reasons;
        for (std::string const& lost : rt.report().dead_letters) {
            for (auto const why : {error::closed, error::died, error::dropped, error::timed_out}) {
                if (lost.ends_with(error_code(why).message())) {
                    reasons.add(name_of(why));
                }
            }
        }
        return reasons.text();
    }

    journal log;
    iso::testing::simulation rt;
};

}  // namespace harness
