#pragma once

#include <isolates/actors/entities/entity_store.hpp>

#include <chrono>
#include <memory>
#include <string>

namespace isolates {

struct postgres_options {
    /// How long the server may be silent before a call fails. A wait for a lock fails after half of
    /// it. From 1 ms to a day. It is also the default of `connect_timeout`, which libpq applies to
    /// each host, and makes at least two seconds.
    std::chrono::milliseconds timeout = std::chrono::seconds(10);
};

/// Connects to a PostgreSQL database, and makes the store's tables in it if they are missing. It
/// blocks until then. Any number of processes may do so at once, and share the data.
///
/// `conninfo` is libpq's connection string or URI. Of several hosts, the store takes the first that
/// accepts writes. It has one connection, and makes a new one whenever that is lost.
///
/// @throws std::runtime_error if the server is away, refuses the user or is a standby, or if the
/// tables have a newer version. The text names the cause, and never has the password.
/// @throws std::invalid_argument if the timeout is out of range.
std::shared_ptr<entity_store> postgres_store(std::string const& conninfo,
                                             postgres_options options = {});

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/stores/detail/postgres_store.ipp>
#endif
