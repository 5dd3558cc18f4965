#pragma once

#include <isolates/actors/testing/detail/world/allowed_fault.hpp>

#include <memory>
#include <utility>

namespace isolates::testing {

/// Allows a fault for as long as it lives; see `faults::allow`. It may outlive its simulation.
class [[nodiscard]] fault_window {
public:
    /// Allows nothing.
    fault_window() = default;

    explicit fault_window(std::shared_ptr<detail::allowed_fault> allowed) noexcept
        : allowed_(std::move(allowed)) {}

    fault_window(fault_window&&) noexcept = default;

    fault_window& operator=(fault_window other) noexcept {
        allowed_.swap(other.allowed_);
        return *this;
    }

    ~fault_window() { close(); }

    /// Ends the fault's chances early, so that the scenario can let things settle.
    void close() noexcept {
        if (allowed_) {
            allowed_->calls_left = 0;
            allowed_->strike = nullptr;
        }
    }

    /// How often the fault has struck in this run.
    std::size_t calls() const noexcept { return allowed_ ? allowed_->calls : 0; }

private:
    std::shared_ptr<detail::allowed_fault> allowed_;
};

}  // namespace isolates::testing
