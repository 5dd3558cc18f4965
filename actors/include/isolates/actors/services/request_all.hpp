#pragma once

#include <isolates/actors/async/detail/cancel.hpp>
#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/ports/detail/sender.hpp>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/system/result.hpp>

#include <iterator>
#include <memory>
#include <utility>
#include <vector>

namespace isolates {

namespace detail {

/// Collects the replies, each into a place of its own. The last one to let go of it reports.
template <class Reply>
class gathering {
public:
    using results = std::vector<boost::system::result<Reply>>;

    explicit gathering(std::size_t count) : gathered_(make_envelope<results>()) {
        gathered_->is_notice = true;
        content_of<results>(*gathered_).reserve(count);
        for (std::size_t i = 0; i < count; ++i) {
            content_of<results>(*gathered_)
                .emplace_back(boost::system::in_place_error, error::died);
        }
    }

    ~gathering() { caller.succeed(std::move(gathered_)); }

    class part final : public completion {
    public:
        part(std::shared_ptr<gathering> whole, std::size_t place) noexcept
            : whole_(std::move(whole)), place_(place) {}

        void call() override {
            completion_ptr const self(this);
            auto& own = content_of<results>(*whole_->gathered_)[place_];
            if (error) {
                own = boost::system::result<Reply>(boost::system::in_place_error, error);
            } else if constexpr (std::is_void_v<Reply>) {
                own.emplace();
            } else {
                own.emplace(std::move(content_of<Reply>(*result)));
            }
        }

    private:
        std::shared_ptr<gathering> whole_;
        std::size_t place_;
    };

    responder caller;

    // Shared with the caller's completion, whose end cancels the requests that are still out.
    std::shared_ptr<std::vector<boost::asio::cancellation_signal>> cancellations;

private:
    envelope_ptr gathered_;
};

/// `Start` begins one request.
template <class Reply, class Start>
struct gather_start {
    void operator()(completion_ptr waiting) {
        if (requests.empty()) {
            complete_soon(std::move(waiting));
            return;
        }
        auto const whole = std::make_shared<gathering<Reply>>(requests.size());
        whole->cancellations =
            std::make_shared<std::vector<boost::asio::cancellation_signal>>(requests.size());
        std::shared_ptr<void> cancel_rest(nullptr, [cancellations = whole->cancellations](void*) {
            for (boost::asio::cancellation_signal& each : *cancellations) {
                emit_cancellation(each);
            }
        });

        // The parts run where the caller's completion is destroyed: in this isolate, or in none.
        bool const is_inside = current_cell != nullptr && waiting->where == runs_in::initiator;
        bool const blocks_actor = waiting->blocks_actor;
        waiting->attachment = make_event([cancel_rest] {});
        whole->caller = open_reply(requests.front().target().owner().runtime(), std::move(waiting));

        for (std::size_t i = 0; i < requests.size(); ++i) {
            completion_ptr each(new typename gathering<Reply>::part(whole, i));
            each->slot = (*whole->cancellations)[i].slot();
            each->where = is_inside ? runs_in::initiator : runs_in::anywhere;
            each->blocks_actor = blocks_actor;
            requests[i](std::move(each));
        }
    }

    std::vector<Start> requests;
};

/// `options` are a `duration` or `request_options`.
template <class Ports, class Message, class Options, class Token>
auto request_all(Ports const& ports, Message&& message, Options const& options, Token&& token) {
    using argument = send_argument<Message>;
    auto const& asked = argument::content(message);
    using reply = typename std::remove_cvref_t<decltype(asked)>::reply_type;
    using unpack = result_of_envelope<typename gathering<reply>::results>;

    auto const prepare = [&](auto const& port) {
        if constexpr (argument::kind == mail_kind::urgent) {
            return message_factory::request(port, urgent(asked), options);
        } else {
            return message_factory::request(port, asked, options);
        }
    };
    gather_start<reply, decltype(prepare(*std::begin(ports)))> start;
    using result = decltype(async_operation<unpack>(std::move(start), std::forward<Token>(token)));
    require_safe_argument<result, without_urgent<Message>>();
    for (auto const& port : ports) {
        start.requests.push_back(prepare(port));
    }
    return async_operation<unpack>(std::move(start), std::forward<Token>(token));
}

}  // namespace detail

/// Sends a copy of a request to each of `ports`, a range of send ports or actor references, and
/// waits for them all at once, each for `timeout`.
///
/// Completes with `(error_code, std::vector<boost::system::result<reply_type>>)`, in the order of
/// the ports. Each request fails by itself; only cancellation fails the whole, and abandons the
/// rest.
template <class Ports, class Message, class Token = boost::asio::deferred_t>
[[nodiscard]] auto async_request_all(Ports const& ports, Message&& message, duration timeout,
                                     Token&& token = {}) {
    return detail::request_all(ports, std::forward<Message>(message), timeout,
                               std::forward<Token>(token));
}

/// The same with options, which apply to each of the requests.
template <class Ports, class Message, class Token = boost::asio::deferred_t>
[[nodiscard]] auto async_request_all(Ports const& ports, Message&& message,
                                     request_options const& options, Token&& token = {}) {
    return detail::request_all(ports, std::forward<Message>(message), options,
                               std::forward<Token>(token));
}

template <class Ports, class Message, class Token = boost::asio::deferred_t>
    requires(!detail::timeout_or_options<Token>)
[[nodiscard]] auto async_request_all(Ports const& ports, Message&& message, Token&& token = {}) {
    return async_request_all(ports, std::forward<Message>(message), default_request_timeout,
                             std::forward<Token>(token));
}

}  // namespace isolates
