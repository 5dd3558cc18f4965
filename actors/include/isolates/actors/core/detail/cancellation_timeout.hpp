#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/member_sockets.hpp>

#include <boost/asio/post.hpp>

#include <atomic>
#include <utility>

namespace isolates::detail {

/// Bounds an ending isolate's wait for operations that ignore their cancellation.
///
/// It counts rings and not time, so a process that was frozen has used up one at most.
class cancellation_timeout final : public keyed_feature<"cancellation timeout">, alarm {
public:
    explicit cancellation_timeout(isolate_cell& cell) noexcept : cell_(cell) {}

    /// The first call starts the timeout, and each ring wakes the isolate to call again. Halfway,
    /// the sockets of a state that a coroutine still uses are shut down, to end their operations.
    bool has_run_out(bool has_state_in_use) {
        int const rings = rings_.load(std::memory_order_relaxed);
        if (rings < most_rings && std::exchange(rings_seen_, rings) != rings) {
            if (rings == 1) {
                follow_cancellations();
            }
            if (rings == most_rings / 2 && has_state_in_use) {
                shut_down_member_sockets(state_words(cell_.storage()), &cell_);
            }
            duration const whole =
                cell_.runtime().cancellation_timeout.load(std::memory_order_relaxed);
            duration const step = whole.as_ticks() / most_rings;
            cell_.schedules().arm(*this, step.after(cell_.schedules().now()));
        }
        return rings == most_rings;
    }

    /// Whether it has run out although the context was running. Otherwise the operations may have
    /// been cancelled, and their completions be waiting there.
    bool was_defied() const noexcept {
        return rings_.load(std::memory_order_relaxed) == most_rings &&
               context_has_run_.load(std::memory_order_relaxed);
    }

    void stop() noexcept { cell_.schedules().disarm(*this); }

    void on_restart(restart_notice const&) noexcept override {
        stop();
        rings_.store(0, std::memory_order_relaxed);
        context_has_run_.store(false, std::memory_order_relaxed);
        rings_seen_ = -1;
        has_reported = false;
    }

    /// Lists the cell for good, so that a leak checker sees that it was given up on purpose.
    void keep_for_ever() noexcept {
        static constinit std::atomic<cancellation_timeout*> kept{nullptr};
        if (!std::exchange(is_kept_, true)) {
            cell_.add_ref();
            kept_before_ = kept.exchange(this, std::memory_order_relaxed);  // Nobody reads it.
        }
    }

    bool has_reported = false;

private:
    static constexpr int most_rings = 10;

    /// Queues a handler behind the completions of the operations that were cancelled.
    void follow_cancellations() {
        boost::asio::post(cell_.schedules().context(), [this, kept = cell_ref(&cell_)] {
            context_has_run_.store(true, std::memory_order_relaxed);
        });
    }

    void ring() noexcept override {
        rings_.fetch_add(1, std::memory_order_relaxed);
        cell_.nudge();
    }

    isolate_cell& cell_;
    std::atomic<int> rings_{0};                 // Relaxed: the nudge orders it.
    std::atomic<bool> context_has_run_{false};  // Relaxed: it publishes nothing.
    int rings_seen_ = -1;
    bool is_kept_ = false;
    cancellation_timeout* kept_before_ = nullptr;
};

}  // namespace isolates::detail
