// Finds the isolate of a key.
//
// A key has an isolate for as long as it is active, has mail, or has a port that somebody holds.
// Its objects come and go inside that isolate, behind one mailbox, which is why retiring loses no
// message and keeps their order. A port is only ever made from a row under the shard's lock, and
// the isolate removes its row under that lock once no port and no mail is left.
#pragma once

#include <isolates/actors/spawn/actor_manager.hpp>

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <array>
#include <cstddef>
#include <mutex>
#include <string_view>
#include <vector>

namespace isolates::detail::hosting {

/// An `Entity` has a constant `key()`.
template <class Entity>
class entity_table {
public:
    using row = managed_ref<Entity>;

    /// Returns `use(row)`, for the key's row. If it has none, that is `add(insert)`, which may call
    /// `insert(row)`. Both run under the lock.
    template <class Use, class Add>
    auto find_or(std::string_view key, Use use, Add add) {
        hashed_key const wanted(key);
        shard& home = shard_of(wanted);
        std::lock_guard const lock(home.mutex);
        auto const found = home.rows.find(wanted);
        return found != home.rows.end()
                   ? use(*found)
                   : add([&home](row added) { home.rows.insert(std::move(added)); });
    }

    /// Removes the row of `entity`, if it has one, provided that `may_go()` holds under the lock.
    template <class Condition>
    bool remove_if(Entity const& entity, Condition may_go) noexcept {
        hashed_key const wanted(entity.key());
        shard& home = shard_of(wanted);
        std::lock_guard const lock(home.mutex);
        if (!may_go()) {
            return false;
        }
        if (auto const found = home.rows.find(wanted);
            found != home.rows.end() && found->operator->() == &entity) {
            home.rows.erase(found);
        }
        return true;
    }

    /// Calls `visit(row)` for each row that `matches(entity)`, outside the lock.
    template <class Predicate, class Visit>
    void for_each(Predicate matches, Visit visit) {
        std::vector<row> chosen;
        for (shard& each : shards_) {
            {
                std::lock_guard const lock(each.mutex);
                if (each.rows.size() < each.rows.bucket_count() / sparse_ratio) {
                    each.rows.rehash(0);
                }
                for (row const& present : each.rows) {
                    if (matches(*present.operator->())) {
                        chosen.push_back(present);
                    }
                }
            }
            for (row const& one : chosen) {
                visit(one);
            }
            chosen.clear();
        }
    }

private:
    /// Enough that the threads of a large machine rarely meet.
    static constexpr std::size_t shard_count = 64;

    /// A shard gives memory back once it has this many places for each row.
    static constexpr std::size_t sparse_ratio = 32;

    struct hashed_key {
        explicit hashed_key(std::string_view given) noexcept
            : text(given), hash(boost::hash<std::string_view>{}(given)) {}

        hashed_key(row const& present) noexcept : hashed_key(present->key()) {}

        std::string_view text;
        std::size_t hash;
    };

    struct hash_of {
        using is_transparent = void;

        std::size_t operator()(hashed_key const& key) const noexcept { return key.hash; }
    };

    struct same_key {
        using is_transparent = void;

        bool operator()(hashed_key const& key, row const& present) const noexcept {
            return key.text == present->key();
        }
    };

    struct alignas(64) shard {
        std::mutex mutex;
        boost::unordered_flat_set<row, hash_of, same_key> rows;  // Guarded by mutex.
    };

    shard& shard_of(hashed_key const& key) noexcept { return shards_[key.hash % shard_count]; }

    std::array<shard, shard_count> shards_;
};

}  // namespace isolates::detail::hosting
