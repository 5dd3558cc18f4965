#pragma once

#include <isolates/actors/zones/detail/zone_state.hpp>

namespace isolates::detail {

zone_state::zone_state(isolate_cell& cell, zone_state* parent, contents own)
    : cell_(&cell), parent_(parent), own_(std::move(own)) {
    // However deep zones nest, finding one of a kind skips all the others.
    guard_ = own_.on_error ? this : inherited(&zone_state::guard_);
    hook_ = own_.on_microtask ? this : inherited(&zone_state::hook_);
    valued_ = !own_.values.empty() ? this : inherited(&zone_state::valued_);
    cell.make_async_state().resources.push_back(*this);
}

void const* zone_state::find(void const* key) const noexcept {
    for (auto* zone = valued_; zone != nullptr; zone = zone->inherited(&zone_state::valued_)) {
        for (auto entry = zone->own_.values.rbegin(); entry != zone->own_.values.rend(); ++entry) {
            if (entry->key == key) {
                return entry->value.get();
            }
        }
    }
    return nullptr;
}

bool zone_state::catch_current_exception() noexcept {
    if (guard_ == nullptr || !guard_->own_.on_error) {
        return false;
    }
    std::exception_ptr thrown = std::current_exception();
    for (auto* zone = guard_; zone != nullptr && zone->own_.on_error && !cell_->is_muted();
         zone = zone->inherited(&zone_state::guard_)) {
        zone_scope const outer(zone->parent_);
        try {
            zone->own_.on_error(thrown);
            return true;
        } catch (...) {
            thrown = std::current_exception();
        }
    }
    zone_binding{nullptr}.run(*cell_, [&] { std::rethrow_exception(thrown); });
    return true;
}

}  // namespace isolates::detail
