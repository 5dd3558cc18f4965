// What `runtime::inspect` needs, and the recording of traces.
#pragma once

#include <isolates/actors/inspection/inspect.hpp>
#include <isolates/actors/inspection/trace_recorder.hpp>
