#pragma once

#include <isolates/actors/core/detail/household.hpp>
#include <isolates/actors/core/detail/plug_ins.hpp>
#include <isolates/actors/core/detail/runtime_state.hpp>

#include <string>
#include <utility>

namespace isolates::detail {

struct isolate_name final : feature {
    static constexpr feature_key key = feature_key::name;

    explicit isolate_name(std::string given) noexcept : feature(key), text(std::move(given)) {}

    std::string const text;
};

/// The scheduler of an isolate that is not on its runtime's main one.
struct other_scheduler final : feature {
    static constexpr feature_key key = feature_key::other_scheduler;

    explicit other_scheduler(scheduler& chosen) noexcept : feature(key), schedules(chosen) {}

    scheduler& schedules;
};

/// What an isolate is made with. Each of the members that add to it may be called once.
struct cell_basics {
    void set_name(std::string name) { features.find_or(make_owned<isolate_name>(std::move(name))); }

    void place_on(scheduler& chosen) {
        if (&chosen != runtime.schedules) {
            features.find_or(make_owned<other_scheduler>(chosen));
            has_other_scheduler = true;
        }
    }

    void add_household() {
        features.put_first(make_owned<household>());
        has_household = true;
    }

    runtime_state& runtime;
    feature_list features{};
    bool has_other_scheduler = false;
    bool has_household = false;
};

}  // namespace isolates::detail
