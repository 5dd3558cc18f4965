// Runs one test body on threads, and again in the simulation.
#pragma once

#include "harness.hpp"

#include <isolates/testing.hpp>

namespace harness {

/// As the runtimes below that discard their diagnostics: a body checks its errors by itself.
inline void discard_uncaught_errors(iso::testing::simulation const& sim) {
    static_cast<void>(sim.report());
}

/// `body` is the root isolate of each runtime, and must leave no work behind.
inline void on_both(coroutine (*body)()) {
    SUBCASE("on threads") {
        iso::runtime rt{iso::runtime_options{.threads = 2,
                                             .on_diagnostic = [](iso::diagnostic const&) {},
                                             .on_dead_letter = [](iso::dead_letter const&) {}}};
        rt.run(body);
        CHECK(rt.shutdown().killed.empty());
    }
    SUBCASE("in the simulation") {
        iso::testing::simulation sim{{.step_limit = 100'000'000}};
        sim.run(body);
        CHECK(sim.shutdown().killed.empty());
        discard_uncaught_errors(sim);
    }
}

/// Calls `body` with each kind of runtime, outside any isolate.
inline void outside_both(void (*body)(iso::runtime&)) {
    SUBCASE("on threads") {
        iso::runtime rt{iso::runtime_options{.threads = 2,
                                             .on_diagnostic = [](iso::diagnostic const&) {},
                                             .on_dead_letter = [](iso::dead_letter const&) {}}};
        body(rt);
    }
    SUBCASE("in the simulation") {
        iso::testing::simulation sim;
        body(sim);
        discard_uncaught_errors(sim);
    }
}

/// The next message of a port with one type.
template <class M>
asio::awaitable<M> next(iso::receive_port<M>& port) {
    co_return co_await port.async_receive();
}

inline asio::awaitable<iso::exit_reason> end_of(iso::isolate joined) {
    iso::exit_notice const notice = co_await joined.async_join();
    co_return notice.reason;
}

inline void resume_newborn(iso::isolate const& paused) {
    paused.resume(paused.pause_capability().value_or(iso::capability{}));
}

inline bool mentions(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

}  // namespace harness
