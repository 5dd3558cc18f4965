// A batch of writes as one PostgreSQL statement, which commits by itself. So it takes one round
// trip, and a node that freezes holds no lock.
//
// Each write is checked twice. In the statement's snapshot, its entity must have the expected
// version, and its consumed tells must exist. Under the row's lock, the version must still be the
// same. Only a commit that raises an entity's version deletes its tells or changes its reminders,
// so those rows too are then as the snapshot saw them, and at the same addresses (`ctid`).
//
// No table is joined. Every row is found by a subquery on its primary key, for which the planner
// has no choice that could turn bad as the table grows.
#pragma once

#include <isolates/transport/stores/detail/commit_rows.hpp>
#include <isolates/transport/stores/detail/postgres_parameters.hpp>

#include <string>
#include <string_view>

namespace isolates::detail {

/// Its result is the keys of the writes that conflict. It has only the parts that the batch needs,
/// because each costs time even for no rows.
class postgres_commit {
public:
    /// The entities' rows are locked in the order in which they come.
    explicit postgres_commit(commit_rows const& rows) {
        write_entities(rows);

        if (!rows.consumed.empty()) {
            sql += R"(, deleted_tells AS (
                DELETE FROM isolates_tells WHERE ctid = ANY (ARRAY(
                    SELECT address FROM consumed WHERE key NOT IN (TABLE conflicts)))))";
        }
        add_part(rows.forgotten, R"(, deleted_reminders AS (
            DELETE FROM isolates_reminders WHERE ctid = ANY (ARRAY(
                SELECT (SELECT ctid FROM isolates_reminders
                        WHERE (name, key, reminder) = (r.name, r.key, r.reminder))
                FROM {} r(name, key, reminder) WHERE key NOT IN (TABLE conflicts)))))");
        add_part(rows.tells, R"(, stored_tells AS (
            INSERT INTO isolates_tells SELECT * FROM {} t(name, key, from_name, from_key)
            WHERE from_key NOT IN (TABLE conflicts)))");
        add_part(rows.reminders, R"(, stored_reminders AS (
            INSERT INTO isolates_reminders SELECT * FROM {} r(name, key)
            WHERE key NOT IN (TABLE conflicts)
            ON CONFLICT (name, key, reminder) DO UPDATE SET due = excluded.due,
                period = excluded.period, type = excluded.type, message = excluded.message,
                checksum = excluded.checksum))");
        add_part(rows.requests, R"(, stored_requests AS (
            INSERT INTO isolates_requests SELECT * FROM {} r(name, key)
            WHERE key NOT IN (TABLE conflicts)
            ON CONFLICT (name, key, id) DO UPDATE SET expires = excluded.expires,
                reply = excluded.reply, checksum = excluded.checksum))");

        sql += " TABLE conflicts";
    }

    std::string sql;
    postgres_parameters parameters;

private:
    void write_entities(commit_rows const& rows) {
        add_part(rows.entities, "WITH writes AS (SELECT * FROM {} w(name, key, version))");
        add_part(rows.consumed, R"(, consumed AS (
            SELECT key, (SELECT ctid FROM isolates_tells
                         WHERE (name, key, from_name, from_key, from_version, ordinal)
                             = (t.name, t.key, t.from_name, t.from_key, t.from_version, t.ordinal)
                        ) AS address
            FROM {} t(name, key, from_name, from_key, from_version, ordinal)))");

        sql += R"(, applied AS (
            INSERT INTO isolates_entities AS e SELECT * FROM writes w
            WHERE version - 1 = coalesce(
                (SELECT version FROM isolates_entities WHERE name = w.name AND key = w.key), 0))";
        if (!rows.consumed.empty()) {
            sql += " AND key NOT IN (SELECT key FROM consumed WHERE address IS NULL)";
        }
        sql += R"(
            ON CONFLICT (name, key) DO UPDATE SET version = excluded.version,
                type = CASE WHEN excluded.checksum = -1 THEN e.type ELSE excluded.type END,
                state = CASE WHEN excluded.checksum = -1 THEN e.state ELSE excluded.state END,
                checksum = coalesce(nullif(excluded.checksum, -1), e.checksum)
            WHERE e.version = excluded.version - 1
            RETURNING key),
            conflicts AS (SELECT key FROM unnest($2) key WHERE key NOT IN (TABLE applied)))";
    }

    /// Appends `part`, with the rows in place of its `{}`, unless there are none.
    void add_part(sql_rows const& rows, std::string_view part) {
        if (!rows.empty()) {
            std::size_t const gap = part.find("{}");
            sql += part.substr(0, gap);
            sql += parameters.add_table(rows);
            sql += part.substr(gap + 2);
        }
    }
};

}  // namespace isolates::detail
