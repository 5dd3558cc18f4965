// The steps that look at the clock.
#pragma once

#include <isolates/actors/streams/detail/stage.hpp>

#include <deque>
#include <optional>
#include <utility>
#include <vector>

namespace isolates::streams::detail {

/// For a step that holds items back. They must leave ahead of an end or an error that follows them.
class hold {
public:
    /// Passes on an error that has waited for the held items, or else calls `poll_upstream()`.
    progress resume(auto&& poll_upstream, turn& current) {
        return error_ ? current.fail(std::exchange(error_, nullptr)) : poll_upstream();
    }

    void release_at(time_point due) noexcept { due_ = due; }

    bool is_due() const { return due_ != time_point::max() && now() >= due_; }

    /// Call it while items are held, with what the upstream has `made`. It calls `release()` if
    /// they are to leave, and returns the step's own progress.
    progress settle(progress made, auto&& release, turn& current) {
        if (made == progress::ended || made == progress::failed || is_due()) {
            error_ = current.take_error();
            release();
            return made == progress::ended ? made : progress::more;
        }
        if (made == progress::waiting) {
            alarm_.set(due_, current.woken);
        }
        return made;
    }

private:
    time_point due_;
    std::exception_ptr error_;
    alarm alarm_;
};

template <class Upstream>
struct batch_stage {
    using item_type = std::vector<item_of<Upstream>>;

    progress poll(std::size_t /*wanted*/, auto&& sink, turn& current) {
        auto const release = [&] { return sink(std::exchange(items, {})); };
        auto const collect = [&](item_of<Upstream>&& item) {
            if (items.empty()) {
                held.release_at(within == duration::max() ? time_point::max()
                                                          : within.after(now()));
            }
            items.push_back(std::move(item));
            return items.size() != size || release();
        };
        progress const made = held.resume(
            [&] { return poll_guarded(upstream, size - items.size(), collect, current); }, current);
        return items.empty() ? made : held.settle(made, release, current);
    }

    Upstream upstream;
    std::size_t size;
    duration within;
    item_type items{};
    hold held{};
};

template <class Upstream>
struct debounce_stage {
    using item_type = item_of<Upstream>;

    progress poll(std::size_t /*wanted*/, auto&& sink, turn& current) {
        auto const release = [&] { hand_on(latest, sink); };
        if (latest && held.is_due()) {
            release();
            return progress::more;
        }

        bool has_new_item = false;
        auto const replace = [&](item_type&& item) {
            latest.emplace(std::move(item));
            has_new_item = true;
            return true;
        };
        progress const made = held.resume(
            [&] { return poll_guarded(upstream, batch_size, replace, current); }, current);
        if (has_new_item) {
            held.release_at(silence.after(now()));
        }
        return latest ? held.settle(made, release, current) : made;
    }

    Upstream upstream;
    duration silence;
    std::optional<item_type> latest{};
    hold held{};
};

template <class Upstream>
class throttle_stage {
public:
    using item_type = item_of<Upstream>;

    throttle_stage(Upstream upstream, std::size_t most, duration per)
        : upstream_(std::move(upstream)), per_(per), free_(most) {}

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        for (auto const present = now(); !used_.empty() && used_.front().until <= present;) {
            free_ += used_.front().count;
            used_.pop_front();
        }
        if (early_ && free_ == 0) {
            alarm_.set(used_.front().until, current.woken);
            return progress::waiting;
        }

        std::size_t const free_before = free_;
        auto const pass = [&](item_type&& item) {
            if (free_ == 0) {
                early_.emplace(std::move(item));
                return false;
            }
            --free_;
            return sink(std::move(item));
        };
        progress made = progress::more;
        if (early_) {
            hand_on(early_, pass);
        } else {
            made = upstream_.poll(std::clamp<std::size_t>(free_, 1, wanted), pass, current);
        }

        if (free_ != free_before) {
            used_.push_back({per_.after(now()), free_before - free_});
        }
        return early_ ? progress::more : made;
    }

private:
    /// Items that count against the limit until a time.
    struct use {
        time_point until;
        std::size_t count;
    };

    Upstream upstream_;
    duration per_;
    std::size_t free_;
    std::deque<use> used_;
    std::optional<item_type> early_;  // Taking it shows that the stream has not ended.
    alarm alarm_;
};

template <class Upstream>
struct timeout_stage {
    using item_type = item_of<Upstream>;

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        bool has_item = false;
        auto const note = [&](item_type&& item) {
            has_item = true;
            return sink(std::move(item));
        };
        progress const made = upstream.poll(wanted, note, current);
        if (has_item || made == progress::failed || made == progress::ended) {
            due.reset();
            return made == progress::waiting ? progress::more : made;
        }

        time_point const present = now();
        due = due.value_or(limit.after(present));
        if (present >= *due && made == progress::waiting) {
            due = time_point::max();  // One error for each gap, as in Dart.
            return current.fail(error::timed_out);
        }
        wake_up.set(*due, current.woken);
        return made;
    }

    Upstream upstream;
    duration limit;
    std::optional<time_point> due{};
    alarm wake_up{};
};

}  // namespace isolates::streams::detail
