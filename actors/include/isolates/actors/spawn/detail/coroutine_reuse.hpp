#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/async/detail/timed.hpp>

#include <chrono>
#include <cstdint>
#include <new>

namespace isolates::detail {

/// Keeps a busy actor's coroutine from one message to the next, although no mail is waiting. Its
/// frames take several times the memory of the actor, so one that has calmed down gives it up.
class coroutine_reuse final : timed {
public:
    coroutine_reuse(isolate_cell& cell, coroutine_host& host) noexcept : cell_(cell), host_(host) {}

    bool is_on() const noexcept { return is_on_; }

    /// A simulation would show the timer, so it keeps no coroutine.
    void count_handler() noexcept {
        if (++handlers_ == busy_handlers && !is_on_ && !cell_.is_simulated()) {
            time_point const now = cell_.schedules().now();
            bool const is_busy = now < deadline;
            begin_period(now, is_busy);
        }
    }

    ISOLATES_COMPILED void turn_off() noexcept;

private:
    // Fewer would save less time than the timer takes.
    static constexpr std::uint32_t busy_handlers = 32;
    static constexpr std::chrono::milliseconds period{20};

    ISOLATES_COMPILED void begin_period(time_point now, bool is_busy) noexcept;

    ISOLATES_COMPILED void expire() override;

    isolate_cell& cell_;
    coroutine_host& host_;
    std::uint32_t handlers_ = 0;  // In the period that ends at `deadline`.
    bool is_on_ = false;
};

}  // namespace isolates::detail
