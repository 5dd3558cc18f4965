#pragma once

#include <isolates/scheduler/time.hpp>
#include <isolates/transport/node/node_options.hpp>

#include <chrono>
#include <string>

namespace isolates {

/// Where a cluster is. These credentials are for the NATS servers; the members trust each other by
/// those of their nodes. White space and a byte-order mark around a value do not count, nor do
/// quotes, except around a user, a password or a token. No error or diagnostic repeats a secret
/// that was given in place of a file's path.
struct cluster_options {
    /// One or more of `[nats:// or tls://][USER:PASSWORD@ or TOKEN@]HOST[:PORT]`, separated by
    /// commas or white space. Servers that these tell of are used as well. They are tried in random
    /// order, with pauses of up to a second. A server is given up if it is silent for the node's
    /// `patience`, or stalls for two seconds in its greeting or TLS handshake. A host name that is
    /// slow to look up delays neither the other servers nor a shutdown.
    std::string servers{};

    /// Tells clusters apart that share the servers. At most 64 bytes.
    std::string name = "default";

    /// For each server whose URL has no credentials: a user and a password, or else a token.
    std::string user{};
    std::string password{};
    std::string token{};

    /// The path of a `.creds` file, with a user's JWT and seed.
    std::string credentials_file{};

    /// A user's public NKey, and the path of the file with its seed.
    std::string nkey{};
    std::string nkey_seed_file{};

    /// With any of these, every server must speak TLS. `authority` is trusted besides the system's
    /// authorities. The other two are for servers that verify their clients. `authority` may be a
    /// root or an intermediate. A server that requires TLS gets it even without any of these. A
    /// libnats that is built without TLS works with servers that require none.
    certificates tls{};

    /// Whether joining goes on trying while no server can be reached, rather than fail.
    bool waits_for_server = false;

    /// A link to a member closes after it has carried no message and shared no port for this long,
    /// or up to twice that. It stays open until all that it has carried has been handled.
    duration idle_timeout = std::chrono::minutes(1);
};

}  // namespace isolates
