#pragma once

#include <isolates/actors/values/detail/heap.hpp>
#include <isolates/actors/values/value_view.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace isolates {

class value;
class value_cursor;

namespace detail::values {

/// The members that change a list or a map, which `value` and `value_cursor` share.
///
/// An item is anything that converts to a `value`, and is moved or copied in. But a cursor or view
/// of a list or map of the same value is linked, not copied: that makes shared parts and cycles.
template <class Derived, class Cursor = value_cursor, class Value = value>
class writer : public reader<Derived> {
public:
    using reader<Derived>::operator[];

    Cursor operator[](std::size_t index) { return cursor_at(this->item(index).part); }
    Cursor operator[](std::string_view key) { return cursor_at(this->item(key).part); }

    /// Appends to a list, in amortized constant time. Returns a cursor at the new item.
    template <std::convertible_to<Value> Item>
    Cursor push_back(Item&& added) {
        this->expect(value_kind::list);
        Cursor result = import_item(std::forward<Item>(added));
        parts().append(own_slot(), slot_of(result));
        return result;
    }

    /// Replaces an item of a list. Returns a cursor at the new one.
    template <std::convertible_to<Value> Item>
    Cursor set(std::size_t index, Item&& replacement) {
        this->item(index);
        Cursor result = import_item(std::forward<Item>(replacement));
        parts().cell(own_slot(), index) = slot_of(result);
        return result;
    }

    /// Adds or replaces an item of a map, in amortized constant time. Returns a cursor at it.
    template <std::convertible_to<Value> Item>
    Cursor set(std::string_view key, Item&& added) {
        this->expect(value_kind::map);
        std::string const name(key);  // The key may point into the graph.
        Cursor result = import_item(std::forward<Item>(added));

        std::size_t const position = parts().find(own_slot(), name);
        if (position == not_found)
            parts().append(own_slot(), parts().add_text(value_kind::string, name), slot_of(result));
        else
            parts().cell(own_slot(), position) = slot_of(result);
        return result;
    }

    /// Removes an item of a list, and moves the later ones up.
    void erase(std::size_t index) {
        this->item(index);
        parts().erase(own_slot(), index, 1);
    }

    /// Removes an item of a map, in time linear in its size. Returns whether it was there.
    bool erase(std::string_view key) {
        std::size_t const position = parts().find(this->expect(value_kind::map).part, key);
        if (position != not_found)
            parts().erase(own_slot(), position - 1, 2);
        return position != not_found;
    }

protected:
    Cursor cursor_at(slot part) { return access::make<Cursor>(owner(), part); }

private:
    friend Derived;

    writer() = default;

    heap& owner() { return static_cast<Derived&>(*this).storage(); }
    graph& parts() { return owner().parts; }
    slot own_slot() const { return this->where().part; }
    static slot slot_of(Cursor const& cursor) { return reader<Derived>::where(cursor).part; }

    /// May collect garbage, so every slot that is not pinned is stale afterwards.
    template <class Item>
    Cursor import_item(Item&& item) {
        Cursor result = cursor_at(place(std::forward<Item>(item)));
        owner().collect_if_due();
        return result;
    }

    template <class Item>
    slot place(Item&& item) {
        if constexpr (sending::one_of<std::remove_cvref_t<Item>, Cursor, value_view>) {
            return owner().share_or_copy(this->where(item));
        } else {
            if constexpr (std::same_as<Item, Value>) {
                if (&access::inside(item) == &owner())
                    throw value_error("a value can't be moved into itself; link its root()");
            }
            Value whole = std::forward<Item>(item);
            return owner().absorb(std::move(access::inside(whole)));
        }
    }
};

}  // namespace detail::values

/// Reads and changes one part of a `value`, with the members of `detail::values::writer`.
///
/// It stays with its part through any change, and keeps it alive even if it is removed. Once the
/// value has been moved from, assigned to or destroyed, using the cursor throws `value_error`.
/// Like an iterator, it must not be used once a container that holds the value has been sent.
class value_cursor : public detail::values::writer<value_cursor> {
public:
    /// A cursor of no value.
    value_cursor() = default;

    value_cursor(value_cursor const&) = default;

    /// Goes to another part. Only a named cursor can be assigned to; to change an item, use `set`.
    value_cursor& operator=(value_cursor const&) & = default;

private:
    friend detail::values::reader<value_cursor>;
    friend writer;
    friend detail::access;

    value_cursor(detail::values::heap& home, detail::values::slot part)
        : pin_(home.make_pin(part)) {}

    detail::values::heap& storage() const {
        if (!pin_ || pin_->owner == nullptr)
            throw value_error("the cursor's value has been moved, assigned to or destroyed");
        return *pin_->owner;
    }

    detail::values::located locate() const { return {&storage().parts, pin_->part}; }

    detail::ref<detail::values::pin> pin_;
};

template <>
inline constexpr bool detail::is_view<value_cursor> = true;

}  // namespace isolates
