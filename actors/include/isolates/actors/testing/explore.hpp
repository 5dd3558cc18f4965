#pragma once

#include <isolates/actors/testing/exploration.hpp>
#include <isolates/actors/testing/explore_options.hpp>
#include <isolates/actors/testing/simulation.hpp>

#include <string_view>

namespace isolates::testing {

/// Runs `f` once, in the order of a `schedule` that `explore` gave with the same `options`.
///
/// If `f` no longer takes those steps, the result has failed and `diverged`. Throws `usage_error`
/// if the text is no schedule.
ISOLATES_COMPILED exploration replay(explore_options const& options, std::string_view schedule,
                                     scenario const& f);

inline exploration replay(std::string_view schedule, scenario const& f) {
    return replay({}, schedule, f);
}

/// Calls `f` with a new simulation for each run, under orders that the real runtime could produce:
/// uniformly random ones, ones by random priorities, ones that seek out new arrivals, and a
/// systematic search of all. It also places the faults that `f` allows, answers its choices, and
/// races timeouts with their replies.
///
/// A run fails by an exception from `f`, a failed `ISOLATES_REQUIRE`, an uncaught error that no
/// listener hears, or by getting stuck or never ending. The first failure is shrunk to few
/// faults and switches, for which `f` is called again, and returned. `f` must do the same whenever
/// the order is the same.
///
/// If the environment variable `ISOLATES_REPLAY` holds a schedule, this replays that instead.
ISOLATES_COMPILED exploration explore(explore_options const& options, scenario const& f);

inline exploration explore(scenario const& f) {
    return explore({}, f);
}

}  // namespace isolates::testing

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/testing/detail/explore.ipp>
#endif
