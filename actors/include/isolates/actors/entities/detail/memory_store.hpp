// The store behind `testing::faulty_store`.
#pragma once

#include <isolates/actors/entities/entity_store.hpp>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace isolates::detail::hosting {

/// What a store has for one name.
class memory_tables {
public:
    struct row {
        stored::version version = 0;
        std::optional<stored::value> state;
        std::map<std::string, stored::reminder> reminders;
        std::map<std::string, stored::remembered_request> requests;
        bool is_corrupt = false;
    };

    row const& find(std::string const& key) const {
        static row const none;
        auto const found = rows.find(key);
        return found != rows.end() ? found->second : none;
    }

    bool allows(stored::write const& write) const {
        auto const inbox = tells.find(write.key);
        return find(write.key).version == write.expected &&
               std::ranges::all_of(write.consumed, [&](stored::tell_id const& id) {
                   return inbox != tells.end() && inbox->second.contains(id);
               });
    }

    /// All but its new tells.
    void apply(stored::write const& write) {
        row& own = rows[write.key];
        ++own.version;
        if (write.change == stored::state_change::put) {
            own.state = write.state;
        } else if (write.change == stored::state_change::erase) {
            own.state.reset();
        }
        for (stored::tell_id const& id : write.consumed) {
            if (tells[write.key].erase(id); tells[write.key].empty()) {
                tells.erase(write.key);
            }
        }
        for (std::string const& name : write.forgotten) {
            forget(write.key, name);
        }
        for (stored::reminder const& each : write.reminders) {
            forget(write.key, each.name);
            own.reminders.emplace(each.name, each);
            due.insert({each.due, write.key});
        }
        for (stored::remembered_request const& each : write.requests) {
            expiries.erase({own.requests[each.id].expires, write.key, each.id});
            own.requests[each.id] = each;
            expiries.emplace(each.expires, write.key, each.id);
        }
    }

    std::map<std::string, row> rows;
    std::map<std::string, std::map<stored::tell_id, stored::value>> tells;  // None is empty.
    std::multiset<stored::due_key> due;
    std::set<std::tuple<stored::time, std::string, std::string>> expiries;  // With key and id.

private:
    void forget(std::string const& key, std::string const& name) {
        if (auto const old = rows[key].reminders.extract(name)) {
            due.erase(due.find({old.mapped().due, key}));
        }
    }
};

class memory_store final : public entity_store {
public:
    struct fault_plan {
        duration latency;
        bool is_available = true;

        // How many of the next commits are so.
        std::size_t failed = 0;
        std::size_t lost = 0;
        std::size_t unanswered = 0;
        std::size_t delayed = 0;
    };

    memory_store(bool exclusive, std::function<stored::time()> clock)
        : is_exclusive_(exclusive), clock_(std::move(clock)) {}

    bool is_exclusive() const noexcept override { return is_exclusive_; }

    duration simulated_delay() override { return faults.latency.as_ticks() / 2; }

    stored::time now() override {
        require_available();
        return clock_();
    }

    std::vector<stored::snapshot> load(std::string_view name,
                                       std::span<std::string const> keys) override {
        memory_tables const& own = open(name);
        if (is_exclusive_) {
            apply_delayed();
        }
        std::vector<stored::snapshot> found;
        for (std::string const& key : keys) {
            memory_tables::row const& row = own.find(key);
            found.push_back(
                {row.version, row.state, {}, row.is_corrupt ? "its row is corrupt" : ""});
            for (auto const& each : row.reminders) {
                found.back().reminders.push_back(each.second);
            }
        }
        apply_delayed();
        return found;
    }

    std::vector<stored::version> versions(std::string_view name,
                                          std::span<std::string const> keys) override {
        memory_tables const& own = open(name);
        std::vector<stored::version> found;
        for (std::string const& key : keys) {
            found.push_back(own.find(key).version);
        }
        return found;
    }

    std::vector<stored::outcome> commit(std::string_view name,
                                        std::span<stored::write const> writes) override {
        ++commits;
        if (!faults.is_available || strikes(faults.failed)) {
            throw commit_failed("the faulty store has refused a commit");
        }
        if (strikes(faults.lost)) {
            throw std::runtime_error("the faulty store has lost a commit");
        }
        bool const is_unanswered = strikes(faults.unanswered);
        if (!is_unanswered && strikes(faults.delayed)) {
            for (stored::write const& each : writes) {
                delayed_.emplace_back(name, each);
            }
            throw std::runtime_error("the faulty store has delayed a commit");
        }
        std::vector<stored::outcome> outcomes;
        for (stored::write const& each : writes) {
            outcomes.push_back(apply(std::string(name), each));
        }
        if (is_unanswered) {
            throw std::runtime_error("the faulty store has lost the answer to a commit");
        }
        return outcomes;
    }

    std::vector<stored::reply> replies(std::string_view name,
                                       std::span<stored::request_query const> queries) override {
        memory_tables const& own = open(name);
        std::vector<stored::reply> found;
        for (stored::request_query const& query : queries) {
            auto const& requests = own.find(query.key).requests;
            auto const match = requests.find(query.id);
            found.push_back(match != requests.end() ? stored::reply{match->second.reply}
                                                    : stored::reply{});
        }
        return found;
    }

    std::vector<std::vector<stored::incoming_tell>>
    tells(std::string_view name, std::span<stored::tell_query const> queries) override {
        memory_tables const& own = open(name);
        std::vector<std::vector<stored::incoming_tell>> found;
        for (stored::tell_query const& query : queries) {
            std::vector<stored::incoming_tell>& page = found.emplace_back();
            if (auto const inbox = own.tells.find(query.key); inbox != own.tells.end()) {
                for (auto each = first_past(inbox->second, query.after);
                     each != inbox->second.end() && page.size() < query.limit; ++each) {
                    page.push_back({each->first, each->second});
                }
            }
        }
        return found;
    }

    std::vector<std::string> keys_with_tells(std::string_view name,
                                             std::optional<std::string> const& after,
                                             std::size_t limit) override {
        auto const& inboxes = open(name).tells;
        std::vector<std::string> found;
        for (auto each = first_past(inboxes, after); each != inboxes.end() && found.size() < limit;
             ++each) {
            found.push_back(each->first);
        }
        return found;
    }

    std::vector<stored::due_key> keys_with_reminders(std::string_view name, stored::time until,
                                                     std::optional<stored::due_key> const& after,
                                                     std::size_t limit) override {
        auto const& due = open(name).due;
        std::vector<stored::due_key> found;
        for (auto each = first_past(due, after);
             each != due.end() && each->due <= until && found.size() < limit;
             each = due.upper_bound(*each)) {
            found.push_back(*each);
        }
        return found;
    }

    std::size_t expire(std::string_view name, stored::time until, std::size_t limit) override {
        memory_tables& own = open(name);
        std::size_t count = 0;
        for (; count < limit && !own.expiries.empty(); ++count) {
            auto const& [expires, key, id] = *own.expiries.begin();
            if (expires > until) {
                break;
            }
            own.rows[key].requests.erase(id);
            own.expiries.erase(own.expiries.begin());
        }
        return count;
    }

    void set_corrupt(std::string_view name, std::string_view key, bool corrupt) {
        tables_[std::string(name)].rows[std::string(key)].is_corrupt = corrupt;
    }

    std::size_t tell_count() const noexcept {
        std::size_t count = 0;
        for (auto const& own : tables_) {
            for (auto const& inbox : own.second.tells) {
                count += inbox.second.size();
            }
        }
        return count;
    }

    fault_plan faults;
    std::size_t commits = 0;

private:
    static bool strikes(std::size_t& count) noexcept {
        bool const does = count != 0;
        count -= does ? 1 : 0;
        return does;
    }

    template <class Sorted, class Key>
    static typename Sorted::const_iterator first_past(Sorted const& sorted,
                                                      std::optional<Key> const& after) {
        return after ? sorted.upper_bound(*after) : sorted.begin();
    }

    void require_available() const {
        if (!faults.is_available) {
            throw std::runtime_error("the faulty store is not available");
        }
    }

    memory_tables& open(std::string_view name) {
        require_available();
        return tables_[std::string(name)];
    }

    stored::outcome apply(std::string const& name, stored::write const& write) {
        if (!tables_[name].allows(write)) {
            return stored::outcome::conflict;
        }
        tables_[name].apply(write);
        stored::tell_id id{name, write.key, write.expected + 1, 0};
        for (stored::outgoing_tell const& each : write.tells) {
            tables_[each.to_name].tells[each.to_key].emplace(id, each.message);
            ++id.index;
        }
        return stored::outcome::committed;
    }

    void apply_delayed() {
        for (auto const& [name, write] : std::exchange(delayed_, {})) {
            apply(name, write);
        }
    }

    bool const is_exclusive_;
    std::function<stored::time()> const clock_;
    std::map<std::string, memory_tables> tables_;
    std::vector<std::pair<std::string, stored::write>> delayed_;
};

}  // namespace isolates::detail::hosting
