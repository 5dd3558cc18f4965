// The consumer's side of protocol.hpp.
#pragma once

#include <isolates/actors/streams/detail/protocol.hpp>

#include <deque>
#include <memory>
#include <utility>

namespace isolates::streams::detail {

/// The source that reads a stream of another isolate.
template <class T>
class importer {
public:
    using item_type = T;

    explicit importer(offer<T> taken) {
        inbox_->held = std::move(taken.held);
        first_ = std::move(taken.first);
    }

    progress poll(std::size_t /*wanted*/, auto&& sink, turn& current) {
        inbox_->woken = current.woken;
        if (first_) {
            answer(first_, pulls_in_flight);
        }
        if (inbox_->batches.empty()) {
            return progress::waiting;
        }

        batch<T>& oldest = inbox_->batches.front();
        if (next_ != oldest.items.size()) {
            // The batch counts against the source's lead until the sink asks for more.
            hand_on(oldest.items, next_, sink, current);
            return progress::more;
        }
        if (oldest.error) {
            return current.fail(std::exchange(oldest.error, std::nullopt)->thrown);
        }
        if (!oldest.next) {
            return progress::ended;
        }

        if (inbox_->held) {
            answer(*oldest.next, 1);
        }
        inbox_->batches.pop_front();
        next_ = 0;
        return progress::more;
    }

private:
    struct inbox {
        void add(error_code error, batch<T> arrived) {
            if (!held) {
                return;
            }
            if (error) {
                // Only a source that is gone drops a pull.
                error =
                    error == error::dropped || error == error::handler_threw ? error::died : error;
                arrived.error =
                    failure{std::make_exception_ptr(boost::system::system_error(error))};
            }
            batches.push_back(std::move(arrived));
            if (!batches.back().next) {
                release_source();
            }
            woken->wake();
        }

        /// Any request of the source would keep its isolate alive.
        void release_source() {
            held = {};
            for (batch<T>& each : batches) {
                if (each.next) {
                    each.next.emplace();
                }
            }
        }

        request<lease> held;  // Empty once the last batch has come.
        std::deque<batch<T>> batches;
        waker woken;
    };

    void answer(request<ticket<T>>& asked, std::size_t count) {
        auto const on_batch = [weak = std::weak_ptr(inbox_)](error_code error, batch<T> arrived) {
            if (auto const own = weak.lock()) {
                own->add(error, std::move(arrived));
            }
        };
        typename ticket<T>::reply_type pulls;
        while (pulls.size() != count) {
            pulls.push_back(make_request(pull<T>{}, on_batch));
        }
        asked.reply(std::move(pulls));
    }

    std::shared_ptr<inbox> inbox_ = std::make_shared<inbox>();
    request<ticket<T>> first_;
    std::size_t next_ = 0;  // In the oldest batch.
};

}  // namespace isolates::streams::detail
