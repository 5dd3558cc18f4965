#pragma once

#include <isolates/scheduler/config.hpp>

#include <atomic>
#include <cstdint>

namespace isolates::detail {

/// A figure that one thread at a time writes, and any may read. Relaxed throughout: it is read for
/// people or for advice, and publishes nothing.
class gauge {
public:
    std::uint64_t get() const noexcept { return value_.load(std::memory_order_relaxed); }
    void set(std::uint64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
    ISOLATES_INLINE void add(std::uint64_t amount) noexcept { set(get() + amount); }

private:
    std::atomic<std::uint64_t> value_{0};
};

}  // namespace isolates::detail
