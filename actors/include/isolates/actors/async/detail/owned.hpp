#pragma once

#include <isolates/actors/core/detail/cell.hpp>

namespace isolates::detail {

/// For the handles of what an isolate owns. Returns whether the caller may act on it: true inside
/// `owner`, false once that has exited. Throws anywhere else.
inline bool may_use(isolate_cell const& owner, char const* caller) {
    if (owner.is_current()) {
        return true;
    }
    if (!owner.has_exited()) {
        throw_usage_error(caller, "was called outside the isolate that it belongs to");
    }
    return false;
}

/// Keeps an isolate in debt while it exists. Used inside that isolate only.
class unfinished_work {
public:
    explicit unfinished_work(isolate_cell& cell) : debtor_(&cell.make_household()) {
        debtor_->owe(debt::unfinished);
    }

    unfinished_work(unfinished_work&& other) noexcept
        : debtor_(std::exchange(other.debtor_, nullptr)) {}
    unfinished_work& operator=(unfinished_work&&) = delete;

    ~unfinished_work() {
        if (debtor_ != nullptr) {
            debtor_->repay(debt::unfinished);
        }
    }

private:
    household* debtor_;
};

}  // namespace isolates::detail
