#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/async/detail/deadlines.hpp>

#include <chrono>
#include <cstdint>
#include <new>

namespace isolates::detail {

/// Keeps a busy actor's coroutine from one message to the next, although no mail is waiting. Its
/// frames take several times the memory of the actor, so one that has calmed down gives it up.
class standby final : timed {
public:
    standby(isolate_cell& cell, coroutine_host& host) noexcept : cell_(cell), host_(host) {}

    bool is_on() const noexcept { return is_on_; }

    /// A simulation would show the timer, so it has no standby.
    void count_handler() noexcept {
        if (++handlers_ == busy_handlers && !is_on_ && !cell_.is_simulated()) {
            time_point const now = cell_.schedules().now();
            bool const is_busy = now < deadline;
            begin_period(now, is_busy);
        }
    }

    void turn_off() noexcept {
        if (std::exchange(is_on_, false)) {
            cell_.features().find<deadlines>()->remove(*this);
        }
        handlers_ = 0;
    }

private:
    // Fewer would save less time than the timer takes.
    static constexpr std::uint32_t busy_handlers = 32;
    static constexpr std::chrono::milliseconds period{20};

    void begin_period(time_point now, bool is_busy) noexcept {
        handlers_ = 0;
        deadline = now + period;
        is_on_ = false;
        try {
            if (is_busy) {
                deadlines::of(cell_).add_at(*this, deadline);
                is_on_ = true;
            }
        } catch (std::bad_alloc const&) {  // It only saves time.
        }
    }

    void expire() override {
        begin_period(cell_.schedules().now(), handlers_ >= busy_handlers);
        host_.finish_needless_spare();
    }

    isolate_cell& cell_;
    coroutine_host& host_;
    std::uint32_t handlers_ = 0;  // In the period that ends at `deadline`.
    bool is_on_ = false;
};

}  // namespace isolates::detail
