#pragma once

#include <algorithm>
#include <isolates/actors/compute/detail/chunks.hpp>

namespace isolates::detail {

chunk chunk_plan::claim(std::size_t workers) noexcept {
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

void chunk_plan::record(std::size_t count, std::chrono::nanoseconds time, chunk rest) {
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

}  // namespace isolates::detail
