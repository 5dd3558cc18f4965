#pragma once

#include <isolates/actors/values/detail/comparison.hpp>
#include <isolates/actors/values/detail/leaves.hpp>
#include <isolates/actors/values/detail/printer.hpp>
#include <isolates/actors/values/value_error.hpp>
#include <isolates/actors/values/value_kind.hpp>

#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>

namespace isolates {

class value_view;

namespace detail::values {

/// The items of a list or the entries of a map, as a forward range.
template <class View, bool IsMap>
class contents {
public:
    class iterator {
    public:
        using value_type = std::conditional_t<IsMap, std::pair<std::string_view, View>, View>;
        using difference_type = std::ptrdiff_t;

        iterator() = default;
        iterator(graph const* home, slot const* cell) noexcept : home_(home), cell_(cell) {}

        value_type operator*() const noexcept {
            if constexpr (IsMap)
                return {home_->text(cell_[0]), access::make<View>(located{home_, cell_[1]})};
            else
                return access::make<View>(located{home_, *cell_});
        }

        iterator& operator++() noexcept {
            cell_ += IsMap ? 2 : 1;
            return *this;
        }

        iterator operator++(int) noexcept { return std::exchange(*this, ++iterator(*this)); }

        bool operator==(iterator const&) const = default;

    private:
        graph const* home_ = nullptr;
        slot const* cell_ = nullptr;
    };

    explicit contents(located at) noexcept : home_(at.home), cells_(at.home->cells(at.part)) {}

    iterator begin() const noexcept { return {home_, cells_.data()}; }
    iterator end() const noexcept { return {home_, cells_.data() + cells_.size()}; }

private:
    graph const* home_;
    std::span<slot const> cells_;
};

/// The members that read, which `value`, `value_view` and `value_cursor` share. Each throws
/// `value_error` if the part is of the wrong kind, or lacks the index or key.
template <class Derived, class View = value_view>
class reader {
public:
    value_kind kind() const { return where().part.kind; }

    /// Whether `as<T>()` would succeed.
    template <class T>
    bool is() const {
        static_assert(readable_type<T>,
                      "isolates: a value holds no such type; ask for nullptr_t, bool, an integer, "
                      "double, string, string_view, value::bytes, value::list, value::map, a "
                      "send_port or capability");
        return holds<T>(where());
    }

    /// The content, with no conversion between kinds. An integer must fit `T`, and a port must be
    /// asked for as the type that was stored.
    ///
    /// `value::list` gives a range of views, and `value::map` one of `(key, view)` pairs in order
    /// of insertion. These, a `string_view` and a `span<byte const>` last as long as a view does.
    template <class T>
    auto as() const {
        if (!is<T>())
            throw_mismatch(where().part, kind_for<T>());

        if constexpr (sending::one_of<T, list_tag, map_tag>)
            return contents<View, std::same_as<T, map_tag>>(where());
        else
            return load<T>(where());
    }

    /// The number of items in a list or a map.
    std::size_t size() const {
        located const at = where();
        if (!at.part.is_container()) {
            throw value_error(std::string("the value is ") + name_of(at.part.kind) +
                              ", not a list or a map");
        }
        return at.home->cells(at.part).size() / (at.part.kind == value_kind::map ? 2 : 1);
    }

    bool contains(std::string_view key) const {
        located const map = expect(value_kind::map);
        return map.home->find(map.part, key) != not_found;
    }

    View operator[](std::size_t index) const { return access::make<View>(item(index)); }
    View operator[](std::string_view key) const { return access::make<View>(item(key)); }

    /// Whether both are the very same list or map, so that a change to one shows in the other.
    template <class Other>
    bool is_same(reader<Other> const& other) const {
        located const a = where();
        located const b = other.where();
        return a.home == b.home && a.part.is_container() && a.part.kind == b.part.kind &&
               a.part.bits == b.part.bits;
    }

    /// Text like JSON. A list or map that occurs again is marked `&1`, and then written as `*1`.
    std::string to_string() const { return printer::text_of(where()); }

    template <class Traits, std::same_as<Derived> Self>
    friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                        Self const& printed) {
        return out << printed.to_string();
    }

    /// Compares contents. Sharing and the order of a map's keys make no difference; kinds do, so
    /// `1` is not `1.0`.
    template <std::same_as<Derived> Self, class Other>
        requires std::derived_from<Other, reader<Other>>
    friend bool operator==(Self const& a, Other const& b) {
        return a.equals(b);
    }

    template <std::same_as<Derived> Self, class T>
        requires storable_type<std::decay_t<T const>>
    friend bool operator==(Self const& a, T const& b) {
        graph home;
        slot const part = store(home, b);
        return comparison::equal(a.where(), {&home, part});
    }

protected:
    located where() const { return static_cast<Derived const&>(*this).locate(); }

    template <class Other>
    static located where(reader<Other> const& other) {
        return other.where();
    }

    template <class Other>
    bool equals(reader<Other> const& other) const {
        return comparison::equal(where(), other.where());
    }

    located expect(value_kind wanted) const {
        located const at = where();
        if (at.part.kind != wanted)
            throw_mismatch(at.part, wanted);
        return at;
    }

    located item(std::size_t index) const {
        located const list = expect(value_kind::list);
        std::span<slot const> const items = list.home->cells(list.part);
        if (index >= items.size()) {
            throw value_error("the list has no index " + std::to_string(index) + "; its size is " +
                              std::to_string(items.size()));
        }
        return {list.home, items[index]};
    }

    located item(std::string_view key) const {
        located const map = expect(value_kind::map);
        std::size_t const position = map.home->find(map.part, key);
        if (position == not_found)
            throw value_error("the map has no key \"" + std::string(key) + '"');
        return {map.home, map.home->cells(map.part)[position]};
    }

private:
    template <class, class>
    friend class reader;
    template <class, class, class>
    friend class writer;
    friend Derived;

    reader() = default;
};

}  // namespace detail::values

/// Reads one part of a `value`, with the members of `detail::values::reader`.
///
/// Like a `string_view`, it is valid until that value is next changed, moved or destroyed.
class value_view : public detail::values::reader<value_view> {
public:
    /// Views a whole `value`, or the part that a cursor is at.
    template <class Other>
    value_view(reader<Other> const& other) : at_(where(other)) {}

    value_view(value_view const&) = default;

    /// Views another part. Only a named view can be assigned to; to change an item, use `set`.
    value_view& operator=(value_view const&) & = default;

private:
    friend reader;
    friend detail::access;

    explicit value_view(detail::values::located at) noexcept : at_(at) {}

    detail::values::located locate() const noexcept { return at_; }

    detail::values::located at_;
};

template <>
inline constexpr bool detail::is_view<value_view> = true;

}  // namespace isolates
