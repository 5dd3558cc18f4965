#pragma once

#include <sqlite3.h>

#include <atomic>

namespace harness {

/// While it lives, SQLite opens files through it. It counts their reads and syncs, and fails their
/// writes and syncs when told to.
class faulty_disk {
public:
    static inline std::atomic<int> reads;
    static inline std::atomic<int> syncs;
    static inline std::atomic<int> write_result;
    static inline std::atomic<int> writes_before_failure;
    static inline std::atomic<int> sync_result;

    faulty_disk() {
        write_result = sync_result = SQLITE_OK;
        writes_before_failure = 0;
        vfs_.zName = "faulty";
        vfs_.xOpen = &open;
        sqlite3_vfs_register(&vfs_, 1);
    }

    faulty_disk(faulty_disk const&) = delete;
    faulty_disk& operator=(faulty_disk const&) = delete;

    ~faulty_disk() {
        sqlite3_vfs_unregister(&vfs_);
        sqlite3_vfs_register(real_vfs(), 1);
    }

private:
    static sqlite3_vfs* real_vfs() { return sqlite3_vfs_find("unix"); }

    /// A database and a log have methods of their own, which differ only in their locking.
    static int open(sqlite3_vfs*, char const* name, sqlite3_file* file, int flags, int* out) {
        int const result = real_vfs()->xOpen(real_vfs(), name, file, flags, out);
        if (result == SQLITE_OK) {
            sqlite3_io_methods& changed = methods[(flags & SQLITE_OPEN_MAIN_DB) != 0 ? 0 : 1];
            real = changed = *file->pMethods;
            changed.xRead = &read;
            changed.xWrite = &write;
            changed.xSync = &sync;
            file->pMethods = &changed;
        }
        return result;
    }

    static int read(sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
        ++reads;
        return real.xRead(file, bytes, size, offset);
    }

    static int write(sqlite3_file* file, void const* bytes, int size, sqlite3_int64 offset) {
        if (write_result != SQLITE_OK && writes_before_failure-- <= 0) {
            return write_result;
        }
        return real.xWrite(file, bytes, size, offset);
    }

    static int sync(sqlite3_file* file, int flags) {
        ++syncs;
        return sync_result != SQLITE_OK ? sync_result.load() : real.xSync(file, flags);
    }

    static inline sqlite3_io_methods real;
    static inline sqlite3_io_methods methods[2];

    sqlite3_vfs vfs_ = *real_vfs();
};

}  // namespace harness
