#pragma once

#include <isolates/scheduler/time.hpp>

#include <chrono>
#include <cstddef>

namespace isolates {

/// Whom a supervisor restarts along with a child that has ended.
enum class strategy {
    one_for_one,   ///< Nobody.
    one_for_all,   ///< All its children.
    rest_for_one,  ///< Those that were spawned after it.
};

struct supervisor_options {
    /// Children are ended youngest first, without their `on_stop`, and then started oldest first.
    isolates::strategy strategy = isolates::strategy::one_for_one;

    /// If one child causes more than this many restarts `within` that time, the supervisor ends
    /// them all and fails. Each child is counted by itself.
    std::size_t max_restarts = 5;
    duration within = std::chrono::seconds(5);

    /// How long a restart waits. It doubles with each restart of that child within the time above,
    /// up to that time. Messages wait meanwhile. One that spreads a child's restarts too thinly to
    /// pass the limit retries for ever.
    duration backoff{};
};

}  // namespace isolates
