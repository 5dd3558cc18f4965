#pragma once

// Strings, paths and bitsets, and views of text and bytes.

#include <isolates/serialization/detail/third_party.hpp>
#include <isolates/serialization/wire/detail/format.hpp>
#include <isolates/serialization/wire/detail/formats/conversions.hpp>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

namespace isolates::detail::encoding {

/// A string of Boost.Container with an explicit allocator is a sequence, as it was in 1.0.0.
template <class T>
concept narrow_string =
    (is_instance_of<T, std::basic_string> || std::is_same_v<T, boost::json::string> ||
     (sending::boost_container<T> && requires(T& text) { text.c_str(); })) &&
    one_of<typename T::value_type, char, char8_t>;

template <narrow_string T>
struct string_format {
    using parts = leaf;

    static void write(output& out, T const& text) {
        out.put_run(kind::text, text.data(), text.size());
    }

    static void read(input& in, T& text) {
        std::string_view const found = in.take_text();

        if constexpr (!is_instance_of<T, std::basic_string> ||
                      !std::is_same_v<typename T::value_type, char>) {
            text.assign(found.begin(), found.end());
        } else if (found.size() > text.capacity()) {
            // Both branches are quicker than assigning, which allows for overlap.
            text = T(found, text.get_allocator());
        } else {
            text.clear();
            text.append(found.data(), found.size());
        }
    }
};

struct string_view_format {
    using parts = never_a_field;

    static void write(output& out, std::string_view text) {
        out.put_run(kind::text, text.data(), text.size());
    }

    static void read(input& in, std::string_view& text) { text = in.take_text(); }
};

struct byte_span_format {
    using parts = never_a_field;

    static void write(output& out, std::span<std::byte const> bytes) {
        out.put_run(kind::bytes, bytes.data(), bytes.size());
    }

    static void read(input& in, std::span<std::byte const>& bytes) {
        bytes = in.take(in.expect(kind::bytes));
    }
};

template <class T>
struct path_format {
    using parts = leaf;

    static void write(output& out, T const& path) {
        std::string const& text = path.generic_string();
        charge(out, text);
        string_view_format::write(out, text);
    }

    static void read(input& in, T& path) {
        std::string_view const text = in.take_text();
        charge(in, text);
        path = T(std::string(text));
    }

private:
    /// A path may hold another path for each of its components.
    static void charge(budget& account, std::string_view text) {
        account.charge(static_cast<std::size_t>(std::ranges::count(text, '/')), sizeof(T));
    }
};

template <class T>
    requires shape::bitset<T> && sending::library_type<T>
struct conversion<T> {
    static std::string to_wire(T const& bits) { return bits.to_string(); }

    static T from_wire(std::string const& digits) {
        if (digits.find_first_not_of("01") != std::string::npos)
            fail(wire::error::malformed);
        if (digits.size() > T().size())
            fail(wire::error::out_of_range);
        return T(digits);
    }
};

}  // namespace isolates::detail::encoding
