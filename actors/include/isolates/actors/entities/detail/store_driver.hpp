// Makes one set's calls of its store, on a thread of its own.
//
// Entities submit their jobs here, and those that arrive during one call go into the next batch.
// The kinds of job take turns, and so do the pages of a scan.
#pragma once

#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/entities/detail/commit_pace.hpp>
#include <isolates/actors/entities/detail/store_clock.hpp>
#include <isolates/actors/entities/detail/store_jobs.hpp>
#include <isolates/actors/entities/detail/store_scan.hpp>
#include <isolates/actors/entities/entity_store.hpp>
#include <isolates/actors/spawn/actor_manager.hpp>

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace isolates::detail::hosting {

/// The actor of a manager that does all the work itself.
struct no_actor {
    using messages = isolates::messages<>;
};

class store_driver : public actor_manager {
public:
    struct settings {
        std::shared_ptr<entity_store> store;
        std::string name;
        duration scan_interval;
        std::shared_ptr<store_clock> clock;

        /// Has an entity look for its tells and reminders.
        std::function<void(std::string_view key)> wake;
    };

    explicit store_driver(settings given) noexcept : given_(std::move(given)) {}

    static std::tuple<> arguments() noexcept { return {}; }

    /// Any thread may call this, unlike the rest.
    template <class Job>
    void submit(Job job) {
        if (jobs_.add(std::move(job))) {
            ref_to(*this).post([](store_driver& self) { self.schedule(); });
        }
    }

    /// Times beyond the horizon are left to a later scan, so that memory holds only the near ones.
    void wake_at(stored::due_key alarm) {
        if (is_scanning_ && alarm.due <= horizon()) {
            auto const added = alarms_.insert(std::move(alarm)).first;
            if (added == alarms_.begin()) {
                set_alarm_timer();
            }
        }
    }

    void scan_now() {
        if (is_scanning_) {
            scan_timer_.cancel();
            scan_.begin();
            schedule();
        }
    }

    void stop_scanning() {
        is_scanning_ = false;
        scan_timer_.cancel();
        alarm_timer_.cancel();
    }

    /// Lets go of the store before the exit, which the set's shutdown waits for.
    void finish() noexcept {
        given_.store.reset();
        end();
    }

private:
    /// What is to be done with the result of a call, once the store is unlocked.
    using delivery = std::function<void()>;

    /// Bounds the time for which one call keeps the other kinds of job waiting.
    static constexpr std::size_t largest_batch = 1024;

    static constexpr std::size_t kinds_of_call = 6;

    void on_restart(exit_reason) override {
        is_scheduled_ = false;
        scan_now();
        schedule();
    }

    void on_exit() noexcept override {
        given_ = {};
        jobs_.close();

        // A timer's handle would keep this isolate's memory, and so itself.
        pace_ = {};
        scan_timer_ = {};
        alarm_timer_ = {};
    }

    bool has_jobs() {
        return jobs_.count<load_job, reply_job, tell_job, version_job>() != 0 || has_scan() ||
               has_due_commit();
    }

    bool has_due_commit() {
        std::size_t const present = jobs_.count<commit_job>();
        return present != 0 && !pace_.waits(present, [this] { schedule(); });
    }

    bool has_scan() const noexcept { return is_scanning_ && scan_.is_under_way(); }

    /// Each step is an event of its own, so that alarms and control get their turn.
    void schedule() {
        if (!is_scheduled_ && has_jobs()) {
            ref_to(*this).post([](store_driver& self) { self.step(); });
            is_scheduled_ = true;
        }
    }

    void step() {
        after_delay([this] {
            after_delay([this, deliver = call_next()] {
                is_scheduled_ = false;
                if (deliver) {
                    deliver();
                }
                schedule();
            });
        });
    }

    template <class Function>
    void after_delay(Function function) {
        duration const delay = [this] {
            auto const lock = given_.store->lock();
            return given_.store->simulated_delay();
        }();
        delay.is_zero() ? function() : static_cast<void>(after(delay, std::move(function)));
    }

    delivery call_next() {
        for (std::size_t tried = 0; tried < kinds_of_call; ++tried) {
            if (delivery made = call(turn_++ % kinds_of_call)) {
                return made;
            }
        }
        return nullptr;
    }

    /// Null if there is nothing of that kind to do.
    delivery call(std::size_t kind) {
        switch (kind) {
        case 0:
            return call_batch<load_job>("load", &entity_store::load);
        case 1:
            return call_batch<reply_job>("look up request ids", &entity_store::replies);
        case 2:
            return call_batch<tell_job>("read tells", &entity_store::tells);
        case 3:
            return call_batch<version_job>("check versions", &entity_store::versions);
        case 4:
            return has_due_commit() ? call_commit() : nullptr;
        default:
            return has_scan() ? call_scan() : nullptr;
        }
    }

    template <class Job, class Query, class Answer>
    delivery call_batch(char const* verb,
                        std::vector<Answer> (entity_store::*member)(std::string_view,
                                                                    std::span<Query const>),
                        std::size_t most = largest_batch) {
        std::vector<Job> jobs = jobs_.take<Job>(most);
        std::size_t const size = jobs.size();
        if (size == 0) {
            return nullptr;
        }
        std::vector<Query> queries;
        queries.reserve(size);
        for (Job& each : jobs) {
            queries.push_back(std::move(each.query));
        }

        std::vector<Answer> answers;
        use_store(verb, [&](entity_store& store) {
            try {
                answers = (store.*member)(given_.name, queries);
            } catch (commit_failed const&) {
                if constexpr (std::is_same_v<Job, commit_job>) {
                    answers.assign(size, stored::outcome::conflict);
                }
                throw;
            }
            if (answers.size() != size) {
                answers.clear();
                throw std::length_error("the store gave the wrong number of results");
            }
        });
        return [jobs = std::move(jobs), answers = std::move(answers)]() mutable {
            for (std::size_t i = 0; i < jobs.size(); ++i) {
                jobs[i].done(answers.empty() ? std::nullopt
                                             : std::make_optional(std::move(answers[i])));
            }
        };
    }

    delivery call_commit() {
        std::size_t const present = std::min(jobs_.count<commit_job>(), largest_batch);
        pace_.begin(present);
        return [this, present,
                answer = call_batch<commit_job>("commit", &entity_store::commit, present)] {
            pace_.end(std::min(present + jobs_.count<commit_job>(), largest_batch));
            jobs_.await_commits(pace_.expected());
            answer();
        };
    }

    delivery call_scan() {
        std::vector<stored::due_key> found;
        bool const has_worked = use_store("scan", [&](entity_store& store) {
            found = scan_.next_page(store, given_.name, *given_.clock, horizon());
        });
        if (!has_worked) {
            scan_.abandon();
        }
        if (!scan_.is_under_way()) {
            scan_timer_ = after(given_.scan_interval, [this] { scan_now(); });
        }
        return [this, found = std::move(found)]() mutable {
            for (stored::due_key& each : found) {
                each.due <= given_.clock->now() ? given_.wake(each.key) : wake_at(std::move(each));
            }
        };
    }

    /// Returns whether `use(store)` has worked, and otherwise reports why not.
    template <class Use>
    bool use_store(char const* verb, Use use) {
        std::string failure = "an unknown exception";
        try {
            auto const lock = given_.store->lock();
            if (!given_.clock->is_set()) {
                given_.clock->set(given_.store->now());
            }
            use(*given_.store);
            return true;
        } catch (std::exception const& thrown) {
            failure = thrown.what();
        } catch (...) {  // It has the first text.
        }

        // A store that is away fails every call in the same way.
        failure = std::string("could not ") + verb + ": " + failure;
        if (failure != last_failure_ || now() >= next_report_) {
            report(diagnostic_kind::external, failure);
            last_failure_ = std::move(failure);
            next_report_ = now() + std::chrono::seconds(1);
        }
        return false;
    }

    /// Two intervals, so that a scan which is late still comes ahead of what the last one left.
    stored::time horizon() const {
        return later(later(given_.clock->now(), given_.scan_interval), given_.scan_interval);
    }

    void set_alarm_timer() {
        alarm_timer_.cancel();
        if (!alarms_.empty()) {
            alarm_timer_ = after(alarms_.begin()->due - given_.clock->now(), [this] { ring(); });
        }
    }

    void ring() {
        stored::time const reached = given_.clock->now();
        while (!alarms_.empty() && alarms_.begin()->due <= reached) {
            given_.wake(alarms_.extract(alarms_.begin()).value().key);
        }
        set_alarm_timer();
    }

    settings given_;
    store_jobs jobs_;
    commit_pace pace_;
    std::size_t turn_ = 0;
    bool is_scheduled_ = false;  // A step is posted or under way.

    bool is_scanning_ = true;
    store_scan scan_;
    timer scan_timer_;
    std::set<stored::due_key> alarms_;
    timer alarm_timer_;

    std::string last_failure_;
    time_point next_report_;
};

}  // namespace isolates::detail::hosting
