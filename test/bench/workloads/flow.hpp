// The workloads on back-pressure and supervision.
#pragma once

#include "workloads.hpp"

namespace workloads {

// A source sends 1..n through three stages, each of which adds one, to a sink. Each hop holds 64
// numbers, and its sender waits for room. An operation is one number over one hop.

/// Each stage is a coroutine in an isolate, with async_receive and async_send.
void pipeline(iso::runtime& rt);

/// Each stage is an actor, whose coroutine handler awaits async_send.
void pipeline_of_actors(iso::runtime& rt);

/// Each stage is a coroutine on a plain io_context, and each hop a concurrent_channel.
void pipeline_on_channels(iso::runtime& rt);

/// A message makes a supervised actor throw, and its next incarnation answers a request. Nothing
/// is logged. Erlang runs this too.
void restart(iso::runtime& rt);

}  // namespace workloads
