// The state of a circuit breaker.
//
//   closed      Calls pass. Enough failures in a row open it.
//   open        Calls are refused. Once its time is up, the next call is the trial.
//   half open   The trial is under way, and other calls are refused. Its success closes the
//               circuit, and its failure opens it anew. If it has no result, the next call is the
//               trial.
//
// Each change begins a new epoch, and only the results of the present epoch's calls count.
#pragma once

#include <isolates/scheduler/time.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace isolates::detail::patterns {

/// Every member may be called from any thread.
class circuit {
public:
    using epoch = std::uint64_t;

    circuit(int failures, duration open_for) noexcept
        : most_failures_(failures), open_for_(open_for) {}

    /// Empty if the call is refused. Otherwise one of the three functions below must follow.
    std::optional<epoch> admit(time_point now) {
        std::lock_guard const lock(mutex_);
        if (state_ == state::open && now >= open_until_) {
            enter_locked(state::half_open);
        } else if (state_ != state::closed) {
            return std::nullopt;
        }
        return epoch_;
    }

    void on_success(epoch admitted) {
        std::lock_guard const lock(mutex_);
        if (admitted != epoch_) {
            return;
        }
        failures_ = 0;
        if (state_ == state::half_open) {
            enter_locked(state::closed);
        }
    }

    void on_failure(epoch admitted, time_point now) {
        std::lock_guard const lock(mutex_);
        if (admitted == epoch_ && (state_ == state::half_open || ++failures_ == most_failures_)) {
            open_until_ = open_for_.after(now);
            enter_locked(state::open);
        }
    }

    void on_abandoned(epoch admitted) noexcept {
        std::lock_guard const lock(mutex_);
        if (admitted == epoch_ && state_ == state::half_open) {
            enter_locked(state::open);
        }
    }

private:
    enum class state : std::uint8_t { closed, open, half_open };

    void enter_locked(state next) noexcept {
        state_ = next;
        ++epoch_;
    }

    int const most_failures_;
    duration const open_for_;

    std::mutex mutex_;  // Guards all below.
    state state_ = state::closed;
    epoch epoch_ = 0;
    int failures_ = 0;
    time_point open_until_;
};

/// One call's way through a circuit. A call that is destroyed without a result, as in a kill,
/// counts as abandoned.
class circuit_call {
public:
    explicit circuit_call(std::shared_ptr<circuit> through) noexcept
        : circuit_(std::move(through)) {}

    circuit_call(circuit_call&& other) noexcept
        : circuit_(std::move(other.circuit_)), admitted_(std::exchange(other.admitted_, {})) {}

    circuit_call& operator=(circuit_call&&) = delete;

    ~circuit_call() { abandon(); }

    bool try_begin(time_point now) {
        admitted_ = circuit_->admit(now);
        return admitted_.has_value();
    }

    // These do nothing unless the call has begun, and has not ended.

    void succeed() {
        if (auto const admitted = std::exchange(admitted_, {})) {
            circuit_->on_success(*admitted);
        }
    }

    void fail(time_point now) {
        if (auto const admitted = std::exchange(admitted_, {})) {
            circuit_->on_failure(*admitted, now);
        }
    }

    void abandon() noexcept {
        if (auto const admitted = std::exchange(admitted_, {})) {
            circuit_->on_abandoned(*admitted);
        }
    }

private:
    std::shared_ptr<circuit> circuit_;
    std::optional<circuit::epoch> admitted_;
};

}  // namespace isolates::detail::patterns
