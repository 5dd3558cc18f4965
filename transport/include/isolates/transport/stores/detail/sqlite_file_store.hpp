#pragma once

#include <isolates/transport/stores/detail/commit_rows.hpp>
#include <isolates/transport/stores/detail/schema.hpp>
#include <isolates/transport/stores/detail/sql_store.hpp>
#include <isolates/transport/stores/detail/sqlite_connection.hpp>

#include <boost/algorithm/string/replace.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace isolates::detail {

/// A store in an SQLite file, which it keeps locked. A batch is one transaction, with one sync.
class sqlite_file_store final : public sql_store {
public:
    explicit sqlite_file_store(std::string const& path) try
        : label_(label_of(path)), connection_(path) {
        sqlite3_busy_timeout(connection_.native_handle(), lock_timeout_ms);
        connection_.run_script("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL");
        refuse_foreign_file();
        use_write_ahead_log();
        migrate();

        // A killed process may have left a commit that it had not synced, and reads would see it.
        connection_.run_script("PRAGMA wal_checkpoint(TRUNCATE)");
    } catch (std::runtime_error const& failure) {
        throw std::runtime_error(label_of(path) + failure.what());
    }

    bool is_exclusive() const noexcept override { return true; }

    stored::time now() override {
        return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
    }

    std::vector<stored::outcome> commit(std::string_view name,
                                        std::span<stored::write const> writes) override {
        std::vector<stored::outcome> outcomes;
        outcomes.reserve(writes.size());
        in_transaction([&] {
            for (stored::write const& each : writes) {
                outcomes.push_back(apply(name, each));
            }
        });
        return outcomes;
    }

    std::size_t expire(std::string_view name, stored::time until, std::size_t limit) override {
        constexpr std::string_view sql = R"(
            DELETE FROM isolates_requests WHERE rowid IN (
                SELECT rowid FROM isolates_requests WHERE name = $1 AND expires <= $2 LIMIT $3))";

        std::size_t deleted = 0;
        in_transaction([&] {
            connection_.run(sql, std::array<sql_value, 3>{name, to_sql(until), clamped(limit)});
            deleted = connection_.changes();
        });
        return deleted;
    }

    /// Throws if the store is closed.
    sqlite_connection& connection() {
        if (!closed_by_.empty()) {
            throw std::runtime_error("it is closed, until it is opened anew, after: " + closed_by_);
        }
        return connection_;
    }

private:
    /// "isol", in the header of each of our files.
    static constexpr std::int64_t application_id = 0x69736f6c;

    /// Enough for a process that was just killed to let go of the file.
    static constexpr int lock_timeout_ms = 1000;

    static std::string label_of(std::string const& path) {
        return "the SQLite store \"" + path + "\": ";
    }

    /// Comes before anything that changes the file.
    void refuse_foreign_file() {
        std::int64_t const found = connection_.number("PRAGMA application_id");
        if (found != application_id &&
            (found != 0 || connection_.number("SELECT count(*) FROM sqlite_master") != 0)) {
            throw std::runtime_error("the database belongs to another application");
        }
    }

    void use_write_ahead_log() {
        connection_.run("PRAGMA journal_mode = WAL", {}, [](sql_row mode) {
            if (mode[0].bytes != "wal") {
                throw std::runtime_error("it must be a file, for otherwise nothing is durable");
            }
        });

        // The log would otherwise keep the size of the largest batch.
        connection_.run_script("PRAGMA journal_size_limit = 67108864");
    }

    /// Also takes the lock, which in this locking mode is never released.
    void migrate() {
        if (sqlite3_db_readonly(connection_.native_handle(), "main") != 0) {
            throw std::runtime_error("the file is read-only");
        }

        connection_.run("BEGIN EXCLUSIVE");
        connection_.run(create_version_table);
        std::string const script = migration_from(connection_.number(select_schema_version));
        if (!script.empty()) {
            connection_.run_script(boost::replace_all_copy(script, " bytea", " blob") +
                                   "PRAGMA application_id = " + std::to_string(application_id));
        }
        connection_.run("COMMIT");
    }

    void select(std::string_view sql, sql_rows const& parameters,
                result_handler const& on_row) override try {
        for (std::size_t i = 0; i < parameters.size(); ++i) {
            connection().run(sql, parameters[i], [&](sql_row row) { on_row(i, row); });
        }
    } catch (std::runtime_error const& failure) {
        throw std::runtime_error(label_ + failure.what());
    }

    /// Throws as `commit` does.
    template <class Body>
    void in_transaction(Body body) {
        try {
            connection().run("BEGIN");
            body();
        } catch (std::exception const& failure) {
            abandon_transaction(failure);
            throw commit_failed(label_ + failure.what());
        }

        try {
            connection_.run("COMMIT");
        } catch (sqlite_error const& failure) {
            abandon_transaction(failure);
            if (failure.code == SQLITE_FULL) {
                throw commit_failed(label_ + failure.what());
            }
            throw std::runtime_error(label_ + failure.what());
        }
    }

    void abandon_transaction(std::exception const& cause) {
        // After a failed sync the system may have dropped the data, yet let the next sync succeed.
        // The file stays locked, because `is_exclusive` has promised that.
        auto const* const failure = dynamic_cast<sqlite_error const*>(&cause);
        bool const is_sync = failure != nullptr && (failure->code == SQLITE_IOERR_FSYNC ||
                                                    failure->code == SQLITE_IOERR_DIR_FSYNC);
        if ((!connection_.roll_back() || is_sync) && closed_by_.empty()) {
            closed_by_ = cause.what();
        }
    }

    /// Changes nothing before every condition has held.
    stored::outcome apply(std::string_view name, stored::write const& write) {
        rows_.clear();
        rows_.add(name, write);
        if (!has_all(rows_.consumed) || !raise_version(write.expected == 0)) {
            return stored::outcome::conflict;
        }

        run_for_each(rows_.consumed, R"(
            DELETE FROM isolates_tells
            WHERE (name, key, from_name, from_key, from_version, ordinal)
                = ($1, $2, $3, $4, $5, $6))");
        run_for_each(rows_.forgotten,
                     "DELETE FROM isolates_reminders WHERE (name, key, reminder) = ($1, $2, $3)");
        run_for_each(rows_.tells,
                     "INSERT INTO isolates_tells VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)");
        run_for_each(rows_.reminders,
                     "REPLACE INTO isolates_reminders VALUES ($1, $2, $3, $4, $5, $6, $7, $8)");
        run_for_each(rows_.requests,
                     "REPLACE INTO isolates_requests VALUES ($1, $2, $3, $4, $5, $6)");
        return stored::outcome::committed;
    }

    bool has_all(sql_rows const& tell_ids) {
        constexpr std::string_view sql = R"(
            SELECT count(*) FROM isolates_tells
            WHERE (name, key, from_name, from_key, from_version, ordinal)
                = ($1, $2, $3, $4, $5, $6))";

        for (std::size_t i = 0; i < tell_ids.size(); ++i) {
            if (connection_.number(sql, tell_ids[i]) == 0) {
                return false;
            }
        }
        return true;
    }

    /// Writes the entity's own row, if it has the expected version.
    bool raise_version(bool is_new) {
        constexpr std::string_view insert =
            "INSERT OR IGNORE INTO isolates_entities VALUES ($1, $2, $3, $4, $5, $6)";
        constexpr std::string_view update = R"(
            UPDATE isolates_entities SET version = $3, type = iif($6 < 0, type, $4),
                state = iif($6 < 0, state, $5), checksum = iif($6 < 0, checksum, $6)
            WHERE name = $1 AND key = $2 AND version = $3 - 1)";

        connection_.run(is_new ? insert : update, rows_.entities[0]);
        return connection_.changes() == 1;
    }

    void run_for_each(sql_rows const& rows, std::string_view sql) {
        for (std::size_t i = 0; i < rows.size(); ++i) {
            connection_.run(sql, rows[i]);
        }
    }

    std::string const label_;
    sqlite_connection connection_;
    commit_rows rows_;  // A member only so that its memory is reused.
    std::string closed_by_;
};

}  // namespace isolates::detail
