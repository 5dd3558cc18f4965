// The sources that are made of other streams.
#pragma once

#include <isolates/actors/streams/detail/erased_stage.hpp>

#include <utility>
#include <vector>

namespace isolates::streams::detail {

template <class T>
using inputs = std::vector<closable<erased_stage<T>>>;

template <class T>
class concat_source {
public:
    using item_type = T;

    explicit concat_source(inputs<T> all) noexcept : inputs_(std::move(all)) {}

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        if (next_ == inputs_.size()) {
            return progress::ended;
        }
        progress const made = inputs_[next_].poll(wanted, sink, current);
        if (made != progress::ended) {
            return made;
        }
        return ++next_ == inputs_.size() ? progress::ended : progress::more;
    }

private:
    inputs<T> inputs_;
    std::size_t next_ = 0;
};

/// Polls its inputs in rotation, and goes on where it left off, so that none starves another.
template <class T>
class merge_source {
public:
    using item_type = T;

    explicit merge_source(inputs<T> all) noexcept : inputs_(std::move(all)) {}

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        progress overall = progress::ended;
        for (std::size_t left = inputs_.size(); left != 0; --left) {
            auto& input = inputs_[std::exchange(next_, (next_ + 1) % inputs_.size())];
            bool is_full = false;
            progress const made = poll_noting_full(input, wanted, sink, current, is_full);

            if (made == progress::failed || made == progress::more) {
                return made;
            }
            if (is_full) {
                return progress::more;
            }
            overall = made == progress::waiting ? made : overall;
        }
        return overall;
    }

private:
    inputs<T> inputs_;
    std::size_t next_ = 0;
};

}  // namespace isolates::streams::detail
