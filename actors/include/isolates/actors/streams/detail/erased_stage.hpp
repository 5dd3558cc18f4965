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

        if (next_ != fetched_.size()) {
            hand_on(fetched_, next_, sink, current);
            bool const has_ended = next_ == fetched_.size() && afterwards_ == progress::ended;
            afterwards_ = afterwards_ == progress::waiting ? progress::more : afterwards_;
            return has_ended ? progress::ended : progress::more;
        }
        progress const made = std::exchange(afterwards_, progress::more);
        return made == progress::failed ? current.fail(std::exchange(error_, nullptr)) : made;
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
            return stage_.poll(most, appender<T>{items, most}, current);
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
