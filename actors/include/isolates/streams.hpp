// Streams: their sources, steps and ends. See docs/streams.md.
#pragma once

#include <isolates/actors/streams/generate.hpp>
#include <isolates/actors/streams/lines.hpp>
#include <isolates/actors/streams/sources.hpp>
#include <isolates/actors/streams/steps.hpp>
#include <isolates/actors/streams/stream.hpp>
