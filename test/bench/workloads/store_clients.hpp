// The baselines of stores.cpp. Each client has two calls, each of which is one batch:
//
//   write(version, cents)  sets every account's balance, provided that it has that version
//   sum_of_versions()      reads every account's version, as a reply that wrote nothing must
#pragma once

#include "../bench.hpp"

#include <isolates/actors/entities/entity_store.hpp>
#include <isolates/transport/stores/detail/postgres_parameters.hpp>
#include <isolates/transport/stores/detail/sql_values.hpp>

#include <libpq-fe.h>
#include <sqlite3.h>

#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

namespace workloads {

using bench::i64;
using isolates::detail::checksum_of;

inline constexpr std::string_view ledger_type = "bench.ledger";

struct bank {
    std::string name{};
    std::vector<std::string> keys{};
};

inline void require(bool holds, char const* failure) {
    if (!holds) {
        bench::fail(1, failure);
    }
}

class store_client {
public:
    store_client(bank const& plan, std::shared_ptr<isolates::entity_store> store)
        : plan_(plan), store_(std::move(store)) {}

    void write(i64 version, i64 cents) {
        namespace stored = isolates::stored;

        std::vector<stored::write> writes;
        writes.reserve(plan_.keys.size());
        for (std::string const& key : plan_.keys) {
            writes.push_back({.key = key,
                              .expected = static_cast<stored::version>(version),
                              .change = stored::state_change::put,
                              .state = {std::string(ledger_type), std::to_string(cents)}});
        }
        for (stored::outcome const each : store_->commit(plan_.name, writes)) {
            require(each == stored::outcome::committed, "a write has conflicted");
        }
    }

    i64 sum_of_versions() {
        auto const versions = store_->versions(plan_.name, plan_.keys);
        return static_cast<i64>(std::reduce(versions.begin(), versions.end()));
    }

private:
    bank const& plan_;
    std::shared_ptr<isolates::entity_store> store_;
};

class sqlite_client {
public:
    sqlite_client(bank const& plan, std::string const& path) : plan_(plan) {
        sqlite3_open_v2(path.c_str(), &database_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        nullptr);
        check(sqlite3_exec(database_, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL",
                           nullptr, nullptr, nullptr) == SQLITE_OK);

        begin_ = prepare("BEGIN");
        commit_ = prepare("COMMIT");
        insert_ = prepare("INSERT INTO isolates_entities VALUES (?1, ?2, ?3, ?4, ?5, ?6)");
        update_ = prepare("UPDATE isolates_entities SET version = ?3, type = ?4, state = ?5, "
                          "checksum = ?6 WHERE name = ?1 AND key = ?2 AND version = ?3 - 1");
        select_ = prepare("SELECT version FROM isolates_entities WHERE name = ?1 AND key = ?2");
    }

    void write(i64 version, i64 cents) {
        std::string const state = std::to_string(cents);
        sqlite3_stmt* const statement = version == 0 ? insert_ : update_;

        run(begin_);
        for (std::string const& key : plan_.keys) {
            bind(statement, 1, plan_.name);
            bind(statement, 2, key);
            sqlite3_bind_int64(statement, 3, version + 1);
            bind(statement, 4, ledger_type);
            bind(statement, 5, state);
            sqlite3_bind_int64(statement, 6, checksum_of({plan_.name, key, ledger_type, state}));
            run(statement);
            require(sqlite3_changes(database_) == 1, "a write has conflicted");
        }
        run(commit_);
    }

    i64 sum_of_versions() {
        i64 sum = 0;
        for (std::string const& key : plan_.keys) {
            bind(select_, 1, plan_.name);
            bind(select_, 2, key);
            check(sqlite3_step(select_) == SQLITE_ROW);
            sum += sqlite3_column_int64(select_, 0);
            sqlite3_reset(select_);
        }
        return sum;
    }

private:
    void check(bool has_succeeded) const {
        if (!has_succeeded) {
            bench::fail(1, sqlite3_errmsg(database_));
        }
    }

    sqlite3_stmt* prepare(char const* sql) const {
        sqlite3_stmt* statement = nullptr;
        check(sqlite3_prepare_v2(database_, sql, -1, &statement, nullptr) == SQLITE_OK);
        return statement;
    }

    static void bind(sqlite3_stmt* statement, int index, std::string_view bytes) {
        sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC);
    }

    void run(sqlite3_stmt* statement) const {
        check(sqlite3_step(statement) == SQLITE_DONE);
        sqlite3_reset(statement);
    }

    bank const& plan_;
    sqlite3* database_ = nullptr;
    sqlite3_stmt* begin_ = nullptr;
    sqlite3_stmt* commit_ = nullptr;
    sqlite3_stmt* insert_ = nullptr;
    sqlite3_stmt* update_ = nullptr;
    sqlite3_stmt* select_ = nullptr;
};

/// Blocking libpq, with prepared statements. It borrows the store's encoding of arrays.
class postgres_client {
public:
    postgres_client(bank const& plan, std::string const& conninfo)
        : plan_(plan), session_(PQconnectdb(conninfo.c_str())) {
        checked(PQexec(session_, R"(
            SET synchronous_commit = on; SET plan_cache_mode = force_generic_plan;
            SET enable_seqscan = off; SET enable_bitmapscan = off;

            PREPARE write(bytea[], bytea[], bigint[], bytea[], bytea[], bigint[]) AS
                INSERT INTO isolates_entities AS e SELECT * FROM unnest($1, $2, $3, $4, $5, $6)
                ON CONFLICT (name, key) DO UPDATE SET version = excluded.version,
                    type = excluded.type, state = excluded.state, checksum = excluded.checksum
                WHERE e.version = excluded.version - 1 RETURNING key;

            PREPARE read(bytea[], bytea[]) AS
                SELECT (SELECT version FROM isolates_entities WHERE name = q.name AND key = q.key)
                FROM unnest($1, $2) q(name, key))"));
    }

    void write(i64 version, i64 cents) {
        std::string const state = std::to_string(cents);
        isolates::detail::sql_rows rows;
        for (std::string const& key : plan_.keys) {
            rows.add({plan_.name, key, version + 1, ledger_type, state,
                      checksum_of({plan_.name, key, ledger_type, state})});
        }
        require(PQntuples(run("write", rows).get()) == static_cast<int>(rows.size()),
                "a write has conflicted");
    }

    i64 sum_of_versions() {
        isolates::detail::sql_rows rows;
        for (std::string const& key : plan_.keys) {
            rows.add({plan_.name, key});
        }

        result const found = run("read", rows);
        i64 sum = 0;
        for (int row = 0; row < PQntuples(found.get()); ++row) {
            sum += boost::endian::load_big_s64(
                reinterpret_cast<unsigned char const*>(PQgetvalue(found.get(), row, 0)));
        }
        return sum;
    }

private:
    using result = std::unique_ptr<PGresult, decltype(&PQclear)>;

    result checked(PGresult* given) const {
        ExecStatusType const status = PQresultStatus(given);
        require(status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK, PQerrorMessage(session_));
        return {given, &PQclear};
    }

    result run(char const* statement, isolates::detail::sql_rows const& rows) const {
        isolates::detail::postgres_parameters arrays;
        arrays.add_table(rows);

        char const* values[6]{};
        int sizes[6]{};
        int const binary[6]{1, 1, 1, 1, 1, 1};
        int count = 0;
        for (std::string const& each : arrays.values()) {
            values[count] = each.data();
            sizes[count++] = static_cast<int>(each.size());
        }
        return checked(PQexecPrepared(session_, statement, count, values, sizes, binary, 1));
    }

    bank const& plan_;
    PGconn* session_;
};

}  // namespace workloads
