#pragma once

#include <isolates/actors/core/detail/async_state.hpp>
#include <isolates/actors/core/detail/feature.hpp>
#include <isolates/actors/core/detail/runtime_state.hpp>

#include <string>
#include <utility>

namespace isolates::detail {

struct isolate_name final : keyed_feature<"name"> {
    explicit isolate_name(std::string given) noexcept : text(std::move(given)) {}

    std::string const text;
};

/// The scheduler of an isolate that is not on its runtime's main one.
struct other_scheduler final : keyed_feature<"other scheduler"> {
    explicit other_scheduler(scheduler& chosen) noexcept : schedules(chosen) {}

    BOOST_NOINLINE static scheduler& of(feature_list const& features) noexcept {
        return features.find<other_scheduler>()->schedules;
    }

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

    void add_async_state() {
        features.put_first(make_owned<async_state>());
        has_async_state = true;
    }

    runtime_state& runtime;
    feature_list features{};
    bool has_other_scheduler = false;
    bool has_async_state = false;
};

}  // namespace isolates::detail
