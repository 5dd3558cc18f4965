#pragma once

#include <isolates/scheduler/scheduler.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/assert.hpp>

#include <algorithm>
#include <chrono>
#include <optional>

namespace isolates::detail {

/// The part of a scheduler that a simulation's time and I/O need. Time moves only when it is told.
class virtual_clock : public scheduler {
public:
    time_point now() const noexcept final { return now_; }
    time_point deadline_for(duration timeout) const noexcept final { return timeout.after(now_); }

    void arm(alarm& target, time_point deadline) noexcept final {
        alarms_.erase(target);
        alarms_.insert(target, deadline);
    }

    void disarm(alarm& target) noexcept final { alarms_.erase(target); }

    /// Made on first use, because making an `io_context` takes longer than a whole small run.
    boost::asio::io_context& context() noexcept final {
        return context_ ? *context_ : context_.emplace();
    }

    void work_started() noexcept final {}
    void work_finished() noexcept final {}
    bool needs_this_thread() noexcept final { return false; }
    bool help(bool) noexcept final { return false; }
    std::size_t thread_count() const noexcept final { return 0; }

    duration elapsed() const noexcept { return now_ - time_point{}; }

    void advance_to(time_point later) noexcept { now_ = std::max(now_, later); }

protected:
    /// `time_point::max()` if no alarm is armed.
    time_point next_alarm() const noexcept { return alarms_.earliest(); }

    /// @pre An alarm is armed.
    void ring_next_alarm() noexcept {
        advance_to(next_alarm());
        alarm* const due = alarms_.pop_due(now_);
        BOOST_ASSERT(due != nullptr);
        due->ring();
    }

    /// Runs one handler of real I/O, waiting up to `timeout` of real time if any is outstanding.
    bool run_real_io(std::chrono::milliseconds timeout) {
        if (!context_) {
            return false;
        }
        context_->restart();
        return (timeout.count() == 0 ? context_->poll_one() : context_->run_one_for(timeout)) != 0;
    }

    void destroy_context() noexcept { context_.reset(); }

private:
    time_point now_{};
    deadline_queue<alarm> alarms_;
    std::optional<boost::asio::io_context> context_;
};

}  // namespace isolates::detail
