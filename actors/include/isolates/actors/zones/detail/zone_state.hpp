#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace isolates::detail {

struct zone_entry {
    void const* key;
    std::shared_ptr<void const> value;
};

/// A zone other than the root. Asio handlers carry references to it to other threads, where the
/// user's values must not be destroyed. So dropping the last reference posts the zone as an event,
/// which deletes it inside the isolate.
class zone_state final : public zone_base, resource, public event {
public:
    struct contents {
        std::function<void(std::exception_ptr)> on_error;
        std::function<void(event_ptr, zone_base& origin)> on_microtask;
        std::vector<zone_entry> values;
    };

    ISOLATES_COMPILED zone_state(isolate_cell& cell, zone_state* parent, contents own);

    static zone_state* current() noexcept { return static_cast<zone_state*>(current_zone); }

    isolate_cell& owner() const noexcept { return *cell_; }

    ISOLATES_COMPILED void const* find(void const* key) const noexcept;

    /// A guard runs in its parent zone, so what it throws goes to the next guard out.
    ISOLATES_COMPILED bool catch_current_exception() noexcept override;

    /// Gives the exception being handled to this very zone's guard. Returns false if it has none.
    bool call_own_guard() const {
        if (own_.on_error) {
            own_.on_error(std::current_exception());
        }
        return own_.on_error != nullptr;
    }

    void offer_microtask(event_ptr& task) override { offer_microtask(task, *this); }

    /// A hook runs in its parent zone too, so what it schedules goes to the next hook out.
    void offer_microtask(event_ptr& task, zone_base& origin) {
        if (hook_ != nullptr && hook_->own_.on_microtask) {
            zone_scope const outer(hook_->parent_);
            hook_->own_.on_microtask(std::move(task), origin);
        }
    }

private:
    zone_state* inherited(zone_state* zone_state::* nearest) const noexcept {
        return parent_ ? parent_.get()->*nearest : nullptr;
    }

    void on_unreferenced() noexcept override {
        if (!cell_->is_current()) {
            cell_->post(*this);
        } else {
            // Deleting the zone here would recurse through its parents, and overflow the stack.
            cell_->async_state().microtasks.push_back(*this);
        }
    }

    void run() override { delete this; }

    void interrupt() noexcept override {}

    void on_state_destroyed() noexcept override { own_ = {}; }

    cell_ref cell_;
    ref<zone_state> parent_;
    contents own_;
    // The nearest zones, from this one outwards, that have a guard, a hook and values.
    zone_state* guard_;
    zone_state* hook_;
    zone_state* valued_;
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/zones/detail/zone_state.ipp>
#endif
