#pragma once

#include <isolates/actors/entities/entity_store.hpp>
#include <isolates/transport/stores/detail/sql_values.hpp>

#include <cstdint>
#include <string_view>

namespace isolates::detail {

inline std::int64_t to_sql(stored::time time) noexcept {
    return time.time_since_epoch().count();
}

/// Writes as rows of the tables, in the order of their columns. It refers to the writes' bytes.
struct commit_rows {
    /// Stands for the checksum in a row of `entities` that changes only the version.
    static constexpr std::int64_t keeps_state = -1;

    // To store.
    sql_rows entities;
    sql_rows tells;
    sql_rows reminders;
    sql_rows requests;

    // The primary keys of rows to delete.
    sql_rows consumed;
    sql_rows forgotten;

    void add(std::string_view name, stored::write const& write) {
        std::string_view const key = write.key;
        auto const version = static_cast<std::int64_t>(write.expected + 1);

        bool const puts = write.change == stored::state_change::put;
        bool const keeps = write.change == stored::state_change::keep && write.expected != 0;
        sql_value const type = puts ? write.state.type : sql_value();
        sql_value const state = puts ? write.state.bytes : sql_value();
        entities.add({name, key, version, type, state,
                      keeps ? keeps_state : checksum_of({name, key, type, state})});

        std::int64_t ordinal = 0;
        for (auto const& each : write.tells) {
            tells.add_with_checksum({each.to_name, each.to_key, name, key, version, ordinal++,
                                     each.message.type, each.message.bytes});
        }
        for (auto const& each : write.reminders) {
            reminders.add_with_checksum({name, key, each.name, to_sql(each.due),
                                         each.period.count(), each.message.type,
                                         each.message.bytes});
        }
        for (auto const& each : write.requests) {
            requests.add_with_checksum({name, key, each.id, to_sql(each.expires), each.reply});
        }
        for (auto const& each : write.consumed) {
            consumed.add({name, key, each.from_name, each.from_key,
                          static_cast<std::int64_t>(each.from_version), each.index});
        }
        for (auto const& each : write.forgotten) {
            forgotten.add({name, key, each});
        }
    }

    void clear() noexcept {
        for (sql_rows* const each :
             {&entities, &tells, &reminders, &requests, &consumed, &forgotten}) {
            each->clear();
        }
    }
};

}  // namespace isolates::detail
