// Fails a test from a simulation's destructor, which can't throw.
#pragma once

#include <isolates/actors/testing/failure.hpp>
#include <isolates/scheduler/config.hpp>

#include <cstdio>
#include <cstdlib>

namespace isolates::detail {

/// Marks the running test as failed and returns true, or returns false if no test is running.
using test_failer = bool (*)(testing::failure const&);

/// The header of a test framework sets it before `main`.
ISOLATES_VISIBLE inline constinit test_failer fail_current_test = nullptr;

/// Without a framework to tell, the other tests still run, and the program's status is a failure.
inline void fail_without_throwing(testing::failure const& failed) {
    if (fail_current_test != nullptr && fail_current_test(failed)) {
        return;
    }
    std::fprintf(stderr, "%s\n", failed.what());
    [[maybe_unused]] static int const registered = std::atexit([] {
        std::fputs("isolates: failing, since a simulation had an unheard error (see above)\n",
                   stderr);
        std::fflush(nullptr);
        std::_Exit(EXIT_FAILURE);
    });
}

}  // namespace isolates::detail
