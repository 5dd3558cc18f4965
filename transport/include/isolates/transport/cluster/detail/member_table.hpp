#pragma once

#include <isolates/actors/control/detail/listeners.hpp>
#include <isolates/transport/cluster/detail/rendezvous.hpp>
#include <isolates/transport/cluster/member.hpp>
#include <isolates/transport/link_limits.hpp>
#include <isolates/transport/protocol/detail/pump.hpp>
#include <isolates/transport/streams/detail/shared_keys.hpp>
#include <isolates/transport/wire/detail/random_id.hpp>

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace isolates::detail {

/// One incarnation of a member, with the names that it had at one time.
struct member_record {
    member who;
    random_id id;
    link_limits limits;
    which_key key = which_key::current;  ///< One of this node's that it accepts.
    std::uint64_t hash = portable_hash(who.name);
};

/// A member's id and name. A certificate proves the name, and anybody can claim the id.
using member_key = std::tuple<random_id, std::string>;

using member_ptr = std::shared_ptr<member_record const>;

/// The members that publish one name.
struct provider_list {
    /// Ties go to the first name.
    /// @pre `!members.empty()`
    member_ptr const& owner_of(std::uint64_t key) const noexcept {
        BOOST_ASSERT(!members.empty());
        return *std::ranges::max_element(members, {}, [key](member_ptr const& each) {
            return rendezvous_score(key, each->hash);
        });
    }

    std::vector<member_ptr> members;           ///< By name.
    mutable std::atomic<std::size_t> turn{0};  ///< Relaxed: any turn will do.
};

/// Who is in the cluster, as far as this node knows. Every member may be called from any thread.
class member_table {
public:
    /// What happened to a member, and who is to be told.
    struct change {
        member_ptr record;
        member_state state;
        listeners_for<member_notice> listeners;
    };

    /// `reporter` is requested whenever `take_changes` has something.
    member_table(pump& reporter, std::string const& own_name) noexcept
        : reporter_(reporter), first_turn_(portable_hash(own_name) >> 32U) {}

    /// Adds or changes the member of that name.
    void put(member_ptr const& record) {
        std::lock_guard const lock(mutex_);
        member_ptr const old = std::exchange(members_[record->who.name], record);
        if (old == record) {
            return;  // The turns go on where they were.
        }
        forget_routes_locked();
        if (old && old->id != record->id) {
            note_locked(old, member_state::lost);
        }
        if (!old || old->id != record->id) {
            note_locked(record, member_state::joined);
        } else if (old->who != record->who) {
            note_locked(record, member_state::changed);
        }
    }

    /// Does nothing if another incarnation has the name.
    void remove(std::string const& name, random_id const& id, member_state why) {
        std::lock_guard const lock(mutex_);
        if (auto const found = members_.find(name);
            found != members_.end() && found->second->id == id) {
            forget_routes_locked();
            note_locked(members_.extract(found).mapped(), why);
        }
    }

    /// From here on `leaving`, which is this node, provides only the names that no other has.
    void demote(std::string const& leaving) {
        std::lock_guard const lock(mutex_);
        last_resort_ = leaving;
        forget_routes_locked();
    }

    /// Whether that incarnation is still a member.
    bool has(member_record const& record) noexcept {
        std::lock_guard const lock(mutex_);
        auto const found = members_.find(record.who.name);
        return found != members_.end() && found->second->id == record.id;
    }

    /// Tells nobody. Later listeners are not kept.
    void close() noexcept {
        listeners_for<member_notice> listeners;  // These two are released after the lock.
        std::vector<change> changes;
        std::lock_guard const lock(mutex_);
        std::swap(listeners, listeners_);
        changes.swap(changes_);
        members_.clear();
        forget_routes_locked();
        is_closed_ = true;
    }

    /// `port` first hears of the present members.
    void add_listener(send_port<member_notice> const& port) {
        listeners_for<member_notice> const newcomer = make_listener(port);
        std::lock_guard const lock(mutex_);
        if (is_closed_ || !listeners_.merge(newcomer)) {
            return;
        }
        for (auto const& [name, each] : members_) {
            changes_.push_back({each, member_state::joined, newcomer});
        }
        reporter_.request();
    }

    void remove_listener(any_sender const& port) noexcept {
        std::lock_guard const lock(mutex_);
        listeners_.remove(access::inside(port).get());
    }

    std::vector<change> take_changes() noexcept {
        std::lock_guard const lock(mutex_);
        return std::exchange(changes_, {});
    }

    std::vector<member> members() {
        std::vector<member> all;
        std::lock_guard const lock(mutex_);
        all.reserve(members_.size());
        for (auto const& [name, each] : members_) {
            all.push_back(each->who);
        }
        return all;
    }

    std::size_t size() noexcept {
        std::lock_guard const lock(mutex_);
        return members_.size();
    }

    /// Grows with each change. Relaxed: what it stands for is read under the mutex.
    std::uint64_t generation() const noexcept {
        return generation_.load(std::memory_order_relaxed);
    }

    /// Null if there are none.
    std::shared_ptr<provider_list const> providers_of(std::string const& name) {
        std::lock_guard const lock(mutex_);
        if (auto const known = providers_.find(name); known != providers_.end()) {
            return known->second;
        }
        auto const found = std::make_shared<provider_list>();
        for (auto const& [member_name, each] : members_) {
            if (std::ranges::binary_search(each->who.published, name)) {
                found->members.push_back(each);
            }
        }
        if (found->members.size() > 1) {
            std::erase_if(found->members,
                          [&](auto const& each) { return each->who.name == last_resort_; });
        }
        // Nodes that send once each don't all begin with the same member.
        found->turn.store(first_turn_ + generation(), std::memory_order_relaxed);
        return found->members.empty() ? nullptr : providers_[name] = found;
    }

private:
    void forget_routes_locked() noexcept {
        providers_.clear();
        generation_.fetch_add(1, std::memory_order_relaxed);
    }

    void note_locked(member_ptr record, member_state state) {
        changes_.push_back({std::move(record), state, listeners_});
        reporter_.request();
    }

    pump& reporter_;
    std::size_t const first_turn_;
    std::atomic<std::uint64_t> generation_{1};

    std::mutex mutex_;  // Guards all below.
    std::map<std::string, member_ptr> members_;
    std::map<std::string, std::shared_ptr<provider_list const>> providers_;
    listeners_for<member_notice> listeners_;
    std::vector<change> changes_;
    std::optional<std::string> last_resort_;
    bool is_closed_ = false;
};

}  // namespace isolates::detail
