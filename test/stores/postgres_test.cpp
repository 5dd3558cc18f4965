#include "postgres_process.hpp"
#include "records.hpp"

#include <isolates/postgres.hpp>
#include <isolates/transport/stores/detail/postgres_connection.hpp>

#include <chrono>
#include <filesystem>
#include <future>
#include <thread>

namespace postgres_test {

using namespace harness;
using namespace std::chrono_literals;
using isolates::postgres_store;
using isolates::detail::postgres_connection;

/// A server takes a second to make, so the tests share one. The store must override two of these
/// settings. Its machine does not crash, so the server need not sync.
postgres_process& server() {
    static postgres_process shared("fsync = off\nsynchronous_commit = off\nautovacuum = off\n"
                                   "default_transaction_isolation = serializable");
    return shared;
}

/// A schema of the test's own.
struct database {
    database() { run_sql("CREATE SCHEMA " + schema); }

    store_ptr open(std::chrono::milliseconds timeout = 60s) const {
        return postgres_store(conninfo, {.timeout = timeout});
    }

    postgres_connection connect() const { return {conninfo, 60s}; }
    void run_sql(std::string const& sql) const { connect().run_script(sql); }

    /// Returns when a session is waiting for `event`.
    void await_waiter(std::string const& event) const {
        postgres_connection watcher = connect();
        while (watcher.number("SELECT count(*) FROM pg_stat_activity WHERE wait_event = '" + event +
                              "'") == 0) {
            std::this_thread::yield();
        }
    }

    static inline int count = 0;
    std::string schema = "test_" + std::to_string(++count);
    std::string conninfo = server().conninfo() + " options=-csearch_path=" + schema;
};

TEST_CASE_FIXTURE(database, "PostgreSQL keeps the contract") {
    CHECK(isolates::testing::check_store([&] { return open(); }) == "");
    CHECK(std::chrono::abs(open()->now() - std::chrono::system_clock::now()) < 1min);
}

TEST_CASE_FIXTURE(database, "PostgreSQL reads the dump of version 1") {
    std::filesystem::copy_file(STORES_FOLDER "/golden/version_1.sql", server().folder() / "1.sql");
    run_sql("CREATE DATABASE golden");
    server().run("psql -X -v ON_ERROR_STOP=1 -f 1.sql '" + server().conninfo("golden") + "'");
    check_golden(postgres_store(server().conninfo("golden")));
}

TEST_CASE_FIXTURE(database, "pg_dump backs up a store that is open") {
    store_ptr const store = open();
    write_golden(store);
    run_sql("CREATE DATABASE restored");
    server().run("pg_dump -Fc -n " + schema + " -f backup '" + conninfo + "' && pg_restore -d '" +
                 server().conninfo("restored") + "' backup");
    check_golden(postgres_store(conninfo + " dbname=restored"));
}

TEST_CASE_FIXTURE(database, "PostgreSQL reports a corrupt row, and reads the others") {
    check_corrupt_rows([&] { return open(); }, [&](std::string const& sql) { run_sql(sql); });
}

TEST_CASE_FIXTURE(database, "nodes that start at once make the tables once") {
    std::vector<std::future<bool>> nodes(8);
    for (auto& each : nodes) {
        each = std::async(std::launch::async, [&] { return commits(open(), put("a", 0, "")); });
    }
    CHECK(std::ranges::count_if(nodes, [](auto& each) { return each.get(); }) == 1);
    CHECK(connect().number("SELECT count(*) FROM isolates_schema") == 1);
}

TEST_CASE_FIXTURE(database, "PostgreSQL refuses tables that are newer or not its own") {
    SUBCASE("newer") {
        open();
        run_sql("UPDATE isolates_schema SET version = 2");
        check_fails([&] { open(); }, "have version 2, but this program knows only up to version 1");
    }
    SUBCASE("not its own") {
        run_sql("CREATE TABLE isolates_tells (other int)");
        check_fails([&] { open(); }, "\"isolates_tells\" already exists");
        CHECK(connect().number("SELECT count(to_regclass('isolates_entities'))") == 0);
    }
}

TEST_CASE_FIXTURE(database, "once the tables exist, a user needs only the rights to their rows") {
    run_sql("CREATE USER clerk PASSWORD 'pen'; GRANT USAGE ON SCHEMA " + schema + " TO clerk");
    std::string const as_clerk = conninfo + " user=clerk password=pen";
    check_fails([&] { postgres_store(as_clerk); }, "permission denied");

    open();
    run_sql("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA " + schema + " TO clerk");
    call_everything(postgres_store(as_clerk), "new");
}

TEST_CASE_FIXTURE(database, "no error has the password") {
    auto const check = [](std::string const& given, char const* cause) {
        std::string const error = error_of([&] { postgres_store(given); });
        check_has(error, cause);
        CHECK(error.find("hunter") == std::string::npos);
    };

    // `hostaddr` keeps even a misread URI on our own server.
    std::string const place =
        "@127.0.0.1:" + server().port() + "/postgres?hostaddr=127.0.0.1&port=" + server().port();
    check(conninfo + " password=hunter2", "password authentication failed");
    check("postgres://tester:hunter2" + place, "password authentication failed");
    check(conninfo + " password=my hunter2", "malformed");
    check(conninfo + " user= password=hunter2", "malformed");
    check("postgres://tester:hunter%zz" + place, "malformed");
    check("postgres://tester:my@hunter2" + place, "malformed");
    check("postgres://tester:hunter/hunter" + place, "malformed");
}

TEST_CASE_FIXTURE(database, "a timeout must be in range") {
    CHECK_THROWS_AS(open(0ms), std::invalid_argument);
    CHECK_THROWS_AS(open(std::chrono::milliseconds::max()), std::invalid_argument);
}

TEST_CASE_FIXTURE(database, "a crash of the server loses no commit, and the store reconnects") {
    store_ptr const store = open();
    store_ptr const idle = open();
    for (stored::version version = 0; version < 20; ++version) {
        commits(store, put("a", version, "acknowledged"));
    }

    server().crash();
    check_not_committed([&] { commits(store, put("a", 20, "")); }, "Connection refused");
    check_fails([&] { load(store, "a"); }, "Connection refused");
    check_fails([&] { open(); }, "Connection refused");

    server().start();
    CHECK(load(store, "a").version == 20);
    CHECK(commits(idle, put("a", 20, "needs no second try")));
}

TEST_CASE_FIXTURE(database, "a frozen server gives an unknown outcome, and then one history") {
    store_ptr const store = open(1s);
    commits(store, put("a", 0, "first"));

    server().freeze();
    check_fails([&] { commits(store, put("a", 1, "late")); }, "has not answered for 1000 ms");
    check_not_committed([&] { commits(store, put("b", 0, "")); }, "timeout expired");
    server().thaw();

    bool const has_won = commits(open(), put("a", 1, "retried"));
    CHECK(load(store, "a").version == 2);
    CHECK(load(store, "a").state->bytes == (has_won ? "retried" : "late"));
}

TEST_CASE_FIXTURE(database, "a locked row") {
    open()->commit("account", std::vector{put("a", 0, ""), put("b", 0, "")});
    postgres_connection other = connect();
    other.run_script("BEGIN; SET deadlock_timeout = '1min';"
                     "SELECT FROM isolates_entities WHERE key = 'b' FOR UPDATE");

    auto const commit_both = [](store_ptr const& store) {
        store->commit("account", std::vector{put("b", 1, ""), put("a", 1, "")});
    };

    SUBCASE("fails the batch in the end, and blocks no read") {
        store_ptr const store = open(1s);
        check_not_committed([&] { commit_both(store); }, "lock timeout");
        CHECK(load(store, "a").version == 1);
        CHECK(load(store, "b").version == 1);
    }
    SUBCASE("in a deadlock makes the store repeat the batch") {
        auto done = std::async(std::launch::async, commit_both, open());
        await_waiter("transactionid");
        other.run_script("SELECT FROM isolates_entities WHERE key = 'a' FOR UPDATE; COMMIT");
        done.get();
        CHECK(load(open(), "a").version == 2);
    }
    SUBCASE("gives an unknown outcome if the session is ended meanwhile") {
        auto done = std::async(std::launch::async, commit_both, open());
        await_waiter("transactionid");
        run_sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE wait_event = 'transactionid'");
        check_fails([&] { done.get(); }, "terminating connection");
    }
}

TEST_CASE_FIXTURE(database, "an error at the very end of a transaction is not a commit") {
    store_ptr const store = open();
    run_sql(R"(
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
        CREATE CONSTRAINT TRIGGER full_disk AFTER INSERT ON isolates_entities INITIALLY DEFERRED
            FOR EACH ROW WHEN (new.key = 'z') EXECUTE FUNCTION fail())");

    std::vector batch{put("a", 0, ""), put("z", 0, "")};
    check_not_committed([&] { store->commit("account", batch); }, "No space left on device");
    CHECK(load(store, "a").version == 0);

    // A batch this large takes two transactions, and the first has committed.
    batch.push_back(put("b", 0, std::string(stored::max_value_size, 'b')));
    batch.push_back(put("c", 0, std::string(stored::max_value_size, 'c')));
    check_fails([&] { store->commit("account", batch); }, "No space left on device");
    CHECK(load(store, "a").version == 1);

    run_sql("DROP TRIGGER full_disk ON isolates_entities");
    auto const outcomes = store->commit("account", batch);
    CHECK(outcomes[0] == stored::outcome::conflict);
    CHECK(outcomes[1] == stored::outcome::committed);
}

TEST_CASE_FIXTURE(database,
                  "PostgreSQL reads few rows, by plans made while the tables were empty") {
    auto const rows_read = [&] {
        postgres_connection watcher = connect();
        // A session has reported its counts by the time that it is gone.
        while (watcher.number("SELECT count(*) FROM pg_stat_activity WHERE backend_type = "
                              "'client backend' AND pid <> pg_backend_pid()") != 0) {
            std::this_thread::yield();
        }
        return watcher.number(
            "SELECT (sum(seq_tup_read) + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes "
            "WHERE schemaname = current_schema))::bigint FROM pg_stat_user_tables "
            "WHERE schemaname = current_schema");
    };

    store_ptr store = open();
    call_everything(store, "early");
    run_sql(bulk_sql(10'000, "'account'::bytea", "i::text::bytea"));
    call_everything(store, "late");
    store.reset();
    call_everything(open(), "new");

    auto const count_read = rows_read();
    CHECK(count_read > 0);
    CHECK(count_read < 1000);
}

TEST_CASE("a standby is refused, and used once it is promoted") {
    postgres_process standby("fsync = off");
    store_ptr const store = postgres_store(standby.conninfo());
    commits(store, put("a", 0, ""));

    standby.crash();
    standby.run("touch data/standby.signal");
    standby.start();
    check_fails([&] { postgres_store(standby.conninfo()); }, "read-only");
    check_fails([&] { load(store, "a"); }, "read-only");
    check_not_committed([&] { commits(store, put("a", 1, "")); }, "read-only");

    std::string const both = " host=127.0.0.1,127.0.0.1 port=" + standby.port() + ',';
    CHECK(load(postgres_store(standby.conninfo() + both + server().port()), "a").version == 0);

    standby.run("pg_ctl promote -D data");
    CHECK(commits(store, put("a", 1, "")));

    // An operator may also fence a primary while its sessions go on.
    store_ptr const moving = postgres_store(standby.conninfo() + both + server().port());
    standby.run("echo 'default_transaction_read_only = on' >> data/postgresql.conf; "
                "pg_ctl reload -D data");
    while (error_of([&] { commits(moving, put("a", 99, "")); }) == "no error") {
    }
    CHECK(load(moving, "a").version == 0);
    standby.run("echo 'default_transaction_read_only = off' >> data/postgresql.conf");

    // No standby of that name exists, so a commit waits until somebody cancels the wait.
    standby.crash();
    standby.run("echo \"synchronous_standby_names = 'absent'\" >> data/postgresql.conf");
    standby.start();
    auto done = std::async(std::launch::async, [&] { commits(store, put("a", 2, "")); });
    postgres_connection other(standby.conninfo(), 60s);
    while (other.number("SELECT count(pg_cancel_backend(pid)) FROM pg_stat_activity "
                        "WHERE wait_event = 'SyncRep'") == 0) {
        std::this_thread::yield();
    }
    check_fails([&] { done.get(); }, "synchronous standby");
}

}  // namespace postgres_test
