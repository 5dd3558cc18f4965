#pragma once

#include <isolates/scheduler/detail/job_queue.hpp>
#include <isolates/scheduler/detail/solo_atomic.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <array>
#include <atomic>
#include <cstdint>

namespace isolates::detail {

/// One worker's ready strands. Only that worker adds; anybody may take.
///
/// The strand woken last waits in a slot of its own, because its message is still in the cache.
/// The others wait in a ring, oldest first.
class ready_queue {
public:
    static constexpr std::uint32_t capacity = 256;

    /// Puts `ready` in the slot, and returns the strand that it displaces, if any.
    [[nodiscard]] runnable* swap_latest(runnable& ready) noexcept {
        // Release publishes the strand to take_latest. Only this thread fills the slot, so an
        // empty one stays empty, and a plain store will do.
        if (!has_latest()) {
            latest_.store(&ready, std::memory_order_release);
            return nullptr;
        }
        return latest_.exchange(&ready);
    }

    bool has_latest() const noexcept { return latest_.load(std::memory_order_relaxed); }

    runnable* take_latest() noexcept {
        runnable* latest = latest_.load(std::memory_order_relaxed);
        while (latest != nullptr && !latest_.compare_exchange(latest, nullptr)) {
        }
        return latest;
    }

    /// Appends to the ring; false if it is full.
    [[nodiscard]] bool try_push(runnable& ready) noexcept {
        // Acquire: a taker has finished reading a place before it is used again.
        auto const tail = tail_.load(std::memory_order_relaxed);
        if (tail - head_.load(std::memory_order_acquire) == capacity) {
            return false;
        }
        // Release publishes the place and the strand to the acquire in claim.
        ring_[tail % capacity].store(&ready, std::memory_order_relaxed);
        tail_.store(tail + 1, std::memory_order_release);
        return true;
    }

    /// A hint, unless the caller is the worker.
    bool ring_is_empty() const noexcept {
        return head_.load(std::memory_order_relaxed) == tail_.load(std::memory_order_relaxed);
    }

    runnable* take_oldest() noexcept {
        std::array<runnable*, 1> taken{};
        return claim(taken) != 0 ? taken[0] : nullptr;
    }

    /// Takes the older half of the ring, rounded up.
    job_queue<runnable> take_half() noexcept {
        std::array<runnable*, capacity / 2> taken;  // NOLINT(*-member-init): claim fills it.
        job_queue<runnable> half;
        for (std::size_t i = 0, count = claim(taken); i < count; ++i) {
            half.push_back(*taken[i]);
        }
        return half;
    }

private:
    template <std::size_t Most>
    std::size_t claim(std::array<runnable*, Most>& taken) noexcept {
        // Acquire on the head keeps the tail that is read next from being older than it.
        auto head = head_.load(std::memory_order_acquire);
        for (;;) {
            auto const waiting = tail_.load(std::memory_order_acquire) - head;
            if (waiting == 0) {
                return 0;
            }
            auto const count = waiting > 2 * Most ? Most : waiting - waiting / 2;
            for (std::size_t i = 0; i < count; ++i) {
                taken[i] = ring_[(head + i) % capacity].load(std::memory_order_relaxed);
            }
            // The copies count only if the head has not moved. Release is for try_push.
            if (head_.compare_exchange(head, head + count)) {
                return count;
            }
            head = head_.load(std::memory_order_acquire);
        }
    }

    solo_atomic<runnable*> latest_{nullptr};
    solo_atomic<std::size_t> head_{0};
    std::atomic<std::size_t> tail_{0};
    std::array<std::atomic<runnable*>, capacity> ring_{};
};

}  // namespace isolates::detail
