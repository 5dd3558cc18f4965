#include "cases.hpp"

#include <isolates/actors/testing/catch2.hpp>

ISOLATES_CATCH2_PRINT(cases::parcel);

using namespace isolates::testing;

// NOLINTBEGIN(bugprone-chained-comparison): that is how Catch2 takes a comparison apart.

TEST_CASE_METHOD(fixture, "passes") {
    CHECK(sim.report() == clean);
}

TEST_CASE_METHOD(fixture, "expects in vain") {
    probe<int>{sim}.expect<int>();  // Fails: expected int
}

TEST_CASE("compares messages") {
    CHECK(cases::parcel{1} == cases::parcel{2});  // Fails: parcel{1}
}

TEST_CASE_METHOD(fixture, "overlooks a crash") {  // Fails: nobody heard
    cases::crash_unheard(sim);
}

TEST_CASE("overlooks a crash without the fixture") {
    simulation sim;  // Fails: nobody heard
    cases::crash_unheard(sim);
}

// NOLINTEND(bugprone-chained-comparison)
