#pragma once

#include <isolates/scheduler/time.hpp>
#include <isolates/transport/wire/detail/attachments.hpp>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace isolates::detail {

/// The ports that a node has unpublished, for the members of a cluster that have not heard of that
/// yet. Every member may be called from any thread.
class withdrawn_names {
public:
    using offer_ptr = std::shared_ptr<port_offer const>;

    void add(std::string name, offer_ptr offer, time_point expiry) {
        entry added{std::move(offer), expiry};  // What it replaces is released after the lock.
        std::lock_guard const lock(mutex_);
        std::swap(entries_[std::move(name)], added);
    }

    /// Null if there is no open port.
    offer_ptr find(std::string_view name) const noexcept {
        std::lock_guard const lock(mutex_);
        auto const found = entries_.find(name);
        bool const is_open = found != entries_.end() && !found->second.offer->target->is_closed();
        return is_open ? found->second.offer : nullptr;
    }

    /// Returns when the next one expires, if any is left.
    std::optional<time_point> forget_expired(time_point now) noexcept {
        entry_map expired;  // Released after the lock.
        std::optional<time_point> next;
        std::lock_guard const lock(mutex_);
        for (auto each = entries_.begin(); each != entries_.end();) {
            if (each->second.expiry <= now) {
                expired.insert(entries_.extract(each++));
            } else {
                next = std::min(next.value_or(time_point::max()), each->second.expiry);
                ++each;
            }
        }
        return next;
    }

    void clear() noexcept { forget_expired(time_point::max()); }

private:
    struct entry {
        offer_ptr offer;
        time_point expiry;
    };

    using entry_map = std::map<std::string, entry, std::less<>>;

    mutable std::mutex mutex_;  // Guards entries_.
    entry_map entries_;
};

}  // namespace isolates::detail
