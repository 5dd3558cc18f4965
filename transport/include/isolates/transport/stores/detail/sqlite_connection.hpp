#pragma once

#include <isolates/transport/stores/detail/sql_values.hpp>

#include <boost/algorithm/string/replace.hpp>

#include <sqlite3.h>

#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace isolates::detail {

struct sqlite_error : std::runtime_error {
    sqlite_error(int extended_code, std::string const& text)
        : std::runtime_error(text), code(extended_code) {}

    int code;
};

/// An open database and its prepared statements, for one thread at a time. Throws `sqlite_error`.
class sqlite_connection {
public:
    /// Makes the file if there is none.
    explicit sqlite_connection(std::string const& path) {
        // SQLite may be built to read such a name as a URI, whose options can turn locking off.
        std::string const name = path.starts_with("file:") ? "./" + path : path;

        sqlite3* opened = nullptr;
        int const result = sqlite3_open_v2(
            name.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
            nullptr);
        database_.reset(opened);
        check(result);
    }

    sqlite3* native_handle() const noexcept { return database_.get(); }

    /// Runs statements that have no parameters.
    void run_script(std::string const& script) {
        check(sqlite3_exec(native_handle(), script.c_str(), nullptr, nullptr, nullptr));
    }

    /// Runs one statement, whose parameters are `$1` and so on.
    void run(std::string_view sql, sql_row parameters = {}, row_handler const& on_row = {}) {
        std::unique_ptr<sqlite3_stmt, resetter> const statement(prepared(sql));
        for (int index = 0; sql_value const& each : parameters) {
            check(bind(statement.get(), ++index, each));
        }

        int result = 0;
        while ((result = sqlite3_step(statement.get())) == SQLITE_ROW) {
            on_row(read_row(statement.get()));
        }
        if (result != SQLITE_DONE) {
            throw last_error();
        }
    }

    /// The result of a query for one integer.
    std::int64_t number(std::string_view sql, sql_row parameters = {}) {
        std::int64_t found = 0;
        run(sql, parameters, [&](sql_row row) { found = row[0].number; });
        return found;
    }

    /// How many rows the last statement has changed.
    std::size_t changes() const noexcept {
        return static_cast<std::size_t>(sqlite3_changes(native_handle()));
    }

    /// Returns whether no transaction is left. After some errors SQLite has rolled back by itself.
    bool roll_back() const noexcept {
        sqlite3_exec(native_handle(), "ROLLBACK", nullptr, nullptr, nullptr);
        return sqlite3_get_autocommit(native_handle()) != 0;
    }

    void check(int result) const {
        if (result != SQLITE_OK) {
            throw last_error();
        }
    }

private:
    struct closer {
        void operator()(sqlite3* database) const noexcept { sqlite3_close(database); }
        void operator()(sqlite3_stmt* statement) const noexcept { sqlite3_finalize(statement); }
    };

    struct resetter {
        void operator()(sqlite3_stmt* statement) const noexcept { sqlite3_reset(statement); }
    };

    sqlite_error last_error() const {
        int const code = sqlite3_extended_errcode(native_handle());
        int const primary_code = code & 0xff;
        int const system_code = sqlite3_system_errno(native_handle());

        std::string text = sqlite3_errmsg(native_handle());
        if (primary_code == SQLITE_BUSY) {
            text += ": another program has it open";
        } else if (code == SQLITE_IOERR_FSYNC) {
            text += " in a sync";
        }
        if ((primary_code == SQLITE_IOERR || primary_code == SQLITE_CANTOPEN) && system_code != 0) {
            text += ": " + std::system_category().message(system_code);
        }
        return {code, text};
    }

    sqlite3_stmt* prepared(std::string_view sql) {
        auto found = statements_.find(sql);
        if (found == statements_.end()) {
            // To SQLite `$2` is a name, which it numbers by its first appearance.
            std::string const text = boost::replace_all_copy(std::string(sql), "$", "?");
            sqlite3_stmt* statement = nullptr;
            check(sqlite3_prepare_v3(native_handle(), text.c_str(), -1, SQLITE_PREPARE_PERSISTENT,
                                     &statement, nullptr));
            found = statements_.emplace(sql, owned_statement(statement)).first;
        }
        return found->second.get();
    }

    static int bind(sqlite3_stmt* statement, int index, sql_value const& value) noexcept {
        switch (value.is) {
        case sql_value::kind::integer:
            return sqlite3_bind_int64(statement, index, value.number);
        case sql_value::kind::bytes:
            // A null pointer would bind a null.
            return sqlite3_bind_blob64(statement, index,
                                       value.bytes.empty() ? "" : value.bytes.data(),
                                       value.bytes.size(), SQLITE_STATIC);
        case sql_value::kind::null:
            break;
        }
        return sqlite3_bind_null(statement, index);
    }

    sql_row read_row(sqlite3_stmt* statement) {
        row_.clear();
        for (int column = 0; column < sqlite3_column_count(statement); ++column) {
            int const type = sqlite3_column_type(statement, column);
            if (type == SQLITE_NULL) {
                row_.emplace_back();
            } else if (type == SQLITE_INTEGER) {
                row_.emplace_back(sqlite3_column_int64(statement, column));
            } else {
                auto const* const bytes = sqlite3_column_blob(statement, column);
                auto const size = static_cast<std::size_t>(sqlite3_column_bytes(statement, column));
                row_.emplace_back(std::string_view(static_cast<char const*>(bytes), size));
            }
        }
        return row_;
    }

    using owned_statement = std::unique_ptr<sqlite3_stmt, closer>;

    std::unique_ptr<sqlite3, closer> database_;
    std::map<std::string, owned_statement, std::less<>> statements_;
    std::vector<sql_value> row_;
};

}  // namespace isolates::detail
