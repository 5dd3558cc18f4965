#pragma once

#include <isolates/scheduler/config.hpp>

#include <boost/assert.hpp>

#include <chrono>
#include <cstddef>
#include <vector>

namespace isolates::detail {

/// The items from `first` up to `last`. A worker advances `first` as it finishes them.
struct chunk {
    std::size_t size() const noexcept { return last - first; }

    std::size_t first = 0;
    std::size_t last = 0;
};

/// Divides a job's items into chunks that take about `target` each: long enough to hide the cost of
/// handing them out, and short enough to share the workers among jobs.
class chunk_plan {
public:
    explicit chunk_plan(std::size_t total) noexcept
        : untouched_{0, total}, total_(total), unclaimed_(total) {}

    bool has_unclaimed() const noexcept { return unclaimed_ != 0; }
    std::size_t unclaimed() const noexcept { return unclaimed_; }
    std::size_t total() const noexcept { return total_; }
    bool is_done() const noexcept { return done_ == total_; }
    std::size_t done() const noexcept { return done_; }

    /// Takes no more than one worker's share of what is left.
    /// @pre `has_unclaimed()`
    ISOLATES_COMPILED chunk claim(std::size_t workers) noexcept;

    /// Notes that `count` items took `time`, and takes back the `rest` of their chunk.
    ISOLATES_COMPILED void record(std::size_t count, std::chrono::nanoseconds time, chunk rest);

private:
    static constexpr std::chrono::nanoseconds target{200'000};
    static constexpr std::size_t growth = 4;

    chunk untouched_;
    std::vector<chunk> returned_;
    std::size_t total_;
    std::size_t unclaimed_;
    std::size_t done_ = 0;
    std::size_t chunk_size_ = 1;
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/compute/detail/chunks.ipp>
#endif
