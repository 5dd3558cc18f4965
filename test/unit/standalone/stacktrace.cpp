#include "faults.hpp"

#include <doctest/doctest.h>

using namespace faults;

// It has external linkage so that a backend without debug information can name it.
BOOST_NOINLINE void throw_from_a_known_place() {
    throw std::runtime_error("traced");
}

TEST_CASE("an uncaught error carries the stack of its throw, if the build can capture one") {
    journal<iso::error_notice> const heard;
    reports const seen;
    iso::runtime rt(seen.options());

    rt.spawn({.on_error = rt.spawn_actor<recorder<iso::error_notice>>(heard)},
             throw_from_a_known_place);
    rt.spawn(throw_from_a_known_place);
    rt.join();

    CHECK(heard.only().what == "traced");
#if defined(ISOLATES_WITH_STACKTRACE)
    CHECK(contains(heard.only().stack, "throw_from_a_known_place"));
    CHECK(contains(seen.diagnostics.only().text, "throw_from_a_known_place"));
#else
    CHECK(heard.only().stack.empty());
    CHECK_FALSE(contains(seen.diagnostics.only().text, "\n"));
#endif
}
