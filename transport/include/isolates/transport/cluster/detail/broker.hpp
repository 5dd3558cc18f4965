#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>

#include <boost/system/error_code.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace isolates::detail {

/// What a broker tells. The calls come one at a time, outside any isolate, and must not wait.
class broker_listener {
public:
    /// The client is connected and has subscribed. No message may be larger than `largest_message`.
    /// If that changes, this is called again.
    virtual void on_online(std::size_t largest_message) noexcept = 0;

    /// The connection is lost, or no server would give one. The client goes on trying.
    virtual void on_offline(boost::system::error_code const& why,
                            std::string const& details) noexcept = 0;

    virtual void on_message(byte_span message) noexcept = 0;

    /// The last call, after `broker::close`.
    virtual void on_closed() noexcept = 0;

protected:
    ~broker_listener() = default;
};

/// One client of a message broker: NATS, or a simulation's. A message arrives at most once, in
/// order with the others from the same client to the same subject, and also at its own sender.
///
/// Every member may be called from any thread, and only `join` ever waits.
class broker {
public:
    virtual ~broker() = default;

    /// Connects, again and again, and subscribes to `subjects`. Of messages that have come
    /// together, those for an earlier subject may be told first.
    virtual void start(broker_listener& listener, std::vector<std::string> subjects) = 0;

    /// While there is no connection, the message is dropped and never sent late.
    virtual void publish(std::string const& subject, byte_span message) noexcept = 0;

    /// Gives up a connection that has fallen silent, and makes another.
    virtual void reconnect() noexcept = 0;

    virtual void close() noexcept = 0;

    /// Closes. The listener is not called any more once this has returned.
    virtual void join() noexcept = 0;
};

}  // namespace isolates::detail
