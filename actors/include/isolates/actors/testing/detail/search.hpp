// Plans an exploration's runs, and makes them.
//
// It goes in rounds. A round is planned from the results of those before it, so its runs can be
// made on any number of threads with the same outcome. Only the systematic order and the one that
// is guided by coverage learn from run to run; the runs of each are made in turn, by one thread.
#pragma once

#include <isolates/actors/testing/detail/orders/coverage_order.hpp>
#include <isolates/actors/testing/detail/orders/exhaustive_order.hpp>
#include <isolates/actors/testing/detail/orders/fault_search.hpp>
#include <isolates/actors/testing/detail/orders/random_orders.hpp>
#include <isolates/actors/testing/detail/orders/schedule.hpp>
#include <isolates/actors/testing/detail/run_scenario.hpp>
#include <isolates/scheduler/pool/default_threads.hpp>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace isolates::detail {

class search {
public:
    struct finding {
        std::size_t run;  ///< Counting from one.
        std::string failure;
        schedule taken;
    };

    search(testing::explore_options const& options, testing::scenario const& scenario)
        : options_(options),
          scenario_(scenario),
          threads_(options.threads != 0 ? options.threads : default_thread_count()),
          seeds_(options.seed),
          faults_(options.seed) {}

    /// The first run that fails, if any does.
    std::optional<finding> find_failure() {
        for (std::size_t done = 0; done < options_.runs; done += round_.size()) {
            plan_round(
                std::min({std::max<std::size_t>(done, 1), longest_round, options_.runs - done}));
            make_round();
            for (std::size_t i = 0; i < round_.size(); ++i) {
                if (run& made = round_[i]; !made.outcome.failure.empty()) {
                    return finding{done + i + 1, made.outcome.failure, std::move(made.taken)};
                }
                learn(round_[i]);
            }
        }
        return std::nullopt;
    }

    bool has_tried_every_order() const noexcept {
        return systematic_.is_complete() && !has_bypassed_queues_;
    }

    /// In how many runs each label was injected.
    std::map<std::string, std::size_t> injected;

private:
    /// Longer rounds keep more threads busy, but follow up on a new kind of step later.
    static constexpr std::size_t longest_round = 64;

    /// A run of more steps never has the same history twice, so coverage has nothing to learn.
    static constexpr std::size_t longest_covered_run = 2000;

    struct run {
        trial plan;
        run_outcome outcome{};
        schedule taken{};  // Has its stretches only if the run failed.
        std::size_t steps = 0;
        std::size_t priority_choices = 0;
        std::vector<choice_tally> later_choices{};
        std::vector<std::string> labels{};
    };

    /// Positions in `round_` that one thread runs in turn.
    using chain = std::vector<std::size_t>;

    void plan_round(std::size_t size) {
        std::size_t const share = faults_.quarters_wanted();
        round_.clear();
        while (round_.size() < size) {
            round_.push_back({planned_++ % 4 >= 4 - share ? faults_.next() : next_order()});
        }
    }

    /// Of every eight, two are systematic, three guided by coverage, two by priorities, and one is
    /// uniform.
    trial next_order() {
        std::size_t const turn = orders_++;
        if (turn % 4 == 0 && systematic_.is_searching()) {
            return {order_kind::systematic};
        }
        if (turn % 4 == 1 || turn % 8 == 7) {
            return {order_kind::coverage, seeds_.next()};
        }
        if (turn % 8 == 3) {
            return {order_kind::uniform, seeds_.next()};
        }
        return {order_kind::priorities, seeds_.next(),
                priority_runs_++ % (priority_order::most_changes + 1), most_priority_choices_};
    }

    bool shares_coverage() const noexcept { return fewest_steps_ <= longest_covered_run; }

    std::vector<chain> chains() const {
        std::vector<chain> all(2);
        for (std::size_t i = 0; i < round_.size(); ++i) {
            order_kind const order = round_[i].plan.order;
            chain& own = order == order_kind::coverage && shares_coverage() ? all[0]
                         : order == order_kind::systematic                  ? all[1]
                                                                            : all.emplace_back();
            own.push_back(i);
        }
        return all;
    }

    /// Makes at least the runs up to the first that fails.
    void make_round() {
        if (threads_ == 1) {
            for (run& each : round_) {
                if (!passes(each)) {
                    return;
                }
            }
            return;
        }
        // Relaxed: these only share out and skip work. Waiting for the helpers publishes results.
        std::vector<chain> const all = chains();
        std::atomic<std::size_t> next_chain{0};
        std::atomic<std::size_t> a_failure{round_.size()};
        auto const work = [&] {
            for (std::size_t own = 0;
                 (own = next_chain.fetch_add(1, std::memory_order_relaxed)) < all.size();) {
                for (std::size_t const i : all[own]) {
                    if (i < a_failure.load(std::memory_order_relaxed) && !passes(round_[i])) {
                        a_failure.store(i, std::memory_order_relaxed);
                    }
                }
            }
        };
        std::vector<std::future<void>> helpers;
        while (helpers.size() + 1 < std::min(threads_, round_.size())) {
            helpers.push_back(std::async(std::launch::async, work));
        }
        work();
        for (std::future<void>& each : helpers) {
            each.get();
        }
    }

    bool passes(run& made) {
        trial const& plan = made.plan;
        if (plan.order == order_kind::systematic) {
            make(made, systematic_);
            systematic_.end_run();
        } else if (plan.order == order_kind::coverage) {
            std::optional<coverage_order> own;
            coverage_order& guided = shares_coverage() ? coverage_ : own.emplace();
            guided.restart(plan.seed);
            make(made, guided);
        } else if (plan.order == order_kind::priorities) {
            priority_order priorities;
            priorities.restart(plan.seed, plan.changes, plan.length);
            make(made, priorities);
            made.priority_choices = priorities.choices();
        } else if (plan.order == order_kind::uniform) {
            uniform_order uniform(plan.seed);
            make(made, uniform);
        } else {
            scripted_order steady({});
            make(made, steady);
        }
        return made.outcome.failure.empty();
    }

    void make(run& made, order& chosen) const {
        recorded_order recorded(chosen);
        planned_choices choices(made.plan.injections, planned_choices::found_by::kind,
                                made.plan.extra);
        made.outcome = run_scenario(scenario_, options_, recorded, choices);
        made.steps = recorded.steps();
        if (!made.outcome.failure.empty()) {
            made.taken = recorded.as_schedule(options_.seed, choices.made);
        }
        made.later_choices = choices.later_choices();
        made.labels = std::move(choices.labels);
        made.plan.injections = std::move(choices.made);
    }

    void learn(run& made) {
        has_bypassed_queues_ |= made.plan.injections.empty() && made.outcome.has_bypassed_queues;
        fewest_steps_ = std::min(fewest_steps_, made.steps);
        most_priority_choices_ = std::max(most_priority_choices_, made.priority_choices);
        for (std::string const& label : made.labels) {
            ++injected[label];
        }
        faults_.learn(std::move(made.plan), std::move(made.later_choices));
    }

    testing::explore_options const& options_;
    testing::scenario const& scenario_;
    std::size_t threads_;
    random_bits seeds_;
    fault_search faults_;
    exhaustive_order systematic_;
    coverage_order coverage_;
    std::vector<run> round_;
    std::size_t planned_ = 0;
    std::size_t orders_ = 0;
    std::size_t priority_runs_ = 0;
    std::size_t most_priority_choices_ = 0;
    std::size_t fewest_steps_ = SIZE_MAX;
    bool has_bypassed_queues_ = false;
};

}  // namespace isolates::detail
