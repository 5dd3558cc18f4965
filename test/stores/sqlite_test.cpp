#include "faulty_disk.hpp"
#include "records.hpp"
#include "temporary_folder.hpp"

#include <isolates/sqlite.hpp>
#include <isolates/transport/stores/detail/sqlite_connection.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <sstream>

namespace sqlite_test {

using namespace harness;
using isolates::sqlite_store;
using isolates::detail::sqlite_connection;

struct file {
    store_ptr open() const { return sqlite_store(path); }
    void run_sql(std::string const& sql) const { sqlite_connection(path).run_script(sql); }

    std::string bytes() const {
        std::ostringstream all;
        all << std::ifstream(path).rdbuf();
        return all.str();
    }

    void check_refused(char const* cause) const {
        std::string const before = bytes();
        check_fails([&] { open(); }, cause);
        check_fails([&] { open(); }, path.c_str());
        CHECK((bytes() == before));
    }

    temporary_folder folder;
    std::string path = folder / "bank.db";
};

TEST_CASE_FIXTURE(file, "SQLite keeps the contract") {
    CHECK(isolates::testing::check_store([&] { return open(); }) == "");
}

TEST_CASE_FIXTURE(file, "SQLite reads the file of version 1") {
    std::filesystem::copy_file(STORES_FOLDER "/golden/version_1.db", path);
    check_golden(open());
}

TEST_CASE_FIXTURE(file, "SQLite reports a corrupt row, and reads the others") {
    check_corrupt_rows([&] { return open(); }, [&](std::string const& sql) { run_sql(sql); });
}

TEST_CASE_FIXTURE(file, "SQLite reports a damaged page, which is never an empty state") {
    write_golden(open());
    std::fstream(path).seekp(2L * 4096) << std::string(2UL * 4096, 'x');
    check_fails([&] { load(open(), "alice"); }, "malformed");
}

TEST_CASE_FIXTURE(file, "SQLite refuses a file that is not its own, and leaves it alone") {
    SUBCASE("a newer version") {
        open();
        run_sql("UPDATE isolates_schema SET version = 2");
        check_refused("have version 2, but this program knows only up to version 1");
    }
    SUBCASE("no database") {
        std::ofstream(path) << std::string(500, 'x');
        check_refused("not a database");
    }
    SUBCASE("other tables") {
        run_sql("CREATE TABLE photos (name)");
        check_refused("another application");
    }
    SUBCASE("another application's id") {
        run_sql("PRAGMA application_id = 7");
        check_refused("another application");
    }
}

TEST_CASE_FIXTURE(file, "SQLite refuses a path that can't be a file") {
    check_fails([&] { sqlite_store(folder / "missing/bank.db"); }, "No such file or directory");
    check_fails([] { sqlite_store(":memory:"); }, "must be a file");
    check_fails([] { sqlite_store(""); }, "must be a file");
}

TEST_CASE_FIXTURE(file, "one SQLite file has one store, by any name") {
    store_ptr const store = open();
    std::filesystem::create_symlink(path, folder / "link");
    CHECK(sqlite_store(folder / "link") == store);
    CHECK(sqlite_store(folder / "other.db") != store);
}

TEST_CASE_FIXTURE(file, "an SQLite file is locked from its opening, and a kill loses no commit") {
    int ends[2];
    REQUIRE(::pipe(ends) == 0);
    pid_t const child = ::fork();
    if (child == 0) {
        ::close(ends[0]);
        store_ptr const store = open();
        for (stored::version version = 0; ::write(ends[1], &version, sizeof version) > 0;) {
            commits(store, put("a", version, std::to_string(version + 1)));
            ++version;
        }
        ::_exit(0);
    }
    ::close(ends[1]);

    stored::version acknowledged = 0;
    auto const read_next = [&] { return ::read(ends[0], &acknowledged, sizeof acknowledged) > 0; };
    while (read_next() && acknowledged < 20) {
    }
    check_fails([&] { open(); }, "locked: another program has it open");

    ::kill(child, SIGKILL);
    ::waitpid(child, nullptr, 0);
    while (read_next()) {
    }
    ::close(ends[0]);

    store_ptr const store = open();
    stored::snapshot const found = load(store, "a");
    CHECK(acknowledged >= 20);
    CHECK(found.version - acknowledged <= 1);
    CHECK(found.state->bytes == std::to_string(found.version));

    // This store has written nothing.
    check_has(error_of([&] { run_sql("PRAGMA user_version"); }), "locked");
}

TEST_CASE_FIXTURE(file, "SQLite syncs once for a batch, and never for a read") {
    faulty_disk const disk;
    store_ptr const store = open();
    commits(store, put("first", 0, "starts the log"));

    faulty_disk::syncs = 0;
    store->commit("account", std::vector{put("a", 0, "1"), put("b", 0, "2"), put("c", 0, "3")});
    CHECK(faulty_disk::syncs == 1);

    load(store, "a");
    store->keys_with_tells("account", {}, 10);
    store->expire("account", store->now(), 10);
    CHECK(faulty_disk::syncs == 1);
}

TEST_CASE_FIXTURE(file, "a full disk fails an SQLite batch whole, and the store goes on") {
    faulty_disk const disk;
    store_ptr store = open();
    commits(store, put("a", 0, "acknowledged"));

    // The larger state overflows the cache, and so meets the full disk before the COMMIT.
    for (std::size_t const size : {10'000UL, 5'000'000UL}) {
        faulty_disk::write_result = SQLITE_FULL;
        faulty_disk::writes_before_failure = 3;
        std::vector const batch{put("a", 1, "lost"), put("b", 0, std::string(size, 'x'))};
        check_not_committed([&] { store->commit("account", batch); }, "disk is full");
        CHECK(load(store, "a").state->bytes == "acknowledged");
    }

    faulty_disk::write_result = SQLITE_IOERR_WRITE;
    check_fails([&] { commits(store, put("a", 1, "unknown")); }, "disk I/O error");

    faulty_disk::write_result = SQLITE_OK;
    CHECK(commits(store, put("a", 1, "after")));
    store.reset();
    CHECK(load(open(), "a").state->bytes == "after");
    CHECK(load(open(), "b").version == 0);
}

TEST_CASE_FIXTURE(file, "a failed sync has an unknown outcome, and closes the SQLite store") {
    faulty_disk const disk;
    store_ptr store = open();
    commits(store, put("a", 0, "acknowledged"));

    faulty_disk::sync_result = SQLITE_IOERR_FSYNC;
    check_fails([&] { commits(store, put("b", 0, "unknown")); }, "in a sync");

    faulty_disk::sync_result = SQLITE_OK;
    check_not_committed([&] { commits(store, put("c", 0, "refused")); }, "closed");
    check_fails([&] { load(store, "a"); }, "closed");

    store.reset();
    CHECK(load(open(), "a").state->bytes == "acknowledged");
    CHECK(commits(open(), put("c", 0, "accepted")));
}

TEST_CASE_FIXTURE(file, "SQLite reads few pages of large tables") {
    open();
    run_sql(bulk_sql(50'000, "CAST('account' AS blob)", "CAST(i AS blob)"));
    REQUIRE(std::filesystem::file_size(path) > 3000UL * 4096);

    faulty_disk const disk;
    faulty_disk::reads = 0;
    call_everything(open(), "new");
    CHECK(faulty_disk::reads.load() < 120);  // The smallest index has more than 200 pages.
}

TEST_CASE_FIXTURE(file, "a backup of an SQLite store in use is of one instant") {
    store_ptr const store = open();
    write_golden(store);
    commits(store, put("a", 0, ""));
    commits(store, put("ballast", 0, std::string(10'000'000, 'x')));
    commits(store, put("z", 0, ""));

    std::atomic<bool> is_copied = false;
    auto writer = std::async(std::launch::async, [&] {
        for (stored::version version = 1; !is_copied; ++version) {
            std::this_thread::yield();
            auto const lock = store->lock();
            store->commit("account", std::vector{put("a", version, ""), put("z", version, "")});
        }
    });
    CHECK_NOTHROW(isolates::back_up_sqlite(*store, folder / "copy.db"));
    is_copied = true;
    writer.get();

    store_ptr const copy = sqlite_store(folder / "copy.db");
    check_golden(copy);
    CHECK(load(copy, "a").version == load(copy, "z").version);
    CHECK(load(copy, "ballast").state->bytes.size() == 10'000'000);
}

TEST_CASE_FIXTURE(file, "a backup overwrites nothing, and leaves nothing when it fails") {
    faulty_disk const disk;
    store_ptr const store = open();
    write_golden(store);
    check_fails([&] { isolates::back_up_sqlite(*store, path); }, "exists already");

    faulty_disk::write_result = SQLITE_FULL;
    check_fails([&] { isolates::back_up_sqlite(*store, folder / "copy.db"); }, "disk is full");
    faulty_disk::write_result = SQLITE_OK;
    CHECK_FALSE(std::filesystem::exists(folder / "copy.db"));
    CHECK_FALSE(std::filesystem::exists(folder / "copy.db.partial"));
    check_golden(store);
}

}  // namespace sqlite_test
