#pragma once

// Arrays, sequences, sets, maps and container adaptors.

#include <isolates/serialization/wire/detail/collisions.hpp>
#include <isolates/serialization/wire/detail/format.hpp>
#include <isolates/serialization/wire/detail/formats/items.hpp>

#include <algorithm>
#include <iterator>
#include <list>
#include <type_traits>
#include <utility>
#include <vector>

namespace isolates::detail::encoding {

/// About what a list, a tree or a hash table spends on an item, beside the item.
inline constexpr std::size_t node_overhead = 32;

/// Refuses more items than a container of fixed capacity, such as `static_vector`, can hold.
template <class T>
void require_room([[maybe_unused]] T const& all, [[maybe_unused]] std::size_t count) {
    if constexpr (requires { all.max_size(); }) {
        if (count > all.max_size())
            fail(wire::error::out_of_range);
    }
}

/// A `std::array`, a `boost::array` or a C array.
template <class T, class Item>
struct array_format {
    using parts = type_list<Item>;

    static void write(output& out, T const& array) {
        encoding::write_items<Item>(out, std::data(array), std::size(array));
    }

    static void read(input& in, T& array) {
        encoding::read_items(in, std::data(array), std::size(array));
    }
};

template <class T>
concept sequence = shape::container<T> && requires(T& t, typename T::value_type&& item) {
    t.clear();
    requires requires { t.push_back(std::move(item)); } || requires { t.before_begin(); };
};

template <class T>
struct sequence_format {
    using item = typename T::value_type;
    using parts = type_list<made<item>>;

    static void write(output& out, T const& all) {
        auto const count = static_cast<std::size_t>(std::ranges::distance(all));
        out.charge(count, item_cost());
        encoding::write_items<item>(out, all.begin(), count);
    }

    static void read(input& in, T& all) {
        item_reader<item> items(in);
        std::size_t const count = items.size();
        in.charge(count, item_cost());
        encoding::require_room(all, count);

        if constexpr (packed<item> && std::contiguous_iterator<typename T::iterator>) {
            read_numbers(items, all);
        } else {
            all.clear();
            if constexpr (requires { all.reserve(count); })
                all.reserve(in.reservable(count, sizeof(item)));
            append(items, all, count);
            items.finish();
        }
    }

private:
    static constexpr std::size_t item_cost() {
        bool const has_nodes = !std::random_access_iterator<typename T::const_iterator>;
        return sizeof(item) + (has_nodes ? node_overhead : 0);
    }

    static void read_numbers(packed_numbers& items, T& all) {
        // Bytes can be copied from where they lie, which spares zeroing them first.
        if constexpr (one_of<item, std::byte, char, unsigned char>) {
            if (items.are_verbatim<item>()) {
                auto const* const first = reinterpret_cast<item const*>(items.bytes().data());
                all.assign(first, first + items.size());
                return;
            }
        }
        all.resize(items.size());
        encoding::fill(items, all.data());
    }

    static void append(item_reader<item>& items, T& all, std::size_t count) {
        if constexpr (requires { all.before_begin(); }) {
            for (auto last = all.before_begin(); count != 0; --count) {
                last = all.emplace_after(last);
                items.next(*last);
            }
        } else if constexpr (std::is_class_v<item>) {
            for (; count != 0; --count)
                items.next(all.emplace_back());
        } else {
            for (item each{}; count != 0; --count) {
                items.next(each);
                all.push_back(each);
            }
        }
    }
};

/// A set or a map. A comparator or a hash with state would not arrive.
template <class T>
concept keyed_container =
    shape::container<T> &&
    (std::is_empty_v<typename T::key_compare> ||
     (std::is_empty_v<typename T::hasher> && std::is_empty_v<typename T::key_equal>));

template <class T>
struct writable_item {
    using type = typename T::value_type;
};

template <class T>
    requires requires { typename T::mapped_type; }
struct writable_item<T> {
    using type = std::pair<typename T::key_type, typename T::mapped_type>;
};

template <class T>
using item_of = typename writable_item<T>::type;

template <class T>
concept has_buckets = requires(T& table, typename T::key_type const& key) {
    table.begin(table.bucket(key));
    table.reserve(1);
};

template <class T>
struct keyed_format {
    using item = item_of<T>;
    using parts = type_list<made<item>>;

    static void write(output& out, T const& all) {
        out.charge(all.size(), sizeof(item) + node_overhead);
        encoding::write_items<typename T::value_type>(out, all.begin(), all.size());
    }

    static void read(input& in, T& all) {
        item_reader<item> items(in);
        std::size_t const count = items.size();
        in.charge(count, sizeof(item) + node_overhead);
        encoding::require_room(all, count);

        all.clear();
        if constexpr (has_buckets<T>)
            all.reserve(in.reservable(count, sizeof(void*)));

        collision_budget collisions(count);
        if constexpr (is_flat) {
            // Unsorted, each insertion could shift all the items that came earlier.
            std::list<item> sorted;
            while (sorted.size() != count)
                sorted.push_back(next_of(items));
            sorted.sort(all.value_comp());

            // Keys without an order, such as NaN, can defeat the sorting.
            for (auto&& each : sorted) {
                auto const place = all.emplace_hint(all.end(), std::move(each));
                collisions.charge(static_cast<std::size_t>(all.end() - place));
            }
        } else {
            for (std::size_t done = 0; done != count; ++done)
                insert(all, next_of(items), collisions);
        }
        if (all.size() != count)
            fail(wire::error::malformed);  // A key came twice.
        items.finish();
    }

    static void insert(T& all, item&& added, [[maybe_unused]] collision_budget& collisions) {
        if constexpr (has_buckets<T>)
            collisions.charge(keys_ahead_of(key_of(added), all));
        all.emplace_hint(all.end(), std::move(added));
    }

private:
    /// A sorted array, such as `flat_map`.
    static constexpr bool is_flat = requires(T& all) {
        all.value_comp();
        all.begin()[0];
    };

    static item next_of(item_reader<item>& items) {
        item each{};
        items.next(each);
        return each;
    }

    static auto const& key_of(auto const& entry) noexcept {
        if constexpr (requires { typename T::mapped_type; })
            return entry.first;
        else
            return entry;
    }

    /// How many other keys of its bucket a look-up of `key` goes past.
    static std::size_t keys_ahead_of(typename T::key_type const& key, T const& table) {
        if (table.empty())
            return 0;

        std::size_t const bucket = table.bucket(key);
        std::size_t others = 0;
        for (auto each = table.begin(bucket);
             each != table.end(bucket) && !table.key_eq()(key_of(*each), key); ++each)
            ++others;
        return others;
    }
};

/// A stack, a queue or a priority queue. A comparator with state would not arrive.
template <class T>
concept stateless_adaptor =
    shape::container_adaptor<T> &&
    (!requires { typename T::value_compare; } || std::is_empty_v<typename T::value_compare>);

template <class T>
struct adaptor_format {
    using parts = type_list<typename T::container_type>;

    static void write(output& out, T const& adaptor) {
        encoding::write_value(out, adaptor.*opened::container());
    }

    static void read(input& in, T& adaptor) {
        auto& all = adaptor.*opened::container();
        encoding::read_value(in, all);
        if constexpr (requires { typename T::value_compare; })
            std::make_heap(all.begin(), all.end(), adaptor.*opened::comparator());
    }

private:
    /// The standard makes these members protected.
    struct opened : T {
        static auto container() { return &opened::c; }
        static auto comparator() { return &opened::comp; }
    };
};

template <class T>
struct valarray_format {
    using item = typename T::value_type;
    using parts = type_list<made<item>>;

    static void write(output& out, T const& all) {
        out.charge(all.size(), sizeof(item));
        encoding::write_items<item>(out, all.size() != 0 ? &all[0] : nullptr, all.size());
    }

    static void read(input& in, T& all) {
        std::vector<item> items;
        encoding::read_value(in, items);
        all = items.empty() ? T() : T(items.data(), items.size());
    }
};

}  // namespace isolates::detail::encoding
