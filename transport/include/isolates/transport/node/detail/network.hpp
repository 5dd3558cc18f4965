#pragma once

#include <isolates/transport/node/detail/address.hpp>
#include <isolates/transport/streams/detail/byte_stream.hpp>
#include <isolates/transport/streams/detail/shared_keys.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace isolates::detail {

class broker;

/// Listens from a successful `open` until its destruction.
class acceptor {
public:
    virtual ~acceptor() = default;

    /// Returns the URL, with the port that was assigned. Returns nothing while the host is
    /// being looked up, and `ready` is notified when that is done. Throws `system_error`.
    virtual std::optional<std::string> open() = 0;

    std::shared_ptr<ready_signal> const ready = std::make_shared<ready_signal>();
};

/// One node's way to others: sockets, or a simulation's. The streams authenticate the peer.
/// All members are called inside isolates, and throw `system_error`.
class network {
public:
    /// `from` describes the caller.
    using accept_handler = std::function<void(stream_ptr caller, std::string const& from)>;

    virtual ~network() = default;

    virtual stream_ptr dial(node_address const& to, std::size_t attempt, which_key key) = 0;

    /// `on_caller` is called inside the current isolate, which must also destroy the result.
    virtual std::unique_ptr<acceptor> listen(node_address const& at, accept_handler on_caller) = 0;

    /// A simulation's broker. Null where a cluster uses a real one.
    virtual std::shared_ptr<broker> make_simulated_broker(scheduler& /*schedules*/) {
        return nullptr;
    }
};

/// A runtime service of a simulation: what its nodes talk over, in place of sockets.
class network_source {
public:
    static constexpr feature_key key = "simulated network";

    virtual ~network_source() = default;

    /// A node reaches another over a TLS address only with one of that one's `keys`.
    virtual std::shared_ptr<network> attach(std::string const& node, shared_keys keys) = 0;
};

}  // namespace isolates::detail
