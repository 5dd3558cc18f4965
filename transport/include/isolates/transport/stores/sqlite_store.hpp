#pragma once

#include <isolates/actors/entities/entity_store.hpp>

#include <memory>
#include <string>

namespace isolates {

/// Opens a store in the SQLite file `path`, and makes the file and its tables if they are missing.
/// It blocks until then.
///
/// The file is locked for as long as the store lives, so no other process can read or write it.
/// Within this process, every call for one file gives the same store. Do not open the file in any
/// other way meanwhile: on closing it, the system would drop the lock.
///
/// @throws std::runtime_error if the file can't be written, is locked, is no database, is another
/// application's, or has tables of a newer version. The text names the cause.
std::shared_ptr<entity_store> sqlite_store(std::string const& path);

/// Copies a store that `sqlite_store` has made to the new file `path`, while entities go on using
/// it. The copy holds every commit that was complete before the call, and no part of a commit
/// without the rest. It is durable when this returns, and `sqlite_store` can open it.
///
/// It blocks, and any thread may call it.
///
/// @throws std::runtime_error if `path` exists or can't be written, or if the store is of another
/// kind. No partial copy is then left at `path`.
void back_up_sqlite(entity_store& store, std::string const& path);

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/stores/detail/sqlite_store.ipp>
#endif
