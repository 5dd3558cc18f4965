// The ports of this process that one peer may send to.
//
// An export counts how often its id has been sent, and the peer gives back as many as it has
// received when it drops its last reference. So an id that is on its way keeps the export. A cut
// loses counts, so after one the peer claims each port that it still has, once.
#pragma once

#include <isolates/transport/wire/detail/attachments.hpp>
#include <isolates/transport/wire/detail/random_id.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

namespace isolates::detail {

struct port_export {
    random_id id;
    port_offer offer;
    std::uint64_t count = 0;
};

/// The session's mutex guards the table. Destroy a removed entry outside that lock: dropping a
/// port may call the session, which would deadlock.
class export_table {
public:
    using entry = std::shared_ptr<port_export>;

    /// Counts one sending. The peer may use all the types that the port was ever sent with. If two
    /// of those have one name, the port gets another export, whose id tells them apart. The count
    /// of a new export is one, and `is_new` says so.
    entry const& add(port_offer const& offer, runtime_state const& runtime, bool& is_new) {
        auto const [first, last] = by_port_.equal_range(identity_of(offer));
        auto found = std::find_if(
            first, last, [&](auto const& each) { return !offer.clashes_with(each.second->offer); });
        is_new = found == last;
        if (is_new) {
            auto made = std::make_shared<port_export>(port_export{make_random_id(runtime), offer});
            by_id_.emplace(made->id, made);
            found = by_port_.emplace(identity_of(offer), std::move(made));
        }

        port_export& known = *found->second;
        for (accepted_type const& each : offer.types) {
            if (known.offer.find(*each.codec->content) == nullptr) {
                known.offer.types.push_back(each);
            }
        }
        known.offer.takes_any_type = known.offer.takes_any_type || offer.takes_any_type;
        ++known.count;
        return found->second;
    }

    port_export* find(random_id const& id) const noexcept {
        auto const found = by_id_.find(id);
        return found != by_id_.end() ? found->second.get() : nullptr;
    }

    /// Null if there is none.
    [[nodiscard]] entry remove(random_id const& id) noexcept {
        auto const found = by_id_.find(id);
        if (found == by_id_.end()) {
            return nullptr;
        }
        entry removed = std::move(found->second);
        by_id_.erase(found);
        auto const [first, last] = by_port_.equal_range(identity_of(removed->offer));
        auto const listed =
            std::find_if(first, last, [&](auto const& each) { return each.second == removed; });
        if (listed != last) {
            by_port_.erase(listed);
        }
        return removed;
    }

    /// Null unless that was all that the peer had.
    [[nodiscard]] entry release(random_id const& id, std::uint64_t count) noexcept {
        port_export* const released = find(id);
        if (released != nullptr && released->count > count) {
            released->count -= count;
            return nullptr;
        }
        return remove(id);
    }

    void await_claims() noexcept {
        for (auto const& [id, each] : by_id_) {
            each->count = 0;
        }
    }

    [[nodiscard]] std::vector<entry> remove_unclaimed() {
        std::vector<entry> unclaimed;
        for (auto const& [id, each] : by_id_) {
            if (each->count == 0) {
                unclaimed.push_back(each);
            }
        }
        for (entry const& each : unclaimed) {
            static_cast<void>(remove(each->id));
        }
        return unclaimed;
    }

    bool empty() const noexcept { return by_id_.empty(); }

private:
    /// An odd number for a control port, for an actor's mailbox may share its cell's address.
    static std::uintptr_t identity_of(port_offer const& offer) noexcept {
        return offer.is_control ? reinterpret_cast<std::uintptr_t>(&offer.target->owner()) + 1
                                : reinterpret_cast<std::uintptr_t>(offer.target.get());
    }

    boost::unordered_flat_map<random_id, entry, random_id_hash> by_id_;
    std::unordered_multimap<std::uintptr_t, entry> by_port_;
};

}  // namespace isolates::detail
