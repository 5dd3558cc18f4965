#pragma once

#include <isolates/actors/compute/detail/short_name.hpp>

#include <cstddef>
#include <functional>

namespace isolates {

/// It has no destructor, so it may be written in braces inside `co_await` on GCC 12 too.
struct compute_options {
    /// The isolate's name, for diagnostics: any string, of which the first 63 bytes are copied.
    detail::short_name name{};
};

struct worker_pool_options {
    /// The most workers. Zero means one for each processor that the program may use.
    std::size_t size = 0;
};

struct map_options {
    /// Called in the isolate and the zone that began the map, with a growing `done`. Steps are
    /// skipped if it can't keep up. A map that has items and succeeds reports `done == total` ahead
    /// of its completion, and no map reports anything afterwards.
    std::function<void(std::size_t done, std::size_t total)> on_progress{};
};

}  // namespace isolates
