#pragma once

#include <isolates/scheduler/time.hpp>

#include <boost/assert.hpp>
#include <boost/intrusive/set.hpp>

namespace isolates::detail {

/// The base of whatever waits in a `deadline_queue`.
class deadline_entry
    : public boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>> {
public:
    time_point deadline{};
};

/// Entries ordered by deadline, and by arrival where deadlines are equal. It never allocates.
template <class Entry>
class deadline_queue {
public:
    bool empty() const noexcept { return entries_.empty(); }

    /// The earliest deadline, or `time_point::max()`.
    time_point earliest() const noexcept {
        return empty() ? time_point::max() : entries_.begin()->deadline;
    }

    /// @pre `entry` is in no queue.
    void insert(Entry& entry, time_point deadline) noexcept {
        BOOST_ASSERT(!static_cast<deadline_entry&>(entry).is_linked());
        entry.deadline = deadline;
        if (empty() || entries_.rbegin()->deadline <= deadline) {
            entries_.push_back(entry);
        } else {
            entries_.insert(entry);
        }
    }

    /// Removes `entry` if it is queued.
    void erase(Entry& entry) noexcept {
        deadline_entry& hook = entry;
        if (hook.is_linked()) {
            entries_.erase(entries_.iterator_to(hook));
        }
    }

    /// Removes the earliest entry if it is due by `limit`; otherwise null.
    Entry* pop_due(time_point limit) noexcept {
        if (empty() || earliest() > limit) {
            return nullptr;
        }
        auto& entry = static_cast<Entry&>(*entries_.begin());
        entries_.erase(entries_.begin());
        return &entry;
    }

private:
    struct by_deadline {
        bool operator()(deadline_entry const& a, deadline_entry const& b) const noexcept {
            return a.deadline < b.deadline;
        }
    };

    boost::intrusive::multiset<deadline_entry, boost::intrusive::compare<by_deadline>,
                               boost::intrusive::constant_time_size<false>>
        entries_;
};

}  // namespace isolates::detail
