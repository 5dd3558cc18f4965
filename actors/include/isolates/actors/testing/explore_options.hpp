#pragma once

#include <isolates/scheduler/time.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace isolates::testing {

class simulation;

struct explore_options {
    std::size_t runs = 1000;

    /// One seed gives one series of runs. Ids and capabilities are the same in all of them.
    std::uint64_t seed = 0;

    /// How long a thread may be held up: a timer that is due within this much virtual time may go
    /// ahead of work that is ready now.
    duration stall = std::chrono::milliseconds(10);

    /// As in `simulation_options`.
    std::size_t step_limit = 100'000;
};

using scenario = std::function<void(simulation&)>;

}  // namespace isolates::testing
