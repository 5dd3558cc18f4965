#pragma once

#include <isolates/actors/streams/detail/stage.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>

namespace isolates::streams::detail {

/// The item at `position`: moved out of a container, but copied out of what a view refers to.
template <class Range>
std::ranges::range_value_t<Range> item_at(std::ranges::iterator_t<Range> const& position) {
    if constexpr (std::ranges::view<Range>) {
        return *position;
    } else {
        return std::ranges::iter_move(position);
    }
}

/// It allocates nothing, which matters to a `flat_map` with one of these for each item.
template <class Range>
class indexed_source {
public:
    using item_type = std::ranges::range_value_t<Range>;

    explicit indexed_source(Range range) : range_(std::move(range)) {}

    progress poll(std::size_t /*wanted*/, auto&& sink, turn& current) {
        auto const size = static_cast<std::size_t>(std::ranges::size(range_));
        std::size_t const last = std::min(size, next_ + current.allowance());
        std::size_t index = next_;
        auto position =
            std::ranges::begin(range_) + static_cast<std::ranges::range_difference_t<Range>>(index);

        progress made = progress::more;
        try {
            for (bool goes_on = true; goes_on && index != last; ++position) {
                ++index;
                goes_on = sink(item_at<Range>(position));
            }
            made = index == size ? progress::ended : progress::more;
        } catch (...) {
            made = current.fail(std::current_exception());
        }
        current.spend(index - std::exchange(next_, index));
        return made;
    }

private:
    Range range_;
    std::size_t next_ = 0;
};

/// It advances its iterator only when the next item is asked for.
template <class Range>
class iterated_source {
public:
    using item_type = std::ranges::range_value_t<Range>;

    explicit iterated_source(Range range) : range_(std::make_unique<Range>(std::move(range))) {}

    progress poll(std::size_t /*wanted*/, auto&& sink, turn& current) {
        try {
            for (bool goes_on = true; goes_on; goes_on = goes_on && !current.is_spent()) {
                if (!advance()) {
                    return progress::ended;
                }
                current.spend(1);
                goes_on = sink(item_at<Range>(position_.value()));
            }
        } catch (...) {
            return current.fail(std::current_exception());
        }
        return progress::more;
    }

private:
    /// Returns whether there is an item. An iterator that has thrown has none.
    bool advance() {
        if (std::exchange(is_broken_, true)) {
            return false;
        }
        if (position_) {
            ++*position_;
        } else {
            position_.emplace(std::ranges::begin(*range_));
        }
        is_broken_ = false;
        return *position_ != std::ranges::end(*range_);
    }

    std::unique_ptr<Range> range_;  // The iterator may point into it.
    std::optional<std::ranges::iterator_t<Range>> position_;
    bool is_broken_ = false;
};

template <class Range>
using range_source =
    std::conditional_t<std::ranges::random_access_range<Range> && std::ranges::sized_range<Range>,
                       indexed_source<Range>, iterated_source<Range>>;

}  // namespace isolates::streams::detail
