// The tables of both SQL stores, which docs/stores.md specifies.
#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace isolates::detail {

/// Element `i` takes the tables from version `i` to the next. To change the tables, append one.
///
/// The two secondary indexes are partial only so that no planner can choose them for a look-up by
/// key, as PostgreSQL's may while it has no statistics. Their columns have a CHECK, because SQLite
/// does not use such an index on a column that is declared NOT NULL.
inline constexpr std::array<std::string_view, 1> schema_migrations{R"(
CREATE TABLE isolates_entities (
    name bytea NOT NULL, key bytea NOT NULL, version bigint NOT NULL,
    type bytea, state bytea, checksum bigint NOT NULL,
    PRIMARY KEY (name, key));

CREATE TABLE isolates_tells (
    name bytea NOT NULL, key bytea NOT NULL, from_name bytea NOT NULL, from_key bytea NOT NULL,
    from_version bigint NOT NULL, ordinal bigint NOT NULL,
    type bytea NOT NULL, message bytea NOT NULL, checksum bigint NOT NULL,
    PRIMARY KEY (name, key, from_name, from_key, from_version, ordinal));

CREATE TABLE isolates_reminders (
    name bytea NOT NULL, key bytea NOT NULL, reminder bytea NOT NULL,
    due bigint CHECK (due IS NOT NULL), period bigint NOT NULL,
    type bytea NOT NULL, message bytea NOT NULL, checksum bigint NOT NULL,
    PRIMARY KEY (name, key, reminder));
CREATE INDEX isolates_reminders_by_time ON isolates_reminders (name, due, key)
    WHERE due IS NOT NULL;

CREATE TABLE isolates_requests (
    name bytea NOT NULL, key bytea NOT NULL, id bytea NOT NULL,
    expires bigint CHECK (expires IS NOT NULL), reply bytea NOT NULL, checksum bigint NOT NULL,
    PRIMARY KEY (name, key, id));
CREATE INDEX isolates_requests_by_time ON isolates_requests (name, expires)
    WHERE expires IS NOT NULL;
)"};

inline constexpr std::int64_t schema_version = schema_migrations.size();

inline constexpr std::string_view create_version_table =
    "CREATE TABLE IF NOT EXISTS isolates_schema (version bigint NOT NULL)";

inline constexpr std::string_view select_schema_version =
    "SELECT coalesce(max(version), 0) FROM isolates_schema";

/// The statements that bring tables of version `found` up to date, if any. Throws if it is newer.
inline std::string migration_from(std::int64_t found) {
    if (found < 0 || found > schema_version) {
        throw std::runtime_error("its tables have version " + std::to_string(found) +
                                 ", but this program knows only up to version " +
                                 std::to_string(schema_version) +
                                 ": build it with a newer release of isolates");
    }

    std::string script;
    for (std::int64_t from = found; from < schema_version; ++from) {
        script += schema_migrations[static_cast<std::size_t>(from)];
        script += "DELETE FROM isolates_schema; INSERT INTO isolates_schema VALUES (" +
                  std::to_string(from + 1) + ");";
    }
    return script;
}

}  // namespace isolates::detail
