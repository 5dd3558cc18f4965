// The steps that work ahead of their consumer.
#pragma once

#include <isolates/actors/streams/detail/job.hpp>
#include <isolates/actors/streams/detail/operation.hpp>

#include <deque>
#include <memory>
#include <utility>

namespace isolates::streams::detail {

/// Reads its upstream by an operation of its own, which goes on while this is not polled.
template <class Upstream>
class buffer_stage {
public:
    using item_type = item_of<Upstream>;

    buffer_stage(closable<Upstream> upstream, std::size_t size) : upstream_(std::move(upstream)) {
        queue_->size = size;
    }

    progress poll(std::size_t /*wanted*/, auto&& sink, turn& current) {
        if (!std::exchange(queue_->consumer, current.woken)) {
            auto on_end = [shared = queue_](std::exception_ptr const& error) {
                shared->error = error;
                shared->has_ended = true;
                shared->consumer->wake();
            };
            start_operation{}(std::move(on_end), upstream_.get(), filler{queue_});
        }

        auto& items = queue_->items;
        if (items.empty() && !queue_->error) {
            return queue_->has_ended ? progress::ended : progress::waiting;
        }
        upstream_.get()->woken->wake();
        if (items.empty()) {
            return current.fail(std::exchange(queue_->error, nullptr));
        }

        std::size_t taken = 0;
        hand_on(items, taken, sink, current);
        for (; taken != 0; --taken) {
            items.pop_front();
        }
        return progress::more;
    }

private:
    struct queue {
        std::size_t size = 0;
        std::deque<item_type> items;
        std::exception_ptr error;  // It follows the items, and nothing is read until it is taken.
        bool has_ended = false;
        waker consumer;
    };

    struct filler {
        static constexpr bool consumes = true;

        progress poll(closable<Upstream>& stage, turn& current) const {
            auto& items = filled->items;
            if (filled->error || items.size() == filled->size) {
                return progress::waiting;
            }
            auto const append = [&](item_type&& item) {
                items.push_back(std::move(item));
                return items.size() != filled->size;
            };
            progress const made = poll_guarded(stage, filled->size - items.size(), append, current);
            filled->error = current.take_error();
            if (filled->error || !items.empty()) {
                filled->consumer->wake();
            }
            return made == progress::failed ? progress::waiting : made;
        }

        std::shared_ptr<queue> filled;
    };

    std::shared_ptr<queue> queue_ = std::make_shared<queue>();
    cursor_owner<Upstream> upstream_;
};

template <class Upstream, class Function>
class concurrent_map_stage {
public:
    using item_type = typename std::invoke_result_t<Function&, item_of<Upstream>>::value_type;

    concurrent_map_stage(Upstream upstream, std::size_t most, Function function)
        : upstream_(std::move(upstream)),
          most_(most),
          function_(std::make_shared<Function>(std::move(function))) {}

    progress poll(std::size_t /*wanted*/, auto&& sink, turn& current) {
        progress const made = jobs_->size() < most_ ? start_jobs(current) : progress::waiting;
        if (jobs_->empty()) {
            return made;
        }
        if (!jobs_->front().is_done(current.woken)) {
            return made == progress::more ? made : progress::waiting;
        }

        job<item_type> oldest = std::move(jobs_->front());
        jobs_->pop_front();
        if (oldest.error()) {
            return current.fail(oldest.error());
        }
        hand_on(oldest.result(), sink);
        return progress::more;
    }

private:
    /// An error of the upstream queues as a job does, and so keeps its place.
    progress start_jobs(turn& current) {
        auto const start = [&](item_of<Upstream>&& item) {
            jobs_->emplace_back(function_, std::move(item), current.woken);
            return jobs_->size() < most_;
        };
        progress const made = poll_guarded(upstream_, most_ - jobs_->size(), start, current);
        if (made != progress::failed) {
            return made;
        }
        jobs_->emplace_back(current.take_error());
        return progress::more;
    }

    using jobs = std::deque<job<item_type>>;

    Upstream upstream_;
    std::size_t most_;
    std::shared_ptr<Function> function_;
    std::unique_ptr<jobs> jobs_ = std::make_unique<jobs>();  // A deque claims to be copyable.
};

}  // namespace isolates::streams::detail
