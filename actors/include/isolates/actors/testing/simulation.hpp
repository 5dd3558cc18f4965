#pragma once

#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/actors/testing/detail/world/world.hpp>
#include <isolates/actors/testing/faults.hpp>
#include <isolates/actors/testing/pending.hpp>
#include <isolates/actors/testing/report.hpp>
#include <isolates/actors/testing/trace.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <source_location>
#include <utility>

namespace isolates::testing {

struct simulation_options {
    /// Decides the order, the ids and the capabilities. With zero, isolates take turns first come,
    /// first served, and ids count from one.
    std::uint64_t seed = 0;

    /// A call that drives the simulation fails after this many steps; a message takes two. Where
    /// the call has a time limit, the count starts again whenever time passes. Zero is no limit.
    std::size_t step_limit = 1'000'000;
};

/// A runtime without threads, whose time is virtual.
///
/// Isolates run only while a call drives it: its own, a probe's or a `pending`'s, or a blocking one
/// such as `run`, `join`, `shutdown` and `blocking_request`. These throw `failure` where they would
/// hang, and the blocking ones then end every isolate. Runners and computations are simulated too;
/// Asio's own sockets and timers stay real.
///
/// It, and every handle of its isolates, must be used on one thread only. Its destructor kills what
/// is left.
///
/// The destructor also fails the test if an isolate has had an uncaught error that no listener
/// received and no `report()` has shown since. It never throws: it tells the test framework whose
/// header of this kit the program includes. Without one, it prints the error, and has the program
/// end with a failing status when it exits.
///
/// The handlers of real sockets and Asio timers run when no isolate is ready. Only a call without a
/// time limit waits for them, for 5 s at most, and only if no virtual timer is set.
///
/// At a `checkpoint()`, other isolates run on top of the handler's stack, at most 64 deep, and the
/// handler goes on only when they have returned. So whoever kills an endless handler must not be
/// waiting at a checkpoint itself.
///
/// What an isolate has sent arrives before anyone sees that isolate register a name or close a
/// port, which leaves out some orders that real threads allow.
class simulation : public runtime {
public:
    ISOLATES_COMPILED explicit simulation(
        simulation_options options = {},
        std::source_location place = std::source_location::current());

    ISOLATES_COMPILED ~simulation();

    /// As `runtime::spawn_actor`. The trace shows the fields of `A`'s messages from now on.
    template <class A, class... Args>
    actor_ref<A> spawn_actor(spawn_options options, Args&&... args) {
        inside_.log.show_fields(typename A::messages{});
        return runtime::spawn_actor<A>(std::move(options), std::forward<Args>(args)...);
    }

    template <class A, class... Args>
        requires(!detail::starts_with_options<Args...>)
    actor_ref<A> spawn_actor(Args&&... args) {
        inside_.log.show_fields(typename A::messages{});
        return runtime::spawn_actor<A>(std::forward<Args>(args)...);
    }

    /// Has the trace show the fields of further types.
    template <class... Ms>
    void show_fields() {
        inside_.log.show_fields(messages<Ms...>{});
    }

    /// The virtual time, which begins at `time_point{}`.
    time_point now() const noexcept { return inside_.now(); }

    /// Has one isolate take one turn, which handles one event at most. Returns false if none could
    /// without time passing. With a seed other than zero, others may take turns as well.
    ISOLATES_COMPILED bool step(std::source_location place = std::source_location::current());

    /// Runs until nothing more can happen without time passing.
    void run_until_idle(std::source_location place = std::source_location::current()) {
        advance({}, place);
    }

    /// Lets `length` pass, and runs all that happens up to and including its end.
    ISOLATES_COMPILED void advance(duration length,
                                   std::source_location place = std::source_location::current());

    /// A completion token that makes an operation return a `pending`.
    use_pending_t use_pending() noexcept { return {&inside_}; }

    testing::faults faults() noexcept { return testing::faults(inside_); }

    ISOLATES_COMPILED testing::report report() const;

    /// The first 10,000 arrivals. Inside `explore` it is empty, except in the run that is reported.
    ISOLATES_COMPILED testing::trace trace() const;

    /// `handler` is called with each failure before it is thrown, and may throw something else.
    /// This is how a test framework reports it at the right line.
    void on_failure(std::function<void(failure const&)> handler) {
        inside_.on_failure = std::move(handler);
    }

private:
    friend detail::access;

    ISOLATES_COMPILED explicit simulation(std::shared_ptr<detail::world> const& world);

    static runtime_options options_for(detail::world& world) {
        return {.on_diagnostic = [&world](diagnostic const& said) { world.note(said); },
                .on_dead_letter = [&world](dead_letter const& lost) { world.note(lost); }};
    }

    detail::world& inside_;
    std::source_location made_at_;
};

}  // namespace isolates::testing

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/testing/detail/simulation.ipp>
#endif
