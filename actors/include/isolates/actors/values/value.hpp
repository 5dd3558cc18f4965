#pragma once

#include <isolates/actors/values/detail/heap.hpp>
#include <isolates/actors/values/detail/leaves.hpp>
#include <isolates/actors/values/value_cursor.hpp>
#include <isolates/actors/values/value_view.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

namespace isolates {

/// A message whose shape is known only at run time: null, a bool, a 64-bit integer, a double, a
/// string, bytes, a list, a map with string keys, a send port or a capability.
///
/// It owns all its parts, which may be shared and may form cycles. A copy has the same shape and
/// is independent of the original; a move leaves null. No operation recurses. It reads and changes
/// through the members of `detail::values::reader` and `writer`. Any number of threads may read a
/// const one.
class value : public detail::values::writer<value> {
public:
    /// Names a kind for `is` and `as`. An object of it converts to an empty list or map.
    using list = detail::values::list_tag;
    using map = detail::values::map_tag;

    using bytes = std::vector<std::byte>;

    /// Null.
    value() = default;

    /// Throws `value_error` for an integer above the range of `int64_t`.
    template <class T>
        requires detail::values::storable_type<std::decay_t<T const>>
    value(T const& content) {
        inside_.root = detail::values::store(inside_.parts, content);
    }

    /// Copies a part of another value, with all that it reaches.
    template <detail::sending::one_of<value_view, value_cursor> Part>
    value(Part const& part) {
        inside_.root = inside_.share_or_copy(where(part));
    }

    /// As in `list_of(1, "two", list_of(3.0))`.
    template <std::convertible_to<value>... Items>
    static value list_of(Items&&... items) {
        value made;
        made.inside_.root = made.inside_.parts.add_container(value_kind::list, sizeof...(Items));
        (made.push_back(std::forward<Items>(items)), ...);
        return made;
    }

    /// As in `map_of({{"x", 1}, {"y", 2}})`. The last item for a key wins.
    template <std::size_t Count>
    static value map_of(std::pair<std::string_view, value> (&&entries)[Count]) {
        value made;
        made.inside_.root = made.inside_.parts.add_container(value_kind::map, 2 * Count);
        for (auto& [key, content] : entries)
            made.set(key, std::move(content));
        return made;
    }

    /// A cursor at the whole value.
    value_cursor root() { return cursor_at(inside_.root); }

    /// The bytes that a copy takes. They include removed parts that have not been released yet.
    std::size_t footprint() const noexcept { return inside_.parts.weight(); }

    /// Releases removed parts, such as ports, now. Otherwise that waits until the footprint has
    /// doubled.
    void shrink_to_fit() { inside_.collect(); }

private:
    friend detail::values::reader<value>;
    friend writer;
    friend detail::access;

    detail::values::heap& storage() noexcept { return inside_; }
    detail::values::located locate() const noexcept { return {&inside_.parts, inside_.root}; }

    detail::values::heap inside_;
};

template <>
struct is_sendable<value> : std::true_type {};

}  // namespace isolates
