// What the tests of both SQL stores have in common.
#pragma once

#include <isolates/actors/testing/store_checks.hpp>

#include <doctest/doctest.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace harness {

namespace stored = isolates::stored;

using isolates::detail::store_cases::at;
using isolates::detail::store_cases::put;
using store_ptr = std::shared_ptr<isolates::entity_store>;

inline bool commits(store_ptr const& store, stored::write const& write) {
    return store->commit("account", {&write, 1})[0] == stored::outcome::committed;
}

inline stored::snapshot load(store_ptr const& store, std::string const& key) {
    return store->load("account", {&key, 1})[0];
}

/// The text of what `call` throws, after "not committed: " if that is `commit_failed`.
inline std::string error_of(std::function<void()> const& call) {
    try {
        call();
    } catch (isolates::commit_failed const& failure) {
        return std::string("not committed: ") + failure.what();
    } catch (std::exception const& failure) {
        return failure.what();
    }
    return "no error";
}

inline void check_has(std::string const& text, std::string const& part) {
    CHECK_MESSAGE(text.find(part) != std::string::npos, text, " lacks ", part);
}

inline void check_not_committed(std::function<void()> const& call, char const* cause) {
    std::string const error = error_of(call);
    CHECK_MESSAGE(error.starts_with("not committed: "), error);
    check_has(error, cause);
}

/// For a commit, this means an unknown outcome.
inline void check_fails(std::function<void()> const& call, char const* cause) {
    std::string const error = error_of(call);
    CHECK_MESSAGE(error.starts_with("the "), error);
    check_has(error, cause);
}

/// What the files in `golden/` hold. It must never change.
inline std::vector<stored::write> golden_writes() {
    using namespace std::string_literals;

    stored::write alice = put("alice", 0, "\x01\0\xff"s);
    alice.tells = {{"account", "\0\xff"s, {"test.deposit", "first"}},
                   {"account", "\0\xff"s, {"test.deposit", ""}}};
    alice.reminders = {
        {"interest", at(1'700'000'000'000'000), std::chrono::days(1), {"test.accrue", "daily"}}};
    alice.requests = {{"order-1", "paid", at(1'700'086'400'000'000)}};

    return {alice,
            put("", 0, ""),
            put("erased", 0, "gone"),
            {.key = "erased", .expected = 1, .change = stored::state_change::erase}};
}

inline void write_golden(store_ptr const& store) {
    for (stored::write const& each : golden_writes()) {
        REQUIRE(commits(store, each));
    }
}

inline std::vector<stored::incoming_tell> golden_tells(store_ptr const& store) {
    stored::tell_query const query{golden_writes()[0].tells[0].to_key, {}, 10};
    return store->tells("account", {&query, 1})[0];
}

inline auto golden_reply(store_ptr const& store) {
    stored::request_query const query{"alice", "order-1"};
    return store->replies("account", {&query, 1})[0];
}

inline void check_golden(store_ptr const& store) {
    auto const writes = golden_writes();
    CHECK(load(store, "alice").version == 1);
    CHECK(load(store, "alice").state == writes[0].state);
    CHECK(load(store, "alice").reminders == writes[0].reminders);
    CHECK(load(store, "").state == writes[1].state);
    CHECK(load(store, "erased").version == 2);
    CHECK(load(store, "erased").error.empty());
    CHECK_FALSE(load(store, "erased").state);
    CHECK(golden_reply(store).bytes == "paid");

    auto const tells = golden_tells(store);
    REQUIRE(tells.size() == 2);
    CHECK(tells[0].message == writes[0].tells[0].message);
    CHECK(tells[1].message == writes[0].tells[1].message);
    CHECK(tells[1].id == stored::tell_id{"account", "alice", 1, 1});

    CHECK(commits(store, put("alice", 1, "later")));
}

/// Damages one table after another. `run_sql` runs while no store is open.
inline void check_corrupt_rows(std::function<store_ptr()> const& open,
                               std::function<void(std::string const&)> const& run_sql) {
    write_golden(open());

    run_sql("UPDATE isolates_tells SET message = type WHERE ordinal = 0");
    auto const tells = golden_tells(open());
    REQUIRE(tells.size() == 2);
    check_has(tells[0].error, "isolates_tells is corrupt");
    CHECK(tells[1].message.type == "test.deposit");

    run_sql("UPDATE isolates_requests SET reply = id");
    check_has(golden_reply(open()).error, "isolates_requests is corrupt");

    run_sql("UPDATE isolates_reminders SET period = 1");
    check_has(load(open(), "alice").error, "isolates_reminders is corrupt");

    // A state that has vanished must not look like one that was erased.
    run_sql("UPDATE isolates_entities SET type = NULL, state = NULL WHERE length(key) = 0");
    auto const found = open()->load("account", std::vector<std::string>{"", "erased"});
    check_has(found[0].error, "isolates_entities is corrupt");
    CHECK(found[1].error.empty());
}

/// Fills each table with `count` entities of the set "account", none of whose reminders is due.
/// Every tell is for the same key. `bytes_of_i` is the SQL that makes a key of the number `i`.
inline std::string bulk_sql(int count, std::string const& account, std::string const& bytes_of_i) {
    std::string const numbers = " FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 "
                                "FROM n WHERE i < " +
                                std::to_string(count) + ") SELECT " + account + " AS a, " +
                                bytes_of_i + " AS k FROM n) numbers;";
    return "INSERT INTO isolates_entities SELECT a, k, 1, a, k, 0" + numbers +
           "INSERT INTO isolates_tells SELECT a, a, a, k, 1, 0, a, k, 0" + numbers +
           "INSERT INTO isolates_reminders SELECT a, k, a, 1000, 0, a, k, 0" + numbers +
           "INSERT INTO isolates_requests SELECT a, k, a, 1000, k, 0" + numbers;
}

/// Runs every statement of a store, for a batch of one and of two.
inline void call_everything(store_ptr const& store, std::string const& prefix) {
    for (auto const& keys : {std::vector{prefix + '1'}, std::vector{prefix + '2', prefix + '3'}}) {
        std::vector<stored::write> first;
        std::vector<stored::write> second;
        std::vector<stored::tell_query> tells;
        std::vector<stored::request_query> requests;
        for (std::string const& key : keys) {
            first.push_back({.key = key,
                             .tells = {{"account", key, {}}},
                             .reminders = {{"soon", at(1), {}, {}}},
                             .requests = {{"id", "", at(1)}}});
            second.push_back({.key = key,
                              .expected = 1,
                              .consumed = {{"account", key, 1, 0}},
                              .forgotten = {"soon"}});
            tells.push_back({"account", stored::tell_id{"account", "5", 1, 0}, 1});
            requests.push_back({key, "id"});
        }

        store->commit("account", first);
        CHECK(store->load("account", keys).back().reminders.size() == 1);
        CHECK(store->replies("account", requests).back().bytes == "");
        store->tells("account", tells);
        CHECK(store->keys_with_tells("account", {}, 10).back() == keys.back());
        CHECK(store->keys_with_reminders("account", at(999), {}, 10).size() == keys.size());
        store->keys_with_reminders("account", at(1000), stored::due_key{at(1000), "5"}, 2);
        CHECK(store->expire("account", at(999), 10) == keys.size());
        store->commit("account", second);
        CHECK(store->versions("account", keys).back() == 2);
    }
}

}  // namespace harness
