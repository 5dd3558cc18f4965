// Replaces sched_yield, to count how often a thread gives up its processor.
#include <isolates/actors.hpp>

#include <doctest/doctest.h>

#include <atomic>
#include <vector>

#if defined(__linux__)

namespace {

namespace iso = isolates;

std::atomic<int> yields{0};

boost::asio::awaitable<int> count_yields_of_kills(int count) {
    int const before = yields;

    // None has run its entry yet, which so becomes its backlog.
    std::vector<iso::isolate> victims;
    for (int i = 0; i < count; ++i) {
        victims.push_back(iso::spawn({.paused = true}, [] {}));
        victims.back().kill(iso::priority::immediate);
    }
    for (iso::isolate const& victim : victims) {
        co_await victim.async_join();
    }
    co_return yields - before;
}

}  // namespace

extern "C" int sched_yield() noexcept {
    ++yields;
    return 0;
}

TEST_CASE("an isolate that ends with a short backlog keeps the processor") {
    iso::runtime rt({.threads = 1, .max_threads = 1});
    CHECK(rt.run(count_yields_of_kills, 1000) < 500);
}

#endif
