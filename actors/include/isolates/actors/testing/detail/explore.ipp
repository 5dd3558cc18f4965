// Runs a scenario in many orders, and shrinks the first failure.
#pragma once

#include <isolates/actors/testing/detail/orders/coverage_order.hpp>
#include <isolates/actors/testing/detail/orders/exhaustive_order.hpp>
#include <isolates/actors/testing/detail/orders/random_orders.hpp>
#include <isolates/actors/testing/detail/orders/schedule.hpp>
#include <isolates/actors/testing/detail/orders/shrink.hpp>
#include <isolates/actors/testing/detail/run_scenario.hpp>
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

    testing::exploration result{.runs = 1, .schedule = script.text()};
    result.switches = script.stretches.empty() ? 0 : script.stretches.size() - 1;
    run_outcome outcome = run_scenario(scenario, options, scripted, tracing::on);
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
    auto const attempt = [&](std::vector<stretch> script) -> std::optional<schedule> {
        scripted_order scripted(std::move(script), 100);  // A schedule has to fit in a command.
        scripted.followed.seed = options.seed;
        bool const alike = kind_of_failure(run_scenario(scenario, options, scripted).failure) ==
                           kind_of_failure(failure);
        return alike ? std::optional(std::move(scripted.followed)) : std::nullopt;
    };
    return shrinker(std::move(failing), attempt,
                    std::clamp<std::size_t>(2'000'000 / steps, 20, 2000))
        .shrink();
}

/// Gives each run one of the other orders, and records the steps that it takes. Of every eight
/// runs, two are systematic, three guided by coverage, two by priorities, and one is uniform.
class mixed_order final : public order {
public:
    explicit mixed_order(std::uint64_t seed) noexcept : taken{.seed = seed}, seeds_(seed) {}

    void begin_run() {
        taken.fingerprint = 0;
        taken.stretches.clear();

        std::size_t const run = runs_++;
        if (run % 4 == 0 && search_.is_searching()) {
            current_ = &search_;
        } else if (run % 4 == 1 || run % 8 == 7) {
            coverage_.restart(seeds_.next());
            current_ = &coverage_;
        } else if (run % 8 == 3) {
            uniform_ = uniform_order(seeds_.next());
            current_ = &uniform_;
        } else {
            length_ = std::max(length_, priorities_.choices());
            std::size_t const changes = priority_runs_++ % (priority_order::most_changes + 1);
            priorities_.restart(seeds_.next(), changes, length_);
            current_ = &priorities_;
        }
    }

    std::size_t choose(std::span<agent_id const> ready) override { return current_->choose(ready); }

    void on_step(step each) override {
        current_->on_step(each);
        taken.add(each);
    }

    void end_run() {
        if (current_ == &search_) {
            search_.end_run();
        }
    }

    bool has_tried_everything() const noexcept { return search_.is_complete(); }

    schedule taken;

private:
    random_bits seeds_;
    exhaustive_order search_;
    coverage_order coverage_;
    uniform_order uniform_{0};
    priority_order priorities_;
    order* current_ = nullptr;
    std::size_t runs_ = 0;
    std::size_t priority_runs_ = 0;
    std::size_t length_ = 0;  // The most choices that a run has had.
};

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

    detail::mixed_order orders(options.seed);
    bool has_bypassed_queues = false;
    for (std::size_t run = 1; run <= options.runs; ++run) {
        orders.begin_run();
        detail::run_outcome const outcome = detail::run_scenario(f, options, orders);
        has_bypassed_queues |= outcome.has_bypassed_queues;
        if (std::string const& failure = outcome.failure; !failure.empty()) {
            exploration result = detail::replay_schedule(
                detail::shrink_failure(std::move(orders.taken), failure, options, f), options, f);
            result.runs = run;
            if (!result.failed() || result.diverged) {
                result.error = failure +
                               "\nIt did not fail again in the same order, so the scenario "
                               "depends on something outside the simulation.";
            }
            return result;
        }
        orders.end_run();
    }
    return {.runs = options.runs,
            .exhaustive = orders.has_tried_everything() && !has_bypassed_queues};
}

}  // namespace isolates::testing
