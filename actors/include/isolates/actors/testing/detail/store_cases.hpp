// The fixed checks of `testing::check_store`. Each throws the rule that the store has broken.
#pragma once

#include <isolates/actors/testing/detail/store_subject.hpp>

#include <algorithm>
#include <chrono>
#include <future>
#include <string>
#include <vector>

namespace isolates::detail::store_cases {

inline void new_key(subject& it) {
    stored::snapshot const found = it.load("new");
    require(found.version == 0 && !found.state && found.reminders.empty(),
            "a key that was never written must load as snapshot{}");
    require(it.tells("new").empty() && !it.reply("new", "id"), "a new key must have no records");
    require(!it.commit(put("new", 1, "x")), "a write that expects 1 of a new key must conflict");
    require(it.load("new").version == 0, "a conflict must not make the entity");
}

inline void versions(subject& it) {
    require(it.commit(put("a", 0, "one")), "the first write must commit");
    require(!it.commit(put("a", 0, "x")), "a write that expects an older version must conflict");
    require(!it.commit(put("a", 2, "x")), "a write that expects a later version must conflict");

    require(it.commit({.key = "a", .expected = 1}), "a write that keeps the state must commit");
    require(it.load("a").version == 2 && it.load("a").state == put("a", 0, "one").state,
            "`keep` must raise the version and leave the state");

    require(it.commit({.key = "a", .expected = 2, .change = stored::state_change::erase}),
            "an erase must commit");
    require(it.load("a").version == 3 && !it.load("a").state,
            "`erase` must remove the state and keep counting the version");
    require(!it.commit(put("a", 0, "x")), "an erased key must not count as new");
}

inline void whole_writes(subject& it) {
    stored::value const old_value{"test.state", "old"};
    stored::value const new_value{"test.state", "new"};
    std::vector const first{it.full_write("stale", 0, "old", old_value),
                            it.full_write("missing tell", 0, "old", old_value)};
    it.commit_all(first);

    std::vector second{it.full_write("stale", 0, "new", new_value),
                       it.full_write("missing tell", 1, "new", new_value),
                       it.full_write("sound", 0, "new", new_value)};
    second[0].consumed = {{it.name, "stale", 1, 0}};
    second[1].consumed = {{it.name, "missing tell", 1, 0}, {it.name, "stale", 1, 0}};
    second[0].forgotten = second[1].forgotten = {"old"};
    require(it.commit_all(second) == std::vector{false, false, true},
            "a stale version and a missing tell must each conflict, and fail no other write");

    for (stored::write const& each : first) {
        it.require_only(each, "after a conflict");
        require(!it.reply(each.key, "new"), "a conflict must remember no request");
    }
    it.require_only(second[2], "beside a conflict");
}

inline void arbitrary_bytes(subject& it) {
    using namespace std::string_literals;

    std::vector keys{""s,   "\0"s, "\0\0"s,  "a"s,    "a\0"s, "a\0b"s,  "a "s,   "A"s,       "1"s,
                     "01"s, "%"s,  "\\x00"s, "NULL"s, "{,}"s, "\xc3("s, "\xff"s, "'); --\""s};
    it.name += "\0\xff'"s;

    std::vector<stored::write> writes;
    writes.reserve(keys.size());
    for (std::string const& each : keys) {
        writes.push_back(it.full_write(each, 0, each, {each, each}));
    }
    it.commit_all(writes);
    for (stored::write const& each : writes) {
        it.require_only(each, "for a key of unusual bytes");
    }

    std::ranges::sort(keys);
    std::optional<std::string> after;
    for (std::string const& each : keys) {
        require(it.store->keys_with_tells(it.name, after, 1) == std::vector{each},
                "keys must be scanned in the order of their unsigned bytes");
        after = each;
    }
}

inline void largest_sizes(subject& it) {
    // These bytes don't compress, which would hide a limit on the size of an index's entry.
    std::uint32_t state = 1;
    auto const noise = [&](std::size_t size) {
        std::string bytes(size, '\0');
        for (char& each : bytes) {
            state = state * 1664525 + 1013904223;
            each = static_cast<char>(state >> 24);
        }
        return bytes;
    };

    it.name = noise(stored::max_name_size);
    auto const write = it.full_write(noise(stored::max_key_size), 0, noise(stored::max_name_size),
                                     {"test.state", noise(100'000)});
    it.commit(write);
    it.require_only(write, "for the longest key and names");

    auto const largest = put("large", 0, noise(stored::max_value_size));
    require(it.commit(largest) && it.load("large").state == largest.state,
            "the largest state must come back whole");
}

inline void large_batch(subject& it) {
    std::vector<std::string> keys;
    std::vector<stored::write> writes;
    for (int i = 0; i < 2000; ++i) {
        keys.push_back(std::to_string(i));
        writes.push_back(put(keys.back(), i % 7 == 0 ? 1 : 0, keys.back()));
    }

    auto const committed = it.commit_all(writes);
    auto const found = it.load_all(keys);
    for (std::size_t i = 0; i < keys.size(); ++i) {
        require(committed[i] == (i % 7 != 0), "outcomes must be in the order of the batch");
        require(committed[i] ? found[i].state == writes[i].state : !found[i].state,
                "snapshots must be in the order of the keys");
    }
}

/// Past 9 and past 255, the order of numbers differs from that of their text or their low byte.
inline void order_of_tells(subject& it) {
    std::size_t sent = 0;
    for (stored::version version = 0; version < 12; ++version) {
        stored::write write{.key = "sender", .expected = version};
        for (int i = 0; i < (version == 0 ? 300 : 1); ++i) {
            write.tells.push_back({it.name, "receiver", {"test.tell", std::to_string(sent++)}});
        }
        it.commit(write);
    }

    stored::write receipt{.key = "receiver"};
    for (stored::incoming_tell const& each : it.tells("receiver")) {
        require(each.message.bytes == std::to_string(receipt.consumed.size()),
                "one sender's tells must come in the order of sending");
        receipt.consumed.push_back(each.id);
    }
    require(receipt.consumed.size() == sent, "every tell must wait for its receiver");
    require(it.commit(receipt) && it.tells("receiver").empty(), "consumed tells must be deleted");

    receipt.expected = 1;
    require(!it.commit(receipt), "a tell must not be consumed twice");
}

inline void clock(subject& it) {
    stored::time const first = it.store->now();
    auto const passed = it.store->now() - first;
    require(passed.count() >= 0 && passed < std::chrono::minutes(1),
            "two readings in a row must be close, and in order");
}

inline void reopening(subject& it) {
    auto const write = it.full_write("a", 0, "label", {"test.state", "kept"});
    it.commit(write);
    it.store.reset();
    it.store = it.open();
    it.require_only(write, "after the store was opened again");
}

/// Several stores add to the same counters, each from what it has loaded.
inline void races(subject& it) {
    if (it.store->is_exclusive()) {
        return;
    }

    auto const add = [](subject const& racer, std::vector<std::string> const& keys) {
        std::size_t wins = 0;
        for (int round = 0; round < 30; ++round) {
            std::vector<stored::write> writes;
            for (stored::snapshot const& each : racer.load_all(keys)) {
                std::string const marks = each.state ? each.state->bytes : "";
                require(marks.size() == each.version && each.reminders.size() == each.version,
                        "a load must see an entity as it was at one instant");
                writes.push_back(racer.full_write(keys[writes.size()], each.version, marks,
                                                  {"test.state", marks + '|'}));
            }
            wins += static_cast<std::size_t>(std::ranges::count(racer.commit_all(writes), true));
        }
        return wins;
    };

    std::vector<std::string> keys{"a", "b", "c", "d"};
    std::vector<std::future<std::size_t>> racers;
    for (int i = 0; i < 3; ++i) {
        racers.push_back(std::async(std::launch::async, add, subject(it.open, it.name), keys));
        std::ranges::reverse(keys);
    }

    std::size_t wins = 0;
    for (auto& each : racers) {
        wins += each.get();
    }
    std::size_t commits = 0;
    for (std::string const& key : keys) {
        stored::version const version = it.load(key).version;
        require(it.tells(key).size() == version, "only a race's winner may store its tells");
        commits += version;
    }
    require(wins == commits && wins >= 30 * keys.size(),
            "of the writes that expect one version, exactly one must commit");
}

}  // namespace isolates::detail::store_cases
