// A port for a name in a cluster: a gateway that hands each message to one member's `remote_port`.
//
// The port has no queue, and is full when all the ports that it could choose are. A sender that
// waits for room is kept inside the cluster's isolate, which tries again when a link gets credit.
#pragma once

#include <isolates/transport/cluster/cluster.hpp>
#include <isolates/transport/cluster/detail/link_pool.hpp>
#include <isolates/transport/cluster/detail/presence.hpp>

#include <boost/intrusive/list.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace isolates::detail {

class port_router;

class routing_port final : public foreign_port,
                           public recycled,
                           public boost::intrusive::list_base_hook<> {
private:
    friend port_router;

    routing_port(isolate_cell& owner, port_router& router, route_request wanted) noexcept
        : foreign_port(owner), keeps_owner_(&owner), router_(router), wanted_(std::move(wanted)) {}

    ~routing_port() = default;

    inline admission admit_past_capacity() noexcept override;
    inline admission admit_to_reserve(std::uint8_t& weight) noexcept override;
    inline error forward(envelope_ptr& mail) noexcept override;
    inline error why_closed() const noexcept override;
    inline void on_unreferenced() noexcept override;

    /// A member's port, and whether it has room.
    struct route {
        member_ptr member{};
        ref<remote_port> target{};
        admission verdict = admission::closed;
        bool is_sole = false;  ///< Whether all messages go there, until the members change.
    };

    inline error forward_to_cached(envelope& mail, std::uint64_t generation) noexcept;
    inline void cache_target(ref<remote_port> target, std::uint64_t generation) noexcept;
    inline error forward_by_search(envelope& mail, std::uint64_t generation);
    inline route find_route(bool takes_turn);
    inline route find_route_locked(bool takes_turn);
    inline route try_member(member_ptr const& member, ref<remote_port> target);
    inline ref<remote_port> port_for(member_record const& member, remote_port const* stale);

    /// Null if the port is being destroyed.
    ref<routing_port> try_refer() noexcept { return refs.try_add() ? adopt(this) : nullptr; }

    cell_ref const keeps_owner_;
    port_router& router_;
    route_request const wanted_;
    bool is_blocked_ = false;  // The owner's own.

    // The generation in which the last message went to the sole member and left room there, or
    // zero. While that stands, the next message is not checked. Relaxed: a stale one lets one more
    // in.
    std::atomic<std::uint64_t> has_room_in_{0};

    // The sole member's port, and when it was that. Whoever sets the flag has these two to itself,
    // and nobody waits for it: that costs a message one locked instruction, where the mutex and a
    // reference would cost four. Acquire and release hand the two on, as a mutex does.
    std::atomic<bool> is_cache_in_use_{false};
    ref<remote_port> cached_target_;
    std::uint64_t cached_generation_ = 0;

    std::mutex mutex_;  // Guards all below.
    std::uint64_t generation_ = 0;
    std::shared_ptr<provider_list const> providers_;
    route sole_;  // `sole_.member` is null if the members take turns.
};

/// A cluster's routing ports.
class port_router {
public:
    port_router(isolate_cell& home, presence& cluster, link_pool& links) noexcept
        : home_(home), presence_(cluster), links_(links) {}

    /// Any thread.
    port_ref open(route_request wanted) {
        auto* const made = new routing_port(home_, *this, std::move(wanted));
        std::lock_guard const lock(mutex_);
        is_closed_ ? made->mark_closed() : ports_.push_back(*made);
        return adopt<port>(made);
    }

    // Inside the cluster

    /// Lets the senders that wait for room try again.
    void wake_blocked_senders() noexcept {
        for (ref<routing_port> const& each : std::exchange(blocked_, {})) {
            each->is_blocked_ = false;
            each->offer_room();
        }
    }

    void close() noexcept {
        std::unique_lock lock(mutex_);
        is_closed_ = true;
        while (!ports_.empty()) {
            ref<routing_port> closing = ports_.front().try_refer();
            ports_.pop_front();
            lock.unlock();
            if (closing) {
                std::exchange(closing, nullptr)->mark_closed();
            }
            lock.lock();
        }
        lock.unlock();
        blocked_.clear();
    }

private:
    friend routing_port;

    void forget(routing_port& dropped) noexcept {
        std::lock_guard const lock(mutex_);
        if (dropped.is_linked()) {
            ports_.erase(ports_.iterator_to(dropped));
        }
    }

    isolate_cell& home_;
    presence& presence_;
    link_pool& links_;
    std::vector<ref<routing_port>> blocked_;  // The cluster's own.

    std::mutex mutex_;  // Guards all below.
    boost::intrusive::list<routing_port> ports_;
    bool is_closed_ = false;
};

inline admission routing_port::admit_past_capacity() noexcept {
    if (has_room_in_.load(std::memory_order_relaxed) == router_.presence_.members().generation()) {
        return admission::granted;
    }
    try {
        admission const verdict = find_route(false).verdict;
        // A sender that waits is tried here, so no wake-up is missed before it is listed.
        if (verdict == admission::full && owner().is_current() && !is_blocked_) {
            router_.blocked_.emplace_back(this);
            is_blocked_ = true;
        }
        return verdict;
    } catch (std::exception const&) {
        return admission::closed;
    }
}

/// Asks the full port that `forward` would choose.
inline admission routing_port::admit_to_reserve(std::uint8_t& /*weight*/) noexcept {
    try {
        route const chosen = find_route(false);
        std::uint8_t weight = 0;
        return chosen.verdict == admission::full ? chosen.target->admit_urgent(weight)
                                                 : chosen.verdict;
    } catch (std::exception const&) {
        return admission::closed;
    }
}

/// The message has been admitted, so it goes even to a port that has filled up since.
inline error routing_port::forward(envelope_ptr& mail) noexcept {
    try {
        std::uint64_t const generation = router_.presence_.members().generation();
        error const refusal = forward_to_cached(*mail, generation);
        return refusal == error::closed ? forward_by_search(*mail, generation) : refusal;
    } catch (std::exception const&) {
        return error::disconnected;
    }
}

/// Returns `closed` unless an earlier message has filled the cache, and no other sender uses it.
inline error routing_port::forward_to_cached(envelope& mail, std::uint64_t generation) noexcept {
    if (has_room_in_.load(std::memory_order_relaxed) != generation ||
        is_cache_in_use_.exchange(true, std::memory_order_acquire)) {
        return error::closed;
    }
    error const refusal = cached_generation_ == generation
                              ? cached_target_->send(mail, urgency::in_order)
                              : error::closed;
    if (refusal != no_error || !cached_target_->had_room()) {
        has_room_in_.store(0, std::memory_order_relaxed);
    }
    is_cache_in_use_.store(false, std::memory_order_release);
    return refusal;
}

inline void routing_port::cache_target(ref<remote_port> target, std::uint64_t generation) noexcept {
    if (!is_cache_in_use_.exchange(true, std::memory_order_acquire)) {
        std::swap(cached_target_, target);
        cached_generation_ = generation;
        has_room_in_.store(generation, std::memory_order_relaxed);
        is_cache_in_use_.store(false, std::memory_order_release);
    }
}

inline error routing_port::forward_by_search(envelope& mail, std::uint64_t generation) {
    for (;;) {
        route const chosen = find_route(true);
        if (chosen.verdict == admission::closed) {
            return why_closed();
        }
        error const refusal = chosen.target->send(mail, urgency::in_order);
        if (refusal != no_error || !chosen.target->had_room()) {
            has_room_in_.store(0, std::memory_order_relaxed);
        } else if (chosen.is_sole) {
            cache_target(chosen.target, generation);
        }
        // If it is closed, the link has just ended: for being idle, or with the member's leaving.
        if (refusal != error::closed) {
            return refusal;
        }
    }
}

inline error routing_port::why_closed() const noexcept {
    try {
        if (!is_open()) {
            return error::closed;
        }
        bool const is_published = router_.presence_.members().providers_of(wanted_.name) != nullptr;
        return is_published ? error::disconnected : error::unknown_name;
    } catch (std::bad_alloc const&) {
        return error::disconnected;
    }
}

inline void routing_port::on_unreferenced() noexcept {
    router_.forget(*this);
    delete this;
}

/// A member that goes while it is being tried is no reason to fail, so then it looks again.
inline routing_port::route routing_port::find_route(bool takes_turn) {
    member_table& members = router_.presence_.members();
    std::lock_guard const lock(mutex_);
    route found;
    do {
        if (std::uint64_t const now = members.generation(); now != generation_) {
            providers_ = members.providers_of(wanted_.name);
            bool const has_sole = providers_ && (wanted_.key || providers_->members.size() == 1);
            sole_ = {has_sole ? providers_->owner_of(wanted_.key.value_or(0)) : nullptr};
            generation_ = now;
        }
        found = find_route_locked(takes_turn);
    } while (found.verdict == admission::closed && members.generation() != generation_);
    return found;
}

/// By turn, it passes over members that are full or cut off.
inline routing_port::route routing_port::find_route_locked(bool takes_turn) {
    if (sole_.member) {
        sole_ = try_member(sole_.member, std::move(sole_.target));
        sole_.is_sole = true;
        return sole_;
    }

    route best;
    if (!providers_) {
        return best;
    }

    // Other ports take turns meanwhile, so the first turn alone says where to begin.
    std::size_t const step = takes_turn ? 1 : 0;
    std::size_t const first = providers_->turn.fetch_add(step, std::memory_order_relaxed);
    std::size_t const count = providers_->members.size();
    for (std::size_t i = 0; i < count && best.verdict != admission::granted; ++i) {
        if (i != 0) {
            providers_->turn.fetch_add(step, std::memory_order_relaxed);
        }
        if (route next = try_member(providers_->members[(first + i) % count], nullptr);
            next.verdict != admission::closed) {
            best = std::move(next);
        }
    }
    return best;
}

/// `target` is the member's port, if that is known.
inline routing_port::route routing_port::try_member(member_ptr const& member,
                                                    ref<remote_port> target) {
    auto const room_at = [](ref<remote_port> const& at) {
        std::uint8_t weight = 0;
        return at ? at->admit_next(weight, counting::by_capacity) : admission::closed;
    };
    target = target ? std::move(target) : port_for(*member, nullptr);
    admission verdict = room_at(target);
    if (verdict == admission::closed && target && target->why_closed() == error::closed) {
        target = port_for(*member, target.get());
        verdict = room_at(target);
    }
    return {member, std::move(target), verdict};
}

inline ref<remote_port> routing_port::port_for(member_record const& member,
                                               remote_port const* stale) {
    ref<remote_port> found = router_.links_.port_for(member, wanted_.remote_name, stale);
    if (found) {
        found->learn(wanted_.codecs);
    }
    return found;
}

}  // namespace isolates::detail
