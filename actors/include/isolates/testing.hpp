// The test kit: virtual time, probes, faults, and the exploration of orders.
#pragma once

#include <isolates/actors.hpp>
#include <isolates/actors/entities/faulty_store.hpp>
#include <isolates/actors/testing/explore.hpp>
#include <isolates/actors/testing/failure.hpp>
#include <isolates/actors/testing/print.hpp>
#include <isolates/actors/testing/probe.hpp>
#include <isolates/actors/testing/simulation.hpp>
