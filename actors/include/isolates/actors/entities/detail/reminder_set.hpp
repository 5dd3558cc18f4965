#pragma once

#include <isolates/actors/entities/detail/tell_inbox.hpp>
#include <isolates/actors/entities/entity_store.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

namespace isolates::detail::hosting {

/// Changes to reminders, by name. An empty one is forgotten.
using reminder_changes = std::map<std::string, std::optional<stored::reminder>>;

/// What is left of `fired` after it has fired at `now`, once for all the periods that have passed.
inline std::optional<stored::reminder> after_firing(stored::reminder fired, stored::time now) {
    if (fired.period <= std::chrono::microseconds::zero()) {
        return std::nullopt;
    }
    fired.due += fired.period * ((std::max(now, fired.due) - fired.due) / fired.period + 1);
    return fired;
}

/// An entity's reminders, committed or not, in the order that they are to be tried.
class reminder_set {
public:
    void set(std::string const& name, std::optional<stored::reminder> given) {
        if (auto const old = all_.find(name); old != all_.end()) {
            order_.erase({old->second.tries.at, name});
            all_.erase(old);
        }
        if (given) {
            retry const first{.at = given->due};
            all_.emplace(name, entry{std::move(*given), first});
            order_.emplace(first.at, name);
        }
    }

    /// `time::max()` if there is none.
    stored::time next_time() const noexcept {
        return order_.empty() ? stored::time::max() : order_.begin()->first;
    }

    /// @pre There is one, here and for `postpone_front`.
    stored::reminder const& front() const { return all_.at(order_.begin()->second).reminder; }

    void postpone_front(stored::time now) {
        auto place = order_.extract(order_.begin());
        retry& tries = all_.at(place.value().second).tries;
        tries.note_failure(now);
        place.value().first = tries.at;
        order_.insert(std::move(place));
    }

    void forget_all_in(reminder_changes& changes) const {
        changes.clear();
        for (auto const& [name, present] : all_) {
            changes.emplace(name, std::nullopt);
        }
    }

private:
    struct entry {
        stored::reminder reminder;
        retry tries;
    };

    std::map<std::string, entry> all_;
    std::set<std::pair<stored::time, std::string>> order_;
};

}  // namespace isolates::detail::hosting
