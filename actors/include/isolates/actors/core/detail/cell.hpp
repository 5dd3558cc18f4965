// The isolate itself: a strand with two lanes, a phase, the counts that keep it alive, and its
// loop.
//
// The cell has only what every isolate needs, since a program may have millions. Everything else is
// a feature (feature.hpp). The loop is in cell_loop.ipp, the way from `exit_requested` to the
// cell's retirement in cell_ending.ipp, and the way back to `live` in cell_restart.ipp.
//
// A retired cell needs no scheduler. Whoever next wakes its strand takes the turn on the spot,
// which serves late control and destroys late events, one thread at a time.
#pragma once

#include <isolates/actors/core/detail/async_state.hpp>
#include <isolates/actors/core/detail/cell_basics.hpp>
#include <isolates/actors/core/detail/current.hpp>
#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/feature.hpp>
#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/actors/core/detail/runtime_state.hpp>
#include <isolates/scheduler/strand.hpp>

#include <boost/assert.hpp>

#include <atomic>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace isolates::detail {

enum class cell_phase : std::uint8_t {
    live,            ///< Events run.
    exit_requested,  ///< The isolate is to end, and the current event is unwinding.
    interrupting,    ///< Its resources are told, which cancels its coroutines.
    unwinding,       ///< It destroys completions until its coroutines are gone. It may restart.
    exited,          ///< Its exit notice is sent. It destroys its backlog, and then retires.
};

/// What an isolate shows to a shutdown or an inspection, which run on other threads.
struct cell_view {
    enum class state : std::uint8_t { idle, has_work, in_turn, yielded };

    // Both are the owner's to set, relaxed: `strand::observe` orders them.
    std::atomic<state> status{state::has_work};
    std::atomic<std::uint8_t> has_sent{0};  // To another isolate. Each reader clears its own bit.

    std::uint8_t marks = 0;  // For the shutdowns, which are alarms and so never overlap.
};

/// Its members lie on three cache lines, so that a stream of messages moves few between cores.
/// Senders write the first and the isolate writes the second. Both only read the third, which also
/// has an actor's mailbox.
class isolate_cell : public strand<event, registry_entry>, public recycled {
public:
    ISOLATES_COMPILED explicit isolate_cell(cell_basics& basics) noexcept;

    /// Queues `entry` and hands the new isolate to the scheduler.
    ISOLATES_COMPILED void start(event_ptr entry) noexcept;

    /// In place of `start`, for a cell that runs no code of its own. It is retired from the
    /// beginning, so it serves control on the caller's thread, and goes with its last reference.
    /// @pre The caller has a reference.
    ISOLATES_COMPILED void start_retired() noexcept;

    // Any thread

    isolate_id id() const noexcept { return id_; }
    runtime_state& runtime() const noexcept { return runtime_; }
    bool is_simulated() const noexcept { return is_simulated_; }
    bool is_current() const noexcept { return current_cell == this; }
    std::string describe() const { return describe_isolate(id_, name()); }

    std::string_view name() const noexcept {
        auto const* const given = features_.find<isolate_name>();
        return given != nullptr ? given->text : std::string_view{};
    }

    scheduler& schedules() const noexcept {
        return BOOST_LIKELY(!has_other_scheduler_) ? *runtime_.schedules
                                                   : other_scheduler::of(features_);
    }

    /// Only the isolate itself may add to them.
    feature_list& features() noexcept { return features_; }
    feature_list const& features() const noexcept { return features_; }

    /// Acquire sees all that the isolate did before its exit notice.
    bool has_exited() const noexcept {
        return phase_.load(std::memory_order_acquire) == cell_phase::exited;
    }

    /// Where it keeps the user's state, built or not. Empty unless it is an actor.
    virtual std::span<std::byte const> storage() const noexcept { return {}; }

    // The lanes, from any thread

    ISOLATES_HOT void post(event& posted) noexcept {
        BOOST_UNLIKELY(is_simulated_ || is_recording()) ? post_observed(posted) : enqueue(posted);
    }

    /// `request` runs in any phase, even after the exit, and must not throw. It may drop the last
    /// reference that it has, so the caller needs one of its own.
    ISOLATES_COMPILED_OUT_OF_LINE void post_control(event& request) noexcept;

    /// Has the isolate look again at what keeps it alive.
    ISOLATES_COMPILED_OUT_OF_LINE void nudge() noexcept;

    /// Has its mailbox, if it has one, refuse new mail.
    virtual void begin_draining() noexcept {}

    // The counts. References keep the memory; outstanding work, as in Asio, keeps the isolate
    // running. Asio copies its executors all the time, so inside the isolate both are counted
    // without atomics. Only the sums mean anything. The references are ordered as in ref_count.

    void add_ref() noexcept {
        if (is_current() && !retired_) {
            inside_refs_ += one_ref;
        } else {
            outside_refs_.fetch_add(one_ref, std::memory_order_relaxed);
        }
    }

    /// The same without an atomic write, while no other thread has the cell.
    /// @pre It has not started.
    void add_first_ref() noexcept {
        BOOST_ASSERT(!is_linked());
        inside_refs_ += one_ref;
    }

    /// Fails if the last reference is gone, and the cell is being destroyed.
    /// @pre It is retired.
    bool try_add_ref() noexcept {
        BOOST_ASSERT(has_exited());
        return increment_unless_zero(outside_refs_, one_ref);
    }

    void release() noexcept {
        if (is_current() && !retired_) {
            inside_refs_ -= one_ref;
        } else if (outside_refs_.fetch_sub(one_ref, std::memory_order_acq_rel) == one_ref) {
            destroy();
        }
    }

    void work_started() noexcept {
        if (is_current()) {
            ++inside_work_;
        } else {
            // Relaxed: unless the caller has outstanding work already, it races with the exit.
            outside_work_.fetch_add(1, std::memory_order_relaxed);
        }
    }

    /// The isolate may exit during this call, so the caller needs a reference.
    void work_finished() noexcept {
        if (is_current()) {
            --inside_work_;
        } else {
            // Release: an isolate that sees the work finished also sees what that has posted.
            outside_work_.fetch_sub(1, std::memory_order_release);
            nudge();
        }
    }

    gauge handled;  ///< Messages.
    cell_view view;

    // All below is for use inside the isolate only, or before `start`.

    /// Whether it has a mailbox that something refers to.
    virtual bool is_referred_to() const noexcept { return false; }

    bool is_kept_alive() const noexcept { return has_outstanding_work() || is_referred_to(); }

    // The phase

    // Relaxed: only the owner changes the phase.
    bool in(cell_phase expected) const noexcept {
        return phase_.load(std::memory_order_relaxed) == expected;
    }

    bool is_live() const noexcept { return in(cell_phase::live); }

    /// Why it has ended, if it has.
    exit_reason reason() const noexcept { return reason_; }

    /// Whether nothing that it sends is delivered any more. See `request_abrupt_exit`.
    bool is_muted() const noexcept { return muted_; }

    /// Ends the isolate at the next opportunity. Only the first call counts.
    void request_exit(exit_reason why) noexcept {
        if (is_live()) {
            reason_ = why;
            enter(cell_phase::exit_requested);
        }
    }

    /// The same, and mutes the isolate: the code that is still unwinding must have no effect.
    void request_abrupt_exit(exit_reason why) noexcept {
        muted_ = muted_ || is_live() || in(cell_phase::exit_requested);
        request_exit(why);
    }

    /// Ends the isolate normally once its mail is handled, no work is unfinished, and its stop
    /// hooks have run.
    void begin_stopping() noexcept { stopping_ = true; }
    bool is_stopping() const noexcept { return stopping_; }

    /// The same, but leaves the mail that is still queued.
    void begin_winding_up() noexcept { stopping_ = winding_up_ = true; }
    bool is_winding_up() const noexcept { return winding_up_; }

    /// Whether it has ended, and may start again.
    bool awaits_restart() const noexcept { return awaits_restart_; }

    void cancel_restart() noexcept {
        if (awaits_restart_) {
            awaits_restart_ = false;
            close_mailbox();
        }
    }

    // The loop

    ISOLATES_COMPILED turn_result run_turn(time_slice& slice) noexcept final;

    /// Runs the requests of the control lane.
    void serve_control() noexcept {
        if (has_control()) [[unlikely]] {
            run_control();
        }
    }

    /// Whether another turn would find nothing to do.
    ISOLATES_COMPILED bool would_just_park() noexcept;

    /// Makes `next_up` the next ordinary event.
    void post_first(event& next_up) noexcept { collected().push_front(next_up); }

    /// Takes the next ordinary event out of the lane, or null if none has been collected.
    event* take_first() noexcept { return collected().pop(); }

    /// Whether any event in its ordinary lane matches.
    template <class Predicate>
    bool has_queued(Predicate matches) const {
        return any_job(matches);
    }

    ISOLATES_COMPILED bool has_queued_events() const noexcept;
    ISOLATES_COMPILED bool has_queued_mail() const noexcept;

    bool has_async_state() const noexcept { return has_async_state_; }

    /// @pre `has_async_state()`
    detail::async_state& async_state() const noexcept {
        BOOST_ASSERT(has_async_state_);
        return static_cast<detail::async_state&>(features_.front());
    }

    /// Gives it an `async_state`, unless it has one. A control request, which must not throw,
    /// brings a `spare` along.
    detail::async_state& make_async_state() {
        return has_async_state_ ? async_state() : add_async_state(nullptr);
    }

    detail::async_state& make_async_state(owner_ptr<detail::async_state> spare) noexcept {
        return has_async_state_ ? async_state() : add_async_state(std::move(spare));
    }

private:
    std::atomic<cell_phase> phase_{cell_phase::live};

public:
    /// While it is set, only control runs.
    bool is_paused : 1 = false;

    bool errors_are_fatal : 1 = true;

    /// Whether an Asio handler that the isolate posts to itself goes ahead of its mail.
    bool handlers_go_first : 1 = false;

    /// A shutdown reports what such an isolate loses, and lets its work in progress finish.
    bool is_ended_by_shutdown : 1 = false;

protected:
    ISOLATES_COMPILED virtual ~isolate_cell();

    /// Destroys the user's state. Called once for each incarnation, inside the isolate, when its
    /// coroutines are gone or can be ended in no other way.
    virtual void destroy_state() noexcept {}

    /// Whether its mailbox has admitted mail that it has neither handled nor stashed.
    virtual bool expects_mail() const noexcept { return false; }

    /// Called when the isolate begins to end for good.
    virtual void close_mailbox() noexcept {}

private:
    friend class cell_loop;
    friend class cell_ending;
    friend class cell_restart;
    friend class cell_reader;

    // References are counted in twos, and either count may wrap around. Until the two are merged
    // outside_refs_ is odd, so that it can't pass through zero.
    static constexpr std::uint32_t one_ref = 2;
    static constexpr std::uint32_t unmerged = 1;

    // Release pairs with has_exited.
    void enter(cell_phase phase) noexcept { phase_.store(phase, std::memory_order_release); }

    // Acquire pairs with work_finished.
    bool has_outstanding_work() const noexcept {
        return inside_work_ + outside_work_.load(std::memory_order_acquire) != 0;
    }

    void enqueue(event& posted) noexcept {
        is_current() ? push_own(posted) : follow_up(push(posted));
    }

    void note_sender() const noexcept {
        if (current_cell != nullptr && !is_current()) {
            current_cell->view.has_sent.store(0xff, std::memory_order_relaxed);
        }
    }

    /// Does what a push or a signal has left to its caller.
    void follow_up(wake duty) noexcept {
        note_sender();
        if (duty == wake::schedule) {
            retired_ ? run_retired_turn() : schedules().schedule(*this);
        }
    }

    BOOST_NOINLINE void destroy() noexcept { delete this; }

    ISOLATES_COMPILED_OUT_OF_LINE detail::async_state&
    add_async_state(owner_ptr<detail::async_state> spare);
    ISOLATES_COMPILED_OUT_OF_LINE void post_observed(event& posted) noexcept;
    ISOLATES_COMPILED_OUT_OF_LINE void run_control() noexcept;
    ISOLATES_COMPILED_OUT_OF_LINE void run_retired_turn() noexcept;

    exit_reason reason_ : 3 = exit_reason::normal;
    bool muted_ : 1 = false;
    bool stopping_ : 1 = false;
    bool winding_up_ : 1 = false;
    bool state_released_ : 1 = false;
    bool retired_ : 1 = false;
    bool awaits_restart_ : 1 = false;
    bool has_async_state_ : 1;
    bool had_work_at_start_ : 1 = false;  // Its maker keeps it alive, as a supervisor's handles do.
    bool has_seen_duty_ : 1 = false;      // In the ordinary lane, while it is stopping.
    bool is_lingering_ : 1 = false;       // It has retired with Asio operations pending.

    std::uint32_t inside_work_ = 0;
    std::atomic<std::uint32_t> outside_work_{0};
    std::uint32_t inside_refs_ = 0;
    std::atomic<std::uint32_t> outside_refs_{unmerged};

    feature_list features_;
    isolate_id id_ = 0;

    runtime_state& runtime_;
    bool const is_simulated_;
    bool const has_other_scheduler_;
};

using cell_ref = ref<isolate_cell>;

/// Any thread may ask. The answer may be out of date at once.
inline bool is_in_turn(isolate_cell const& cell) noexcept {
    return cell.view.status.load(std::memory_order_relaxed) == cell_view::state::in_turn;
}

// An isolate without an `async_state` answers these as one with an empty `async_state` would.

inline bool has_pending(isolate_cell const& cell, pending_work kind) noexcept {
    return cell.has_async_state() && cell.async_state().has_pending(kind);
}

inline bool has_stop_hooks(isolate_cell const& cell) noexcept {
    return cell.has_async_state() && !cell.async_state().stop_hooks.empty();
}

inline bool has_coroutines(isolate_cell const& cell) noexcept {
    return cell.has_async_state() && cell.async_state().coroutines != 0;
}

inline std::uint32_t incarnation_of(isolate_cell const& cell) noexcept {
    return cell.has_async_state() ? cell.async_state().incarnation : 0;
}

template <class Visit>
void for_each_resource(isolate_cell const& cell, Visit visit) {
    if (cell.has_async_state()) {
        for (resource const& each : cell.async_state().resources) {
            visit(each);
        }
    }
}

/// Hands over events to be discarded after the exit notice, or before a restart.
inline void add_to_backlog(isolate_cell& cell, event_queue events) noexcept {
    async_state& own = cell.async_state();
    (cell.awaits_restart() ? own.microtasks : own.backlog).append(std::move(events));
}

}  // namespace isolates::detail
