#pragma once

#include <isolates/actors/async/executor.hpp>
#include <isolates/actors/core/error.hpp>
#include <isolates/actors/patterns/detail/subscription_table.hpp>
#include <isolates/actors/patterns/detail/topic_bridge.hpp>
#include <isolates/actors/ports/send_port.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <boost/asio/append.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/post.hpp>

#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace isolates {

/// What became of one publication. In a cluster, another member counts as one subscriber.
template <class M>
struct publish_result {
    std::size_t sent = 0;    ///< How many subscribers it was sent to.
    std::size_t missed = 0;  ///< How many were full or cut off. Each made a dead letter.

    /// The ports that were subscribed here and have missed it. They stay subscribed.
    std::vector<send_port<M>> missed_by{};
};

/// Publish and subscribe, for messages of type `M`.
///
/// A topic is a case-sensitive list of tokens with dots between them, as a subject is in NATS:
/// `alarms.kitchen.smoke`. It has at most 1,024 bytes, and no empty token, white space or control
/// character. In a pattern, the token `*` matches any one token, and a last token `>` matches one
/// or more. Inside a longer token they are plain characters. A bad topic or pattern throws
/// `usage_error`.
///
/// It is a sendable handle, and any thread may use it. Copies share their subscriptions, which keep
/// the subscribers' actors alive. So an actor that subscribes itself and holds a copy lives until
/// it unsubscribes or is stopped.
template <class M>
class topics {
    using table = detail::patterns::subscription_table<M>;
    using bridge = detail::patterns::topic_bridge<M>;

public:
    using port_type = send_port<M>;

    /// New topics, without a subscriber.
    topics() : table_(std::make_shared<table>()) {}

    /// For `cluster::topics`.
    topics(std::shared_ptr<table> subscriptions, std::shared_ptr<bridge> to_others) noexcept
        : table_(std::move(subscriptions)), bridge_(std::move(to_others)) {}

    friend bool operator==(topics const&, topics const&) = default;

    /// Has `port` sent each message that is published to a matching topic after this returns: one
    /// copy, however many of its patterns match. That lasts through an actor's restarts, until the
    /// port closes. Returns false if it has that pattern already, or is closed.
    bool subscribe(std::string_view pattern, port_type const& port) const {
        if (!port) {
            throw usage_error("topics::subscribe was given an empty port");
        }
        return subscriptions().subscribe(pattern, port);
    }

    /// Returns whether `port` had that very pattern. Earlier publications may still arrive.
    bool unsubscribe(std::string_view pattern, port_type const& port) const {
        return subscriptions().unsubscribe(pattern, port);
    }

    /// The same for all its patterns.
    bool unsubscribe(port_type const& port) const { return subscriptions().unsubscribe(port); }

    /// Sends each subscriber of `topic` a copy, and never waits. For a large message, make `M` an
    /// `immutable`. One publisher's messages reach each subscriber in order, across all topics.
    ///
    /// A subscriber that is full misses the message, which becomes a dead letter with the reason
    /// `full`. One that is closed or stopping is forgotten.
    publish_result<M> publish(std::string_view topic, M message) const {
        static_assert(std::is_copy_constructible_v<M>,
                      "isolates: each subscriber gets a copy, and this message can't be copied; "
                      "publish an iso::immutable of it");
        table& local = subscriptions();
        publish_result<M> result;
        if (bridge_) {
            auto const [sent, missed] = bridge_->forward(topic, message);
            result = {sent, missed};
        }
        result.sent += local.publish(
            topic,
            [&](auto const& send, bool is_last) {
                return is_last ? send(std::move(message)) : send(std::as_const(message));
            },
            [&](port_type const& port) {
                ++result.missed;
                result.missed_by.push_back(port);
            });
        return result;
    }

    /// In a cluster, waits until this node and the members that it can hear know of each other's
    /// subscriptions. Completes with `(error_code)`, as a request does.
    ///
    /// Other topics have nothing to wait for. They complete at once, and need a current isolate.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_flush(Token&& token = {}) const {
        using boost::system::error_code;
        using detail::patterns::topic_flush;
        auto const start = []<class Handler>(Handler&& handler,
                                             send_port<topic_flush> const& port) {
            if (port) {
                port.async_request(topic_flush{}, std::forward<Handler>(handler));
            } else {
                boost::asio::post(
                    this_isolate::executor(),
                    boost::asio::append(std::forward<Handler>(handler), error_code()));
            }
        };
        return boost::asio::async_initiate<Token, void(error_code)>(
            start, token, bridge_ ? bridge_->flush_port() : send_port<topic_flush>());
    }

private:
    table& subscriptions() const {
        if (!table_) [[unlikely]] {
            throw usage_error("a topics handle was used after it had been moved from");
        }
        return *table_;
    }

    std::shared_ptr<table> table_;
    std::shared_ptr<bridge> bridge_;  // Null outside a cluster.
};

template <class M>
struct is_sendable<topics<M>> : std::true_type {};

}  // namespace isolates
