#include "cases.hpp"

#include <isolates/actors/testing/gtest.hpp>

namespace cases {
ISOLATES_GTEST_PRINT(parcel);
}  // namespace cases

using namespace isolates::testing;

TEST_F(fixture, passes) {
    EXPECT_EQ(sim.report(), clean);
}

TEST_F(fixture, expects_in_vain) {
    probe<int>{sim}.expect<int>();  // Fails: expected int
}

TEST_F(fixture, compares_messages) {
    EXPECT_EQ(cases::parcel{1}, cases::parcel{2});  // Fails: parcel{1}
}

TEST_F(fixture, overlooks_a_crash) {  // Fails: nobody heard
    cases::crash_unheard(sim);
}

TEST(no_fixture, overlooks_a_crash) {
    simulation sim;  // Fails: nobody heard
    cases::crash_unheard(sim);
}
