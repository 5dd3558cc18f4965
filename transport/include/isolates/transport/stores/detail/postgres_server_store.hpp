#pragma once

#include <isolates/transport/stores/detail/commit_rows.hpp>
#include <isolates/transport/stores/detail/postgres_commit.hpp>
#include <isolates/transport/stores/detail/postgres_connection.hpp>
#include <isolates/transport/stores/detail/postgres_session.hpp>
#include <isolates/transport/stores/detail/sql_store.hpp>

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// A store in PostgreSQL, through one connection, which it replaces when it is lost.
class postgres_server_store final : public sql_store {
public:
    postgres_server_store(std::string conninfo, std::chrono::milliseconds timeout)
        : conninfo_(std::move(conninfo)), timeout_(timeout) {
        with_connection([](postgres_connection&) {});
    }

    bool is_exclusive() const noexcept override { return false; }

    stored::time now() override {
        return with_connection([](postgres_connection& connection) {
            return time_of(connection.number(
                "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"));
        });
    }

    std::vector<stored::outcome> commit(std::string_view name,
                                        std::span<stored::write const> writes) override {
        // All nodes lock in the order of the keys, so that they can't deadlock with each other.
        std::vector<stored::write const*> sorted;
        for (stored::write const& each : writes) {
            sorted.push_back(&each);
        }
        std::ranges::sort(sorted, {}, &stored::write::key);

        key_set conflicts;
        for (std::size_t next = 0; next < sorted.size();) {
            bool const is_first_part = next == 0;
            commit_rows rows;
            for (std::size_t size = 0; next < sorted.size() && size < part_size; ++next) {
                rows.add(name, *sorted[next]);
                size += size_of(*sorted[next]);
            }

            try {
                run_commit(postgres_commit(rows), conflicts);
            } catch (commit_failed const& failure) {
                if (is_first_part) {
                    throw;
                }
                throw std::runtime_error(failure.what());
            }
        }

        std::vector<stored::outcome> outcomes;
        for (stored::write const& each : writes) {
            outcomes.push_back(conflicts.contains(each.key) ? stored::outcome::conflict
                                                            : stored::outcome::committed);
        }
        return outcomes;
    }

    std::size_t expire(std::string_view name, stored::time until, std::size_t limit) override {
        // It waits for no lock, so it can't deadlock with a commit, or with another node's call.
        constexpr std::string_view sql = R"(
            WITH deleted AS (
                DELETE FROM isolates_requests WHERE ctid = ANY (ARRAY(
                    SELECT ctid FROM isolates_requests WHERE name = $1 AND expires <= $2
                    ORDER BY expires LIMIT $3 FOR UPDATE SKIP LOCKED))
                RETURNING 1)
            SELECT count(*) FROM deleted)";

        return with_connection([&](postgres_connection& connection) {
            std::array<sql_value, 3> const parameters{name, to_sql(until), clamped(limit)};
            return static_cast<std::size_t>(connection.number(sql, parameters));
        });
    }

    static std::string labelled(std::exception const& failure) {
        return std::string("the PostgreSQL store: ") + failure.what();
    }

private:
    using key_set = std::set<std::string, std::less<>>;

    /// A larger batch takes several transactions, since the server refuses a message of 1 GB.
    static constexpr std::size_t part_size = std::size_t{32} << 20;

    static constexpr int attempts_at_a_deadlock = 5;

    static std::size_t size_of(stored::write const& write) noexcept {
        std::size_t size = write.key.size() + write.state.bytes.size();
        for (auto const& each : write.tells) {
            size += write.key.size() + each.to_key.size() + each.message.bytes.size();
        }
        for (auto const& each : write.reminders) {
            size += write.key.size() + each.message.bytes.size();
        }
        for (auto const& each : write.requests) {
            size += write.key.size() + each.reply.size();
        }
        return size;
    }

    /// Calls `use` with a live connection, and labels its errors.
    template <class Use>
    auto with_connection(Use use) -> std::invoke_result_t<Use, postgres_connection&> try {
        if (!connection_ || !connection_->is_usable()) {
            connection_.reset();
            connection_ = open_postgres_session(conninfo_, timeout_);
        }
        return use(*connection_);
    } catch (postgres_refusal const& refusal) {
        // The server is no longer the primary, or takes no writes. Another of the hosts may.
        if (refusal.sqlstate == "25006") {
            connection_.reset();
        }
        throw postgres_refusal(refusal.sqlstate, labelled(refusal));
    } catch (std::runtime_error const& failure) {
        throw std::runtime_error(labelled(failure));
    }

    /// Throws as `commit` does.
    void run_commit(postgres_commit const& statement, key_set& conflicts) {
        for (int attempt = 1;; ++attempt) {
            bool is_sent = false;
            try {
                return with_connection([&](postgres_connection& connection) {
                    connection.prepare(statement.sql, statement.parameters);
                    is_sent = true;
                    connection.run(statement.sql, statement.parameters,
                                   [&](sql_row row) { conflicts.emplace(row[0].bytes); });
                });
            } catch (postgres_refusal const& refusal) {
                bool const is_deadlock = refusal.sqlstate == "40P01";
                if (!is_deadlock || attempt == attempts_at_a_deadlock) {
                    throw commit_failed(refusal.what());
                }
            } catch (std::exception const& failure) {
                if (is_sent) {
                    throw;
                }
                throw commit_failed(failure.what());
            }
        }
    }

    void select(std::string_view sql, sql_rows const& parameters,
                result_handler const& on_row) override {
        with_connection([&](postgres_connection& connection) {
            if (parameters.size() == 1) {
                connection.run(sql, postgres_parameters(parameters[0]),
                               [&](sql_row row) { on_row(0, row); });
                return;
            }

            postgres_parameters arrays;
            std::string const table = arrays.add_table(parameters);
            connection.run(for_each_row(sql, table, parameters.width()), arrays, [&](sql_row row) {
                on_row(static_cast<std::size_t>(row[0].number - 1), row.subspan(1));
            });
        });
    }

    /// A query that runs `sql` with each row of `table` as its parameters, and puts that row's
    /// number before the result. `OFFSET 0` keeps the planner from making a join of it.
    static std::string for_each_row(std::string_view sql, std::string const& table,
                                    std::size_t width) {
        std::string columns;
        for (std::size_t column = 1; column <= width; ++column) {
            columns += 'p' + std::to_string(column) + ", ";
        }
        return "SELECT batch.number, result.* FROM " + table + " WITH ORDINALITY batch(" + columns +
               "number), LATERAL (SELECT * FROM (" +
               boost::replace_all_copy(std::string(sql), "$", "batch.p") +
               ") query OFFSET 0) result";
    }

    std::string const conninfo_;
    std::chrono::milliseconds const timeout_;
    std::unique_ptr<postgres_connection> connection_;
};

}  // namespace isolates::detail
