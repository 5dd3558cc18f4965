#pragma once

#include <isolates/actors/ports/detail/listener.hpp>

#include <concepts>
#include <list>
#include <map>

namespace isolates::detail {

/// Listeners in the order first added, one per key. It is not thread-safe.
///
/// Telling a listener may run code that calls the set's owner. So an owner that guards the set with
/// a mutex would deadlock, and tells a copy of the set instead, outside the lock.
template <class Pointer>
class basic_listener_set {
public:
    basic_listener_set() = default;

    explicit basic_listener_set(Pointer only) {
        void const* const key = only->key();
        in_order_.push_back(std::move(only));
        by_key_.emplace(key, in_order_.begin());
    }

    basic_listener_set(basic_listener_set const& other)
        requires std::copyable<Pointer>
        : in_order_(other.in_order_) {
        for (auto each = in_order_.begin(); each != in_order_.end(); ++each) {
            by_key_.emplace((*each)->key(), each);
        }
    }

    basic_listener_set(basic_listener_set&&) noexcept = default;
    basic_listener_set& operator=(basic_listener_set&&) noexcept = default;

    /// Takes over the one listener of `added`, without allocating. Returns false if that replaces a
    /// listener with the same key.
    bool merge(basic_listener_set added) noexcept {
        auto const [place, is_new, node] =
            by_key_.insert(added.by_key_.extract(added.by_key_.begin()));
        if (is_new) {
            in_order_.splice(in_order_.end(), added.in_order_);
        } else {
            *place->second = std::move(added.in_order_.front());
        }
        if (in_order_.size() >= prune_at_) {
            prune();
        }
        return is_new;
    }

    void remove(void const* key) noexcept {
        if (auto const found = by_key_.find(key); found != by_key_.end()) {
            in_order_.erase(found->second);
            by_key_.erase(found);
        }
    }

    /// Returns whether anybody was interested.
    template <class Notice>
    bool tell(Notice const& notice) const noexcept {
        bool heard = false;
        for (auto const& each : in_order_) {
            if (!each->has_lost_interest()) {
                heard = true;
                each->hear(notice);
            }
        }
        return heard;
    }

    void clear() noexcept {
        by_key_.clear();
        in_order_.clear();
    }

private:
    using list = std::list<Pointer>;

    /// Closed ports and cancelled joins don't pile up in a long-lived isolate.
    void prune() noexcept {
        for (auto each = in_order_.begin(); each != in_order_.end();) {
            listener const& looked_at = **each++;
            if (looked_at.has_lost_interest()) {
                remove(looked_at.key());
            }
        }
        prune_at_ = 2 * in_order_.size() + 16;
    }

    list in_order_;
    std::map<void const*, typename list::iterator> by_key_;
    std::size_t prune_at_ = 16;
};

using listener_set = basic_listener_set<owner_ptr<listener>>;

}  // namespace isolates::detail
