#pragma once

#include <cstdint>
#include <functional>

namespace isolates::detail {

class isolate_cell;

/// Isolates that can be shut down together: a runtime's, or a group's.
class population {
public:
    /// None of them can retire during its visit.
    virtual void for_each_isolate(std::function<void(isolate_cell&)> const& visit) = 0;

    /// Grows whenever one joins or leaves.
    virtual std::uint64_t change_count() noexcept = 0;

    /// Whether a supervised isolate's supervisor is always one of them, and stops it in its turn.
    virtual bool has_all_supervisors() const noexcept { return false; }

protected:
    population() = default;
    ~population() = default;
};

}  // namespace isolates::detail
