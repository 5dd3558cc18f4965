#pragma once

#include <isolates/actors/entities/entity_store.hpp>
#include <isolates/transport/stores/detail/commit_rows.hpp>
#include <isolates/transport/stores/detail/sql_values.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace isolates::detail {

/// The reads of a store, in the SQL that SQLite and PostgreSQL have in common. Each goes straight
/// to its rows through an index.
class sql_store : public entity_store {
public:
    std::vector<stored::snapshot> load(std::string_view name,
                                       std::span<std::string const> keys) final {
        // One statement, so that the state and the reminders are of one instant.
        constexpr std::string_view sql = R"(
            SELECT NULL, version, 0, type, state, checksum FROM isolates_entities
            WHERE name = $1 AND key = $2
            UNION ALL
            SELECT reminder, due, period, type, message, checksum FROM isolates_reminders
            WHERE name = $1 AND key = $2)";

        std::vector<stored::snapshot> found(keys.size());
        select(sql, rows_of(name, keys), [&](std::size_t i, sql_row row) {
            if (row[0].is_null()) {
                read_state(name, keys[i], row, found[i]);
            } else {
                read_reminder(name, keys[i], row, found[i]);
            }
        });
        return found;
    }

    std::vector<stored::version> versions(std::string_view name,
                                          std::span<std::string const> keys) final {
        std::vector<stored::version> found(keys.size());
        select("SELECT version FROM isolates_entities WHERE name = $1 AND key = $2",
               rows_of(name, keys), [&](std::size_t i, sql_row row) {
                   found[i] = static_cast<stored::version>(row[0].number);
               });
        return found;
    }

    std::vector<stored::reply> replies(std::string_view name,
                                       std::span<stored::request_query const> queries) final {
        constexpr std::string_view sql = R"(
            SELECT expires, reply, checksum FROM isolates_requests
            WHERE name = $1 AND key = $2 AND id = $3)";

        sql_rows parameters;
        for (auto const& each : queries) {
            parameters.add({name, each.key, each.id});
        }

        std::vector<stored::reply> found(queries.size());
        select(sql, parameters, [&](std::size_t i, sql_row row) {
            auto const& [key, id] = queries[i];
            if (checksum_of({name, key, id, row[0], row[1]}) == row[2].number) {
                found[i].bytes = row[1].text();
            } else {
                found[i].error = corrupt_row_in("isolates_requests");
            }
        });
        return found;
    }

    std::vector<std::vector<stored::incoming_tell>>
    tells(std::string_view name, std::span<stored::tell_query const> queries) final {
        constexpr std::string_view sql = R"(
            SELECT from_name, from_key, from_version, ordinal, type, message, checksum
            FROM isolates_tells
            WHERE name = $1 AND key = $2
                AND (from_name, from_key, from_version, ordinal) > ($3, $4, $5, $6)
            ORDER BY from_name, from_key, from_version, ordinal LIMIT $7)";

        stored::tell_id const before_all;  // A stored tell's version is at least one.
        sql_rows parameters;
        for (auto const& each : queries) {
            stored::tell_id const& after = each.after ? *each.after : before_all;
            parameters.add({name, each.key, after.from_name, after.from_key,
                            clamped(after.from_version), after.index, clamped(each.limit)});
        }

        std::vector<std::vector<stored::incoming_tell>> found(queries.size());
        select(sql, parameters, [&](std::size_t i, sql_row row) {
            found[i].push_back(read_tell(name, queries[i].key, row));
        });
        for (auto& each : found) {
            std::ranges::sort(each, {}, &stored::incoming_tell::id);
        }
        return found;
    }

    std::vector<std::string> keys_with_tells(std::string_view name,
                                             std::optional<std::string> const& after,
                                             std::size_t limit) final {
        // It steps from key to key, where DISTINCT would read every tell of a long backlog.
        constexpr std::string_view sql = R"(
            WITH RECURSIVE receivers(key) AS (
                SELECT (SELECT key FROM isolates_tells
                        WHERE name = $1 AND key >= $2 ORDER BY key LIMIT 1)
                UNION ALL
                SELECT (SELECT key FROM isolates_tells
                        WHERE name = $1 AND key > receivers.key ORDER BY key LIMIT 1)
                FROM receivers WHERE key IS NOT NULL)
            SELECT key FROM receivers WHERE key IS NOT NULL LIMIT $3)";

        std::string const first = after ? successor_of(*after) : std::string();
        sql_rows parameters;
        parameters.add({name, first, clamped(limit)});

        std::vector<std::string> found;
        select(sql, parameters, [&](std::size_t, sql_row row) { found.push_back(row[0].text()); });
        return found;
    }

    std::vector<stored::due_key> keys_with_reminders(std::string_view name, stored::time until,
                                                     std::optional<stored::due_key> const& after,
                                                     std::size_t limit) final {
        constexpr std::string_view sql = R"(
            SELECT DISTINCT due, key FROM isolates_reminders
            WHERE name = $1 AND (due, key) >= ($2, $3) AND due <= $4
            ORDER BY due, key LIMIT $5)";

        auto const first = after ? stored::due_key{after->due, successor_of(after->key)}
                                 : stored::due_key{stored::time::min(), {}};
        sql_rows parameters;
        parameters.add({name, to_sql(first.due), first.key, to_sql(until), clamped(limit)});

        std::vector<stored::due_key> found;
        select(sql, parameters, [&](std::size_t, sql_row row) {
            found.push_back({time_of(row[0]), row[1].text()});
        });
        return found;
    }

protected:
    /// Takes the position of a row of parameters, and a row of its result.
    using result_handler = std::function<void(std::size_t, sql_row)>;

    /// Runs a query for each row of parameters. Its order holds only if there is one such row.
    virtual void select(std::string_view sql, sql_rows const& parameters,
                        result_handler const& on_row) = 0;

    static std::int64_t clamped(std::uint64_t number) noexcept {
        constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max();
        return static_cast<std::int64_t>(std::min(number, largest));
    }

    static stored::time time_of(sql_value const& value) noexcept {
        return stored::time(std::chrono::microseconds(value.number));
    }

private:
    static std::string successor_of(std::string const& key) { return key + '\0'; }

    static std::string corrupt_row_in(std::string const& table) {
        return "a row of " + table + " is corrupt: its checksum is wrong";
    }

    static sql_rows rows_of(std::string_view name, std::span<std::string const> keys) {
        sql_rows rows;
        for (std::string const& key : keys) {
            rows.add({name, key});
        }
        return rows;
    }

    static void read_state(std::string_view name, std::string_view key, sql_row row,
                           stored::snapshot& entity) {
        entity.version = static_cast<stored::version>(row[1].number);
        if (row[1].number < 1 || checksum_of({name, key, row[3], row[4]}) != row[5].number) {
            entity.error = corrupt_row_in("isolates_entities");
        } else if (!row[4].is_null()) {
            entity.state = {row[3].text(), row[4].text()};
        }
    }

    static void read_reminder(std::string_view name, std::string_view key, sql_row row,
                              stored::snapshot& entity) {
        if (checksum_of({name, key, row[0], row[1], row[2], row[3], row[4]}) != row[5].number) {
            entity.error = corrupt_row_in("isolates_reminders");
            return;
        }
        entity.reminders.push_back({.name = row[0].text(),
                                    .due = time_of(row[1]),
                                    .period = std::chrono::microseconds(row[2].number),
                                    .message = {row[3].text(), row[4].text()}});
    }

    static stored::incoming_tell read_tell(std::string_view name, std::string_view key,
                                           sql_row row) {
        stored::incoming_tell tell{
            .id = {.from_name = row[0].text(),
                   .from_key = row[1].text(),
                   .from_version = static_cast<stored::version>(row[2].number),
                   .index = static_cast<std::uint32_t>(row[3].number)}};
        if (checksum_of({name, key, row[0], row[1], row[2], row[3], row[4], row[5]}) ==
            row[6].number) {
            tell.message = {row[4].text(), row[5].text()};
        } else {
            tell.error = corrupt_row_in("isolates_tells");
        }
        return tell;
    }
};

}  // namespace isolates::detail
