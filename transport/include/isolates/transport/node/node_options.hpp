#pragma once

#include <isolates/scheduler/time.hpp>
#include <isolates/transport/link_limits.hpp>

#include <chrono>
#include <string>

namespace isolates {

/// The paths of three PEM files. When they change, later connections use what they hold then. An
/// error never repeats a path that looks like the content of a key.
struct certificates {
    std::string certificate{};  ///< The node's own, for its name, followed by any intermediates.
    std::string private_key{};  ///< Not encrypted.
    std::string authority{};    ///< Whose certificates it trusts in peers: roots or intermediates.
};

/// TLS needs a `key` or `certificates`. A node that has neither can use unix sockets only.
///
/// White space, a byte-order mark and quotes around a name, a key or a path do not count.
struct node_options {
    /// What peers know it as: at most 255 bytes. With certificates it must be a name in its own.
    std::string name{};

    /// A secret that all nodes share: 16 characters or more, and random, as from `openssl rand -hex
    /// 32`.
    std::string key{};

    isolates::certificates certificates{};

    /// How often a link says that it is alive. Two ends that differ use the shorter time.
    duration heartbeat = std::chrono::seconds(1);

    /// How long a peer may be silent, or take to connect. Zero means five heartbeats. It applies to
    /// each step of connecting. A link that is closing waits about half as long.
    duration patience{};

    /// How long the ports that a caller had are kept for it after its connection is lost.
    duration reconnect_window = std::chrono::minutes(1);

    link_limits limits{};

    /// While the nodes change their `key`, one after another: the key that they had before. This
    /// node then talks to those that have either.
    std::string previous_key{};
};

}  // namespace isolates
