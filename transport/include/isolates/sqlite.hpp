// A store for entities in SQLite. Link `isolates::sqlite`.
#pragma once

#include <isolates/transport/stores/sqlite_store.hpp>
