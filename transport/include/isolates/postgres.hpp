// A store for entities in PostgreSQL. Link `isolates::postgres`.
#pragma once

#include <isolates/transport/stores/postgres_store.hpp>
