#pragma once

// Aggregates, tuples and pairs: fields by position, to which more may be appended.

#include <isolates/serialization/detail/copyable.hpp>
#include <isolates/serialization/detail/with_fields.hpp>
#include <isolates/serialization/wire/detail/format.hpp>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates::detail::encoding {

template <class... Fields>
void write_record(output& out, Fields const&... fields) {
    out.enter();
    out.put_head(kind::record, sizeof...(Fields));
    (encoding::write_value(out, fields), ...);
    out.leave();
}

template <class Field>
void read_field(input& in, Field& field, std::size_t& unread) {
    if (unread != 0) {
        --unread;
        encoding::read_value(in, field);
    }
}

/// Fields that the record lacks stay as they are. Returns whether it had them all.
template <class... Fields>
bool read_record(input& in, Fields&... fields) {
    std::size_t const count = in.open_record().count;
    std::size_t unread = count;
    (encoding::read_field(in, fields, unread), ...);
    in.close_record(unread);
    return count >= sizeof...(Fields);
}

template <class... Fields>
void read_whole_record(input& in, Fields&... fields) {
    if (!encoding::read_record(in, fields...))
        fail(wire::error::wrong_kind);
}

/// Being assignable rules out const and reference members.
template <class T>
concept plain_aggregate =
    std::is_class_v<T> && std::is_aggregate_v<T> &&
    (std::is_empty_v<T> || (sending::flat_fields<T> && std::is_move_assignable_v<T>));

template <class T>
struct aggregate_format {
    using parts = std::conditional_t<std::is_empty_v<T>, leaf, fields_of<T>>;

    static void write(output& out, T const& whole) {
        // Through const, a bit-field would compile and bind to a temporary.
        sending::with_fields(const_cast<T&>(whole), [&](auto const&... fields) {
            encoding::write_record(out, fields...);
        });
    }

    static void read(input& in, T& whole) {
        sending::with_fields(whole, [&](auto&... fields) { encoding::read_record(in, fields...); });
    }
};

/// A tuple or a pair.
template <class T>
struct tuple_format {
    using parts = typename sending::template_arguments<T>::type;

    static void write(output& out, T const& whole) {
        std::apply([&](auto const&... fields) { encoding::write_record(out, fields...); }, whole);
    }

    static void read(input& in, T& whole) {
        std::apply([&](auto&... fields) { encoding::read_record(in, fields...); }, whole);
    }
};

struct null_format {
    using parts = leaf;

    static void write(output& out, std::nullptr_t) { write_record(out); }
    static void read(input& in, std::nullptr_t&) { read_record(in); }
};

}  // namespace isolates::detail::encoding
