// One run of an exploration.
#pragma once

#include <isolates/actors/ports/detail/sender.hpp>
#include <isolates/actors/testing/detail/orders/choice.hpp>
#include <isolates/actors/testing/detail/orders/order.hpp>
#include <isolates/actors/testing/explore_options.hpp>
#include <isolates/actors/testing/simulation.hpp>

#include <memory>
#include <string>
#include <utility>

namespace isolates::detail {

/// Hides the serial numbers of an enclosing simulation, such as a fixture's. Otherwise each run
/// would make different capabilities, and could not be replayed.
class own_serials_scope {
public:
    own_serials_scope() = default;
    own_serials_scope(own_serials_scope const&) = delete;
    own_serials_scope& operator=(own_serials_scope const&) = delete;
    ~own_serials_scope() { simulated_serials = outer_; }

private:
    std::uint64_t* outer_ = std::exchange(simulated_serials, nullptr);
};

struct run_outcome {
    std::string failure;  ///< Empty if the run passed.
    testing::trace trace;
    bool has_bypassed_queues = false;
};

enum class tracing { off, on };

inline duration stall_of(testing::explore_options const& options) noexcept {
    return options.stall.value_or(std::chrono::milliseconds(10));
}

/// Whoever leaves a request's timeout as it is, or makes it longer, does not expect it to pass.
inline duration longest_raced_timeout(testing::explore_options const& options) noexcept {
    return options.stall.value_or(default_request_timeout - duration::ticks(1));
}

inline run_outcome run_scenario(testing::scenario const& scenario,
                                testing::explore_options const& options, order& steps,
                                chooser& choices, tracing traced = tracing::off) {
    own_serials_scope const serials;
    auto const driven = std::make_shared<world>(world_settings{
        .seed = options.seed,
        .step_limit = options.step_limit,
        .stall = stall_of(options),
        .chooser = &steps,
        .traced = traced == tracing::on ? trace_log::keeps::last : trace_log::keeps::nothing,
        .fails_on_uncaught_errors = true,
        .choices = &choices,
        .longest_raced = longest_raced_timeout(options)});
    auto sim = access::make<testing::simulation>(driven);
    std::string failure;
    try {
        scenario(sim);
        driven->throw_if_failed({});
    } catch (...) {
        failure = describe_exception(std::current_exception());
        failure = failure.empty() ? "an exception without a text" : failure;
    }
    return {std::move(failure), traced == tracing::on ? sim.trace() : testing::trace{},
            driven->has_bypassed_queues};
}

}  // namespace isolates::detail
