#pragma once

#include <isolates/actors/core/detail/feature.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace isolates::detail {

/// What the layers above the core keep once for each runtime, as Asio keeps services for a context.
/// A service is any class with a `static constexpr feature_key key`. Any thread may use this.
class runtime_services {
public:
    /// Null if the runtime has none.
    template <class Service>
    std::shared_ptr<Service> find() {
        std::lock_guard const lock(mutex_);
        return std::static_pointer_cast<Service>(find_locked(Service::key.hash));
    }

    /// The service that the runtime has, or else a new `Made`.
    template <class Service, class Made = Service>
    std::shared_ptr<Service> use() {
        std::lock_guard const lock(mutex_);
        if (std::shared_ptr<void> const present = find_locked(Service::key.hash)) {
            return std::static_pointer_cast<Service>(present);
        }
        std::shared_ptr<Service> made = std::make_shared<Made>();
        first_ = owner_ptr<entry>(new entry{Service::key.hash, made, std::move(first_)});
        return made;
    }

    /// Only while the runtime is being destroyed, when nobody else uses it.
    void clear() noexcept { first_.reset(); }

private:
    struct entry {
        std::uint32_t key;
        std::shared_ptr<void> service;
        owner_ptr<entry> next;
    };

    std::shared_ptr<void> find_locked(std::uint32_t key) const noexcept {
        entry const* each = first_.get();
        while (each != nullptr && each->key != key) {
            each = each->next.get();
        }
        return each != nullptr ? each->service : nullptr;
    }

    std::mutex mutex_;  // Guards first_.
    owner_ptr<entry> first_;
};

}  // namespace isolates::detail
