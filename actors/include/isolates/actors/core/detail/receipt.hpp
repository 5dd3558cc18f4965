// Tells a sender that keeps its own count of unhandled messages when one has been handled.
#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/envelope.hpp>

#include <cstddef>
#include <utility>

namespace isolates::detail {

class creditor {
public:
    virtual void repay(std::size_t cost) noexcept = 0;

protected:
    ~creditor() = default;
};

/// Repays a message's cost when it is destroyed or replaced. `home` owns the creditor.
class receipt {
public:
    receipt() = default;

    receipt(isolate_cell& home, creditor& owed, std::size_t cost) noexcept
        : home_(&home), owed_(&owed), cost_(cost) {}

    receipt(receipt&&) noexcept = default;

    receipt& operator=(receipt&& other) noexcept {
        receipt taken(std::move(other));
        std::swap(home_, taken.home_);
        std::swap(owed_, taken.owed_);
        std::swap(cost_, taken.cost_);
        return *this;
    }

    ~receipt() {
        if (home_) {
            owed_->repay(cost_);
        }
    }

    bool is_empty() const noexcept { return !home_; }

private:
    cell_ref home_;
    creditor* owed_ = nullptr;
    std::size_t cost_ = 0;
};

template <class T>
class envelope_with_receipt : public envelope_of<T> {
public:
    template <class... Args>
    explicit envelope_with_receipt(receipt owed, Args&&... args)
        : envelope_of<T>(std::in_place, std::forward<Args>(args)...), owed_(std::move(owed)) {}

private:
    receipt* find_receipt() noexcept final { return owed_.is_empty() ? nullptr : &owed_; }

    receipt owed_;
};

}  // namespace isolates::detail
