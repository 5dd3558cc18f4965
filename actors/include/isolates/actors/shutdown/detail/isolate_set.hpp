#pragma once

#include <cstdint>
#include <functional>

namespace isolates::detail {

class isolate_cell;

/// The isolates that one shutdown reports on.
class shutdown_scope {
public:
    /// It takes no lock.
    virtual bool includes(isolate_cell const& cell) const noexcept = 0;

protected:
    shutdown_scope() = default;
    ~shutdown_scope() = default;
};

/// The two shutdowns that an isolate can be in at once. Each clears its own bit of
/// `cell_view::has_sent`, so that neither hides a send from the other.
enum class shutdown_kind : std::uint8_t { runtime = 1, group = 2 };

/// Isolates that can be listed, and so shut down together: a runtime's, or a group's.
class isolate_set : public shutdown_scope {
public:
    /// None of them can retire during its visit.
    virtual void for_each_isolate(std::function<void(isolate_cell&)> const& visit) = 0;

    /// Grows whenever one joins or leaves.
    virtual std::uint64_t change_count() noexcept = 0;

    virtual shutdown_kind kind_of_shutdown() const noexcept = 0;

protected:
    isolate_set() = default;
    ~isolate_set() = default;
};

}  // namespace isolates::detail
