// Runs a scenario in many orders, and shrinks the first failure.
#pragma once

#include <isolates/actors/testing/detail/orders/schedule.hpp>
#include <isolates/actors/testing/detail/orders/shrink.hpp>
#include <isolates/actors/testing/detail/run_scenario.hpp>
#include <isolates/actors/testing/detail/search.hpp>
#include <isolates/actors/testing/explore.hpp>

#include <cstdlib>
#include <string>
#include <string_view>

namespace isolates::detail {

inline testing::exploration replay_schedule(schedule const& script,
                                            testing::explore_options options,
                                            testing::scenario const& scenario) {
    options.seed = script.seed;
    scripted_order scripted(script.stretches);
    scripted.followed.seed = script.seed;
    planned_choices choices(script.injections, planned_choices::found_by::position);

    testing::exploration result{.runs = 1, .schedule = script.text(), .stall = stall_of(options)};
    result.switches = script.stretches.empty() ? 0 : script.stretches.size() - 1;
    run_outcome outcome = run_scenario(scenario, options, scripted, choices, tracing::on);
    scripted.followed.injections = choices.made;
    result.error = std::move(outcome.failure);
    result.trace = std::move(outcome.trace);
    if (scripted.followed.text() != result.schedule) {
        result.diverged = true;
        result.error =
            "the replay diverged: the scenario no longer takes the steps of this schedule, "
            "because its code has changed or depends on something outside the simulation" +
            (result.failed() ? "; it then failed: " + result.error : "");
    }
    return result;
}

/// Failures are alike if their first lines are, up to any particulars of what arrived.
inline std::string_view kind_of_failure(std::string_view text) noexcept {
    return text.substr(0, std::min({text.find('\n'), text.find(", but "), text.find("; busiest")}));
}

inline schedule shrink_failure(schedule failing, std::string const& failure,
                               testing::explore_options const& options,
                               testing::scenario const& scenario) {
    // Long runs get fewer attempts, so that shrinking takes about a second at most.
    std::size_t steps = 1;
    for (stretch const& each : failing.stretches) {
        steps += each.steps;
    }
    auto const attempt = [&](schedule script) -> std::optional<schedule> {
        scripted_order scripted(std::move(script.stretches), shrinker::noted_stretches);
        planned_choices choices(std::move(script.injections));
        run_outcome const outcome = run_scenario(scenario, options, scripted, choices);
        scripted.followed.seed = options.seed;
        scripted.followed.injections = std::move(choices.made);
        bool const alike = kind_of_failure(outcome.failure) == kind_of_failure(failure);
        return alike ? std::optional(std::move(scripted.followed)) : std::nullopt;
    };
    return shrinker(std::move(failing), attempt,
                    std::clamp<std::size_t>(2'000'000 / steps, 50, 2000))
        .shrink();
}

}  // namespace isolates::detail

namespace isolates::testing {

exploration replay(explore_options const& options, std::string_view schedule, scenario const& f) {
    return detail::replay_schedule(detail::schedule::parse(schedule), options, f);
}

exploration explore(explore_options const& options, scenario const& f) {
    char const* const wanted = std::getenv("ISOLATES_REPLAY");
    if (wanted != nullptr && *wanted != '\0') {
        return replay(options, wanted, f);
    }
    if (options.runs == 0) {
        detail::throw_usage_error("explore", "was asked for no runs, which would prove nothing");
    }

    detail::search runs(options, f);
    std::optional<detail::search::finding> found = runs.find_failure();
    if (!found) {
        return {.runs = options.runs,
                .exhaustive = runs.has_tried_every_order(),
                .stall = detail::stall_of(options),
                .faults = std::move(runs.injected)};
    }
    exploration result = detail::replay_schedule(
        detail::shrink_failure(std::move(found->taken), found->failure, options, f), options, f);
    result.runs = found->run;
    if (!result.failed() || result.diverged) {
        result.error = found->failure +
                       "\nIt did not fail again in the same order, so the scenario "
                       "depends on something outside the simulation.";
    }
    return result;
}

}  // namespace isolates::testing
