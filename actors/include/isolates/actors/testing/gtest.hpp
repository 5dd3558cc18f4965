// The test kit for GoogleTest. Reports, traces and explorations print themselves in any assertion.
#pragma once

#include <isolates/actors/testing/detail/unheard_errors.hpp>
#include <isolates/actors/testing/print.hpp>
#include <isolates/actors/testing/simulation.hpp>

#include <gtest/gtest.h>

#include <ostream>

namespace isolates::detail {

/// A failure that has no place of its own is shown at the test's first line.
inline bool fail_gtest(testing::failure const& failed) {
    auto const* const test = ::testing::UnitTest::GetInstance()->current_test_info();
    if (test == nullptr) {
        return false;
    }
    bool const has_place = failed.place().line() != 0;
    ADD_FAILURE_AT(has_place ? failed.place().file_name() : test->file(),
                   has_place ? static_cast<int>(failed.place().line()) : test->line())
        << failed.what();
    return true;
}

inline bool const tells_gtest = (fail_current_test = fail_gtest) != nullptr;

}  // namespace isolates::detail

namespace isolates::testing {
inline namespace for_gtest {

/// For `TEST_F`: a simulation whose failures GoogleTest reports at the test's own line.
struct fixture : ::testing::Test {
    explicit fixture(simulation_options options = {}) : sim(options, {}) {
        sim.on_failure([](failure const& failed) {
            if (failed.place().line() != 0 && detail::fail_gtest(failed)) {
                // Ends the test, without GoogleTest reporting the exception as a second failure.
                throw ::testing::AssertionException(
                    {::testing::TestPartResult::kFatalFailure, failed.place().file_name(),
                     static_cast<int>(failed.place().line()), failed.what()});
            }
        });
    }

    simulation sim;
};

}  // namespace for_gtest
}  // namespace isolates::testing

/// Has GoogleTest show a message's fields when a comparison of it fails. Use it in the namespace of
/// the type.
#define ISOLATES_GTEST_PRINT(...)                                                                  \
    [[maybe_unused]] inline void PrintTo(__VA_ARGS__ const& value, std::ostream* out) {            \
        *out << ::isolates::testing::to_text(value);                                               \
    }                                                                                              \
    static_assert(true)
