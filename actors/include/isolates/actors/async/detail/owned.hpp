#pragma once

#include <isolates/actors/core/detail/core.hpp>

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

/// Makes a stop of the isolate wait, for as long as it exists. Used inside that isolate only.
class unfinished_work {
public:
    explicit unfinished_work(isolate_cell& cell) : state_(&cell.make_async_state()) {
        state_->add_pending(pending_work::unfinished);
    }

    unfinished_work(unfinished_work&& other) noexcept
        : state_(std::exchange(other.state_, nullptr)) {}
    unfinished_work& operator=(unfinished_work&&) = delete;

    ~unfinished_work() {
        if (state_ != nullptr) {
            state_->remove_pending(pending_work::unfinished);
        }
    }

private:
    async_state* state_;
};

}  // namespace isolates::detail
