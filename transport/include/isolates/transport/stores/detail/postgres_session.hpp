// Opens a connection, and readies its settings and the tables for a store.
#pragma once

#include <isolates/transport/stores/detail/postgres_connection.hpp>
#include <isolates/transport/stores/detail/postgres_conninfo.hpp>
#include <isolates/transport/stores/detail/schema.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

namespace isolates::detail {

inline void configure_session(postgres_connection& connection, std::chrono::milliseconds timeout) {
    // The server gives up on a lock before we give up on the server, so that the outcome is known.
    // A node that freezes while it makes the tables loses its lock before others give up on it.
    auto const share = [&](int parts) {
        return std::to_string(std::max<std::int64_t>(1, timeout.count() / parts));
    };
    std::string const timeouts = "SET lock_timeout = " + share(2) +
                                 "; SET idle_in_transaction_session_timeout = " + share(3) + ';';

    // A statement is planned once, perhaps while its table is empty, and must still use its index
    // when there are millions of rows.
    connection.run_script(timeouts + R"(
        SET default_transaction_isolation = 'read committed';
        SELECT set_config('synchronous_commit', 'on', false)
            WHERE current_setting('synchronous_commit') <> 'remote_apply';
        SET plan_cache_mode = force_generic_plan;
        SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
        SET jit = off; SET max_parallel_workers_per_gather = 0)");
}

inline void migrate_tables(postgres_connection& connection) {
    // Tables that are up to date need no lock, and no right to create anything.
    if (connection.number("SELECT count(to_regclass('isolates_schema'))") != 0 &&
        migration_from(connection.number(select_schema_version)).empty()) {
        return;
    }

    // The lock's number is "isolates" in ASCII. Whoever waited for it finds the work done.
    connection.run_script("BEGIN; SELECT pg_advisory_xact_lock(7598539507586327923);" +
                          std::string(create_version_table));
    connection.run_script(migration_from(connection.number(select_schema_version)) + "COMMIT");
}

inline std::unique_ptr<postgres_connection>
open_postgres_session(std::string const& conninfo, std::chrono::milliseconds timeout) {
    check_conninfo(conninfo);
    auto connection = std::make_unique<postgres_connection>(conninfo, timeout);
    configure_session(*connection, timeout);
    migrate_tables(*connection);
    return connection;
}

}  // namespace isolates::detail
