#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/spawn/detail/mailbox.hpp>

#include <typeinfo>

namespace isolates::detail {

/// Null unless `cell` is an actor's.
inline mailbox const* mailbox_of(isolate_cell const& cell) noexcept {
    return dynamic_cast<mailbox const*>(&cell);
}

inline bool is_child_process(isolate_cell& cell) noexcept {
    return relay::of(cell) != nullptr;
}

/// Whether it is a link, a listener or the like, to which the application has no `isolate` handle.
inline bool is_internal(isolate_cell& cell) noexcept {
    return typeid(cell) != typeid(isolate_cell) && mailbox_of(cell) == nullptr &&
           !is_child_process(cell);
}

}  // namespace isolates::detail
