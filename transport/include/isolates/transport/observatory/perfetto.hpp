#pragma once

#include <isolates/actors/inspection/recorded_trace.hpp>

#include <string>

namespace isolates {

/// The text of a JSON file that Perfetto opens: a track for each isolate, a slice for each event,
/// and an arrow from each send to its receipt.
std::string to_perfetto(recorded_trace const& trace);

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/observatory/detail/perfetto.ipp>
#endif
