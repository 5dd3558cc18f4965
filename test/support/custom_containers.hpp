#pragma once

// Classes that have the members of a standard container, and are none.

#include <isolates/serialization/is_plain_container.hpp>

#include <deque>
#include <map>
#include <memory>
#include <queue>
#include <vector>

namespace custom {

/// It adds no data.
template <class T, class Allocator = std::allocator<T>>
struct bare : std::vector<T, Allocator> {
    using std::vector<T, Allocator>::vector;
};

template <class Base, class Extra, class Allocator = typename Base::allocator_type>
struct with_extra : Base {
    with_extra() = default;

    Extra extra{};
};

template <template <class...> class Container, class Extra>
using extended = with_extra<Container<int>, Extra>;

template <class T, class Allocator = std::allocator<T>>
struct numbered_aggregate : std::vector<T, Allocator> {
    long id = 0;
};

/// Its field fits into the padding of its base.
template <class T, class Container = std::vector<T>>
struct numbered_queue : std::priority_queue<T, Container> {
    numbered_queue() = default;

    int id = 0;
};

template <class T, class Allocator = std::allocator<T>>
struct batch : std::vector<T, Allocator> {
    batch() = default;
    explicit batch(long number) : id(number) {}

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & id& static_cast<std::vector<T, Allocator>&>(*this);
    }

    long id = 0;
};

template <class Key, class T, class Allocator = std::allocator<std::pair<Key const, T>>>
struct index : std::map<Key, T> {
    index() = default;

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & id& static_cast<std::map<Key, T>&>(*this);
    }

    long id = 0;
};

/// It keeps the last few items, and has no base.
template <class T, class Allocator = std::allocator<T>>
class newest {
public:
    using value_type = T;
    using allocator_type = Allocator;

    explicit newest(std::size_t most = 1) : most_(most) {}

    auto begin() const { return items_.begin(); }
    auto end() const { return items_.end(); }
    void clear() { items_.clear(); }

    void push_back(T item) {
        items_.push_back(std::move(item));
        if (items_.size() > most_)
            items_.pop_front();
    }

private:
    std::size_t most_;
    std::deque<T, Allocator> items_;
};

/// Another library's container.
template <class T, class Allocator = std::allocator<T>>
class vouched {
public:
    using value_type = T;
    using allocator_type = Allocator;
    using iterator = typename std::deque<T, Allocator>::const_iterator;
    using const_iterator = iterator;

    iterator begin() const { return items_.begin(); }
    iterator end() const { return items_.end(); }
    void clear() { items_.clear(); }
    void push_back(T item) { items_.push_back(std::move(item)); }

private:
    std::deque<T, Allocator> items_;
};

}  // namespace custom

template <class... Arguments>
struct isolates::is_plain_container<custom::vouched<Arguments...>> : std::true_type {};
