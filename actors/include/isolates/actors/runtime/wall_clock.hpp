#pragma once

#include <isolates/actors/runtime/runtime.hpp>

#include <chrono>

namespace isolates {

/// The date and time, for stamps and expiry dates. Use `now()` to measure time, as it never jumps.
///
/// On a real runtime it is `std::chrono::system_clock`. In a simulation it begins at
/// `simulated_start` and follows the virtual time, so a run can be replayed.
struct wall_clock {
    using time_point = std::chrono::system_clock::time_point;
    using duration = time_point::duration;
    using rep = duration::rep;
    using period = duration::period;
    static constexpr bool is_steady = false;

    /// 1 January 2030, at 00:00 UTC.
    static constexpr time_point simulated_start{std::chrono::seconds(1'893'456'000)};

    /// That of the current isolate's runtime. Outside any isolate it is the system's.
    static time_point now() noexcept {
        return detail::current_cell != nullptr ? read(detail::current_cell->runtime())
                                               : std::chrono::system_clock::now();
    }

    static time_point now(runtime& rt) noexcept { return read(*detail::access::inside(rt)); }

private:
    static time_point read(detail::runtime_state const& state) noexcept {
        if (!state.is_simulated()) {
            return std::chrono::system_clock::now();
        }
        return simulated_start +
               std::chrono::floor<duration>(state.schedules->now().time_since_epoch());
    }
};

}  // namespace isolates
