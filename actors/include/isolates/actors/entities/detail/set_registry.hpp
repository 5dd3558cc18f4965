#pragma once

#include <isolates/actors/entities/detail/entity_set.hpp>

#include <algorithm>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

namespace isolates::detail::hosting {

/// The stored sets of this process, so that a tell can wake its receiver in another set at once.
class set_registry {
public:
    /// Never destroyed: a runtime that is static may end its sets at any time.
    static set_registry& instance() {
        static auto* const only = new set_registry;
        return *only;
    }

    /// Without version checks, two sets of one name would not notice each other's commits.
    void add(std::shared_ptr<entity_set> added) {
        std::lock_guard const lock(mutex_);
        if (added->has_exclusive_store() && find_locked(added->store_address, added->name())) {
            throw usage_error("the store is in use by other entities that are called \"" +
                              added->name() + "\"; share their handle, or shut them down first");
        }
        sets_.push_back(std::move(added));
    }

    void remove(entity_set const& removed) noexcept {
        std::lock_guard const lock(mutex_);
        std::erase_if(sets_, [&](auto const& each) { return each.get() == &removed; });
    }

    /// Null if there is none.
    std::shared_ptr<entity_set> find(void const* store, std::string_view name) {
        std::lock_guard const lock(mutex_);
        return find_locked(store, name);
    }

private:
    std::shared_ptr<entity_set> find_locked(void const* store, std::string_view name) const {
        auto const found = std::ranges::find_if(sets_, [&](auto const& each) {
            return each->store_address == store && each->name() == name;
        });
        return found != sets_.end() ? *found : nullptr;
    }

    std::mutex mutex_;
    std::vector<std::shared_ptr<entity_set>> sets_;  // Guarded by mutex_.
};

}  // namespace isolates::detail::hosting
