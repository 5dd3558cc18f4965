#pragma once

#include <isolates/scheduler/detail/deadline_queue.hpp>
#include <isolates/scheduler/detail/turn_meter.hpp>
#include <isolates/scheduler/time.hpp>

#include <boost/asio/io_context.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace isolates {

namespace detail {

/// Set while an Asio completion wakes a strand: the thread is about to return to its context.
ISOLATES_VISIBLE inline constinit thread_local bool is_completing_io = false;

}  // namespace detail

/// Tells a running turn that others are waiting.
class time_slice {
public:
    // Relaxed throughout: the state is advice and publishes nothing.
    bool is_over() const noexcept { return state_.load(std::memory_order_relaxed) != going; }

    void renew() noexcept { state_.store(going, std::memory_order_relaxed); }

    /// Ends the slice. Returns whether it had been ended already.
    bool end() noexcept { return state_.exchange(ended, std::memory_order_relaxed) == ended; }

    /// Ends only the running turn. To that, it looks the same.
    void interrupt() noexcept { change(going, interrupted); }

    bool is_interrupted() const noexcept {
        return state_.load(std::memory_order_relaxed) == interrupted;
    }

    /// Goes on after an interruption. False if the slice has ended.
    bool resume() noexcept { return change(interrupted, going); }

    /// The turn counts each event here, and takes its reading after one that finds the slice over.
    mutable detail::turn_meter meter;

private:
    enum state : std::uint8_t { going, interrupted, ended };

    bool change(state from, state to) noexcept {
        return state_.compare_exchange_strong(from, to, std::memory_order_relaxed);
    }

    std::atomic<state> state_{going};
};

/// How a turn ended.
enum class turn_result {
    finished,  ///< The scheduler must not touch the runnable again: it may be gone.
    yielded,   ///< It has more to do, and the scheduler owes it another turn.
    polling,   ///< The same, but it is only looking out for something, and I/O should go first.
};

/// Something that a scheduler gives turns to.
class runnable {
public:
    virtual turn_result run_turn(time_slice const& slice) noexcept = 0;

    runnable* next = nullptr;  ///< The scheduler's, while this is waiting for a turn.

protected:
    runnable() = default;
    ~runnable() = default;
};

/// Something that a scheduler calls at a deadline.
class alarm : public detail::deadline_entry {
public:
    /// Called outside any turn, never for two alarms at once. It must be brief.
    virtual void ring() noexcept = 0;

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
    /// @pre `ready` is not already waiting for a turn or in one.
    virtual void schedule(runnable& ready) noexcept = 0;

    /// The same for its first turn.
    virtual void schedule_new(runnable& newborn) noexcept { schedule(newborn); }

    /// Gives `urgent`, which has yielded or is about to, its next turn as soon as it can.
    virtual void hurry(runnable const& urgent) noexcept = 0;

    /// Offers what the calling thread has just scheduled to another thread, because it is known to
    /// take long. That costs a system call, and saves the time that the scheduler takes to notice.
    virtual void spread() noexcept {}

    /// The calling turn has added about `jobs` to a long backlog, which should be worked off next.
    virtual void on_flooding(unsigned /*jobs*/) noexcept {}

    virtual time_point now() const noexcept = 0;

    /// The deadline of a timeout. One of a second or more may be a little late, never early.
    virtual time_point deadline_for(duration timeout) const noexcept = 0;

    /// Rings `bell` once at `deadline`, in place of any deadline that it had.
    virtual void arm(alarm& bell, time_point deadline) noexcept = 0;

    /// On return `bell` is neither armed nor ringing, unless the call comes from its own `ring`.
    virtual void disarm(alarm& bell) noexcept = 0;

    /// The context that I/O objects belong to.
    virtual boost::asio::io_context& context() noexcept = 0;

    /// Keeps `context().run()` from returning until the matching `release`.
    virtual void hold() noexcept = 0;
    virtual void release() noexcept = 0;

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
