#pragma once

#include <isolates/actors/async/detail/timed.hpp>
#include <isolates/actors/async/detail/wait.hpp>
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

    ISOLATES_COMPILED void start(duration delay);

    // A timer whose callback only begins its effect overrides these three, to include the rest.

    virtual bool is_pending() const noexcept { return active_; }
    virtual void cancel() noexcept { stop(); }
    virtual void restart(duration delay) { start(delay); }

    void add_ref() noexcept { refs_.add(); }

    void release() noexcept {
        if (is_forgotten(1) || refs_.drop()) {
            delete this;
        }
    }

protected:
    /// It starts with the isolate's reference and its creator's.
    ISOLATES_COMPILED timer_state(isolate_cell& cell, bool periodic);

    virtual ~timer_state() = default;

    ISOLATES_COMPILED void stop() noexcept;

    /// Later calls run as if the timer had been made by the calling code.
    void rebind() noexcept { home_ = zone_binding(); }

    virtual void call() = 0;
    virtual void destroy_callback() noexcept = 0;

private:
    /// Whether nothing could start the timer again, once `leaving` handles are gone.
    bool is_forgotten(std::uint32_t leaving) const noexcept {
        return cell_->is_current() && resource::is_linked() && !active_ && !in_call_ &&
               refs_.is(1 + leaving);
    }

    ISOLATES_COMPILED void expire() final;

    ISOLATES_COMPILED void expire_once();

    ISOLATES_COMPILED void expire_period();

    role current_role() const noexcept final { return active_ ? role::timer : role::other; }

    void interrupt() noexcept final { cancel(); }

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

ISOLATES_COMPILED void start_sleep(completion_ptr waiting, duration delay);

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/async/detail/timer_state.ipp>
#endif
