// What services build from actors: retries, circuit breakers and topics.
#pragma once

#include <isolates/actors.hpp>
#include <isolates/actors/patterns/circuit_breaker.hpp>
#include <isolates/actors/patterns/failure_filter.hpp>
#include <isolates/actors/patterns/retry.hpp>
#include <isolates/actors/patterns/topics.hpp>
#include <isolates/actors/services/random_bits.hpp>
