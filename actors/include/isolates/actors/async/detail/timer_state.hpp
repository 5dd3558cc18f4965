#pragma once

#include <isolates/actors/async/detail/deadlines.hpp>
#include <isolates/actors/core/detail/core.hpp>

#include <cstdint>

namespace isolates::detail {

/// A timer, less its callback.
///
/// The isolate has one reference while the timer is among its resources, which is for as long as it
/// is active or a handle could restart it. So the callback is always destroyed inside the isolate.
class timer_state : public resource, timed, public recycled {
public:
    isolate_cell& owner() const noexcept { return *cell_; }
    bool is_active() const noexcept { return active_; }
    std::uint64_t ticks() const noexcept { return ticks_; }

    void start(duration delay) {
        if (!cell_->is_live() || !has_callback) {
            return;
        }
        stop();
        deadlines::of(*cell_).add(*this, delay);
        period_ = delay;
        ticks_ = 0;
        active_ = true;
        cell_->work_started();
    }

    void stop() noexcept {
        if (active_) {
            active_ = false;
            deadlines::of(*cell_).remove(*this);
            cell_->work_finished();
        }
        repeats_after_call_ = false;
    }

    void add_ref() noexcept { refs_.add(); }

    void release() noexcept {
        if (is_forgotten(1) || refs_.drop()) {
            delete this;
        }
    }

protected:
    /// It starts with the isolate's reference and its creator's.
    timer_state(isolate_cell& cell, bool periodic) : cell_(&cell), periodic_(periodic) {
        async_state& own = cell.make_async_state();
        own.resources.push_back(*this);
        own.acts_by_itself.store(true, std::memory_order_relaxed);
    }

    virtual ~timer_state() = default;

    virtual void call() = 0;
    virtual void destroy_callback() noexcept = 0;

private:
    /// Whether nothing could start the timer again, once `leaving` handles are gone.
    bool is_forgotten(std::uint32_t leaving) const noexcept {
        return cell_->is_current() && resource::is_linked() && !active_ && !in_call_ &&
               refs_.is(1 + leaving);
    }

    void expire() final {
        deadlines& all = deadlines::of(*cell_);
        in_call_ = all.is_calling_timer = true;
        home_.run(*cell_, [this] { periodic_ ? expire_period() : expire_once(); });
        in_call_ = all.is_calling_timer = false;
        if (is_forgotten(0)) {
            delete this;
        }
    }

    void expire_once() {
        stop();
        ticks_ = 1;
        call();
    }

    void expire_period() {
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

    role current_role() const noexcept final { return active_ ? role::timer : role::other; }

    void interrupt() noexcept final { stop(); }

    void on_state_destroyed() noexcept final {
        destroy_callback();
        release();
    }

    cell_ref cell_;
    zone_binding home_;

    duration period_;
    std::uint64_t ticks_ = 0;
    ref_count refs_{2};
    bool const periodic_;
    bool active_ : 1 = false;
    bool repeats_after_call_ : 1 = false;
    bool in_call_ : 1 = false;

protected:
    bool has_callback = true;  // Here, where it takes no space of its own.
};

}  // namespace isolates::detail
