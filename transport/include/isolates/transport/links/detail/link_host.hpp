#pragma once

#include <isolates/transport/links/link_notice.hpp>
#include <isolates/transport/protocol/detail/hello.hpp>
#include <isolates/transport/streams/detail/byte_stream.hpp>
#include <isolates/transport/streams/detail/shared_keys.hpp>
#include <isolates/transport/wire/detail/attachments.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace isolates::detail {

class link_cell;

/// One for each stage of a node's shutdown. Those who have work in that stage keep a copy until it
/// is done, and the next stage begins when the last copy is dropped.
using drain_token = std::shared_ptr<void const>;

/// Whoever a link works for: a node, a parent process or a child. All calls come inside the link.
class link_host {
public:
    virtual ~link_host() = default;

    /// What the peer reaches under `name`. The target is null if there is nothing.
    virtual port_offer find_port(link_cell& /*asker*/, std::string_view /*name*/) { return {}; }

    /// `peer` has dialled `fresh`. Returns the link that has served that very peer before, or null.
    virtual cell_ref find_link(link_cell& /*fresh*/, hello const& /*peer*/) { return nullptr; }

    /// Returns whether anybody was told.
    virtual bool on_notice(link_notice const& notice) noexcept = 0;

    /// A connection has not got as far as a link. `details` may be empty.
    virtual void on_refused(link_cell& /*by*/, boost::system::error_code const& /*why*/,
                            std::string const& /*details*/) noexcept {}

    /// The last call. `was_clean` says that no message or answer was cut off.
    virtual void on_end(link_cell& ended, bool was_clean) noexcept = 0;
};

/// For a link that a send has asked for, and that nobody has a handle to. The link takes messages
/// at once, and keeps them for `peer_timeout` while it tries to connect. It ends when the peer says
/// goodbye, or has been unreachable for the `reconnect_window`.
struct demand_settings {
    link_limits peers_limits{};

    /// The link also ends after it has been unused, and has shared no ports, for this long.
    duration idle_timeout{};
};

/// When a link that has lost its connection, or has failed to make one, waits for another.
enum class reconnect_policy : std::uint8_t {
    never,
    always,         ///< For `node::async_connect`. Only a failure of the first attempt is final.
    if_resumable,   ///< For the end that accepts: see `session::is_worth_keeping`.
    until_overdue,  ///< For a link on demand.
};

struct link_settings {
    /// `.link` is filled in by the link.
    hello own{};

    /// What a peer's certificate must be for, besides the name that it gives. Empty for nothing.
    std::string certified_name{};

    /// How long each step of a greeting may take, and a connection with heartbeats may be silent.
    duration peer_timeout{};

    /// How long the end that was called waits to be called again, before it forgets the peer.
    duration reconnect_window{};

    /// Makes the stream for an attempt, counted from zero. Null at the end that is called.
    std::function<stream_ptr(std::size_t attempt, which_key key)> dial{};

    /// The key to dial with. If the node has two, the link changes it whenever the peer refuses
    /// one.
    which_key key = which_key::current;
    bool has_two_keys = false;

    reconnect_policy reconnect = reconnect_policy::never;
    std::optional<demand_settings> on_demand{};
};

/// A parent and its child need no heartbeats: each sees the other's death in its socket.
inline link_settings settings_for_process(link_limits const& limits) {
    require_workable(limits);
    return {.own = {.node = make_random_id(), .limits = limits},
            .peer_timeout = std::chrono::seconds(30)};
}

}  // namespace isolates::detail
