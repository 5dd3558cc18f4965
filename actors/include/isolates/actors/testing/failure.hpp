#pragma once

#include <isolates/scheduler/config.hpp>

#include <source_location>
#include <stdexcept>
#include <string>

namespace isolates::testing {

/// What a failed expectation throws. `what()` begins with the test's own file and line, if known.
class ISOLATES_VISIBLE failure : public std::runtime_error {
public:
    explicit failure(std::string const& text, std::source_location place = {})
        : std::runtime_error(place.line() == 0
                                 ? text
                                 : place.file_name() + (':' + std::to_string(place.line())) + ": " +
                                       text),
          place_(place) {}

    std::source_location const& place() const noexcept { return place_; }

private:
    std::source_location place_;
};

}  // namespace isolates::testing

namespace isolates::detail {

/// Remembers a failure that an isolate could otherwise swallow.
class failure_sink {
public:
    virtual void fail(testing::failure const& failed) noexcept = 0;

protected:
    ~failure_sink() = default;
};

/// The simulation that is running isolates on this thread, if any.
ISOLATES_VISIBLE inline constinit thread_local failure_sink* current_failure_sink = nullptr;

[[noreturn]] inline void fail_requirement(char const* condition, std::source_location place) {
    testing::failure const failed(std::string("ISOLATES_REQUIRE(") + condition + ") failed", place);
    if (current_failure_sink != nullptr) {
        current_failure_sink->fail(failed);
    }
    throw testing::failure(failed);
}

}  // namespace isolates::detail

/// Throws `isolates::testing::failure` unless the condition holds. Inside a simulated isolate, it
/// also fails the call that is driving the simulation, whoever catches the exception.
#define ISOLATES_REQUIRE(...)                                                                      \
    ((__VA_ARGS__)                                                                                 \
         ? void()                                                                                  \
         : ::isolates::detail::fail_requirement(#__VA_ARGS__, std::source_location::current()))
