// The features that change an isolate's place in the order of a shutdown. An isolate has them from
// its spawn on, so any thread may look for them.
#pragma once

#include <isolates/actors/core/detail/core.hpp>

namespace isolates::detail {

/// The isolate carries what the others send, as a link does, so it stops after them.
struct stops_last final : keyed_feature<"stops last"> {};

/// The isolate stops its own children, as a supervisor does.
class parent_role : public keyed_feature<"parent"> {};

/// The isolate's parent restarts it and stops it. Every `restart_policy` is one of these.
class child_role : public restart_policy {
public:
    /// Any thread may ask this.
    virtual isolate_cell const& parent() const noexcept = 0;

    /// Set by a shutdown: the isolate is restarted only to finish its mail.
    bool is_retiring = false;

    /// Its parent has ended this incarnation, because a sibling has failed.
    bool is_suspended = false;

    gauge restarts;
};

inline bool is_stopped_last(isolate_cell const& cell) noexcept {
    return cell.features().find<stops_last>() != nullptr;
}

inline bool is_parent(isolate_cell const& cell) noexcept {
    return cell.features().find<parent_role>() != nullptr;
}

/// Null if it has none.
inline isolate_cell const* parent_of(isolate_cell const& cell) noexcept {
    auto const* const child = cell.features().find<child_role>();
    return child != nullptr ? &child->parent() : nullptr;
}

}  // namespace isolates::detail
