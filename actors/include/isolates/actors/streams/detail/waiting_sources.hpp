// The sources that wait for a port and for the clock.
#pragma once

#include <isolates/actors/ports/receive_port.hpp>
#include <isolates/actors/streams/detail/stage.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>
#include <variant>

namespace isolates::streams::detail {

template <class M>
using arriving = std::conditional_t<request_message<M>, request<M>, M>;

/// What `async_receive` gives.
template <class... Ms>
struct received {
    using type = std::variant<arriving<Ms>...>;
};

template <class M>
struct received<M> {
    using type = arriving<M>;
};

template <class... Ms>
class port_source {
public:
    using item_type = typename received<Ms...>::type;

    explicit port_source(receive_port<Ms...>& port) noexcept : port_(&port) {}

    progress poll(std::size_t /*wanted*/, auto&& sink, turn& current) {
        if (!receive_.has_begun()) {
            port_->async_receive(receive_.handler(current.woken));
        }
        auto arrived = receive_.take(current.woken);
        if (!arrived) {
            return progress::waiting;
        }
        if (arrived->error) {
            return progress::ended;
        }
        sink(std::move(arrived->result));
        return progress::more;
    }

private:
    receive_port<Ms...>* port_;
    pending_operation<item_type> receive_;
};

class periodic_source {
public:
    using item_type = std::uint64_t;

    explicit periodic_source(duration period) noexcept : period_(period) {}

    progress poll(std::size_t /*wanted*/, auto&& sink, turn& current) {
        time_point const present = now();
        due_ = due_.value_or(period_.after(present));
        if (present < *due_) {
            alarm_.set(*due_, current.woken);
            return progress::waiting;
        }

        bool const has_missed_one = period_.after(*due_) <= present;
        due_ = period_.after(has_missed_one ? present : *due_);
        sink(count_++);
        return progress::more;
    }

private:
    duration period_;
    std::optional<time_point> due_;
    std::uint64_t count_ = 0;
    alarm alarm_;
};

}  // namespace isolates::streams::detail
