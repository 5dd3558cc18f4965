#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <atomic>
#include <typeinfo>

namespace isolates::detail {

/// What any thread can know of an actor's states. Relaxed: a `type_info` is a constant.
class current_state : public keyed_feature<"state"> {
public:
    /// Null unless `cell` is an actor that has states, and has entered one.
    static std::type_info const* of(isolate_cell const& cell) noexcept {
        auto const* const found = cell.features().find<current_state>();
        return found != nullptr ? found->shown_.load(std::memory_order_relaxed) : nullptr;
    }

    std::type_info const& list;  ///< The actor's `states<...>`.

protected:
    explicit current_state(std::type_info const& states) noexcept : list(states) {}

    void show(std::type_info const* state) noexcept {
        shown_.store(state, std::memory_order_relaxed);
    }

private:
    std::atomic<std::type_info const*> shown_{nullptr};
};

}  // namespace isolates::detail
