// The isolate itself: a strand, an event loop, and what keeps it alive.
//
// An isolate passes through these phases:
//
//   live          Events run.                                            cell_loop.ipp
//   landed        It is to end, and the current event is unwinding.
//   interrupting  Its residents are told, which cancels its coroutines.  cell_ending.ipp
//   unwinding     It destroys completions until its coroutines are gone.
//   exited        Its notice is sent. It destroys its backlog, then retires.
//
// The one way back is from unwinding to live, for a supervised isolate: see cell_restart.ipp.
//
// A retired cell needs no scheduler. Whoever next wakes its strand takes the turn on the spot,
// which serves late control and destroys late events, one thread at a time.
//
// The cell has only what every isolate needs, since a program may have millions. The rest is in its
// features, and what the loop itself needs of that is in one of them: see household.hpp.
#pragma once

#include <isolates/actors/core/detail/cell_basics.hpp>
#include <isolates/actors/core/detail/current.hpp>
#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/household.hpp>
#include <isolates/actors/core/detail/member_sockets.hpp>
#include <isolates/actors/core/detail/plug_ins.hpp>
#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/actors/core/detail/runtime_state.hpp>
#include <isolates/actors/core/detail/serial.hpp>
#include <isolates/actors/core/detail/time_spent.hpp>
#include <isolates/actors/core/detail/zone_binding.hpp>
#include <isolates/scheduler/strand.hpp>

#include <boost/asio/post.hpp>
#include <boost/assert.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <thread>

namespace isolates::detail {

/// Unwinds the stack of an isolate that is ending. It is no `std::exception`, so that ordinary
/// handlers let it pass.
struct ISOLATES_VISIBLE isolate_exit{};

/// What an isolate shows to other threads: mostly to a shutdown.
struct cell_view {
    enum class state : std::uint8_t { idle, has_work, in_turn, yielded };

    // Both are the owner's to set, relaxed: `strand::observe` orders them.
    std::atomic<state> status{state::has_work};
    std::atomic<std::uint8_t> has_sent{0};  // To another isolate. It has a bit for each `surveyor`.

    // These seven are set before the start.
    bool is_supervised : 1 = false;
    bool is_supervisor : 1 = false;
    bool restarts_always : 1 = false;
    bool is_stand_in : 1 = false;  // See `start_as_stand_in`.
    bool stops_last : 1 = false;   // It carries what the others send until they have stopped.
    bool speaks_for_process : 1 = false;  // It answers pings after its exit too.
    bool is_held_by_maker : 1 = false;    // As a supervisor is by its handles.

    std::uint8_t marks = 0;  // The shutdowns' own, which are alarms and so never overlap.
};

class relay;

/// Its members lie on three cache lines, so that a stream of messages moves few between cores.
/// Senders write the first and the isolate writes the second. Both only read the third, which also
/// has an actor's mailbox.
class isolate_cell : public strand<event, registry_entry>, public recycled {
public:
    ISOLATES_HOT explicit isolate_cell(cell_basics& basics) noexcept
        : has_household_(basics.has_household),
          features_(std::move(basics.features)),
          runtime_(basics.runtime),
          is_tapped_(basics.runtime.tap != nullptr),
          has_other_scheduler_(basics.has_other_scheduler) {
        shard = runtime_.attach();
        id_ = is_tapped_ ? runtime_.tap->enlist(*this) : next_serial();
    }

    // Any thread

    isolate_id id() const noexcept { return id_; }
    std::string describe() const { return describe_isolate(id_, name()); }
    runtime_state& runtime() const noexcept { return runtime_; }

    std::string_view name() const noexcept {
        auto const* const given = features_.find<isolate_name>();
        return given != nullptr ? given->text : std::string_view{};
    }

    scheduler& schedules() const noexcept {
        return BOOST_LIKELY(!has_other_scheduler_) ? *runtime_.schedules : find_other_scheduler();
    }

    /// Null if it has none.
    isolate_cell const* supervisor() const noexcept {
        return view.is_supervised ? &features_.find<restart_gate>()->supervisor() : nullptr;
    }

    bool is_current() const noexcept { return current_cell == this; }

    /// Acquire sees all that the isolate did before its exit notice.
    bool has_exited() const noexcept {
        return phase_.load(std::memory_order_acquire) == phase::exited;
    }

    /// Queues `entry` and hands the new isolate to the scheduler.
    ISOLATES_HOT void start(event_ptr entry) noexcept {
        view.is_held_by_maker = is_held();
        collected().push_back(*entry.release());
        features_.for_each([this](feature& each) { each.on_birth(*this); });
        // Relaxed: no other thread has it. The control that its options stand for is not urgent.
        is_urgent.store(false, std::memory_order_relaxed);
        runtime().live.add(*this);
        if (!is_intercepted(lane::birth)) {
            note_sender();
            schedules().schedule_new(*this);
        }
    }

    /// In place of `start`, for a cell that only stands for an isolate elsewhere. It is retired
    /// from the beginning, so it serves control on the caller's thread, and goes with its last
    /// reference.
    /// @pre The caller has one.
    void start_as_stand_in() noexcept;

    /// Null unless the isolate's code runs in another process.
    virtual relay* as_relay() noexcept { return nullptr; }

    ISOLATES_HOT void post(event& posted) noexcept {
        BOOST_UNLIKELY(is_tapped_ || is_recording()) ? post_observed(posted) : enqueue(posted);
    }

    /// `request` runs in any phase, even after the exit, and must not throw.
    /// @pre The caller keeps the cell alive by other means than `request`.
    ISOLATES_OUT_OF_LINE void post_control(event& request) noexcept {
        if (is_intercepted(lane::control, &request)) {
            return;
        }
        wake const duty = push_control(request);
        if (!is_current() && !has_exited()) {
            schedules().hurry(*this);
        }
        follow_up(duty);
    }

    /// Whether a letter for a closed port is posted all the same. In a simulation it is, so that a
    /// search of the orders sees that it could have come before the closing.
    bool refuses_on_arrival() const noexcept {
        return is_tapped_ && !is_current() && runtime().tap->is_intercepting();
    }

    /// Has the isolate look again at what keeps it alive.
    ISOLATES_OUT_OF_LINE void nudge() noexcept {
        if (!is_intercepted(lane::signal)) {
            follow_up(signal());
        }
    }

    /// Where it keeps the user's state, built or not. Empty unless it is an actor.
    virtual std::span<std::byte const> storage() const noexcept { return {}; }

    /// Has its mailbox, if it has one, refuse new mail.
    virtual void begin_draining() noexcept {}

    /// Whether what is posted to it waits in a simulation first.
    bool is_tapped() const noexcept { return is_tapped_; }

    /// Whether a simulation is still holding back a stop that the caller has posted to it.
    bool was_stopped_by_caller() const noexcept {
        return is_tapped_ && runtime().tap->holds_stop_for(*this);
    }

    /// See `event_tap::on_direct_effect`.
    void note_direct_effect() const noexcept {
        if (is_tapped_) {
            runtime().tap->on_direct_effect(this);
        }
    }

    // References keep the memory; holds keep the isolate running. Asio copies its executors all the
    // time, so inside the isolate both are counted without atomics. Only the sums mean anything.
    // The references are ordered as in ref_count.

    void add_ref() noexcept {
        if (is_current() && !retired_) {
            inside_refs_ += one_ref;
        } else {
            outside_refs_.fetch_add(one_ref, std::memory_order_relaxed);
        }
    }

    /// Fails if the last reference is gone, and the cell is being destroyed.
    /// @pre It is retired.
    bool try_add_ref() noexcept { return increment_unless_zero(outside_refs_, one_ref); }

    void release() noexcept {
        if (is_current() && !retired_) {
            inside_refs_ -= one_ref;
        } else if (outside_refs_.fetch_sub(one_ref, std::memory_order_acq_rel) == one_ref) {
            destroy();
        }
    }

    void hold() noexcept {
        if (is_current()) {
            ++inside_holds_;
        } else {
            // Relaxed: unless the caller has a hold already, it races with the exit anyway.
            outside_holds_.fetch_add(1, std::memory_order_relaxed);
        }
    }

    /// @pre The caller has a reference.
    void release_hold() noexcept {
        if (is_current()) {
            --inside_holds_;
        } else {
            // Release: an isolate that sees the hold gone also sees what was posted under it.
            outside_holds_.fetch_sub(1, std::memory_order_release);
            nudge();
        }
    }

    gauge handled;  ///< Messages.
    cell_view view;

    // Inside the isolate only, or before `start`

    bool is_live() const noexcept { return in(phase::live); }
    bool is_muted() const noexcept { return muted_; }
    bool is_paused() const noexcept { return paused_; }
    bool is_stopping() const noexcept { return stopping_; }

    /// Whether it is stopping, and takes no more mail from its queue.
    bool is_winding_up() const noexcept { return winding_up_; }

    /// Whether a `dispatch` may run its function inside the call.
    bool runs_inline() const noexcept { return is_live() || in(phase::interrupting); }

    /// Whether an Asio handler that the isolate posts to itself goes ahead of its mail.
    bool takes_handlers_first() const noexcept { return handlers_go_first_ || !is_live(); }

    void put_handlers_first(bool first) noexcept { handlers_go_first_ = first; }
    void set_paused(bool paused) noexcept { paused_ = paused; }
    void set_errors_fatal(bool fatal) noexcept { errors_are_fatal_ = fatal; }

    /// The same as `add_ref`, without an atomic write.
    /// @pre It has not started, and no other thread has it.
    void add_first_ref() noexcept { inside_refs_ += one_ref; }

    /// @pre It has one.
    detail::household& household() const noexcept {
        BOOST_ASSERT(has_household_);
        return static_cast<detail::household&>(features_.front());
    }

    /// Its household, which the first call makes.
    detail::household& make_household() { return has_household_ ? household() : add_household(); }

    /// The same for a control request, which must not throw.
    detail::household& household_or(owner_ptr<detail::household> spare) noexcept {
        if (!has_household_) {
            has_household_ = true;
            features_.put_first(std::move(spare));
        }
        return household();
    }

    // An isolate without a household answers these four as one with an empty household would.

    bool owes(debt kind) const noexcept { return has_household_ && household().owes(kind); }

    bool has_last_words() const noexcept {
        return has_household_ && !household().last_words.empty();
    }

    std::uint32_t incarnation() const noexcept {
        return has_household_ ? household().incarnation : 0;
    }

    template <class Visit>
    void for_each_resident(Visit visit) const {
        if (has_household_) {
            for (resident const& each : household().residents) {
                visit(each);
            }
        }
    }

    /// Makes `next_up` the next ordinary event.
    void post_first(event& next_up) noexcept { collected().push_front(next_up); }

    /// Hands over events to be discarded after the exit notice, or before a restart.
    /// @pre It has a household.
    void add_to_backlog(event_queue events) noexcept {
        (awaits_restart_ ? household().microtasks : household().backlog).append(std::move(events));
    }

    bool has_queued_events() const noexcept {
        return any_job([](event const&) { return true; });
    }

    bool has_queued_mail() const noexcept;

    /// Whether any event in its ordinary lane matches.
    template <class Predicate>
    bool has_queued(Predicate matches) const {
        return any_job(matches);
    }

    /// Whether it has a mailbox that something refers to.
    virtual bool is_referred_to() const noexcept { return false; }

    bool is_kept_alive() const noexcept { return is_held() || is_referred_to(); }

    /// Whether another turn would find nothing to do.
    bool would_just_park() noexcept;

    feature_list& features() noexcept { return features_; }
    feature_list const& features() const noexcept { return features_; }

    /// Ends the isolate normally once its mail is handled, nothing is unfinished, and its last
    /// words have run.
    void begin_stopping() noexcept { stopping_ = true; }

    /// The same, but leaves the mail that is still queued.
    void begin_winding_up() noexcept { stopping_ = winding_up_ = true; }

    /// Its end is a shutdown's doing or its supervisor's, and so what it loses is theirs to report.
    void mark_dismissed() noexcept { is_dismissed_ = true; }
    bool is_dismissed() const noexcept { return is_dismissed_; }

    /// Ends the isolate at the next opportunity. Only the first call counts.
    void land(exit_reason reason) noexcept;

    /// Like `land`, and nothing that the isolate sends from now on is delivered.
    void land_muted(exit_reason reason) noexcept;

    /// Whether it has ended, and may start again.
    bool awaits_restart() const noexcept { return awaits_restart_; }

    bool would_restart(exit_reason reason) noexcept {
        auto const* const gate = features_.find<restart_gate>();
        return gate != nullptr && !gate->is_forbidden && gate->wants_restart(*this, reason);
    }

    /// Whether it, or its next incarnation, may still run events.
    bool may_go_on() noexcept {
        return is_live() || awaits_restart_ || (in(phase::landed) && would_restart(reason_));
    }

    /// Its present or next end is its last.
    void forbid_restart() noexcept;

    /// Serves immediate control, and unwinds if the isolate is to end.
    void checkpoint();

    /// Unwinds if a kill or an exit has landed, unless that is already under way.
    void unwind_if_muted() const;

    /// Calls `function`, and treats what it throws as an uncaught error of the current zone.
    template <class Function>
    void guard(Function&& function) noexcept {
        try {
            function();
        } catch (std::exception const& thrown) {
            report_current_exception(thrown.what());
        } catch (...) {
            report_current_exception();
        }
    }

    /// `what` is its text, if the caller knows that: finding it out takes another throw.
    /// @pre An exception is being handled.
    void report_current_exception(char const* what = nullptr) noexcept;

    /// Tells the listeners, or else the diagnostics, and ends the isolate if the error is fatal.
    void report_error(uncaught_error const& uncaught) noexcept;

    /// Whether an error has ended this incarnation.
    bool has_failed() const noexcept { return !is_live() && reason_ == exit_reason::error; }

    /// The notice of an isolate that has exited.
    exit_notice notice() const noexcept;

    turn_result run_turn(time_slice& slice) noexcept final;

protected:
    virtual ~isolate_cell() { runtime_.detach(shard); }

    /// Destroys the user's state. Called once for each incarnation, inside the isolate, when its
    /// coroutines are gone or can be ended in no other way.
    virtual void destroy_state() noexcept {}

    /// Whether its mailbox has admitted mail that it has neither handled nor stashed.
    virtual bool expects_mail() const noexcept { return false; }

    /// Called when the isolate begins to end for good.
    virtual void close_mailbox() noexcept {}

private:
    friend class cell_reader;

    enum class phase : std::uint8_t { live, landed, interrupting, unwinding, exited };
    enum class idling { look_again, parked };

    // References are counted in twos, and either count may wrap around. Until the two are merged
    // outside_refs_ is odd, so that it can't pass through zero.
    static constexpr std::uint32_t one_ref = 2;
    static constexpr std::uint32_t unmerged = 1;

    struct fatal_error;
    class patience;

    // Relaxed: only the owner changes the phase, and only the owner asks this.
    bool in(phase expected) const noexcept {
        return phase_.load(std::memory_order_relaxed) == expected;
    }

    // Release pairs with has_exited.
    void enter(phase next_phase) noexcept { phase_.store(next_phase, std::memory_order_release); }

    BOOST_NOINLINE scheduler& find_other_scheduler() const noexcept {
        return features_.find<other_scheduler>()->schedules;
    }

    BOOST_NOINLINE detail::household& add_household() {
        return household_or(make_owned<detail::household>());
    }

    bool has_coroutines() const noexcept { return has_household_ && household().coroutines != 0; }

    bool is_intercepted(lane way, event* posted = nullptr) noexcept {
        return BOOST_UNLIKELY(is_tapped_) && runtime().tap->intercept(*this, way, posted);
    }

    void note_sender() const noexcept {
        if (current_cell != nullptr && !is_current()) {
            current_cell->view.has_sent.store(0xff, std::memory_order_relaxed);
        }
    }

    void follow_up(wake duty) noexcept {
        note_sender();
        if (duty == wake::nothing) {
            return;
        }
        if (retired_) {
            run_retired_turn();
        } else {
            schedules().schedule(*this);
        }
    }

    BOOST_NOINLINE void destroy() noexcept { delete this; }

    void enqueue(event& posted) noexcept {
        is_current() ? push_own(posted) : follow_up(push(posted));
    }

    void post_observed(event& posted) noexcept;
    void run_recorded(event& ready) noexcept;

    bool is_slice_over(time_slice& slice) noexcept;
    void serve_control() noexcept;
    void run_control() noexcept;
    event* next_event() noexcept;
    event* next_event_of_stop() noexcept;
    bool is_ready_for_last_words() noexcept;
    bool has_queued_duty() noexcept;
    bool has_ready_event() noexcept;
    bool is_held() const noexcept;

    idling idle() noexcept;
    idling idle_paused() noexcept;
    idling hold_mail() noexcept;
    void show(bool has_work) noexcept;
    turn_result yield() noexcept;

    bool run_ending(time_slice& slice, turn_result& result) noexcept;
    void interrupt() noexcept;
    idling await_coroutines() noexcept;
    bool is_still_patient() noexcept;
    bool discard_handlers() noexcept;
    void discard_urgent_events() noexcept;
    void release_state() noexcept;
    void tell_exit() noexcept;
    bool has_leftovers(int at_least) const noexcept;
    event* take_leftover() noexcept;
    turn_result destroy_backlog(time_slice& slice) noexcept;
    bool has_pending_operations() const noexcept;
    void set_lingering(bool is_pending) noexcept;
    turn_result run_lingering(time_slice& slice) noexcept;
    [[nodiscard]] bool retire() noexcept;
    void run_retired_turn() noexcept;

    idling await_restart() noexcept;
    idling await_late_coroutines(restart_gate& gate) noexcept;
    void begin_again(restart_gate& gate) noexcept;

    std::atomic<phase> phase_{phase::live};

    exit_reason reason_ : 3 = exit_reason::normal;
    bool muted_ : 1 = false;
    bool paused_ : 1 = false;
    bool stopping_ : 1 = false;
    bool winding_up_ : 1 = false;
    bool errors_are_fatal_ : 1 = true;
    bool state_released_ : 1 = false;
    bool retired_ : 1 = false;
    bool handlers_go_first_ : 1 = false;
    bool awaits_restart_ : 1 = false;
    bool has_household_ : 1;
    bool is_dismissed_ : 1 = false;
    bool has_seen_duty_ : 1 = false;  // In the ordinary lane, while it is stopping.
    bool is_lingering_ : 1 = false;   // It has retired with Asio operations pending.

    std::uint32_t inside_holds_ = 0;
    std::atomic<std::uint32_t> outside_holds_{0};
    std::uint32_t inside_refs_ = 0;
    std::atomic<std::uint32_t> outside_refs_{unmerged};

    feature_list features_;
    isolate_id id_ = 0;

    runtime_state& runtime_;
    bool const is_tapped_;
    bool const has_other_scheduler_;
};

using cell_ref = ref<isolate_cell>;

}  // namespace isolates::detail

#include <isolates/actors/core/detail/cell_ending.ipp>
#include <isolates/actors/core/detail/cell_loop.ipp>
#include <isolates/actors/core/detail/cell_restart.ipp>
