#pragma once

#include <isolates/scheduler/time.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

namespace isolates::testing {

class simulation;

struct explore_options {
    std::size_t runs = 1000;

    /// One seed gives one series of runs. Ids and capabilities are the same in all of them.
    std::uint64_t seed = 0;

    /// How long a thread may be held up: a timer that is due within this much virtual time may go
    /// ahead of work that is ready now, and a request with a timeout of this much may miss it.
    ///
    /// If it is not set, a timer may go ahead by 10 ms, and any timeout that is shorter than the
    /// default of 30 s may be missed. Either way, a run stalls past one timeout at most, and only
    /// past that of an isolate's request, within the time that the test is letting pass.
    std::optional<duration> stall{};

    /// As in `simulation_options`.
    std::size_t step_limit = 100'000;

    /// How many runs are made at once; zero is one for each core. The result is the same for any
    /// number. With more than one, the scenario is called on several threads at the same time.
    std::size_t threads = 1;
};

using scenario = std::function<void(simulation&)>;

}  // namespace isolates::testing
