#pragma once

// Entities: an actor for each key, in memory or stored.

#include <isolates/actors.hpp>
#include <isolates/actors/entities/entities.hpp>
#include <isolates/actors/entities/entity.hpp>
#include <isolates/actors/entities/entity_options.hpp>
#include <isolates/actors/entities/entity_placement.hpp>
#include <isolates/actors/entities/entity_store.hpp>
#include <isolates/actors/entities/keyed.hpp>
