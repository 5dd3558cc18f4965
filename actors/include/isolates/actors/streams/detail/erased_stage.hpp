#pragma once

#include <isolates/actors/streams/detail/stage.hpp>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace isolates::streams::detail {

/// Any stage with items of type `T`. It makes one virtual call for each batch.
template <class T>
class erased_stage {
public:
    using item_type = T;

    template <class Stage>
    erased_stage(std::in_place_t, Stage stage)
        : source_(std::make_unique<source_of<Stage>>(std::move(stage))) {}

    progress poll(std::size_t wanted, auto&& sink, turn& current) {
        if (next_ == fetched_.size() && afterwards_ == progress::more) {
            fetch(std::min(wanted, batch_size), current);
        }

        bool is_full = false;
        auto const noting = [&](T&& item) {
            is_full = !sink(std::move(item));
            return !is_full;
        };
        hand_on(fetched_, next_, noting, current);

        if (next_ != fetched_.size() || (is_full && afterwards_ == progress::failed)) {
            return progress::more;
        }
        progress const made = std::exchange(afterwards_, progress::more);
        if (made == progress::failed) {
            return current.fail(std::exchange(error_, nullptr));
        }
        return made == progress::waiting && !fetched_.empty() ? progress::more : made;
    }

private:
    class source {
    public:
        virtual ~source() = default;
        virtual progress fill(std::vector<T>& items, std::size_t most, turn& current) = 0;
    };

    template <class Stage>
    class source_of final : public source {
    public:
        explicit source_of(Stage stage) : stage_(std::move(stage)) {}

        progress fill(std::vector<T>& items, std::size_t most, turn& current) override {
            auto const append = [&items, &most](T&& item) {
                items.push_back(std::move(item));
                return --most != 0;
            };
            return poll_guarded(stage_, most, append, current);
        }

    private:
        Stage stage_;
    };

    void fetch(std::size_t most, turn& current) {
        fetched_.clear();
        next_ = 0;

        // What is fetched is charged when it is handed on, so here only what was left out.
        turn fetching(current.woken, current.allowance());
        afterwards_ = source_->fill(fetched_, most, fetching);
        error_ = fetching.take_error();
        current.spend(fetching.spent() - std::min(fetching.spent(), fetched_.size()));
    }

    std::unique_ptr<source> source_;
    std::vector<T> fetched_;
    std::size_t next_ = 0;
    progress afterwards_ = progress::more;  // What follows `fetched_`.
    std::exception_ptr error_;
};

}  // namespace isolates::streams::detail
