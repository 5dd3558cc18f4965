// Which actors refer to which, as far as a look at their state can tell.
//
// Nothing records this while a program runs, since that would cost every copy of a port. So a
// shutdown has each actor search its own bytes for the addresses of mailboxes, as a conservative
// garbage collector does. That finds the references that are members, and none on the heap. It
// follows no pointer, and a false find costs only order.
#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/core/detail/state_words.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace isolates::detail {

/// Its nodes are ids, and several actors may count as one.
class reference_map : public std::enable_shared_from_this<reference_map> {
public:
    /// Returns whether `cell` is an actor. Searches read the nodes without a lock, so all are added
    /// before the first `make_search`.
    bool add(isolate_cell const& cell, isolate_id node) {
        auto const* const box = dynamic_cast<port const*>(&cell);
        if (box != nullptr) {
            nodes_.emplace(reinterpret_cast<std::uintptr_t>(box), node);
        }
        return box != nullptr;
    }

    /// A control request that has an actor add its references.
    event_ptr make_search(isolate_id node) {
        return make_control(nullptr, [self = shared_from_this(), node](isolate_cell& cell) {
            try {
                self->search(state_words(cell.storage()), node);
            } catch (std::bad_alloc const&) {  // The order does without the rest.
            }
        });
    }

    /// The nodes that `holders` refer to, directly or through others.
    std::unordered_set<isolate_id> reached_from(std::vector<isolate_id> holders) {
        return follow(targets_, std::move(holders));
    }

    /// The nodes that refer to `targets`, directly or through others.
    std::unordered_set<isolate_id> reaching(std::vector<isolate_id> targets) {
        return follow(holders_, std::move(targets));
    }

private:
    using edges = std::unordered_multimap<isolate_id, isolate_id>;

    std::unordered_set<isolate_id> follow(edges const& along, std::vector<isolate_id> from) {
        std::lock_guard const lock(mutex_);
        std::unordered_set<isolate_id> found;
        while (!from.empty()) {
            auto [each, end] = along.equal_range(from.back());
            from.pop_back();
            for (; each != end; ++each) {
                if (found.insert(each->second).second) {
                    from.push_back(each->second);
                }
            }
        }
        return found;
    }

    void search(state_words state, isolate_id holder) {
        for (std::size_t index = 0; index < state.size(); ++index) {
            auto const found = nodes_.find(state[index]);
            if (found != nodes_.end() && found->second != holder) {
                std::lock_guard const lock(mutex_);
                targets_.emplace(holder, found->second);
                holders_.emplace(found->second, holder);
            }
        }
    }

    std::unordered_map<std::uintptr_t, isolate_id> nodes_;  // By mailbox. Constant once searched.

    std::mutex mutex_;  // Guards the two below.
    edges targets_;     // By holder.
    edges holders_;     // By target.
};

}  // namespace isolates::detail
