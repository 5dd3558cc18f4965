// Waits for a socket to be ready.
//
// Waking a thread costs more than all the rest of a round trip on one machine. So while input keeps
// coming within microseconds, the wait is a strand that looks at the socket between the turns of
// the others. The socket is then kept out of the context, or each packet would wake an idle thread
// there as well. After a short while without input, the wait goes back to the context and sleeps.
#pragma once

#include <isolates/transport/streams/detail/byte_stream.hpp>
#include <isolates/transport/streams/detail/system.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>

#include <poll.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

namespace isolates::detail {

class socket_watch final : public std::enable_shared_from_this<socket_watch>, runnable {
public:
    socket_watch(scheduler& schedules, int socket, std::shared_ptr<ready_signal> ready) noexcept
        : scheduler_(schedules), ready_(std::move(ready)), socket_(socket) {}

    /// Relaxed: `ready_` orders it.
    bool awaits_input() const noexcept { return awaits_input_.load(std::memory_order_relaxed); }

    /// @pre `!awaits_input()`
    void await_input() noexcept {
        BOOST_ASSERT(!awaits_input());
        std::unique_lock lock(mutex_);
        awaits_input_.store(true, std::memory_order_relaxed);
        waiting_since_ = clock::now();
        if (!should_poll_) {
            sleep_locked(wait_type::wait_read);
            return;
        }
        if (!awaits_output_) {
            leave_context_locked();
        }
        polling_ = shared_from_this();
        lock.unlock();
        scheduler_.schedule(*this);
    }

    void await_output() noexcept {
        std::lock_guard const lock(mutex_);
        if (!std::exchange(awaits_output_, true)) {
            sleep_locked(wait_type::wait_write);
        }
    }

    /// The socket is not touched once this has returned.
    void close() noexcept {
        std::lock_guard const lock(mutex_);
        leave_context_locked();
        socket_ = -1;
    }

private:
    using clock = std::chrono::steady_clock;
    using watched =
        boost::asio::posix::basic_stream_descriptor<boost::asio::io_context::executor_type>;
    using wait_type = watched::wait_type;

    // A peer that is polling too answers within this.
    static constexpr std::chrono::microseconds quick_answer{50};
    // One that has to be woken first answers within this. The first poll after a sleep lasts as
    // long, or where waking is slow, neither side would ever find the other awake.
    static constexpr std::chrono::microseconds woken_answer{150};
    static constexpr unsigned most_sleeps_per_poll = 64;

    turn_result run_turn(time_slice&) noexcept override {
        std::unique_lock lock(mutex_);
        pollfd input{socket_, POLLIN, 0};
        bool const is_ready = ::poll(&input, 1, 0) > 0;
        auto const waited = clock::now() - waiting_since_;
        if (!is_ready && socket_ >= 0 && waited < (has_slept_ ? woken_answer : quick_answer)) {
            lock.unlock();
            std::this_thread::yield();  // The peer may be waiting for this processor.
            return turn_result::yielded;
        }

        std::shared_ptr<socket_watch> const kept = std::move(polling_);
        should_poll_ = is_ready;
        has_slept_ = !is_ready;
        // Each poll in vain doubles the time until the next one.
        if (!is_ready) {
            sleeps_per_poll_ = std::min(2 * sleeps_per_poll_ + 1, most_sleeps_per_poll);
            sleeps_left_ = sleeps_per_poll_;
        } else if (waited < quick_answer) {
            sleeps_per_poll_ = 0;
        }
        if (is_ready) {
            awaits_input_.store(false, std::memory_order_relaxed);
        } else if (socket_ >= 0) {
            sleep_locked(wait_type::wait_read);
        }
        lock.unlock();

        if (is_ready) {
            ready_->notify();
        }
        return turn_result::finished;
    }

    void sleep_locked(wait_type awaited) noexcept {
        try {
            if (!in_context_) {
                in_context_.emplace(scheduler_.context().get_executor(), socket_);
            }
            in_context_->async_wait(awaited, [self = shared_from_this(), awaited](auto const&) {
                self->on_ready(awaited);
            });
        } catch (std::exception const&) {
            // With no way to wait, the connection has to end, which the next read finds.
            ::shutdown(socket_, SHUT_RDWR);
            awaits_input_.store(polling_ != nullptr, std::memory_order_relaxed);
            ready_->notify();
        }
    }

    void on_ready(wait_type awaited) noexcept {
        {
            std::lock_guard const lock(mutex_);
            if (awaited == wait_type::wait_write) {
                awaits_output_ = false;
            } else {
                sleeps_left_ -= sleeps_left_ != 0 ? 1 : 0;
                should_poll_ = sleeps_left_ == 0 && clock::now() - waiting_since_ < woken_answer;
                awaits_input_.store(false, std::memory_order_relaxed);
            }
        }
        is_completing_io = true;
        ready_->notify();
        is_completing_io = false;
    }

    void leave_context_locked() noexcept {
        if (in_context_) {
            in_context_->release();
            in_context_.reset();
        }
    }

    scheduler& scheduler_;
    std::shared_ptr<ready_signal> const ready_;
    std::atomic<bool> awaits_input_{false};

    std::mutex mutex_;  // Guards all below.
    int socket_;
    std::optional<watched> in_context_;
    std::shared_ptr<socket_watch> polling_;  // Itself, while the scheduler has it.
    clock::time_point waiting_since_;
    unsigned sleeps_per_poll_ = 0;
    unsigned sleeps_left_ = 0;
    bool should_poll_ = false;
    bool has_slept_ = true;  // Since the last poll that found input.
    bool awaits_output_ = false;
};

}  // namespace isolates::detail
