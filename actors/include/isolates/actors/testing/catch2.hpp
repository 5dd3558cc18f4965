// The test kit for Catch2, version 2 or 3. Reports, traces and explorations print themselves in any
// assertion.
#pragma once

#include <isolates/actors/testing/detail/unheard_errors.hpp>
#include <isolates/actors/testing/print.hpp>
#include <isolates/actors/testing/simulation.hpp>

// Where both versions are installed, one that has been included already wins.
#if !defined(TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED) &&                                    \
    __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/catch_tostring.hpp>
#include <catch2/internal/catch_context.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <source_location>
#include <string>

namespace isolates::detail {

/// What `FAIL` and `FAIL_CHECK` do, but at the failure's place.
inline void fail_catch2(testing::failure const& failed, Catch::ResultDisposition::Flags then) {
    Catch::AssertionHandler handler("FAIL", {failed.place().file_name(), failed.place().line()},
                                    Catch::StringRef(), then);
    handler.handleMessage(Catch::ResultWas::ExplicitFailure, std::string(failed.what()));
    handler.complete();
}

inline bool fail_catch2_and_go_on(testing::failure const& failed) {
    if (Catch::getCurrentContext().getResultCapture() == nullptr) {
        return false;
    }
    try {
        fail_catch2(failed, Catch::ResultDisposition::ContinueOnFailure);
    } catch (Catch::TestFailureException const&) {
        return true;  // With `--abort`, any failure throws.
    }
    return true;
}

inline bool const tells_catch2 = (fail_current_test = fail_catch2_and_go_on) != nullptr;

}  // namespace isolates::detail

namespace isolates::testing {
inline namespace for_catch2 {

/// For `TEST_CASE_METHOD`: a simulation whose failures Catch2 reports at the test's own line.
struct fixture {
    explicit fixture(simulation_options options = {},
                     std::source_location place = std::source_location::current())
        : sim(options, place) {
        sim.on_failure([](failure const& failed) {
            if (failed.place().line() != 0) {
                detail::fail_catch2(failed, Catch::ResultDisposition::Normal);
            }
        });
    }

    simulation sim;
};

}  // namespace for_catch2
}  // namespace isolates::testing

/// Has Catch2 show a message's fields when a comparison of it fails. Use it at global scope.
#define ISOLATES_CATCH2_PRINT(...)                                                                 \
    template <>                                                                                    \
    struct Catch::StringMaker<__VA_ARGS__> {                                                       \
        static std::string convert(__VA_ARGS__ const& value) {                                     \
            return ::isolates::testing::to_text(value);                                            \
        }                                                                                          \
    }
