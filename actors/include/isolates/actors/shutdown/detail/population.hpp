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

/// Isolates that can be listed, and so shut down together: a runtime's, or a group's.
class population : public shutdown_scope {
public:
    /// None of them can retire during its visit.
    virtual void for_each_isolate(std::function<void(isolate_cell&)> const& visit) = 0;

    /// Grows whenever one joins or leaves.
    virtual std::uint64_t change_count() noexcept = 0;

protected:
    population() = default;
    ~population() = default;
};

}  // namespace isolates::detail
