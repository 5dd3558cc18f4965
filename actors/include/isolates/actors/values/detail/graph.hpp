#pragma once

// The storage of a `value`: a few flat arrays whose entries refer to each other by position. So
// copying and destroying it never follow a link, whatever its depth and its cycles.
//
// The arrays only grow. What is outgrown or removed stays behind until the owner copies the live
// parts to a new graph.

#include <isolates/actors/values/value_kind.hpp>

#include <boost/assert.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace isolates::detail::values {

/// One part of a value.
struct slot {
    bool is_container() const noexcept {
        return kind == value_kind::list || kind == value_kind::map;
    }

    /// Whether the part is kept as a run of bytes.
    bool is_text() const noexcept {
        return kind == value_kind::string || kind == value_kind::bytes ||
               kind == value_kind::capability;
    }

    value_kind kind = value_kind::null;
    std::uint32_t length = 0;  ///< Of a text.
    std::uint64_t bits = 0;    ///< The scalar itself, or a position in the array for its kind.
};

/// A send port of any type. The handle is never changed, so copies of a graph may share it.
struct erased_port {
    std::shared_ptr<void const> handle;
    std::type_info const* type;
    void const* identity;
};

inline constexpr std::size_t not_found = ~std::size_t{0};

class graph {
public:
    // Strings, bytes and ports

    slot add_text(value_kind kind, std::string_view text) {
        slot const added{kind, narrow(text.size()), text_.size()};
        text_.insert(text_.end(), text.begin(), text.end());
        return added;
    }

    std::string_view text(slot part) const noexcept {
        return {text_.data() + part.bits, part.length};
    }

    slot add_port(erased_port added) {
        ports_.push_back(std::move(added));
        return {value_kind::port, 0, ports_.size() - 1};
    }

    erased_port const& port(slot part) const noexcept { return ports_[part.bits]; }

    // Lists and maps. A map's cells are its keys and items in turn, in order of insertion.

    slot add_container(value_kind kind, std::size_t capacity = 0) {
        containers_.push_back(allocate(kind, capacity));
        return {kind, 0, containers_.size() - 1};
    }

    std::span<slot const> cells(slot owner) const noexcept {
        container const& found = containers_[owner.bits];
        return {cells_.data() + found.first_cell, found.size};
    }

    slot& cell(slot owner, std::size_t position) noexcept {
        return cells_[containers_[owner.bits].first_cell + position];
    }

    void append(slot list, slot item) {
        make_room(list, 1);
        cell(list, containers_[list.bits].size++) = item;
    }

    /// @pre `map` does not have `key`.
    void append(slot map, slot key, slot item) {
        BOOST_ASSERT(find(map, text(key)) == not_found);
        make_room(map, 2);
        std::uint32_t const position = containers_[map.bits].size;
        cell(map, position) = key;
        cell(map, position + 1) = item;
        containers_[map.bits].size += 2;
        index(map, position);
    }

    void erase(slot owner, std::size_t position, std::size_t count) noexcept {
        container& found = containers_[owner.bits];
        slot* const first = cells_.data() + found.first_cell;
        std::copy(first + position + count, first + found.size, first + position);
        found.size -= static_cast<std::uint32_t>(count);
        reindex(owner);
    }

    /// The position of the item for `key` among the cells of `map`, or `not_found`.
    std::size_t find(slot map, std::string_view key) const noexcept {
        std::size_t collisions = 0;
        return find(map, key, collisions);
    }

    /// The same, and adds to `collisions` how many other keys were compared. A decoder limits that
    /// count, so that keys which are chosen to collide can't make it quadratic.
    std::size_t find(slot map, std::string_view key, std::size_t& collisions) const noexcept {
        container const& found = containers_[map.bits];
        std::span<slot const> const entries = cells(map);

        if (!is_indexed(map.kind, found.capacity)) {
            for (std::size_t position = 0; position < entries.size(); position += 2) {
                if (text(entries[position]) == key)
                    return position + 1;
            }
            return not_found;
        }

        for (std::size_t probe = hash(key);; ++probe, ++collisions) {
            std::uint32_t const position = buckets_[found.bucket(probe)];
            if (position == 0)
                return not_found;
            if (text(entries[position - 1]) == key)
                return position;
        }
    }

    std::size_t container_count() const noexcept { return containers_.size(); }

    /// The bytes in use, by live and dead parts alike.
    std::size_t weight() const noexcept {
        return cells_.size() * sizeof(slot) + containers_.size() * sizeof(container) +
               buckets_.size() * sizeof(std::uint32_t) + text_.size() +
               ports_.size() * sizeof(erased_port);
    }

private:
    struct container {
        /// An indexed map has as many buckets as cells, so at most half of them are taken.
        std::size_t bucket(std::size_t probe) const noexcept {
            return first_bucket + (probe & (capacity - 1));
        }

        std::size_t first_cell;
        std::size_t first_bucket;
        std::uint32_t size;
        std::uint32_t capacity;
    };

    static bool is_indexed(value_kind kind, std::size_t capacity) noexcept {
        return kind == value_kind::map && capacity > 16;
    }

    static std::size_t hash(std::string_view key) noexcept {
        return std::hash<std::string_view>{}(key);
    }

    static std::uint32_t narrow(std::size_t size) {
        if (size > UINT32_MAX)
            throw std::length_error("isolates: a string, bytes, list or map is too long");
        return static_cast<std::uint32_t>(size);
    }

    container allocate(value_kind kind, std::size_t capacity) {
        bool const indexed = is_indexed(kind, capacity);
        container const made{cells_.size(), buckets_.size(), 0,
                             narrow(indexed ? std::bit_ceil(capacity) : capacity)};

        cells_.resize(cells_.size() + made.capacity);
        if (indexed)
            buckets_.resize(buckets_.size() + made.capacity);
        return made;
    }

    void make_room(slot owner, std::size_t count) {
        container const old = containers_[owner.bits];
        if (old.size + count <= old.capacity)
            return;

        container grown = allocate(owner.kind, std::max(count, 2 * std::size_t{old.capacity}));
        grown.size = old.size;
        std::copy_n(cells_.data() + old.first_cell, old.size, cells_.data() + grown.first_cell);
        containers_[owner.bits] = grown;
        reindex(owner);
    }

    void index(slot map, std::uint32_t key_position) noexcept {
        container const& found = containers_[map.bits];
        if (!is_indexed(map.kind, found.capacity))
            return;

        std::size_t probe = hash(text(cell(map, key_position)));
        while (buckets_[found.bucket(probe)] != 0)
            ++probe;
        buckets_[found.bucket(probe)] = key_position + 1;
    }

    void reindex(slot owner) noexcept {
        container const& found = containers_[owner.bits];
        if (!is_indexed(owner.kind, found.capacity))
            return;

        std::fill_n(buckets_.data() + found.first_bucket, found.capacity, 0U);
        for (std::uint32_t position = 0; position < found.size; position += 2)
            index(owner, position);
    }

    std::vector<slot> cells_;
    std::vector<container> containers_;
    std::vector<std::uint32_t> buckets_;  // The position of an item, or zero if free.
    std::vector<char> text_;
    std::vector<erased_port> ports_;
};

/// A part, with the graph that gives it meaning.
struct located {
    graph const* home;
    slot part;
};

}  // namespace isolates::detail::values
