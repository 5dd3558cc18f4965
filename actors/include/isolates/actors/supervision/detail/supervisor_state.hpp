// A supervisor's side of supervision: its children, and what it is doing to them.
//
// The `supervisor_state` is a feature, not the isolate's state, so it outlasts a restart of the
// supervisor itself: its children are suspended when it ends, and started again when it starts.
#pragma once

#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/shutdown/detail/last_requests.hpp>
#include <isolates/actors/shutdown/detail/loss_record.hpp>
#include <isolates/actors/shutdown/detail/stop_pace.hpp>
#include <isolates/actors/supervision/detail/restart_budget.hpp>
#include <isolates/actors/supervision/detail/supervised_child.hpp>

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace isolates::detail {

template <class = void>  // So that only programs with supervisors compile it.
class supervisor_state final : public supervisor_base, resource, shutdown_scope {
public:
    explicit supervisor_state(supervisor_options options) noexcept : options_(options) {}

    static supervisor_state& current() noexcept {
        return static_cast<supervisor_state&>(supervisor_base::current());
    }

    /// The supervisor's entry.
    void start() {
        cell_ = current_cell;
        cell_->async_state().resources.push_back(*this);
        cell_->async_state().stop_hooks.push_front(*make_event([this] { drain(); }).release());
        failure_.clear();
        for (auto& [ordinal, each] : children_) {
            each.budget.reset();
            plan_.insert(ordinal);
        }
        follow_plan();
    }

    /// Stops the supervisor, and kills the children that are left after `grace`.
    void shut_down(duration grace, responder waiting) {
        waiters_.push_back(std::move(waiting));
        losses_.open(cell_->runtime());
        after(grace, [this, grace] { end_grace(grace); });
        on_shutdown(grace.after(cell_->schedules().now()));
        forbid_restart(*cell_);
        cell_->begin_stopping();
    }

private:
    enum class state { running, suspending, dormant, starting };

    using ordinal_type = std::uint64_t;  // The order of spawning.

    struct child {
        child_handle link;
        state now = state::running;
        restart_budget budget{};
        backoff delay{};
        bool is_stopping = false;
    };

    typename std::map<ordinal_type, child>::iterator find(isolate_id id) {
        auto const found = ordinals_.find(id);
        return found != ordinals_.end() ? children_.find(found->second) : children_.end();
    }

    bool has_children() const noexcept override { return !children_.empty(); }

    // News from the children

    void on_child_spawned(child_handle& spawned) override {
        ordinals_.emplace(spawned.cell->id(), ++spawn_count_);
        children_[spawn_count_].link = std::move(spawned);
        cell_->work_started();
        ++unasked_;
        if (is_overdue_) {
            kill_the_rest();
        } else if (waves_.is_hurried()) {
            ask_to_stop(children_[spawn_count_]);
        }
    }

    void on_child_ended(exit_notice const& cause, std::string const& details) override {
        auto& [ordinal, ended] = *find(cause.id);
        bool const was_asked = std::exchange(ended.now, state::dormant) == state::suspending;
        if (!was_asked || cause.reason == exit_reason::error) {
            report(ended, cause, details);
        }
        if (!was_asked && failure_.empty()) {
            plan_restart(ordinal, ended, cause);
        }
        follow_plan();
    }

    void on_child_started(isolate_id id) override {
        if (child& started = find(id)->second; started.now == state::starting) {
            started.now = state::running;
        }
        follow_plan();
    }

    void on_child_exited(isolate_id id, bool unwillingly) override {
        auto const found = find(id);
        if (found == children_.end()) {
            return;  // Taking it in had failed.
        }
        if (unwillingly) {
            plan_failure(found->second.link.cell->describe() + " could not be restarted");
        }
        plan_.erase(found->first);
        unasked_ -= found->second.is_stopping ? 0U : 1U;
        children_.erase(found);
        ordinals_.erase(id);
        cell_->work_finished();
        follow_plan();
        stop_next();
    }

    // Restarting

    static std::string describe(exit_notice const& cause) {
        return cause.reason == exit_reason::error    ? "failed: " + printable(cause.detail)
               : cause.reason == exit_reason::killed ? "was killed"
                                                     : "exited";
    }

    void report(child const& ended, exit_notice const& cause,
                std::string const& details) const noexcept {
        cell_->runtime().reports.report(diagnostic_kind::restart, cause.id, [&] {
            return "supervised " + ended.link.cell->describe() + ' ' + describe(cause) + details;
        });
    }

    void plan_restart(ordinal_type ordinal, child& ended, exit_notice const& cause) {
        time_point const now = cell_->schedules().now();
        if (!ended.budget.spend(options_, now)) {
            plan_failure("more than " + std::to_string(options_.max_restarts) +
                         " restarts were needed; the last because " + ended.link.cell->describe() +
                         ' ' + describe(cause));
            return;
        }
        duration const delay = is_draining_ ? duration{} : ended.delay.next(options_, now);
        if (options_.strategy == strategy::one_for_one) {
            restart_alone(ordinal, delay);
            return;
        }
        plan_from(options_.strategy == strategy::one_for_all ? 0 : ordinal);
        if (!delay.is_zero()) {
            pause_.cancel();
            pause_ = after(delay, [this] { follow_plan(); });
        }
    }

    void restart_alone(ordinal_type ordinal, duration delay) {
        auto const start_again = [this, ordinal] {
            auto const found = children_.find(ordinal);
            if (found != children_.end() && found->second.now == state::dormant &&
                !plan_.contains(ordinal)) {
                order(found->second, supervised_child::make_restart_order(false), state::running);
            }
        };
        delay.is_zero() ? start_again() : void(after(delay, start_again));
    }

    void plan_from(ordinal_type first) {
        for (auto each = children_.lower_bound(first); each != children_.end(); ++each) {
            plan_.insert(each->first);
        }
        suspended_from_ = spawn_count_ + 1;
    }

    void plan_failure(std::string why) {
        failure_ = std::move(why);
        plan_from(0);
    }

    /// Takes the next step, if the last one has been confirmed: suspend the youngest that still
    /// runs, or else fail, or else start the oldest.
    void follow_plan() {
        for (auto each = plan_.lower_bound(suspended_from_); each != plan_.begin();) {
            child& next = children_.at(*--each);
            if (next.now == state::running || next.now == state::starting) {
                order(next, supervised_child::make_suspension(), state::suspending);
            }
            if (next.now != state::dormant) {
                return;
            }
            suspended_from_ = *each;
        }
        if (!failure_.empty()) {
            cell_->errors_are_fatal = true;
            throw std::runtime_error("the supervisor gave up: " + failure_);
        }
        if (!plan_.empty() && !pause_.active()) {
            start_oldest();
        }
    }

    void start_oldest() {
        child& oldest = children_.at(*plan_.begin());
        if (oldest.now == state::dormant) {
            order(oldest, supervised_child::make_restart_order(true), state::starting);
        } else if (oldest.now == state::running) {
            plan_.erase(plan_.begin());
            follow_plan();
        }
    }

    static void order(child& ordered, event_ptr request, state then) noexcept {
        ordered.now = then;
        ordered.link.cell->post_control(*request.release());
    }

    // Stopping

    bool includes(isolate_cell const& cell) const noexcept override {
        isolate_cell const* above = parent_of(cell);
        while (above != nullptr && above != cell_) {
            above = parent_of(*above);
        }
        return above != nullptr;
    }

    void on_shutdown(time_point deadline) noexcept override {
        deadline_ = std::min(deadline_, deadline);
        try {
            keep_pace();
        } catch (std::bad_alloc const&) {  // It tries again at the next child's exit.
        }
    }

    /// The supervisor's stop hook. Nobody waits out a back-off from here on.
    void drain() {
        is_draining_ = true;
        pause_.cancel();
        for (auto const& [ordinal, each] : children_) {
            restart_alone(ordinal, {});
        }
        follow_plan();
        waves_.begin(cell_->schedules().now());
        stop_next();
    }

    void stop_next() {
        if (!is_draining_) {
            return;
        }
        cell_->async_state().set_pending(pending_work::unfinished, counts_drain_,
                                         !children_.empty());
        if (unasked_ != 0 && !children_.rbegin()->second.is_stopping) {
            // Any others that are stopping belong to a hurried wave, which may not be over.
            if (!waves_.is_hurried() || unasked_ == children_.size()) {
                stop_next_wave();
            }
        }
        keep_pace();
    }

    void stop_next_wave() {
        time_point const now = cell_->schedules().now();
        std::size_t const width =
            wave_schedule::narrowed(waves_.plan(now, deadline_, unasked_), unasked_);
        std::size_t asked = 0;
        for (auto each = children_.rbegin(); each != children_.rend() && asked < width; ++each) {
            asked += each->second.is_stopping ? 0U : 1U;
            ask_to_stop(each->second);
        }
        waves_.add(now, asked);
    }

    void ask_to_stop(child& asked) {
        if (!asked.is_stopping) {
            asked.link.cell->post_control(*make_stop_request(deadline_).release());
            asked.is_stopping = true;
            --unasked_;
            last_asked_ = cell_->schedules().now();
        }
    }

    /// Sets the time at which the next wave stops waiting for the last.
    void keep_pace() {
        pace_.cancel();
        if (is_draining_ && unasked_ != 0 && deadline_ != time_point::max()) {
            time_point const limit = waves_.limit(deadline_, unasked_);
            pace_ = after(limit - cell_->schedules().now(), [this] { catch_up(); });
        }
    }

    /// Begins the waves that are due, which are several if the supervisor could not run in time.
    void catch_up() {
        while (unasked_ != 0 && cell_->schedules().now() >= waves_.limit(deadline_, unasked_)) {
            stop_next_wave();
        }
        keep_pace();
    }

    /// If the supervisor could not run in time, the last child that it asked still gets a quarter.
    void end_grace(duration grace) {
        time_point const fair = duration(grace.as_ticks() / 4).after(last_asked_);
        if (time_point const now = cell_->schedules().now(); now < fair) {
            after(fair - now, [this] { kill_the_rest(); });
        } else {
            kill_the_rest();
        }
    }

    void kill_the_rest() {
        is_overdue_ = true;
        for (auto each = children_.rbegin(); each != children_.rend(); ++each) {
            isolate_cell& left = *each->second.link.cell;
            event_ptr kill = make_kill_request(is_in_turn(left));
            if (is_parent(left)) {
                kill = make_kill_of_subtree(std::move(kill));
            }
            left.post_control(*kill.release());
        }
    }

    /// Has a nested supervisor kill its own children and exit after them, so that the report waits
    /// for what they lose.
    event_ptr make_kill_of_subtree(event_ptr otherwise) const {
        auto serve = [stop = make_stop_request(deadline_),
                      kill = std::move(otherwise)](isolate_cell& cell) mutable {
            try {
                current().kill_the_rest();
                if (cell.is_live()) {
                    forbid_restart(cell);
                    pauses::lift_all(cell);
                    stop.release()->run();
                    return;
                }
            } catch (std::bad_alloc const&) {  // Its children go unnamed.
            }
            kill.release()->run();
        };
        return make_control("kill", std::move(serve));
    }

    // The supervisor's own end

    void interrupt() noexcept override {
        is_draining_ = false;
        cell_->async_state().set_pending(pending_work::unfinished, counts_drain_, false);
        pause_ = pace_ = {};
        plan_.clear();
        suspended_from_ = spawn_count_ + 1;
        try {
            for (auto each = children_.rbegin();
                 each != children_.rend() && cell_->awaits_restart(); ++each) {
                if (each->second.now == state::running || each->second.now == state::starting) {
                    order(each->second, supervised_child::make_suspension(), state::suspending);
                }
            }
        } catch (std::bad_alloc const&) {  // The next start suspends the rest.
        }
    }

    void on_exit(exit_notice const& notice) noexcept override {
        for (auto each = children_.rbegin(); each != children_.rend(); ++each) {
            each->second.link.end_child(notice.reason != exit_reason::killed ||
                                        current_cell->is_ended_by_shutdown);
            current_cell->work_finished();
        }
        children_.clear();
        shutdown_report const report = waiters_.empty() ? shutdown_report{} : losses_.close();
        for (responder& each : waiters_) {
            notice.reason == exit_reason::normal ? send_report(report, each)
                                                 : each.fail(error::died);
        }
        waiters_.clear();
    }

    supervisor_options options_;
    isolate_cell* cell_ = nullptr;

    std::map<ordinal_type, child> children_;
    std::unordered_map<isolate_id, ordinal_type> ordinals_;
    ordinal_type spawn_count_ = 0;

    std::set<ordinal_type> plan_;      // Who is to be suspended, and then started in order.
    ordinal_type suspended_from_ = 0;  // All of the plan from here on have been suspended.
    timer pause_;                      // The plan's back-off.
    std::string failure_;              // Why the supervisor fails once the plan is suspended.

    std::vector<responder> waiters_;
    loss_record losses_{*this};  // Open while there are waiters.
    time_point deadline_ = time_point::max();
    wave_schedule waves_;
    time_point last_asked_;
    std::size_t unasked_ = 0;  // How many of the children have yet to be asked to stop.
    timer pace_;               // Begins a wave that is overdue.
    bool is_draining_ = false;
    bool counts_drain_ = false;
    bool is_overdue_ = false;
};

}  // namespace isolates::detail
