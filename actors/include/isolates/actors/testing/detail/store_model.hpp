#pragma once

#include <isolates/actors/testing/detail/store_subject.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace isolates::detail::store_cases {

/// Makes random calls of a store, and compares each result with what the contract implies. Two sets
/// of entities share a few keys, names and times, so that they often collide.
class model {
public:
    model(subject& it, std::uint32_t seed)
        : it_(it), random_(seed), names_{it.name, it.name + '2'} {}

    void run() {
        for (int round = 0; round < 150; ++round) {
            it_.name = pick(names_);
            commit();
            it_.name = pick(names_);
            compare_entities();
            compare_tells();
            compare_scan_for_tells();
            compare_scan_for_reminders();
            compare_requests();
        }
    }

private:
    struct entity {
        stored::version version = 0;
        std::optional<stored::value> state;
        std::map<stored::tell_id, stored::value> tells;
        std::map<std::string, stored::reminder> reminders;
        std::map<std::string, stored::remembered_request> requests;
    };

    std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(random_() % bound); }
    bool one_in(std::size_t count) { return below(count) == 0; }
    std::string const& pick(std::vector<std::string> const& all) { return all[below(all.size())]; }
    stored::time any_time() { return at((std::int64_t{below(6)} - 2) * (std::int64_t{1} << 50)); }
    stored::value any_value() { return {pick(labels_), std::to_string(random_())}; }
    stored::tell_id any_id() { return {pick(names_), pick(keys_), below(40), below(2)}; }
    entity& entity_of(std::string const& key) { return sets_[it_.name][key]; }

    std::vector<std::string> some_keys() {
        std::vector<std::string> keys = keys_;
        std::ranges::shuffle(keys, random_);
        keys.resize(1 + below(keys.size()));
        return keys;
    }

    stored::write any_write(std::string const& key) {
        entity const& old = entity_of(key);
        stored::write write{.key = key,
                            .expected = one_in(8) ? below(old.version + 2) : old.version,
                            .change = static_cast<stored::state_change>(below(3)),
                            .state = any_value()};

        while (one_in(2)) {
            write.tells.push_back({pick(names_), pick(keys_), any_value()});
        }
        for (auto const& each : old.tells) {
            if (one_in(2)) {
                write.consumed.push_back(each.first);
            }
        }
        if (one_in(10)) {
            write.consumed.push_back({"nobody", key, 1, 0});
        }

        for (std::string const& label : labels_) {
            if (one_in(4)) {
                write.reminders.push_back(
                    {label, any_time(), std::chrono::hours(below(3)), any_value()});
            } else if (one_in(3)) {
                write.forgotten.push_back(label);
            }
            if (one_in(4)) {
                write.requests.push_back({label, any_value().bytes, any_time()});
            }
        }
        return write;
    }

    /// Returns whether it commits.
    bool apply(stored::write const& write) {
        entity& target = entity_of(write.key);
        auto const is_there = [&](auto const& id) { return target.tells.contains(id); };
        if (write.expected != target.version || !std::ranges::all_of(write.consumed, is_there)) {
            return false;
        }

        ++target.version;
        if (write.change == stored::state_change::put) {
            target.state = write.state;
        } else if (write.change == stored::state_change::erase) {
            target.state.reset();
        }

        for (std::uint32_t index = 0; auto const& each : write.tells) {
            stored::tell_id const id{it_.name, write.key, target.version, index++};
            sets_[each.to_name][each.to_key].tells[id] = each.message;
        }
        for (auto const& each : write.consumed) {
            target.tells.erase(each);
        }
        for (auto const& each : write.reminders) {
            target.reminders[each.name] = each;
        }
        for (auto const& each : write.forgotten) {
            target.reminders.erase(each);
        }
        for (auto const& each : write.requests) {
            target.requests[each.id] = each;
        }
        return true;
    }

    void commit() {
        std::vector<stored::write> writes;
        for (std::string const& key : some_keys()) {
            writes.push_back(any_write(key));
        }

        auto const committed = it_.commit_all(writes);
        for (std::size_t i = 0; i < writes.size(); ++i) {
            require(committed[i] == apply(writes[i]), "commit has given the wrong outcome");
        }
    }

    void compare_entities() {
        auto const keys = some_keys();
        auto const snapshots = it_.load_all(keys);
        auto const versions = it_.store->versions(it_.name, keys);

        for (std::size_t i = 0; i < keys.size(); ++i) {
            entity const& expected = entity_of(keys[i]);
            std::vector<stored::reminder> reminders;
            reminders.reserve(expected.reminders.size());
            for (auto const& each : expected.reminders) {
                reminders.push_back(each.second);
            }
            require(versions.at(i) == expected.version, "versions has given the wrong version");
            require(snapshots[i].version == expected.version, "load has given the wrong version");
            require(snapshots[i].state == expected.state, "load has given the wrong state");
            require(snapshots[i].reminders == reminders, "load has given the wrong reminders");
        }
    }

    void compare_tells() {
        std::vector<stored::tell_query> queries;
        for (std::string const& key : some_keys()) {
            auto const& tells = entity_of(key).tells;
            queries.push_back({.key = key, .limit = 1 + below(4)});
            if (one_in(2)) {
                queries.back().after = tells.empty() || one_in(2) ? any_id() : tells.begin()->first;
            }
        }

        auto const found = it_.store->tells(it_.name, queries);
        for (std::size_t i = 0; i < queries.size(); ++i) {
            std::size_t count = 0;
            for (auto const& [id, message] : entity_of(queries[i].key).tells) {
                if (id > queries[i].after && count < queries[i].limit) {
                    require(count < found.at(i).size() && found[i][count].id == id &&
                                found[i][count].message == message,
                            "tells has left out a tell, or has given the wrong one");
                    ++count;
                }
            }
            require(found.at(i).size() == count, "tells has given too many");
        }
    }

    template <class Key>
    static std::vector<Key> page_of(std::set<Key> const& all, std::optional<Key> const& after,
                                    std::size_t limit) {
        std::vector<Key> page(after ? all.upper_bound(*after) : all.begin(), all.end());
        page.resize(std::min(page.size(), limit));
        return page;
    }

    void compare_scan_for_tells() {
        std::set<std::string> all;
        for (auto const& [key, each] : sets_[it_.name]) {
            if (!each.tells.empty()) {
                all.insert(key);
            }
        }

        auto const after = one_in(2) ? std::optional(pick(keys_)) : std::nullopt;
        std::size_t const limit = 1 + below(5);
        require(it_.store->keys_with_tells(it_.name, after, limit) == page_of(all, after, limit),
                "keys_with_tells has given the wrong keys");
    }

    void compare_scan_for_reminders() {
        stored::time const until = any_time();
        std::set<stored::due_key> all;
        for (auto const& [key, each] : sets_[it_.name]) {
            for (auto const& [name, reminder] : each.reminders) {
                if (reminder.due <= until) {
                    all.insert({reminder.due, key});
                }
            }
        }

        auto const after =
            one_in(2) ? std::optional(stored::due_key{any_time(), pick(keys_)}) : std::nullopt;
        std::size_t const limit = 1 + below(6);
        require(it_.store->keys_with_reminders(it_.name, until, after, limit) ==
                    page_of(all, after, limit),
                "keys_with_reminders has given the wrong keys");
    }

    void compare_requests() {
        if (one_in(5)) {
            expire();
        }

        std::vector<stored::request_query> queries;
        std::vector<std::optional<std::string>> expected;
        for (std::string const& key : some_keys()) {
            queries.push_back({key, pick(labels_)});
            auto const& requests = entity_of(key).requests;
            auto const found = requests.find(queries.back().id);
            expected.push_back(found != requests.end() ? std::optional(found->second.reply)
                                                       : std::nullopt);
        }
        require(it_.replies(queries) == expected, "replies has given the wrong replies");
    }

    /// Which requests a limit spares is the store's choice, so this goes on until none is left.
    void expire() {
        stored::time const until = any_time();
        std::size_t left = 0;
        for (auto& [key, each] : sets_[it_.name]) {
            left += std::erase_if(each.requests,
                                  [&](auto const& pair) { return pair.second.expires <= until; });
        }

        for (std::size_t deleted = 1; deleted != 0; left -= deleted) {
            deleted = it_.store->expire(it_.name, until, 2);
            require(deleted == std::min<std::size_t>(left, 2), "expire has given the wrong count");
        }
    }

    subject& it_;
    std::mt19937 random_;
    std::vector<std::string> const names_;
    std::vector<std::string> const keys_{"", "a", std::string("a\0", 2), "ab", "b", "\xff"};
    std::vector<std::string> const labels_{"", "x", "\x80"};
    std::map<std::string, std::map<std::string, entity>> sets_;
};

}  // namespace isolates::detail::store_cases
