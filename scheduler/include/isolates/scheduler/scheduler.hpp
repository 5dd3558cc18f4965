#pragma once

#include <isolates/scheduler/detail/deadline_queue.hpp>
#include <isolates/scheduler/time.hpp>
#include <isolates/scheduler/time_slice.hpp>

#include <boost/asio/io_context.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace isolates {

namespace detail {

class alarm_queue;

/// Set while an Asio completion wakes a strand: the thread is about to return to its context.
ISOLATES_VISIBLE inline constinit thread_local bool is_completing_io = false;

}  // namespace detail

/// How a turn ended.
enum class turn_result {
    finished,  ///< The scheduler must not touch the runnable again: it may be gone.
    yielded,   ///< It has more to do, and the scheduler owes it another turn.
};

/// Why a runnable waits for a turn.
enum class wait_reason : std::uint8_t {
    woken,
    spawned,
    child,  ///< Spawned in its spawner's first turn.
    yielded,
};

/// Something that a scheduler gives turns to.
class runnable {
public:
    /// Runs events until none is left or `slice` is over.
    virtual turn_result run_turn(time_slice& slice) noexcept = 0;

    /// Takes turns on the calling thread until one finishes.
    void run_until_finished() noexcept {
        time_slice endless;
        while (run_turn(endless) != turn_result::finished) {
        }
    }

    // All of these are the scheduler's. The thread pool explains them in run_queues.hpp.
    runnable* next = nullptr;
    runnable* previous = nullptr;
    std::atomic<std::uint32_t> queue_place{0};
    std::atomic<bool> is_urgent{false};
    wait_reason waits_because = wait_reason::woken;

protected:
    runnable() = default;
    ~runnable() = default;
};

/// Something that a scheduler calls at a deadline.
class alarm : public detail::deadline_entry {
public:
    /// Called outside any turn. It must be brief.
    virtual void ring() noexcept = 0;

    detail::alarm_queue* timer_queue = nullptr;  ///< The scheduler's: where `arm_timer` has put it.

protected:
    alarm() = default;
    ~alarm() = default;
};

/// The one seam between isolates and the world's threads and time.
///
/// Every member may be called from any thread. All but `context` stay safe after the scheduler has
/// been closed.
class scheduler {
public:
    scheduler() = default;
    scheduler(scheduler const&) = delete;
    scheduler& operator=(scheduler const&) = delete;
    virtual ~scheduler() = default;

    /// Gives `ready` a turn soon. Once closed, the turn runs inside the call.
    /// The caller owns `ready`, so that is neither waiting for a turn nor in one.
    virtual void schedule(runnable& ready) noexcept = 0;

    /// The same for its first turn.
    virtual void schedule_new(runnable& spawned) noexcept { schedule(spawned); }

    /// Lets the next turn of `urgent` overtake the others, whether or not it is waiting yet.
    virtual void hurry(runnable& /*urgent*/) noexcept {}

    virtual time_point now() const noexcept = 0;

    /// The deadline of a timeout. One of a second or more may be a little late, never early.
    virtual time_point deadline_for(duration timeout) const noexcept = 0;

    /// Rings `due` once at `deadline`, in place of any deadline that it had. Such alarms ring one
    /// at a time, and also while every thread that gives turns is stuck.
    virtual void arm(alarm& due, time_point deadline) noexcept = 0;

    /// The same at less cost, for an alarm that only wakes a strand, and that only that strand arms
    /// and disarms. It may ring beside other alarms, and waits while no thread could give the turn.
    virtual void arm_timer(alarm& due, time_point deadline) noexcept { arm(due, deadline); }

    /// On return `due` is neither armed nor ringing, unless the call comes from its own `ring`.
    virtual void disarm(alarm& due) noexcept = 0;

    /// The context that I/O objects belong to.
    virtual boost::asio::io_context& context() noexcept = 0;

    /// Keeps `context().run()` from returning until the matching `work_finished`.
    virtual void work_started() noexcept = 0;
    virtual void work_finished() noexcept = 0;

    /// Whether blocking the calling thread could keep turns from running.
    virtual bool needs_this_thread() noexcept = 0;

    /// Lends the calling thread, which is waiting for a shutdown, to a scheduler whose own threads
    /// may never come. `overdue` says that the grace period is over. Returns whether it ran a turn.
    virtual bool help(bool overdue) noexcept = 0;

    /// Ends its threads, and its use of anything that it borrows. Called once.
    virtual void close() noexcept = 0;

    /// How many threads give turns at the moment.
    virtual std::size_t thread_count() const noexcept = 0;

    /// The meter of each worker that it has had, by number, and then null.
    virtual detail::turn_meter const* meter(std::size_t) const noexcept { return nullptr; }
};

}  // namespace isolates
