// Shutting down: let the work settle, stop the isolates in waves, and kill what is left at the
// deadline. It runs as an alarm, so it needs no free worker.
//
// Each wait has a limit, so that every isolate is asked in good time, however busy the others are.
// The first may take half of the grace period, and the later ones keep a `wave_schedule`.
#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/shutdown/detail/isolate_set.hpp>
#include <isolates/actors/shutdown/detail/last_requests.hpp>
#include <isolates/actors/shutdown/detail/shutdown_survey.hpp>
#include <isolates/actors/shutdown/detail/stop_order.hpp>
#include <isolates/actors/shutdown/detail/stop_pace.hpp>
#include <isolates/actors/shutdown/shutdown_report.hpp>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

namespace isolates::detail {

class shutdown_sequence final : alarm {
public:
    ISOLATES_COLD shutdown_sequence(runtime_state& runtime, isolate_set& isolates) noexcept
        : runtime_(runtime), isolates_(isolates), losses_(isolates) {}

    ISOLATES_COLD ~shutdown_sequence() { runtime_.schedules->disarm(*this); }

    /// Somebody who waits for the report. It is told under the sequence's mutex.
    class waiter {
    public:
        virtual ~waiter() = default;

        /// The last one may take the report instead of copying it.
        virtual void tell(shutdown_report& report, bool is_last) noexcept = 0;

        /// Whether the sequence deletes it afterwards.
        virtual bool is_owned() const noexcept { return false; }

        waiter* next = nullptr;
        cell_ref spared;
    };

    /// A thread that waits. It has an empty report if there was no memory for a copy.
    struct blocked_thread final : waiter {
        void tell(shutdown_report& given, bool is_last) noexcept override {
            try {
                report = is_last ? std::move(given) : shutdown_report(given);
            } catch (std::bad_alloc const&) {
            }
            is_told = true;
        }

        shutdown_report report;
        bool is_told = false;
    };

    /// Begins a shutdown, or joins the one under way. `added` must stay until it has been told.
    ISOLATES_COLD void begin(duration grace, waiter& added) noexcept {
        std::lock_guard const lock(mutex_);
        time_point const now = runtime_.schedules->now();
        if (waiters_.empty()) {
            deadline_ = time_point::max();
            spares_waiters_ = true;
            progress_.emplace(isolates_, now);
            losses_.open(runtime_);
        }
        waiters_.push_back(added);
        deadline_ = std::min(deadline_, grace.after(now));
        spares_waiters_ = spares_waiters_ && added.spared != nullptr;
        pause_ = shortest_pause;
        runtime_.schedules->arm(*this, now);
    }

    /// The same for an asynchronous operation. If that is an isolate of this runtime, it is spared.
    /// `owner` is kept until the end.
    void begin(duration grace, completion_ptr waiting, std::shared_ptr<void> owner = nullptr) {
        auto added = make_owned<operation>(*runtime_.schedules, std::move(owner));
        added->reply = open_reply(runtime_, std::move(waiting));
        if (current_cell != nullptr && &current_cell->runtime() == &runtime_) {
            added->spared = current_cell;
        }
        begin(grace, *added.release());
    }

    bool is_under_way() noexcept {
        std::lock_guard const lock(mutex_);
        return !waiters_.empty();
    }

    /// Returns whether `result` has its report within `limit`.
    ISOLATES_COLD bool wait_for(blocked_thread const& result,
                                std::chrono::milliseconds limit) noexcept {
        std::unique_lock lock(mutex_);
        return finished_.wait_for(lock, limit, [&] { return result.is_told; });
    }

private:
    static constexpr std::chrono::microseconds shortest_pause{50};
    static constexpr std::chrono::microseconds longest_pause{10'000};
    static constexpr std::chrono::milliseconds until_stuck{500};

    /// If a step comes later than this, the process must have been frozen.
    static constexpr std::chrono::milliseconds longest_delay{200};

    /// Where the mail does not settle, what a wave has sent gets this long to be passed on.
    static constexpr std::chrono::milliseconds settling_time{10};

    /// The report may come after the last isolate has gone, so this keeps the context running.
    struct operation final : waiter {
        operation(scheduler& busy, std::shared_ptr<void> kept) noexcept
            : schedules(busy), owner(std::move(kept)) {
            schedules.work_started();
        }

        ~operation() override { schedules.work_finished(); }

        void tell(shutdown_report& report, bool) noexcept override { send_report(report, reply); }
        bool is_owned() const noexcept override { return true; }

        scheduler& schedules;
        std::shared_ptr<void> owner;
        responder reply;
    };

    struct progress {
        progress(shutdown_scope const& scope, time_point now) noexcept
            : order(scope), paced_from(now), wave_ended(now), next_step(now) {}

        stop_order order;
        time_point paced_from;
        wave_schedule waves;
        time_point wave_ended;
        time_point next_step;
        time_point last_call;
        bool has_begun = false;
        bool is_restless = false;  // The mail had not settled for the last wave.

        bool continues_run = false;  // Of surveys.
        std::uint64_t changes = 0;   // At the run's beginning.
    };

    ISOLATES_COLD void ring() noexcept override {
        std::unique_lock lock(mutex_);
        if (!progress_) {
            return;
        }
        std::vector<cell_ref> stuck;
        try {
            if (step(*progress_, stuck)) {
                finish(lock);
                return;
            }
        } catch (std::bad_alloc const&) {  // The next step goes on.
        }
        pause_ = std::min(2 * pause_, longest_pause);

        // However short the grace period is, no limit within it is missed by much.
        time_point const now = runtime_.schedules->now();
        time_point const soon = std::max(stop_pace(now, deadline_).at(0.1), now + shortest_pause);
        progress_->next_step = now < deadline_ ? std::min(now + pause_, soon) : now + pause_;
        runtime_.schedules->arm(*this, progress_->next_step);
        lock.unlock();

        for (cell_ref const& cell : stuck) {
            runtime_.reports.report(diagnostic_kind::stuck_handler, cell->id(), [&] {
                return "shutdown is waiting for a handler of " + cell->describe() +
                       " to return; a long handler should call this_isolate::checkpoint()";
            });
        }
    }

    /// Returns whether no isolate is left.
    bool step(progress& state, std::vector<cell_ref>& stuck) {
        time_point const now = runtime_.schedules->now();
        if (state.next_step < deadline_ && now - state.next_step > longest_delay) {
            give_back(state, now - state.next_step);
        }
        std::size_t unasked = 0;
        shutdown_survey found = take_survey(state, now, unasked);
        // The flags tell of all the time since the last survey, in which a mere heartbeat will have
        // sent something. A new run may do better.
        for (int retry = 0; retry < 3 && found.all_were_idle && !found.is_steady; ++retry) {
            found = take_survey(state, now, unasked);
        }

        if (found.left == 0) {
            return found.is_steady;
        }
        if (now >= deadline_) {
            kill_the_rest(now - deadline_ >= until_stuck ? &stuck : nullptr);
        } else {
            stop_when_due(state, now, found.is_settled(), unasked);
        }
        return false;
    }

    /// Nobody could be asked to stop in the time that is `lost`, so nobody is killed for it.
    void give_back(progress& state, duration lost) noexcept {
        deadline_ = lost.after(deadline_);
        state.paced_from = lost.after(state.paced_from);
        state.last_call = lost.after(state.last_call);
        state.waves.postpone(lost);
    }

    /// `unasked` counts only those that stop in order.
    void stop_when_due(progress& state, time_point now, bool is_settled, std::size_t unasked) {
        using widening = stop_order::widening;
        stop_pace const pace(state.paced_from, deadline_);
        if (!state.has_begun) {
            if (is_settled || now >= pace.at(0.5)) {
                state.has_begun = true;
                state.paced_from = now;
                state.waves.begin(now);
                state.last_call = stop_pace(now, deadline_).last_call();
                stop_next_wave(state, now, is_settled, widening::none);
            }
            return;
        }

        if (now >= std::min(state.last_call, pace.last_call())) {
            bool const is_late =
                now >= stop_pace(std::min(state.last_call, now), deadline_).at(0.5);
            stop_next_wave(state, now, is_settled,
                           is_late ? widening::links_too : widening::last_call);
            return;
        }

        bool const is_waiting = state.order.is_waiting();
        state.wave_ended = is_waiting ? now : state.wave_ended;
        bool const has_rested = state.is_restless && now - state.wave_ended >= settling_time;
        bool const is_over = !is_waiting && (is_settled || has_rested);
        if (is_over || (unasked != 0 && now >= state.waves.limit(deadline_, unasked))) {
            std::size_t const width = state.waves.plan(now, deadline_, unasked);
            widening const hurry = state.waves.is_hurried() ? widening::widened : widening::none;
            stop_next_wave(state, now, is_settled, hurry, width);
        }
    }

    void stop_next_wave(progress& state, time_point now, bool is_settled,
                        stop_order::widening hurry, std::size_t width = 1) {
        std::vector<cell_ref> all;
        for_each_unspared([&](isolate_cell& cell) { all.emplace_back(&cell); });
        std::size_t const asked = state.order.advance(all, is_settled, hurry, width, deadline_);

        state.waves.add(now, asked);
        state.wave_ended = now;
        state.is_restless = !is_settled;
        state.continues_run = false;
        if (asked != 0 || is_settled) {
            pause_ = shortest_pause;
        }
    }

    void finish(std::unique_lock<std::mutex>& lock) noexcept {
        shutdown_report report = losses_.close();
        progress_.reset();
        job_queue<waiter> told;
        while (waiter* const each = waiters_.pop()) {
            each->tell(report, waiters_.empty());
            if (each->is_owned()) {
                told.push_back(*each);
            }
        }
        finished_.notify_all();
        lock.unlock();

        // This may destroy the sequence.
        while (waiter* const each = told.pop()) {
            delete each;
        }
    }

    template <class Visit>
    void for_each_unspared(Visit visit) {
        isolates_.for_each_isolate([&](isolate_cell& cell) {
            auto const is_this = [&](waiter const& each) { return each.spared == &cell; };
            if (!spares_waiters_ || !waiters_.any_of(is_this)) {
                visit(cell);
            }
        });
    }

    shutdown_survey take_survey(progress& state, time_point now, std::size_t& unasked) {
        if (!state.continues_run) {
            state.changes = isolates_.change_count();
        }
        shutdown_survey found;
        found.notes_activity =
            state.has_begun || now >= stop_pace(state.paced_from, deadline_).at(0.25);
        unasked = 0;
        for_each_unspared([&](isolate_cell& cell) {
            found.read(cell, isolates_.kind_of_shutdown(), !state.continues_run);
            unasked += state.order.is_ordered(cell) && state.order.is_unasked(cell) ? 1U : 0U;
        });
        found.is_steady &= isolates_.change_count() == state.changes;
        state.continues_run = found.is_steady;
        return found;
    }

    /// Supervisors go last, or they would take children along that are running a handler unnamed.
    void kill_the_rest(std::vector<cell_ref>* stuck) {
        kill_those(false, stuck);
        kill_those(true, stuck);
    }

    void kill_those(bool supervisors, std::vector<cell_ref>* stuck) {
        for_each_unspared([&](isolate_cell& cell) {
            if (is_parent(cell) != supervisors) {
                return;
            }
            if (!has_mark(cell, mark::told_to_die)) {
                cell.post_control(*make_kill_request(has_mark(cell, mark::was_in_turn)).release());
                set_mark(cell, mark::told_to_die);
                pause_ = shortest_pause;
            } else if (stuck != nullptr && !has_mark(cell, mark::named_as_stuck) &&
                       is_in_turn(cell)) {
                stuck->emplace_back(&cell);
                set_mark(cell, mark::named_as_stuck);
            }
        });
    }

    runtime_state& runtime_;
    isolate_set& isolates_;

    std::mutex mutex_;  // Guards all below. Taken before a shard's.
    std::condition_variable finished_;
    job_queue<waiter> waiters_;  // Empty unless a shutdown is under way.
    time_point deadline_;
    std::chrono::microseconds pause_{};

    std::optional<progress> progress_;
    loss_record losses_;
    bool spares_waiters_ = false;
};

}  // namespace isolates::detail
