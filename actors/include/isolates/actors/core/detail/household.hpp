// What an isolate has only once it does more than take mail: once it opens a port, starts a timer
// or a coroutine, or has an event that waits outside its lanes.
//
// Whatever needs the household makes it first, at a point that may throw anyway, and a control
// request brings a spare along. It stays as long as the cell, so nothing fails for lack of it
// later.
#pragma once

#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/plug_ins.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

namespace isolates::detail {

/// Work that is in no queue, and that an isolate should not end without doing.
enum class debt {
    unfinished,  ///< Any stop waits for it, before the last words.
    in_hand,     ///< A shutdown's stop waits for it after the last words, which may end it.
    unread,      ///< A shutdown waits for it before it asks for the stop.
};

/// Incarnations are numbered in 31 bits.
inline constexpr std::uint32_t incarnation_mask = 0x7fff'ffff;

/// Used inside its isolate only, unless said otherwise.
class household final : public feature {
public:
    static constexpr feature_key key = feature_key::household;

    household() noexcept : feature(key) {}

    void owe(debt kind) noexcept { ++debts_[index_of(kind)]; }
    void repay(debt kind) noexcept { --debts_[index_of(kind)]; }
    bool owes(debt kind) const noexcept { return debts_[index_of(kind)] != 0; }
    bool owes_anything() const noexcept { return (debts_[0] | debts_[1] | debts_[2]) != 0; }

    /// For a debt that comes and goes. `is_owed` is the caller's record of it.
    void set_debt(debt kind, bool& is_owed, bool should_be) noexcept {
        if (std::exchange(is_owed, should_be) != should_be) {
            should_be ? owe(kind) : repay(kind);
        }
    }

    /// Whether something is left that belongs to the current event.
    bool continues_event() const noexcept { return !microtasks.empty() || continuation != nullptr; }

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

    BOOST_NOINLINE void interrupt_residents() noexcept {
        // Telling one resident may destroy others.
        resident_list untold;
        untold.swap(residents);
        while (!untold.empty()) {
            resident& told = untold.front();
            untold.pop_front();
            residents.push_back(told);
            told.interrupt();
        }
    }

    /// Evicts the residents, and discards the microtasks and the last words.
    BOOST_NOINLINE void clear_out(bool awaits_restart) noexcept {
        // Each of these may own more of any of them.
        while (!residents.empty() || !microtasks.empty() || !last_words.empty()) {
            microtasks.append(std::move(last_words));
            discard_urgent_events(awaits_restart);
            if (!residents.empty()) {
                resident& evicted = residents.front();
                residents.pop_front();
                evicted.evict();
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

    resident_list residents;

    /// They run after the current event, ahead of any other. If the isolate is ending, they are
    /// destroyed ahead of the backlog.
    event_queue microtasks;

    /// Runs after the microtasks as part of the current event, which a pause does not interrupt.
    event* continuation = nullptr;

    /// Runs before the next event, unless the isolate is paused.
    event_queue deferred_control;

    /// They run one by one, from the front, when the isolate is about to end normally.
    event_queue last_words;

    /// Kept for the next incarnation, or else discarded after the exit notice.
    event_queue backlog;

    /// How often the isolate has been restarted.
    std::uint32_t incarnation = 0;

private:
    static std::size_t index_of(debt kind) noexcept { return static_cast<std::size_t>(kind); }

    std::array<std::uint32_t, 3> debts_{};
};

/// Sets `household::is_in_on_stop` while it lives.
class on_stop_scope {
public:
    explicit on_stop_scope(household& own) noexcept : own_(own) { own_.is_in_on_stop = true; }
    on_stop_scope(on_stop_scope const&) = delete;
    on_stop_scope& operator=(on_stop_scope const&) = delete;
    ~on_stop_scope() { own_.is_in_on_stop = false; }

private:
    household& own_;
};

}  // namespace isolates::detail
