// Shutting down: wait until no isolate has work, stop them all, and kill what is left at the
// deadline. It runs as an alarm, so it needs no free worker.
//
// A survey reads the isolates one by one while they run, so a message could slip from one that it
// has yet to read to one that it has passed. But then the sender's `has_sent` is set, or the sender
// is still in its turn, or it has exited and the count has changed. So a survey that finds none of
// these, and no work, proves that there is no work.
#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/control_request.hpp>
#include <isolates/actors/shutdown/detail/last_requests.hpp>
#include <isolates/actors/shutdown/detail/population.hpp>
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
    ISOLATES_COLD shutdown_sequence(runtime_state& runtime, population& isolates) noexcept
        : runtime_(runtime), isolates_(isolates) {}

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

    enum mark : std::uint8_t { told_to_stop = 1, told_to_die = 2, was_in_turn = 4, named = 8 };

    /// The report may come after the last isolate has gone, so this holds the context.
    struct operation final : waiter {
        operation(scheduler& held, std::shared_ptr<void> kept) noexcept
            : schedules(held), owner(std::move(kept)) {
            schedules.hold();
        }

        ~operation() override { schedules.release(); }

        void tell(shutdown_report& report, bool) noexcept override { send_report(report, reply); }
        bool is_owned() const noexcept override { return true; }

        scheduler& schedules;
        std::shared_ptr<void> owner;
        responder reply;
    };

    struct survey {
        std::size_t left = 0;
        bool is_idle = true;
        bool is_steady = true;  // Nobody has sent, joined or left.
    };

    ISOLATES_COMPILED_COLD void ring() noexcept override;

    /// Returns whether no isolate is left.
    bool step(std::vector<cell_ref>& stuck) {
        if (!casualties_) {
            casualties_ = std::make_shared<casualty_list>();
        }
        time_point const now = runtime_.schedules->now();
        survey found = take_survey();
        // The flags tell of all the time since the last survey, in which a mere heartbeat will have
        // sent something. Only what is sent during one counts.
        for (int retry = 0; retry < 3 && found.is_idle && !found.is_steady; ++retry) {
            found = take_survey();
        }

        if (found.left == 0) {
            return found.is_steady;
        }
        if (now >= deadline_) {
            kill_the_rest(now - deadline_ >= until_stuck ? &stuck : nullptr);
        } else if (found.is_idle && found.is_steady) {
            stop_next_wave();
        }
        return false;
    }

    void finish(std::unique_lock<std::mutex>& lock) noexcept {
        shutdown_report report = casualties_->take();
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

    survey take_survey() {
        using activity = isolate_cell::activity;
        using state = cell_view::state;

        std::uint64_t const changes = isolates_.change_count();
        survey found;
        for_each_unspared([&](isolate_cell& cell) {
            activity const seen = cell.observe();
            state const status = cell.view.status.load(std::memory_order_relaxed);
            bool const is_idle = status == state::idle || status == state::idle_with_last_words;
            bool const has_sent = cell.view.has_sent.exchange(false, std::memory_order_relaxed);

            if (seen == activity::held_with_new_jobs && is_idle) {
                cell.nudge();  // Only the isolate can tell whether they are mail.
            }
            if ((cell.view.marks & told_to_die) == 0) {
                cell.view.marks &= static_cast<std::uint8_t>(~was_in_turn);
                cell.view.marks |= status == state::in_turn ? was_in_turn : mark{};
            }
            ++found.left;
            found.is_idle &= seen == activity::parked && is_idle &&
                             !(cell.is_tapped() && runtime_.tap->holds_anything_for(cell));
            found.is_steady &= !has_sent;
        });
        found.is_steady &= isolates_.change_count() == changes;
        return found;
    }

    /// An `on_stop` often sends to an actor that it refers to. So those that have one and that
    /// nobody refers to stop first, then the others that have one, then the rest, and then the
    /// links.
    std::optional<int> wave_of(isolate_cell const& cell) const noexcept {
        bool const is_left_to_supervisor =
            cell.view.is_supervised && isolates_.has_all_supervisors();
        if ((cell.view.marks & told_to_stop) != 0 || is_left_to_supervisor) {
            return std::nullopt;
        }
        if (cell.view.stops_last) {
            return 3;
        }
        if (cell.view.status.load(std::memory_order_relaxed) !=
            cell_view::state::idle_with_last_words) {
            return 2;
        }
        return cell.is_referred_to() || cell.view.is_supervisor ? 1 : 0;
    }

    void stop_next_wave() {
        int wave = 3;
        for_each_unspared(
            [&](isolate_cell& cell) { wave = std::min(wave, wave_of(cell).value_or(wave)); });
        for_each_unspared([&](isolate_cell& cell) {
            if (wave_of(cell) == wave) {
                cell.post_control(*make_stop_request(casualties_).release());
                cell.view.marks |= told_to_stop;
                pause_ = shortest_pause;
            }
        });
    }

    /// Supervisors go last, or they would take children along before those have named their work.
    void kill_the_rest(std::vector<cell_ref>* stuck) {
        kill_those(false, stuck);
        kill_those(true, stuck);
    }

    void kill_those(bool supervisors, std::vector<cell_ref>* stuck) {
        for_each_unspared([&](isolate_cell& cell) {
            if (cell.view.is_supervisor != supervisors) {
                return;
            }
            std::uint8_t& marks = cell.view.marks;
            if ((marks & told_to_die) == 0) {
                cell.post_control(
                    *make_kill_request(casualties_, (marks & was_in_turn) != 0).release());
                marks |= told_to_die;
                pause_ = shortest_pause;
            } else if (stuck != nullptr && (marks & named) == 0 && is_in_turn(cell)) {
                stuck->emplace_back(&cell);
                marks |= named;
            }
        });
    }

    runtime_state& runtime_;
    population& isolates_;

    std::mutex mutex_;  // Guards all below. Taken before a shard's.
    std::condition_variable finished_;
    job_queue<waiter> waiters_;  // Empty unless a shutdown is under way.
    time_point deadline_;
    std::chrono::microseconds pause_{};

    std::shared_ptr<casualty_list> casualties_;  // Made by the first step.
    bool spares_waiters_ = false;
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/shutdown/detail/shutdown_sequence.ipp>
#endif
