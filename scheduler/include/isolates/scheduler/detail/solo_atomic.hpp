#pragma once

#include <isolates/scheduler/detail/solo.hpp>

#include <atomic>

namespace isolates::detail {

/// An atomic whose read-modify-writes are cheap while only one thread makes any; see solo.hpp.
///
/// Each of them acquires and releases, and none is a full fence.
template <class T>
class solo_atomic {
public:
    constexpr explicit solo_atomic(T initial = {}) noexcept : value_(initial) {}

    T load(std::memory_order order) const noexcept { return value_.load(order); }

    /// @pre No other thread can change the value meanwhile. A `compare_exchange` that must fail
    /// does not count.
    void store(T desired, std::memory_order order) noexcept { value_.store(desired, order); }

    /// It fails only if the value differs, and then sets `expected` to that.
    ISOLATES_INLINE bool compare_exchange(T& expected, T desired) noexcept {
        T const wanted = expected;
        T const seen = solo::update(
            [this, wanted, desired] {
                T const found = value_.load(std::memory_order_acquire);
                if (found == wanted) {
                    value_.store(desired, std::memory_order_release);
                }
                return found;
            },
            [this, wanted, desired] {
                T found = wanted;
                value_.compare_exchange_strong(found, desired, both_ways);
                return found;
            });
        // A success may have given `expected` to another thread, as the link of a published job.
        if (seen != wanted) {
            expected = seen;
        }
        return seen == wanted;
    }

    T exchange(T desired) noexcept {
        return modify([desired](T) { return desired; },
                      [this, desired] { return value_.exchange(desired, both_ways); });
    }

    ISOLATES_INLINE T fetch_add(T amount) noexcept {
        return modify([amount](T found) { return static_cast<T>(found + amount); },
                      [this, amount] { return value_.fetch_add(amount, both_ways); });
    }

    ISOLATES_INLINE T fetch_sub(T amount) noexcept { return fetch_add(T{} - amount); }

    T fetch_or(T bits) noexcept {
        return modify([bits](T found) { return found | bits; },
                      [this, bits] { return value_.fetch_or(bits, both_ways); });
    }

    T fetch_and(T bits) noexcept {
        return modify([bits](T found) { return found & bits; },
                      [this, bits] { return value_.fetch_and(bits, both_ways); });
    }

private:
    static constexpr std::memory_order both_ways = std::memory_order_acq_rel;

    template <class Change, class Atomic>
    ISOLATES_INLINE T modify(Change changed, Atomic atomic) noexcept {
        return solo::update(
            [this, changed] {
                T const found = value_.load(std::memory_order_acquire);
                value_.store(changed(found), std::memory_order_release);
                return found;
            },
            atomic);
    }

    std::atomic<T> value_;
};

/// A lock that is held for a moment and is seldom contended. Nobody wakes a waiter: it polls.
class brief_lock {
public:
    void lock() noexcept {
        if (!try_lock()) {
            wait_until([this] { return !is_held_.load(std::memory_order_relaxed) && try_lock(); });
        }
    }

    // Release pairs with the next try_lock.
    void unlock() noexcept { is_held_.store(false, std::memory_order_release); }

private:
    bool try_lock() noexcept {
        bool was_held = false;
        return is_held_.compare_exchange(was_held, true);
    }

    solo_atomic<bool> is_held_;
};

}  // namespace isolates::detail
