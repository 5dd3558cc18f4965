#pragma once

#include <isolates/actors/core/detail/context_value.hpp>
#include <isolates/actors/core/error.hpp>
#include <isolates/scheduler/config.hpp>

#include <typeinfo>
#include <utility>

namespace isolates::detail {

class isolate_cell;
class zone_base;

/// The isolate whose turn this thread is in, or null.
ISOLATES_VISIBLE inline constinit thread_local isolate_cell* current_cell = nullptr;

/// That isolate's current zone; null for the root.
ISOLATES_VISIBLE inline constinit thread_local zone_base* current_zone = nullptr;

/// The type of the message whose handler an exception has left, until that error is reported.
ISOLATES_VISIBLE inline constinit thread_local std::type_info const* failed_message = nullptr;

/// The current isolate. Throws if there is none, naming `caller`.
inline isolate_cell& require_isolate(char const* caller) {
    if (current_cell == nullptr) {
        throw_usage_error(caller, "needs an isolate, but was called outside one; call it from "
                                  "iso::run, or from something that a runtime has spawned");
    }
    return *current_cell;
}

/// Enters an isolate, or with null leaves it, in the root zone and without context values.
class current_scope {
public:
    explicit current_scope(isolate_cell* cell) noexcept
        : outer_(std::exchange(current_cell, cell)),
          outer_zone_(std::exchange(current_zone, nullptr)) {}
    current_scope(current_scope const&) = delete;
    current_scope& operator=(current_scope const&) = delete;
    ~current_scope() {
        current_cell = outer_;
        current_zone = outer_zone_;
    }

private:
    isolate_cell* outer_;
    zone_base* outer_zone_;
    context_scope values_{nullptr};
};

}  // namespace isolates::detail
