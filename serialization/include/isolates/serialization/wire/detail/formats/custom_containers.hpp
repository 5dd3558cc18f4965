#pragma once

// Classes that have the members of a container, and a `serialize` function of their own. Release
// 1.0.0 wrote such a class as its items alone, and those bytes are still read.

#include <isolates/serialization/wire/detail/format.hpp>
#include <isolates/serialization/wire/detail/formats/classes.hpp>
#include <isolates/serialization/wire/detail/formats/containers.hpp>

#include <type_traits>
#include <utility>
#include <vector>

namespace isolates::detail::encoding {

template <class T>
concept container_like = sequence<T> || keyed_container<T> || shape::container_adaptor<T>;

template <class T, class Item>
concept refillable = can_encode<std::vector<Item>>() && requires(T& all, Item&& item) {
    requires requires { all.clear(); } || requires { all.empty(), all.pop(); };
    requires requires { all.push_back(std::move(item)); } ||
                 requires { all.push_front(std::move(item)); } ||
                 requires { all.push(std::move(item)); } ||
                 requires { all.emplace_hint(all.end(), std::move(item)); };
};

template <class T>
struct custom_container_format : class_format<T> {
    static void read(input& in, T& all) {
        if constexpr (requires { requires refillable<T, item_of<T>>; }) {
            if (kind const next = in.peek_kind(); next != kind::record && next != kind::versioned) {
                std::vector<item_of<T>> items;
                encoding::read_value(in, items);
                refill(all, items);
                return;
            }
        }
        class_format<T>::read(in, all);
    }

private:
    template <class Item>
    static void refill(T& all, std::vector<Item>& items) {
        if constexpr (requires { all.clear(); }) {
            all.clear();
        } else {
            while (!all.empty())
                all.pop();
        }

        add_all(all, items);

        if constexpr (requires { all.size(); }) {
            if (std::cmp_not_equal(all.size(), items.size()))
                fail(wire::error::out_of_range);  // `all` is full, or a key came twice.
        }
    }

    template <class Item>
    static void add_all(T& all, std::vector<Item>& items) {
        if constexpr (requires(Item&& item) { all.push_back(std::move(item)); }) {
            for (auto&& each : items)
                all.push_back(Item(std::move(each)));
        } else if constexpr (requires(Item&& item) { all.push_front(std::move(item)); }) {
            for (auto each = items.rbegin(); each != items.rend(); ++each)
                all.push_front(Item(std::move(*each)));
        } else if constexpr (requires(Item&& item) { all.push(std::move(item)); }) {
            for (auto&& each : items)
                all.push(Item(std::move(each)));
        } else {
            collision_budget collisions(items.size());
            for (auto&& each : items)
                keyed_format<T>::insert(all, Item(std::move(each)), collisions);
        }
    }
};

}  // namespace isolates::detail::encoding
