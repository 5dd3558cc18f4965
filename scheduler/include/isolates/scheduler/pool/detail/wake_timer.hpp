#pragma once

#include <isolates/scheduler/pool/detail/alarm_clock.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

namespace isolates::detail {

/// Rings an alarm on an idle thread of the context, no later than each time that it is set for.
///
/// The thread that the system wakes goes on to run the handler. By way of the alarm clock, a timer
/// would be later by the time that it takes to wake a second thread.
class wake_timer {
public:
    wake_timer(boost::asio::io_context& context, alarm_clock& clock, alarm& due) noexcept
        : context_(context), clock_(clock), bell_(due) {}

    /// A pending wait keeps `owner` alive.
    void set(time_point deadline, std::weak_ptr<void> const& owner) noexcept {
        // Sequential, as is `publish`: if an expiry has not seen the caller's deadline, this sees
        // that expiry.
        if (deadline < earliest_.load()) {
            set_earlier(deadline, owner.lock());
        }
    }

    /// Cancels what is set. While it is off, `set` does nothing, so the context gets no work.
    ISOLATES_COLD void enable(bool is_on) noexcept {
        std::lock_guard const lock(mutex_);
        is_on_ = is_on;
        for (entry& each : entries_) {
            if (std::exchange(each.deadline, time_point::max()) != time_point::max()) {
                each.timer->cancel();
            }
        }
        publish();
    }

    /// Ends its use of the context. It must not be enabled again.
    ISOLATES_COLD void close() noexcept {
        std::lock_guard const lock(mutex_);
        is_on_ = false;
        for (entry& each : entries_) {
            each.timer.reset();
            each.deadline = time_point::max();
        }
    }

private:
    using asio_timer =
        boost::asio::basic_waitable_timer<time_point::clock,
                                          boost::asio::wait_traits<time_point::clock>,
                                          boost::asio::io_context::executor_type>;

    struct entry {
        std::optional<asio_timer> timer;
        time_point deadline = time_point::max();
    };

    BOOST_NOINLINE void set_earlier(time_point deadline, std::shared_ptr<void> owner) noexcept {
        std::lock_guard const lock(mutex_);
        if (!is_on_ || deadline >= earliest_.load()) {
            return;
        }
        auto& [one, other] = entries_;
        bool const takes_one =
            one.deadline == time_point::max() ||
            (other.deadline != time_point::max() && one.deadline < other.deadline);
        entry& chosen = takes_one ? one : other;
        try {
            // The first timer gives the context a reactor, through which waking a thread costs
            // more.
            if (!chosen.timer) {
                chosen.timer.emplace(context_.get_executor());
            }
            chosen.timer->expires_at(deadline);
            chosen.timer->async_wait(
                [this, &chosen, owner = std::move(owner)](auto const& aborted) {
                    if (!aborted) {
                        expire(chosen);
                    }
                });
            chosen.deadline = deadline;
        } catch (std::exception const&) {
            chosen.deadline = time_point::max();
            clock_.arm(bell_, std::min(deadline, time_point::clock::now() + retry_time));
        }
        publish();
    }

    void expire(entry& expired) noexcept {
        {
            std::lock_guard const lock(mutex_);
            if (expired.deadline <= time_point::clock::now()) {  // Or else it has been set again.
                expired.deadline = time_point::max();
            }
            publish();
        }
        is_completing_io = true;
        bell_.ring();
        is_completing_io = false;
    }

    void publish() noexcept {
        earliest_.store(std::min(entries_[0].deadline, entries_[1].deadline));
    }

    // Without memory or descriptors for a wait, the alarm clock rings instead, and the ringing sets
    // this again.
    static constexpr std::chrono::milliseconds retry_time{1};

    boost::asio::io_context& context_;
    alarm_clock& clock_;
    alarm& bell_;
    std::atomic<time_point> earliest_{time_point::max()};

    std::mutex mutex_;  // Guards all below.
    // Moving an Asio timer to an earlier time wakes a thread, to abort its wait. With two, a
    // distant timeout stays set while short sleeps come and go.
    std::array<entry, 2> entries_;
    bool is_on_ = true;
};

}  // namespace isolates::detail
