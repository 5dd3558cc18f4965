// What an isolate has only once it does more than take mail: once it opens a port, starts a timer
// or a coroutine, or has an event that waits outside its lanes.
//
// Whatever needs the `async_state` makes it first, at a point that may throw anyway, and a control
// request brings a spare along. It stays as long as the cell, so nothing fails for lack of it
// later.
#pragma once

#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/feature.hpp>
#include <isolates/actors/core/detail/resource.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

namespace isolates::detail {

/// Work that is in no queue, and that an isolate should not end without doing.
enum class pending_work {
    unfinished,   ///< Any stop waits for it, before the stop hooks run.
    in_progress,  ///< A shutdown's stop waits for it after the stop hooks, which may end it.
    unread,       ///< A shutdown waits for it before it asks for the stop.
};

/// Incarnations are numbered in 31 bits.
inline constexpr std::uint32_t incarnation_mask = 0x7fff'ffff;

/// Used inside its isolate only, unless said otherwise.
class async_state final : public keyed_feature<"async state"> {
public:
    void add_pending(pending_work kind) noexcept { ++pending_counts_[index_of(kind)]; }
    void remove_pending(pending_work kind) noexcept { --pending_counts_[index_of(kind)]; }
    bool has_pending(pending_work kind) const noexcept {
        return pending_counts_[index_of(kind)] != 0;
    }
    bool has_any_pending() const noexcept {
        return (pending_counts_[0] | pending_counts_[1] | pending_counts_[2]) != 0;
    }

    /// For work that comes and goes. `is_counted` is the caller's record of whether it is counted.
    void set_pending(pending_work kind, bool& is_counted, bool should_be) noexcept {
        if (std::exchange(is_counted, should_be) != should_be) {
            should_be ? add_pending(kind) : remove_pending(kind);
        }
    }

    /// Whether something is left that belongs to the current event.
    bool continues_event() const noexcept { return !microtasks.empty() || continuation != nullptr; }

    bool has_urgent_event(bool is_paused) const noexcept {
        return continues_event() || (!is_paused && !deferred_control.empty());
    }

    /// The next of the events that go ahead of the ordinary lane, or null.
    event* take_urgent_event(bool is_paused) noexcept {
        if (!microtasks.empty()) {
            return microtasks.pop();
        }
        if (continuation != nullptr) {
            return std::exchange(continuation, nullptr);
        }
        return is_paused ? nullptr : deferred_control.pop();
    }

    /// Deferred control outlasts a restart.
    BOOST_NOINLINE void discard_urgent_events(bool awaits_restart) noexcept {
        if (continuation != nullptr) {
            microtasks.push_back(*std::exchange(continuation, nullptr));
        }
        if (!awaits_restart) {
            microtasks.append(std::move(deferred_control));
        }
        while (event* const task = microtasks.pop()) {
            task->discard();
        }
    }

    BOOST_NOINLINE void interrupt_resources() noexcept {
        // Telling one resource may destroy others.
        resource_list untold;
        untold.swap(resources);
        while (!untold.empty()) {
            resource& told = untold.front();
            untold.pop_front();
            resources.push_back(told);
            told.interrupt();
        }
    }

    /// Tells each resource that the state is gone, and discards the microtasks and the stop hooks.
    BOOST_NOINLINE void clear_out(bool awaits_restart) noexcept {
        // Each of these may own more of any of them.
        while (!resources.empty() || !microtasks.empty() || !stop_hooks.empty()) {
            microtasks.append(std::move(stop_hooks));
            discard_urgent_events(awaits_restart);
            if (!resources.empty()) {
                resource& told = resources.front();
                resources.pop_front();
                told.on_state_destroyed();
            }
        }
    }

    // A shutdown reads these three from its own thread. Relaxed: they only decide its order.
    std::atomic<bool> has_on_stop{false};
    std::atomic<bool> acts_by_itself{false};   ///< It has started a timer or a task.
    std::atomic<bool> has_shown_ports{false};  ///< See `make_conditional_stop`.

    /// Whether the code that is running is an `on_stop` up to its first suspension, or what the
    /// reply to one of its requests has called or resumed.
    bool is_in_on_stop = false;

    /// The isolate's state is not destroyed while a coroutine's frames exist.
    std::uint32_t coroutines = 0;

    resource_list resources;

    /// They run after the current event, ahead of any other. If the isolate is ending, they are
    /// destroyed ahead of the backlog.
    event_queue microtasks;

    /// Runs after the microtasks as part of the current event, which a pause does not interrupt.
    event* continuation = nullptr;

    /// Runs before the next event, unless the isolate is paused.
    event_queue deferred_control;

    /// The `on_stop` functions. They run one by one, from the front, before a normal exit.
    event_queue stop_hooks;

    /// Kept for the next incarnation, or else discarded after the exit notice.
    event_queue backlog;

    /// How often the isolate has been restarted.
    std::uint32_t incarnation = 0;

private:
    static std::size_t index_of(pending_work kind) noexcept {
        return static_cast<std::size_t>(kind);
    }

    std::array<std::uint32_t, 3> pending_counts_{};
};

/// Sets `async_state::is_in_on_stop` while it lives.
class on_stop_scope {
public:
    explicit on_stop_scope(async_state& own) noexcept : own_(own) { own_.is_in_on_stop = true; }
    on_stop_scope(on_stop_scope const&) = delete;
    on_stop_scope& operator=(on_stop_scope const&) = delete;
    ~on_stop_scope() { own_.is_in_on_stop = false; }

private:
    async_state& own_;
};

}  // namespace isolates::detail
