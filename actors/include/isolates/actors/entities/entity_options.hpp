#pragma once

#include <isolates/actors/entities/entity_placement.hpp>
#include <isolates/actors/entities/entity_store.hpp>
#include <isolates/scheduler/time.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

namespace isolates {

struct entity_options {
    /// Names the set in diagnostics, in its store and in a cluster; the last two need one. It has
    /// at most 128 bytes. An entity's isolate is called `name/key`.
    std::string name{};

    /// An entity retires once it has had no message for this long, or up to a quarter longer.
    /// `duration::max()` stands for never.
    duration idle = std::chrono::minutes(2);

    /// Of each entity's mailbox, as `spawn_options::capacity`.
    std::size_t capacity = 0;

    /// Past this many active entities, those that were used longest ago retire, until seven eighths
    /// are left. No message waits for that, and an entity that has work stays, so the number can be
    /// higher for a while.
    std::size_t max_active = 1'000'000;

    /// How long the reply to a request with an id is kept, at least.
    duration remember = std::chrono::hours(24);

    /// Where the entities are kept. It is needed if they have a `state_type`, and only then.
    std::shared_ptr<entity_store> store{};

    /// Spreads the keys over several processes. By default, all are hosted here.
    entity_placer cluster{};

    /// How often the store is searched for tells and reminders that nobody has announced, such as
    /// those of a process that has crashed.
    duration scan_interval = std::chrono::seconds(5);
};

}  // namespace isolates
