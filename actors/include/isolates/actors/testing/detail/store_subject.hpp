#pragma once

#include <isolates/actors/entities/entity_store.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail::store_cases {

inline void require(bool holds, std::string const& rule) {
    if (!holds) {
        throw std::runtime_error(rule);
    }
}

inline stored::time at(std::int64_t microseconds) {
    return stored::time(std::chrono::microseconds(microseconds));
}

/// The store under test, and the name of the set of entities that one check has to itself.
struct subject {
    using opener = std::function<std::shared_ptr<entity_store>()>;

    subject(opener const& open_store, std::string set_name)
        : open(open_store), name(std::move(set_name)), store(open()) {}

    /// Whether each write has committed.
    std::vector<bool> commit_all(std::vector<stored::write> const& writes) const {
        auto const lock = store->lock();
        std::vector<bool> committed;
        for (stored::outcome const each : store->commit(name, writes)) {
            committed.push_back(each == stored::outcome::committed);
        }
        require(committed.size() == writes.size(), "commit must give an outcome for each write");
        return committed;
    }

    bool commit(stored::write write) const { return commit_all({std::move(write)})[0]; }

    /// Each entity's reminders are sorted by name.
    std::vector<stored::snapshot> load_all(std::vector<std::string> const& keys) const {
        auto const lock = store->lock();
        std::vector<stored::snapshot> found = store->load(name, keys);
        require(found.size() == keys.size(), "load must give a snapshot for each key");
        for (stored::snapshot& each : found) {
            require(each.error.empty(), "load has failed: " + each.error);
            std::ranges::sort(each.reminders, {}, &stored::reminder::name);
        }
        return found;
    }

    stored::snapshot load(std::string const& key) const { return load_all({key})[0]; }

    std::vector<stored::incoming_tell> tells(std::string const& key) const {
        auto const lock = store->lock();
        return store->tells(name, std::vector<stored::tell_query>{{key, {}, 10'000}}).at(0);
    }

    std::vector<std::optional<std::string>>
    replies(std::vector<stored::request_query> const& queries) const {
        auto const lock = store->lock();
        std::vector<std::optional<std::string>> found;
        for (stored::reply const& each : store->replies(name, queries)) {
            require(each.error.empty(), "replies has failed: " + each.error);
            found.push_back(each.bytes);
        }
        return found;
    }

    std::optional<std::string> reply(std::string const& key, std::string const& id) const {
        return replies({{key, id}}).at(0);
    }

    /// A write of every kind of record. Its tell is for the entity itself.
    stored::write full_write(std::string const& key, stored::version expected,
                             std::string const& label, stored::value const& value) const {
        return {.key = key,
                .expected = expected,
                .change = stored::state_change::put,
                .state = value,
                .tells = {{name, key, value}},
                .reminders = {{label, at(5), std::chrono::microseconds(7), value}},
                .requests = {{label, value.bytes, at(9)}}};
    }

    /// Requires that the entity has just what its first `full_write` has stored.
    void require_only(stored::write const& write, std::string const& what) const {
        stored::snapshot const found = load(write.key);
        require(found.version == 1 && found.state == write.state, "the state differs " + what);
        require(found.reminders == write.reminders, "the reminders differ " + what);
        require(reply(write.key, write.requests[0].id) == write.requests[0].reply,
                "the remembered reply differs " + what);

        auto const waiting = tells(write.key);
        require(waiting.size() == 1 && waiting[0].message == write.state &&
                    waiting[0].id == stored::tell_id{name, write.key, 1, 0},
                "the tells differ " + what);
    }

    opener const& open;
    std::string name;
    std::shared_ptr<entity_store> store;
};

inline stored::write put(std::string key, stored::version expected, std::string bytes) {
    return {.key = std::move(key),
            .expected = expected,
            .change = stored::state_change::put,
            .state = {"test.state", std::move(bytes)}};
}

}  // namespace isolates::detail::store_cases
