// The environment variable ISOLATES_BENCH_OBSERVATORY has any workload run under an observatory:
//
//   unvisited  nobody asks it anything
//   watched    a thread asks what the page asks, and as often
#pragma once

#include <isolates/actors.hpp>

namespace workloads {

/// The observatory lasts until the process ends.
void observe_if_asked(isolates::runtime& rt);

}  // namespace workloads
