#pragma once

#include <boost/assert.hpp>

#include <algorithm>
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
    chunk claim(std::size_t workers) noexcept {
        BOOST_ASSERT(has_unclaimed());
        std::size_t const most = std::min(chunk_size_, (unclaimed_ - 1) / workers + 1);
        chunk& source = returned_.empty() ? untouched_ : returned_.back();
        chunk const claimed{source.first, source.first + std::min(most, source.size())};
        source.first = claimed.last;
        unclaimed_ -= claimed.size();
        if (!returned_.empty() && source.size() == 0) {
            returned_.pop_back();
        }
        return claimed;
    }

    /// Notes that `count` items took `time`, and takes back the `rest` of their chunk.
    void record(std::size_t count, std::chrono::nanoseconds time, chunk rest) {
        if (rest.size() != 0) {
            returned_.push_back(rest);
        }
        unclaimed_ += rest.size();
        done_ += count;

        // A chunk that was cut short has met slower items than its average shows.
        auto const fitting = count * static_cast<std::size_t>(target.count()) /
                             static_cast<std::size_t>(time.count() + 1);
        bool const was_too_long = rest.size() != 0 && time > target;
        chunk_size_ =
            was_too_long ? 1 : std::max<std::size_t>(1, std::min(fitting, growth * chunk_size_));
    }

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
