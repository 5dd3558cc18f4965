// A stream is a chain of stages: a source, and steps that each own the stage before them.
//
// A stage does nothing until it is polled. It is a movable class with an `item_type`, and with
//
//     progress poll(std::size_t wanted, auto&& sink, turn& current);
//
// `poll` never blocks. It calls `sink(item_type&&)` with each item that it has ready, until that
// returns false or the turn's effort is spent. A step wraps the sink that it is given in its own,
// so the compiler makes one loop of a whole chain, and an item passes all of it before the next
// starts.
//
// - `wanted`, at least one, is how many items the sink is likely to take. It limits what a stage
//   fetches ahead; only the sink's result limits what it is given.
// - A sink does not throw, since no stage could tell that from an error of its own. Once it has
//   returned false, `poll` returns `more` or `ended`.
// - An error takes the place of an item, as in Dart: the stage may be polled again afterwards.
// - Destroying a stage cancels all that it has begun.
#pragma once

#include <isolates/actors/streams/detail/waker.hpp>

#include <boost/system/system_error.hpp>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

namespace isolates::streams::detail {

/// The most items that move at once, between two stages that are not fused or between two isolates.
inline constexpr std::size_t batch_size = 256;

enum class progress {
    more,     ///< Poll again.
    waiting,  ///< The turn's waker will be woken when that is worthwhile.
    failed,   ///< The turn has the error.
    ended,
};

/// What the stages share while one event polls them.
class turn {
public:
    turn(waker const& poller, std::size_t effort) noexcept : woken(poller), effort_(effort) {}

    /// How many more items the sources may give before other events get to run. Never zero.
    std::size_t allowance() const noexcept { return is_spent() ? 1 : effort_ - spent_; }

    void spend(std::size_t items) noexcept { spent_ += items; }
    std::size_t spent() const noexcept { return spent_; }
    bool is_spent() const noexcept { return spent_ >= effort_; }

    progress fail(std::exception_ptr error) noexcept {
        error_ = std::move(error);
        return progress::failed;
    }

    progress fail(error_code error) {
        return fail(std::make_exception_ptr(boost::system::system_error(error)));
    }

    std::exception_ptr take_error() noexcept { return std::exchange(error_, nullptr); }

    waker const& woken;

private:
    std::size_t effort_;
    std::size_t spent_ = 0;
    std::exception_ptr error_;
};

template <class Stage>
using item_of = typename Stage::item_type;

/// A stage that is destroyed as soon as it has ended or is closed, and may still be polled.
template <class Stage>
class closable {
public:
    using item_type = item_of<Stage>;

    closable() = default;
    explicit closable(Stage stage) : stage_(std::move(stage)) {}

    /// From now on it gives `error`, if there is one, and then the end.
    void close(std::exception_ptr error = nullptr) noexcept {
        stage_.reset();
        error_ = std::move(error);
    }

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        if (!stage_) {
            return error_ ? current.fail(std::exchange(error_, nullptr)) : progress::ended;
        }
        progress const made = stage_->poll(wanted, sink, current);
        if (made == progress::ended) {
            close();
        }
        return made;
    }

private:
    std::optional<Stage> stage_;
    std::exception_ptr error_;
};

/// Polls `stage` with a sink that may throw, which counts as the stage's error.
template <class Stage>
progress poll_guarded(Stage& stage, std::size_t wanted, auto&& sink, turn& current) {
    std::exception_ptr thrown;
    auto const guarded = [&](item_of<Stage>&& item) {
        try {
            return sink(std::move(item));
        } catch (...) {
            thrown = std::current_exception();
            return false;
        }
    };
    progress const made = stage.poll(wanted, guarded, current);
    return thrown ? current.fail(std::move(thrown)) : made;
}

/// Polls `stage`, and sets `is_full` if `sink` asks for no more.
template <class Stage>
progress poll_noting_full(Stage& stage, std::size_t wanted, auto&& sink, turn& current,
                          bool& is_full) {
    auto const noting = [&](item_of<Stage>&& item) {
        is_full = !sink(std::move(item));
        return !is_full;
    };
    return stage.poll(wanted, noting, current);
}

/// Gives `sink` the items from `next` on, as far as the sink and the turn let it. A sink
/// that collects items may have a `take_whole`, which leaves `items` empty if it returns true.
template <class Items>
void hand_on(Items& items, std::size_t& next, auto&& sink, turn& current) {
    if constexpr (requires { sink.take_whole(items); }) {
        if (std::size_t const count = items.size(); next == 0 && sink.take_whole(items)) {
            current.spend(count);
            return;
        }
    }

    std::size_t const last = std::min(items.size(), next + current.allowance());
    std::size_t position = next;
    for (bool goes_on = true; goes_on && position != last;) {
        // The cast does nothing, but for the proxies of `vector<bool>`.
        goes_on = sink(static_cast<typename Items::value_type&&>(items[position++]));
    }
    current.spend(position - std::exchange(next, position));
}

/// A sink that adds to `items` until they are `most`.
template <class T>
struct appender {
    bool operator()(T&& item) const {
        items.push_back(std::move(item));
        return items.size() != most;
    }

    bool take_whole(std::vector<T>& all) const noexcept {
        bool const fits = items.empty() && all.size() <= most;
        if (fits) {
            items.swap(all);
        }
        return fits;
    }

    std::vector<T>& items;
    std::size_t most;
};

/// Empties `held`, and gives its item to `sink`.
template <class T>
bool hand_on(std::optional<T>& held, auto&& sink) {
    T item = std::move(held.value());
    held.reset();
    return sink(std::move(item));
}

}  // namespace isolates::streams::detail
