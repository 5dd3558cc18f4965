#pragma once

#include <isolates/scheduler/pool/detail/alarm_clock.hpp>
#include <isolates/scheduler/pool/detail/pool_threads.hpp>
#include <isolates/scheduler/pool/detail/worker_group.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>

namespace isolates::detail {

/// Adds threads for the monitor, and retires those that a whole second did not
/// need. After `start`, and until the clock is closed, only the monitor thread changes anything
/// here.
class pool_size final : public alarm {
public:
    pool_size(alarm_clock& clock, worker_group& group, std::size_t usual, std::size_t most) noexcept
        : clock_(clock), group_(group), usual_(usual), most_(most), size_(usual) {}

    /// Runs `context` on threads of our own. Without this call the size never changes.
    void start(boost::asio::io_context& context, thread_hooks hooks) {
        threads_.emplace(context, std::move(hooks));
        for (std::size_t i = 0; i < usual_; ++i) {
            threads_->add();
        }
    }

    void stop() noexcept { threads_.reset(); }

    // Relaxed: a figure for people to read.
    std::size_t get() const noexcept { return size_.load(std::memory_order_relaxed); }

    /// Whether it may grow, and has fewer than the usual threads if `lost` don't count.
    bool lacks_threads(std::size_t lost) const noexcept {
        return threads_ && get() < std::min(usual_ + lost, most_);
    }

    void note_stuck(std::size_t stuck) noexcept { needed_ = std::max(needed_, usual_ + stuck); }

    ISOLATES_COLD void grow() noexcept {
        try {
            group_.set_limit(get() + 1);
            threads_->add();
            resize(get() + 1);
            review_later();
        } catch (...) {
            resize(get());  // The system has no thread to give. The next sample asks again.
        }
    }

    ISOLATES_COLD void ring() noexcept override {
        bool const all_joined = threads_->join_retired();
        std::size_t const target = std::max(usual_, std::exchange(needed_, 0));
        bool const settled = all_joined && get() == usual_;
        try {
            while (get() > target) {
                threads_->retire_one();
                resize(get() - 1);
            }
        } catch (...) {  // The next review tries again.
        }
        reviewing_ = false;
        if (!settled) {
            review_later();
        }
    }

private:
    // Handlers that block now and then should not start and end a thread each time.
    static constexpr std::chrono::seconds review_interval{1};

    void resize(std::size_t size) {
        group_.set_limit(size);
        size_.store(size, std::memory_order_relaxed);
    }

    void review_later() noexcept {
        if (!std::exchange(reviewing_, true)) {
            clock_.arm(*this, time_point::clock::now() + review_interval);
        }
    }

    alarm_clock& clock_;
    worker_group& group_;
    std::size_t const usual_;
    std::size_t const most_;
    std::atomic<std::size_t> size_;
    std::size_t needed_ = 0;  // The most threads that were needed since the last review.
    bool reviewing_ = false;
    std::optional<pool_threads> threads_;
};

}  // namespace isolates::detail
