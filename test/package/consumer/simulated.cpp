// The test kit must work without doctest.

#include <isolates/testing.hpp>

#include <chrono>

#ifdef DOCTEST_VERSION
#error "<isolates/testing.hpp> includes doctest"
#endif

namespace iso = isolates;

int main() {
    auto const result = iso::testing::explore({.runs = 10}, [](iso::testing::simulation& sim) {
        sim.run([] { iso::after(std::chrono::hours(1), [] {}); });
        ISOLATES_REQUIRE(sim.now() == iso::time_point{} + std::chrono::hours(1));
    });
    return result.failed() ? 1 : 0;
}
