// The isolate itself: a strand, an event loop, and what keeps it alive.
//
// An isolate passes through these phases:
//
//   live          Events run.                                            cell_loop.ipp
//   landed        It is to end, and the current event is unwinding.
//   interrupting  Its residents are told, which cancels its coroutines.  cell_ending.ipp
//   unwinding     It destroys completions until its coroutines are gone.
//   exited        Its state is destroyed and its notice sent. It destroys its backlog, then
//   retires.
//
// The one way back is from unwinding to live, for a supervised isolate: see cell_restart.ipp.
//
// A retired cell needs no scheduler. Whoever next wakes its strand takes the turn on the spot,
// which serves late control and destroys late events, one thread at a time.
#pragma once

#include <isolates/actors/core/detail/current.hpp>
#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/plug_ins.hpp>
#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/actors/core/detail/runtime_state.hpp>
#include <isolates/actors/core/detail/serial.hpp>
#include <isolates/actors/core/detail/time_spent.hpp>
#include <isolates/actors/core/detail/zone_binding.hpp>
#include <isolates/scheduler/strand.hpp>

#include <atomic>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace isolates::detail {

/// Unwinds the stack of an isolate that is ending. It is no `std::exception`, so that ordinary
/// handlers let it pass.
struct ISOLATES_VISIBLE isolate_exit{};

/// Work that is in no queue, and that an isolate should not end without doing.
enum class debt {
    unfinished,  ///< A stop and a shutdown both wait for it.
    unread,      ///< Only a shutdown does.
};

/// What an isolate shows to other threads: mostly to a shutdown.
struct cell_view {
    enum class state : std::uint8_t { idle, idle_with_last_words, has_work, in_turn, yielded };

    // Both are the owner's to set, relaxed: `strand::observe` orders them.
    std::atomic<state> status{state::has_work};
    std::atomic<bool> has_sent{false};  // To another isolate, since the shutdown last cleared it.

    std::atomic<bool> blocks_actors{false};  // See cycle_finder.hpp.

    // These five are set before the start.
    bool is_supervised : 1 = false;
    bool is_supervisor : 1 = false;
    bool restarts_always : 1 = false;
    bool is_stand_in : 1 = false;  // See `start_as_stand_in`.
    bool stops_last : 1 = false;   // It carries what the others send until they have stopped.

    std::uint8_t marks = 0;  // The shutdowns' own, which are alarms and so never overlap.
};

class relay;

/// Incarnations are numbered in 31 bits.
inline constexpr std::uint32_t incarnation_mask = 0x7fff'ffff;

/// What an isolate is made with.
struct cell_basics {
    runtime_state& runtime;
    scheduler* schedules = runtime.schedules;
    owner_ptr<std::string const> name{};
    feature_list features{};
};

class isolate_cell : public strand<event>, public registry_entry, public recycled {
public:
    explicit isolate_cell(cell_basics& basics) noexcept
        : is_tapped_(basics.runtime.tap != nullptr),
          scheduler_(*basics.schedules),
          features_(std::move(basics.features)),
          shard_(basics.runtime.attach()),
          name_(std::move(basics.name)) {}

    // Any thread

    isolate_id id() const noexcept { return id_; }
    std::string_view name() const noexcept { return name_ ? *name_ : std::string_view{}; }
    std::string describe() const { return describe_isolate(id_, name()); }
    runtime_state& runtime() const noexcept { return *shard_.runtime; }
    scheduler& schedules() const noexcept { return scheduler_; }

    bool is_current() const noexcept { return current_cell == this; }

    /// Acquire sees all that the isolate did before its exit notice.
    bool has_exited() const noexcept {
        return phase_.load(std::memory_order_acquire) == phase::exited;
    }

    /// Queues `entry` and hands the new isolate to the scheduler.
    void start(event_ptr entry) noexcept {
        collected().push_back(*entry.release());
        features_.for_each([this](feature& each) { each.on_birth(*this); });
        runtime().enroll(shard_, *this);
        if (!is_intercepted(lane::birth)) {
            follow_up(wake::schedule);
        }
    }

    /// In place of `start`, for a cell that only stands for an isolate elsewhere. It is retired
    /// from the beginning, so it serves control on the caller's thread, and goes with its last
    /// reference.
    /// @pre The caller has one.
    void start_as_stand_in() noexcept;

    /// Null unless the isolate's code runs in another process.
    virtual relay* as_relay() noexcept { return nullptr; }

    void post(event& posted) noexcept {
        if (BOOST_UNLIKELY(is_tapped_ || is_recording()) && observe_post(posted)) {
            return;
        }
        is_current() ? push_own(posted) : follow_up(push(posted));
    }

    /// `request` runs in any phase, even after the exit, and must not throw.
    /// @pre The caller keeps the cell alive by other means than `request`.
    ISOLATES_OUT_OF_LINE void post_control(event& request) noexcept {
        if (is_intercepted(lane::control, &request)) {
            return;
        }
        wake const duty = push_control(request);
        if (view.status.load(std::memory_order_relaxed) == cell_view::state::yielded) {
            scheduler_.hurry(*this);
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
            ++inside_refs_;
        } else {
            outside_refs_.fetch_add(1, std::memory_order_relaxed);
        }
    }

    /// Fails if the last reference is gone, and the cell is being destroyed.
    /// @pre It is retired.
    bool try_add_ref() noexcept { return increment_unless_zero(outside_refs_); }

    void release() noexcept {
        if (is_current() && !retired_) {
            --inside_refs_;
        } else if (outside_refs_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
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

    /// Runs after the current event, ahead of any other. If the isolate is ending, it is destroyed
    /// ahead of the backlog.
    void post_microtask(event& task) noexcept { microtasks_.push_back(task); }

    /// Runs after the current event, ahead of the microtasks.
    void post_first_microtask(event& task) noexcept { microtasks_.push_front(task); }

    /// Runs after the microtasks as part of the current event, which a pause does not interrupt.
    void continue_event(event& rest) noexcept { continuation_ = &rest; }

    /// Runs before the next event, unless the isolate is paused.
    void defer_control(event& request) noexcept { deferred_control_.push_back(request); }

    /// Makes `next_up` the next ordinary event.
    void post_first(event& next_up) noexcept { collected().push_front(next_up); }

    /// Events that run one by one, from the front, when the isolate is about to end normally.
    event_queue& last_words() noexcept { return last_words_; }

    /// Hands over events to be discarded after the exit notice, or before a restart.
    void add_to_backlog(event_queue events) noexcept {
        (awaits_restart_ ? microtasks_ : backlog_).append(std::move(events));
    }

    bool has_queued_events() const noexcept {
        return any_job([](event const&) { return true; });
    }

    bool has_queued_mail() const noexcept;

    bool has_queued_duty() const noexcept {
        return any_job([](event const& queued) { return queued.kind() == event_kind::duty; });
    }

    /// Whether it has a mailbox that something refers to.
    virtual bool is_referred_to() const noexcept { return false; }

    bool is_kept_alive() const noexcept { return is_held() || is_referred_to(); }

    /// Whether another turn would find nothing to do.
    bool would_just_park() noexcept;

    void owe(debt kind) noexcept { ++debts(kind); }
    void repay(debt kind) noexcept { --debts(kind); }
    bool owes(debt kind) noexcept { return debts(kind) != 0; }

    /// For a debt that comes and goes. `is_owed` is the caller's record of it.
    void set_debt(debt kind, bool& is_owed, bool should_be) noexcept {
        if (std::exchange(is_owed, should_be) != should_be) {
            should_be ? owe(kind) : repay(kind);
        }
    }

    /// The isolate's state is not destroyed while a coroutine's frames exist.
    void add_coroutine() noexcept { ++coroutines_; }
    void remove_coroutine() noexcept { --coroutines_; }

    resident_list& residents() noexcept { return residents_; }
    feature_list& features() noexcept { return features_; }

    /// Ends the isolate normally once its mail is handled, nothing is unfinished, and its last
    /// words have run.
    void begin_stopping() noexcept { stopping_ = true; }

    /// The same, but leaves the mail that is still queued.
    void begin_winding_up() noexcept { stopping_ = winding_up_ = true; }

    /// Keeps an event for the next incarnation, or else discards it after the exit notice.
    void set_aside(event& later) noexcept { backlog_.push_back(later); }

    /// Ends the isolate at the next opportunity. Only the first call counts.
    void land(exit_reason reason) noexcept;

    /// Like `land`, and nothing that the isolate sends from now on is delivered.
    void land_muted(exit_reason reason) noexcept;

    /// How often it has been restarted.
    std::uint32_t incarnation() const noexcept { return incarnation_; }

    /// Whether it has ended, and may start again.
    bool awaits_restart() const noexcept { return awaits_restart_; }

    bool would_restart(exit_reason reason) noexcept {
        auto const* const gate = features_.find<restart_gate>();
        return gate != nullptr && !restart_is_forbidden_ && gate->wants_restart(*this, reason);
    }

    /// Whether it, or its next incarnation, may still run events.
    bool may_go_on() noexcept {
        return is_live() || awaits_restart_ || (in(phase::landed) && would_restart(reason_));
    }

    /// Its present or next end is its last.
    void forbid_restart() noexcept;

    /// The same, although it should have been restarted.
    void fail_restart() noexcept {
        restart_has_failed_ = true;
        forbid_restart();
    }

    bool has_failed_to_restart() const noexcept { return restart_has_failed_; }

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

    /// The notice of an isolate that has exited.
    exit_notice notice() const noexcept;

    turn_result run_turn(time_slice const& slice) noexcept final;

protected:
    virtual ~isolate_cell() { runtime_state::detach(shard_); }

    /// Destroys the user's state. Called once for each incarnation, inside the isolate, when its
    /// coroutines are gone.
    virtual void destroy_state() noexcept {}

    /// Whether its mailbox has admitted mail that it has neither handled nor stashed.
    virtual bool expects_mail() const noexcept { return false; }

    /// Called when the isolate begins to end for good.
    virtual void close_mailbox() noexcept {}

private:
    friend class cell_reader;

    enum class phase : std::uint8_t { live, landed, interrupting, unwinding, exited };
    enum class idling { look_again, parked };

    // Keeps outside_refs_ from reaching zero while inside_refs_ is not part of it.
    static constexpr std::int64_t unretired_bias = std::int64_t{1} << 62;

    class patience;

    // Relaxed: only the owner changes the phase, and only the owner asks this.
    bool in(phase expected) const noexcept {
        return phase_.load(std::memory_order_relaxed) == expected;
    }

    // Release pairs with has_exited.
    void enter(phase next_phase) noexcept { phase_.store(next_phase, std::memory_order_release); }

    std::uint32_t& debts(debt kind) noexcept { return debts_[static_cast<std::size_t>(kind)]; }

    bool is_intercepted(lane way, event* posted = nullptr) noexcept {
        return BOOST_UNLIKELY(is_tapped_) && runtime().tap->intercept(*this, way, posted);
    }

    void follow_up(wake duty) noexcept {
        if (current_cell != nullptr && !is_current()) {
            current_cell->view.has_sent.store(true, std::memory_order_relaxed);
        }
        if (duty == wake::nothing) {
            return;
        }
        if (retired_) {
            run_retired_turn();
        } else {
            scheduler_.schedule(*this);
        }
    }

    BOOST_NOINLINE void destroy() noexcept { delete this; }

    bool observe_post(event& posted) noexcept;
    void run_recorded(event& ready) noexcept;

    void serve_control() noexcept;
    event* next_event() noexcept;
    bool is_ready_for_last_words() noexcept;
    bool has_ready_event() noexcept;
    bool is_held() const noexcept;

    idling idle() noexcept;
    idling idle_paused() noexcept;
    idling hold_mail() noexcept;
    void show(bool has_work) noexcept;
    turn_result yield() noexcept;

    std::optional<turn_result> run_ending(time_slice const& slice) noexcept;
    void interrupt_residents() noexcept;
    idling await_coroutines() noexcept;
    bool discard_handlers() noexcept;
    void discard_microtasks() noexcept;
    void release_state() noexcept;
    turn_result destroy_backlog(time_slice const& slice) noexcept;
    void retire() noexcept;
    void run_retired_turn() noexcept;

    idling await_restart() noexcept;
    void begin_again(restart_gate& gate) noexcept;

    std::atomic<phase> phase_{phase::live};
    bool const is_tapped_;
    exit_reason reason_ = exit_reason::normal;
    bool muted_ : 1 = false;
    bool paused_ : 1 = false;
    bool stopping_ : 1 = false;
    bool winding_up_ : 1 = false;
    bool errors_are_fatal_ : 1 = true;
    bool state_released_ : 1 = false;
    bool retired_ : 1 = false;
    bool handlers_go_first_ : 1 = false;
    bool awaits_restart_ : 1 = false;
    bool restart_is_forbidden_ : 1 = false;
    bool restart_has_failed_ : 1 = false;

    scheduler& scheduler_;
    event_queue microtasks_;
    event* continuation_ = nullptr;
    event_queue deferred_control_;

    std::uint32_t inside_holds_ = 0;
    std::atomic<std::uint32_t> outside_holds_{0};
    std::array<std::uint32_t, 2> debts_{};
    std::int64_t inside_refs_ = 0;
    std::atomic<std::int64_t> outside_refs_{unretired_bias};
    std::uint32_t coroutines_ = 0;
    std::uint32_t incarnation_ = 0;

    feature_list features_;
    resident_list residents_;
    event_queue last_words_;
    event_queue backlog_;

    registry_shard& shard_;
    isolate_id const id_ = is_tapped_ ? runtime().tap->enlist(*this) : next_serial();
    owner_ptr<std::string const> const name_;
    owner_ptr<std::string const> fatal_error_;
};

using cell_ref = ref<isolate_cell>;

}  // namespace isolates::detail

#include <isolates/actors/core/detail/cell_ending.ipp>
#include <isolates/actors/core/detail/cell_loop.ipp>
#include <isolates/actors/core/detail/cell_restart.ipp>
