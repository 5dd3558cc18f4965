#pragma once

#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/entities/entity_store.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace isolates::detail::hosting {

/// No `duration` can overflow a `stored::time` that is near the present.
inline stored::time later(stored::time start, duration length) noexcept {
    return start + std::chrono::ceil<std::chrono::microseconds>(
                       std::min(length.as_ticks(), duration::ticks::max() / 2));
}

/// How long to wait after that many failures in a row: 100 ms, and twice as long each time, up to
/// about a minute.
inline duration back_off(unsigned failures) noexcept {
    constexpr unsigned most_doublings = 9;
    return std::chrono::milliseconds(100) * (1U << std::min(failures - 1, most_doublings));
}

/// The store's time, as an offset from the runtime's. It lags by the time that an answer takes, so
/// no reminder is early. Used inside isolates.
///
/// Relaxed: an entity reads it only after a load, whose answer has come from the isolate that sets
/// it.
class store_clock {
public:
    bool is_set() const noexcept { return is_set_; }

    void set(stored::time read) {
        offset_.store((read.time_since_epoch() - elapsed()).count(), std::memory_order_relaxed);
        is_set_ = true;
    }

    stored::time now() const {
        return stored::time(elapsed() +
                            std::chrono::microseconds(offset_.load(std::memory_order_relaxed)));
    }

private:
    static std::chrono::microseconds elapsed() {
        return std::chrono::floor<std::chrono::microseconds>(isolates::now().time_since_epoch());
    }

    std::atomic<std::int64_t> offset_{0};
    bool is_set_ = false;  // The driver's own.
};

}  // namespace isolates::detail::hosting
