#pragma once

#include <isolates/scheduler/config.hpp>
#include <isolates/scheduler/detail/platform.hpp>

#include <cstddef>
#include <string>

namespace isolates {

/// The size of a pool by default: the smaller of the affinity mask and the cgroup's CPU quota,
/// rounded up, and at least one. `root` is where `proc/` and `sys/` are looked for.
ISOLATES_COMPILED_COLD std::size_t
default_thread_count(std::string const& root = "/",
                     std::size_t processors = detail::allowed_processors());

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/scheduler/pool/detail/default_threads.ipp>
#endif
