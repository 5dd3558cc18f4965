#pragma once

#include <isolates/transport/stores/detail/postgres_parameters.hpp>
#include <isolates/transport/stores/detail/sql_values.hpp>

#include <boost/algorithm/string/trim_all.hpp>
#include <boost/endian/conversion.hpp>

#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace isolates::detail {

/// The server has refused a statement, and has rolled back its transaction.
struct postgres_refusal : std::runtime_error {
    postgres_refusal(std::string code, std::string const& text)
        : std::runtime_error(text), sqlstate(std::move(code)) {}

    std::string sqlstate;
};

/// A session and its prepared statements, for one thread at a time. After any exception but
/// `postgres_refusal`, it is unknown what the server did, and `is_usable` tells whether to go on.
class postgres_connection {
public:
    /// `timeout` limits each wait for the server.
    postgres_connection(std::string const& conninfo, std::chrono::milliseconds timeout)
        : timeout_(timeout) {
        // The blocking call obeys `connect_timeout`, and so goes on to the next host of a list.
        // What comes before `dbname` is a default, which `conninfo` may override.
        std::string const seconds =
            std::to_string(std::chrono::ceil<std::chrono::seconds>(timeout).count());
        std::array<char const*, 5> const keywords{"connect_timeout", "fallback_application_name",
                                                  "dbname", "target_session_attrs"};
        std::array<char const*, 5> const values{seconds.c_str(), "isolates", conninfo.c_str(),
                                                "read-write"};

        session_.reset(PQconnectdbParams(keywords.data(), values.data(), 1));
        check(PQstatus(session()) == CONNECTION_OK && PQsetnonblocking(session(), 1) == 0);
        PQsetNoticeReceiver(session(), &on_notice, this);
    }

    postgres_connection(postgres_connection const&) = delete;
    postgres_connection& operator=(postgres_connection const&) = delete;

    /// False if a statement was abandoned, or if the server has hung up since the last one.
    bool is_usable() noexcept {
        if (PQtransactionStatus(session()) != PQTRANS_IDLE) {
            return false;
        }

        // The server's last words come before the end of the stream.
        pollfd socket{.fd = PQsocket(session()), .events = POLLIN, .revents = 0};
        while (::poll(&socket, 1, 0) > 0) {
            if (PQconsumeInput(session()) == 0) {
                return false;
            }
        }
        return true;
    }

    /// Runs statements that have no parameters.
    void run_script(std::string const& script) {
        check(PQsendQuery(session(), script.c_str()) != 0);
        await_result();
    }

    /// Prepares `sql` unless that is done, and returns the statement's name.
    std::string const& prepare(std::string_view sql, postgres_parameters const& parameters) {
        auto found = statements_.find(sql);
        if (found == statements_.end()) {
            std::string name = "isolates_" + std::to_string(statements_.size());
            auto const& types = parameters.types();
            check(PQsendPrepare(session(), name.c_str(), std::string(sql).c_str(),
                                static_cast<int>(types.size()), types.data()) != 0);
            await_result();
            found = statements_.emplace(sql, std::move(name)).first;
        }
        return found->second;
    }

    /// Runs one statement, in one round trip once it is prepared. Its columns are `bigint` or
    /// `bytea`. Outside a transaction, it has committed before the first row is handled.
    void run(std::string_view sql, postgres_parameters const& parameters,
             row_handler const& on_row) {
        std::vector<char const*> values;
        std::vector<int> sizes;
        for (std::string const& each : parameters.values()) {
            values.push_back(each.data());
            sizes.push_back(static_cast<int>(each.size()));
        }
        std::vector<int> const formats(values.size(), binary_format);

        check(PQsendQueryPrepared(session(), prepare(sql, parameters).c_str(),
                                  static_cast<int>(values.size()), values.data(), sizes.data(),
                                  formats.data(), binary_format) != 0);
        read_rows(await_result().get(), on_row);
    }

    /// The result of a query for one integer.
    std::int64_t number(std::string_view sql, sql_row parameters = {}) {
        std::int64_t found = 0;
        run(sql, postgres_parameters(parameters), [&](sql_row row) { found = row[0].number; });
        return found;
    }

private:
    static constexpr int binary_format = 1;

    struct closer {
        void operator()(PGconn* session) const noexcept { PQfinish(session); }
        void operator()(PGresult* result) const noexcept { PQclear(result); }
    };

    using owned_result = std::unique_ptr<PGresult, closer>;

    PGconn* session() const noexcept { return session_.get(); }

    static std::string field_of(PGresult const* result, int field) {
        char const* const text = PQresultErrorField(result, field);
        return text != nullptr ? text : "";
    }

    /// Keeps notices from the program's standard error. One of them matters: if somebody cancels
    /// the wait for a synchronous standby, the commit succeeds with only a warning.
    static void on_notice(void* self, PGresult const* notice) noexcept {
        if (field_of(notice, PG_DIAG_SOURCE_FUNCTION) == "SyncRepWaitForLSN") {
            static_cast<postgres_connection*>(self)->is_unreplicated_ = true;
        }
    }

    void check(bool has_succeeded) const {
        if (!has_succeeded) {
            throw std::runtime_error(
                boost::trim_fill_copy(std::string(PQerrorMessage(session())), " "));
        }
    }

    /// Sends what is queued, and waits until the server is ready again: a statement's rows come
    /// before its commit, which may still fail. Returns the last result.
    owned_result await_result() {
        for (int unsent = 0; (unsent = PQflush(session())) != 0;) {
            check(unsent > 0);
            await_socket(POLLIN | POLLOUT);
        }

        owned_result last;
        owned_result failure;
        while (owned_result next = next_result()) {
            bool const has_failed = PQresultStatus(next.get()) == PGRES_FATAL_ERROR;
            (has_failed && !failure ? failure : last) = std::move(next);
        }

        // A FATAL error may follow a commit, and so may an error that libpq has made itself.
        if (failure && field_of(failure.get(), PG_DIAG_SEVERITY_NONLOCALIZED) == "ERROR") {
            throw postgres_refusal(field_of(failure.get(), PG_DIAG_SQLSTATE),
                                   field_of(failure.get(), PG_DIAG_MESSAGE_PRIMARY));
        }
        check(!failure);
        if (std::exchange(is_unreplicated_, false)) {
            throw std::runtime_error("the wait for a synchronous standby was cancelled");
        }
        return last;
    }

    owned_result next_result() {
        while (PQisBusy(session()) != 0) {
            await_socket(POLLIN);
        }
        return owned_result(PQgetResult(session()));
    }

    /// It never asks the server to cancel, which could cut short the wait for a standby.
    void await_socket(short events) {
        pollfd socket{.fd = PQsocket(session()), .events = events, .revents = 0};
        auto const deadline = std::chrono::steady_clock::now() + timeout_;

        int ready = 0;
        do {
            auto const left = std::chrono::ceil<std::chrono::milliseconds>(
                deadline - std::chrono::steady_clock::now());
            ready = ::poll(&socket, 1, std::max(0, static_cast<int>(left.count())));
        } while (ready < 0 && errno == EINTR);

        if (ready <= 0) {
            throw std::runtime_error("the server has not answered for " +
                                     std::to_string(timeout_.count()) + " ms");
        }
        check(PQconsumeInput(session()) != 0);
    }

    static void read_rows(PGresult const* result, row_handler const& on_row) {
        std::vector<sql_value> values;
        for (int row = 0; row < PQntuples(result); ++row) {
            values.clear();
            for (int column = 0; column < PQnfields(result); ++column) {
                char const* const bytes = PQgetvalue(result, row, column);
                auto const size = static_cast<std::size_t>(PQgetlength(result, row, column));
                if (PQgetisnull(result, row, column) != 0) {
                    values.emplace_back();
                } else if (PQftype(result, column) == bigint_oid && size == 8) {
                    values.emplace_back(
                        boost::endian::load_big_s64(reinterpret_cast<unsigned char const*>(bytes)));
                } else {
                    values.emplace_back(std::string_view(bytes, size));
                }
            }
            on_row(values);
        }
    }

    std::chrono::milliseconds const timeout_;
    std::unique_ptr<PGconn, closer> session_;
    std::map<std::string, std::string, std::less<>> statements_;  // Names, by their SQL.
    bool is_unreplicated_ = false;
};

}  // namespace isolates::detail
