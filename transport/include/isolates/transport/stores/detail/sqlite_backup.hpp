#pragma once

#include <isolates/transport/stores/detail/sqlite_connection.hpp>
#include <isolates/transport/stores/detail/sqlite_file_store.hpp>
#include <isolates/transport/streams/detail/system.hpp>

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <stdexcept>
#include <thread>

namespace isolates::detail {

inline void sync_to_disk(std::filesystem::path const& path) {
    descriptor const file(checked_call(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open"));
    checked_call(::fsync(file.get()), "sync");
}

/// Copies in steps, between which the store commits. SQLite applies those commits to the copy too,
/// because they go through the connection that it copies from.
inline void copy_pages(sqlite_file_store& store, sqlite_connection& copy) {
    constexpr int pages_in_a_step = 1024;  // 4 MB, which takes a few milliseconds.

    auto lock = store.lock();
    sqlite3_backup* const backup = sqlite3_backup_init(copy.native_handle(), "main",
                                                       store.connection().native_handle(), "main");
    copy.check(backup != nullptr ? SQLITE_OK : SQLITE_ERROR);

    int result = SQLITE_OK;
    while ((result = sqlite3_backup_step(backup, pages_in_a_step)) == SQLITE_OK) {
        // A mutex is not fair: without a pause, a waiting commit would not get it.
        lock.unlock();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        lock.lock();
    }
    sqlite3_backup_finish(backup);
    if (result != SQLITE_DONE) {
        throw std::runtime_error(sqlite3_errstr(result));
    }
}

/// The copy gets its name only once it is complete and durable.
inline void write_backup(sqlite_file_store& store, std::filesystem::path const& path) {
    if (std::filesystem::exists(path)) {
        throw std::runtime_error("the file exists already");
    }

    std::filesystem::path const partial = path.string() + ".partial";
    try {
        std::filesystem::remove(partial);
        {
            // SQLite would sync in the last step, while the store waits.
            sqlite_connection copy(partial.string());
            copy.run_script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
            copy_pages(store, copy);
        }
        sync_to_disk(partial);
        std::filesystem::rename(partial, path);
    } catch (...) {
        std::error_code ignored;
        std::filesystem::remove(partial, ignored);
        throw;
    }
    sync_to_disk(std::filesystem::absolute(path).parent_path());
}

}  // namespace isolates::detail
