// What a logger can learn of where it runs.

#include "both.hpp"

namespace this_isolate_test {

using namespace harness;

static_assert(noexcept(iso::this_isolate::name()) && noexcept(iso::this_isolate::inside()));

TEST_CASE("name and inside answer anywhere") {
    outside_both([](iso::runtime& rt) {
        auto const describe = [](journal const& log) {
            log.add(iso::this_isolate::inside() ? "in" : "out");
            log.add('"' + std::string(iso::this_isolate::name()) + '"');
        };
        journal const log;
        rt.spawn({.name = "worker"}, describe, log);
        rt.join();
        rt.spawn(describe, log);
        rt.join();
        describe(log);
        CHECK(log.text() == R"(in "worker" in "" out "")");
    });
}

}  // namespace this_isolate_test
