// The home's side of protocol.hpp.
#pragma once

#include <isolates/actors/ports/footprint.hpp>
#include <isolates/actors/streams/detail/erased_stage.hpp>
#include <isolates/actors/streams/detail/operation.hpp>
#include <isolates/actors/streams/detail/protocol.hpp>

#include <iterator>
#include <memory>
#include <utility>

namespace isolates::streams::detail {

/// The end that answers a consumer's pulls.
template <class T>
class exporter {
public:
    using pulls = typename ticket<T>::reply_type;
    static constexpr bool consumes = true;

    explicit exporter(pulls first) : pulls_(std::make_shared<pulls>(std::move(first))) {}

    progress poll(closable<erased_stage<T>>& stage, turn& current) {
        progress const made = is_full() ? progress::more : fill(stage, current);

        // A batch leaves at the end of each turn at the latest, so no item waits for the next.
        bool const is_pausing = made == progress::waiting || current.is_spent();
        if (!pulls_->empty() && (is_full() || (is_pausing && !next_.items.empty()))) {
            send(current.woken);
            if (has_ended_) {
                return progress::ended;
            }
        }
        return is_full() || made == progress::waiting ? progress::waiting : progress::more;
    }

private:
    /// It also stops at `batch_bytes`.
    struct weighing_appender {
        bool operator()(T&& item) const {
            bytes += isolates::footprint(item);
            return append(std::move(item)) && bytes < batch_bytes;
        }

        bool take_whole(std::vector<T>& all) const noexcept {
            if (!append.items.empty()) {
                return false;
            }
            std::size_t sum = 0;
            for (auto const& each : all) {
                sum += isolates::footprint(each);
            }
            bool const is_taken = sum <= batch_bytes && append.take_whole(all);
            bytes = is_taken ? sum : 0;
            return is_taken;
        }

        appender<T> append;
        std::size_t& bytes;
    };

    bool is_full() const noexcept {
        return next_.items.size() == batch_size || bytes_ >= batch_bytes || next_.error ||
               has_ended_;
    }

    progress fill(closable<erased_stage<T>>& stage, turn& current) {
        progress const made =
            stage.poll(batch_size - next_.items.size(),
                       weighing_appender{{next_.items, batch_size}, bytes_}, current);
        has_ended_ = made == progress::ended;
        if (made == progress::failed) {
            next_.error = failure{current.take_error()};
        }
        return made;
    }

    void send(waker const& woken) {
        if (!has_ended_) {
            next_.next = make_ticket(woken);
        }
        request<pull<T>> oldest = std::move(pulls_->front());
        pulls_->erase(pulls_->begin());

        std::size_t const count = next_.items.size();
        oldest.reply(std::exchange(next_, {}));
        next_.items.reserve(has_ended_ ? 0 : count);
        bytes_ = 0;
    }

    request<ticket<T>> make_ticket(waker const& woken) const {
        auto on_answer = [weak = std::weak_ptr(pulls_), woken](error_code, pulls more) {
            if (auto const queue = weak.lock()) {
                std::move(more.begin(), more.end(), std::back_inserter(*queue));
                woken->wake();
            }
        };
        return make_request(ticket<T>{}, std::move(on_answer));
    }

    std::shared_ptr<pulls> pulls_;
    batch<T> next_;
    std::size_t bytes_ = 0;
    bool has_ended_ = false;
};

/// The request whose answer starts the export of `offered`.
template <class T>
request<ticket<T>> make_first_ticket(std::weak_ptr<cursor<erased_stage<T>>> offered) {
    auto on_answer = [offered](error_code, typename exporter<T>::pulls first) {
        // If the export can't begin or go on, the consumer's pulls are dropped, which it hears of.
        if (auto read = offered.lock(); read && !first.empty()) {
            start_operation{}([](std::exception_ptr const&) {}, std::move(read),
                              exporter<T>(std::move(first)));
        }
    };
    return make_request(ticket<T>{}, std::move(on_answer));
}

}  // namespace isolates::streams::detail
