#pragma once

#include <isolates/actors/async/detail/deadlines.hpp>
#include <isolates/actors/async/detail/timer_state.hpp>

namespace isolates::detail {

timer_state::timer_state(isolate_cell& cell, bool periodic) : cell_(&cell), periodic_(periodic) {
    async_state& own = cell.make_async_state();
    own.resources.push_back(*this);
    own.acts_by_itself.store(true, std::memory_order_relaxed);
}

void timer_state::start(duration delay) {
    if (!cell_->is_live() || !has_callback) {
        return;
    }
    stop();
    deadlines::of(*cell_).add(*this, delay);
    home_.context = current_context;
    period_ = delay;
    ticks_ = 0;
    active_ = true;
    cell_->work_started();
}

void timer_state::stop() noexcept {
    if (active_) {
        active_ = false;
        deadlines::of(*cell_).remove(*this);
        cell_->work_finished();
    }
    repeats_after_call_ = false;
}

void timer_state::expire() {
    deadlines& all = deadlines::of(*cell_);
    in_call_ = all.is_calling_timer = true;
    home_.run(*cell_, [this] { periodic_ ? expire_period() : expire_once(); });
    in_call_ = all.is_calling_timer = false;
    if (is_forgotten(0)) {
        delete this;
    }
}

void timer_state::expire_once() {
    stop();
    ticks_ = 1;
    call();
}

void timer_state::expire_period() {
    // Periods that were missed give one call, and the count jumps over them.
    auto const period = period_.as_ticks();
    auto const missed = period_.is_zero() ? 0 : (cell_->schedules().now() - deadline) / period;
    ticks_ += static_cast<std::uint64_t>(missed) + 1;
    time_point const next_deadline = period_.after(deadline + missed * period);

    repeats_after_call_ = true;
    run_guarded(*cell_, [this] { call(); });
    if (!repeats_after_call_) {
        return;
    }
    if (period_.is_zero()) {
        auto const ticks_so_far = ticks_;
        start(period_);
        ticks_ = ticks_so_far;
    } else {
        deadlines::of(*cell_).add_at(*this, next_deadline);
    }
}

/// It deletes itself when it is over.
class sleep final : wait, timed, public recycled {
public:
    sleep(isolate_cell& cell, completion_ptr waiting, duration delay)
        : wait(cell, std::move(waiting)), deadlines_(deadlines::of(cell)) {
        deadlines_.add(*this, delay);
    }

private:
    role current_role() const noexcept override { return role::sleep; }

    void expire() override { complete({}); }

    void withdraw() noexcept override {
        deadlines_.remove(*this);
        delete this;
    }

    deadlines& deadlines_;
};

void start_sleep(completion_ptr waiting, duration delay) {
    new sleep(require_isolate("async_sleep"), std::move(waiting), delay);
}

}  // namespace isolates::detail
