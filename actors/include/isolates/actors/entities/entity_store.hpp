#pragma once

#include <isolates/scheduler/config.hpp>
#include <isolates/scheduler/time.hpp>

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace isolates {

/// The records that an `entity_store` keeps. Every string in them is arbitrary bytes, may be empty,
/// and is ordered as by `memcmp`.
namespace stored {

/// A time on the store's clock, since the Unix epoch.
using time = std::chrono::sys_time<std::chrono::microseconds>;

/// Counts an entity's commits. It is zero before the first, and stays below 2^63.
using version = std::uint64_t;

/// The longest key that a store is given, in bytes.
inline constexpr std::size_t max_key_size = 1024;

/// The longest name of a set of entities or of a reminder, and the longest request id, in bytes.
inline constexpr std::size_t max_name_size = 128;

/// The largest state, message or reply that a store is given, in bytes.
inline constexpr std::size_t max_value_size = std::size_t{16} << 20;

/// A state or a message.
struct value {
    std::string type{};   ///< Its `wire_name`.
    std::string bytes{};  ///< In the wire format.

    friend bool operator==(value const&, value const&) = default;
};

/// Identifies a tell among those for one receiver, and orders them. A sender's commits follow each
/// other, so this order is the order of sending for each pair, with no global sequence.
struct tell_id {
    std::string from_name{};
    std::string from_key{};
    version from_version = 0;  ///< What the commit that stored it made the sender's version.
    std::uint32_t index = 0;   ///< Its position in that commit's `tells`. It stays below 2^31.

    friend std::strong_ordering operator<=>(tell_id const&, tell_id const&) = default;
};

/// A tell as its sender commits it.
struct outgoing_tell {
    std::string to_name{};
    std::string to_key{};
    value message{};
};

/// A tell as its receiver reads it.
struct incoming_tell {
    tell_id id{};
    value message{};

    /// If not empty, why its message can't be read, such as a corrupt row.
    std::string error{};
};

struct reminder {
    std::string name{};  ///< Unique within its entity.
    time due{};
    std::chrono::microseconds period{};  ///< Zero if it fires only once.
    value message{};

    friend bool operator==(reminder const&, reminder const&) = default;
};

/// A request that has been applied.
struct remembered_request {
    std::string id{};  ///< Unique within its entity.
    std::string reply{};
    time expires{};
};

/// An entity as it was at one instant.
struct snapshot {
    stored::version version = 0;
    std::optional<value> state{};       ///< Empty for a key that is new or erased.
    std::vector<reminder> reminders{};  ///< All that it has, in any order.

    /// If not empty, why this entity can't be read, such as a corrupt row. The rest is then unused.
    std::string error{};
};

enum class state_change { keep, put, erase };

/// All that one commit does for one entity.
struct write {
    std::string key{};

    /// The write applies only if the entity has this version, which it then raises by one.
    version expected = 0;

    /// `erase` removes the state alone. The version stays, so that it never repeats.
    state_change change = state_change::keep;
    value state{};  ///< For `put`.

    /// To store. The one at position `i` gets the id `{name, key, expected + 1, i}`.
    std::vector<outgoing_tell> tells{};

    /// Tells for this entity, to delete. The write applies only if every one of them is there.
    std::vector<tell_id> consumed{};

    /// To store, in place of any of the same name. No name is twice in this and `forgotten`.
    std::vector<reminder> reminders{};

    /// Names of reminders to delete. They need not exist.
    std::vector<std::string> forgotten{};

    /// To store, in place of any with the same id. No id is twice in it.
    std::vector<remembered_request> requests{};
};

enum class outcome {
    committed,  ///< All of the write is durable.
    conflict,   ///< None of it is applied, because one of its conditions did not hold.
};

/// Asks for the reply to one request.
struct request_query {
    std::string key{};
    std::string id{};
};

/// What a store has for a `request_query`.
struct reply {
    std::optional<std::string> bytes{};  ///< Empty unless the request is remembered.

    /// If not empty, why it can't be read, such as a corrupt row.
    std::string error{};
};

/// Asks for some of the tells that wait for one entity.
struct tell_query {
    std::string key{};
    std::optional<tell_id> after{};  ///< Only those with a greater id. It need not exist.
    std::size_t limit = 0;           ///< At least one.
};

/// When an entity has a reminder. Scans are in this order.
struct due_key {
    time due{};
    std::string key{};

    friend std::strong_ordering operator<=>(due_key const&, due_key const&) = default;
};

}  // namespace stored

/// What `entity_store::commit` throws when it is certain that no write of the batch has been
/// applied, or ever will be.
class ISOLATES_VISIBLE commit_failed : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Where entities are kept. Derive from it to use a database of your own.
///
/// An entity is identified by the `name` of its set, which is `entity_options::name`, and by its
/// key. Several sets may share a store, and several processes may share what is behind it.
///
/// **Threads.** The calls block. The library makes them on threads of its own, and one at a time
/// for each store object, so a store needs no lock. In a simulation they run on its thread, and
/// take no virtual time.
///
/// **Batches.** A batch is never empty. Its result has one element for each of the batch, in the
/// same order.
///
/// **Consistency.** A read sees every commit that any process had completed before the call, and
/// nothing that is not durable. It should cost no sync.
///
/// **Failures.** A call that fails throws a `std::exception` whose text names the cause. It should
/// give up after some seconds rather than hang. The library reports the text, and calls again
/// later, so a store that has lost its connection makes a new one in the next call.
class entity_store {
public:
    entity_store() = default;
    entity_store(entity_store const&) = delete;
    entity_store& operator=(entity_store const&) = delete;
    virtual ~entity_store() = default;

    /// Whether nothing but this object can change the data, for as long as it exists. Replies that
    /// wrote nothing then need no version check. It must not block, and may be called at any time.
    virtual bool is_exclusive() const noexcept = 0;

    /// The time on the clock that all users of the data share.
    virtual stored::time now() = 0;

    /// Reads entities. A key that was never written gives `snapshot{}`.
    virtual std::vector<stored::snapshot> load(std::string_view name,
                                               std::span<std::string const> keys) = 0;

    /// Reads only their versions.
    virtual std::vector<stored::version> versions(std::string_view name,
                                                  std::span<std::string const> keys) = 0;

    /// Applies each write wholly or not at all, and returns once those applied are durable. One
    /// write's conflict affects no other. No key is twice in a batch, and the keys are in no order.
    ///
    /// It throws `commit_failed` if it is certain that nothing was applied. Any other exception
    /// means that the outcome is unknown: each write may have been applied, or may be later.
    virtual std::vector<stored::outcome> commit(std::string_view name,
                                                std::span<stored::write const> writes) = 0;

    /// The replies of remembered requests, each found without reading the entity's others. A
    /// request is remembered until `expire` has deleted it.
    virtual std::vector<stored::reply> replies(std::string_view name,
                                               std::span<stored::request_query const> queries) = 0;

    /// For each query, the first `limit` tells that match, or all if they are fewer, ordered by id.
    virtual std::vector<std::vector<stored::incoming_tell>>
    tells(std::string_view name, std::span<stored::tell_query const> queries) = 0;

    /// The first `limit` keys past `after` that tells wait for, in order, and each once. Its time
    /// must not depend on how many entities have none.
    virtual std::vector<std::string> keys_with_tells(std::string_view name,
                                                     std::optional<std::string> const& after,
                                                     std::size_t limit) = 0;

    /// The first `limit` pairs past `after` of a reminder's time and its entity's key, in order,
    /// and each once, among the reminders that are due at `until` or before. Its time must not
    /// depend on how many are due later.
    virtual std::vector<stored::due_key>
    keys_with_reminders(std::string_view name, stored::time until,
                        std::optional<stored::due_key> const& after, std::size_t limit) = 0;

    /// Deletes up to `limit` remembered requests that expire at `until` or before, and returns how
    /// many. It changes no version, and need not be durable.
    virtual std::size_t expire(std::string_view name, stored::time until, std::size_t limit) = 0;

    /// For stores in tests: how long the library waits before a call, and again before it uses the
    /// result. In a simulation that is virtual time, in which other isolates run.
    virtual duration simulated_delay() { return {}; }

    /// Keeps the library from calling this store for as long as the result lives. The library holds
    /// it during each call; hold it for calls of your own to a store that is in use.
    [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

private:
    std::mutex mutex_;
};

}  // namespace isolates
