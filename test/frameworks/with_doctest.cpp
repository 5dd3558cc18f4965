#include "cases.hpp"

#include <isolates/actors/testing/doctest.hpp>

using namespace isolates::testing;

TEST_CASE_FIXTURE(fixture, "overlooks a crash") {  // Fails: nobody heard
    cases::crash_unheard(sim);
}
