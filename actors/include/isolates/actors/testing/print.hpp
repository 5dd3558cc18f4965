#pragma once

#include <isolates/actors/core/detail/text.hpp>
#include <isolates/actors/ports/detail/sender.hpp>
#include <isolates/actors/ports/messages.hpp>
#include <isolates/scheduler/time.hpp>

#include <boost/core/demangle.hpp>

#include <iterator>
#include <optional>
#include <sstream>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <variant>

namespace isolates::detail::printing {

inline constexpr std::size_t most_elements = 8;
inline constexpr int deepest = 4;

/// A type's name, less the namespaces and scopes that it and its arguments are in.
inline std::string short_name(std::type_info const& type) {
    if (type == typeid(std::string)) {
        return "string";
    }
    std::string const full = boost::core::demangle(type.name());
    std::string name;
    std::size_t word = 0;  // Where the name that is being read began.
    int parentheses = 0;
    for (char const character : full) {
        parentheses += character == '(' ? 1 : character == ')' ? -1 : 0;
        name += character;
        if (parentheses == 0 && name.ends_with("::")) {
            name.resize(word);
        } else if (parentheses == 0 && (character == '<' || character == ' ')) {
            word = name.size();
        }
    }
    return name;
}

inline std::string time_text(duration length) {
    std::ostringstream text;
    auto const nanoseconds = static_cast<double>(length.as_ticks().count());
    text.precision(9);
    if (nanoseconds >= 1e9) {
        text << nanoseconds / 1e9 << " s";
    } else {
        text << nanoseconds / 1e6 << " ms";
    }
    return text.str();
}

struct any_field {
    template <class T>
    operator T() const;
};

template <class Derived>
struct any_base {
    template <class T>
        requires(std::is_base_of_v<T, Derived> && !std::is_same_v<T, Derived>)
    operator T() const;

    template <class T>
        requires(!std::is_base_of_v<T, Derived>)
    operator T() const = delete;
};

template <std::size_t>
using field_at = any_field;

template <class T, std::size_t... I>
constexpr bool takes_in_braces(std::index_sequence<I...>) {
    return requires { T{{field_at<I>{}}...}; } || requires { T{field_at<I>{}...}; };
}

/// How many fields a structured binding of `T` has; zero if that can't be told safely.
template <class T, std::size_t Count = 8>
constexpr std::size_t field_count() {
    return []<std::size_t... I>(std::index_sequence<I...>) {
        if constexpr (Count == 0 || takes_in_braces<T>(std::make_index_sequence<Count + 1>{})) {
            return std::size_t{0};
        } else if constexpr (std::is_constructible_v<T, field_at<I>...>) {
            // Unlike braces, parentheses don't spread over an array, so this counts real fields.
            return Count;
        } else {
            return field_count<T, Count - 1>();
        }
    }(std::make_index_sequence<Count>{});
}

template <class T>
concept has_plain_fields = std::is_aggregate_v<T> && !std::is_union_v<T> && !std::is_empty_v<T> &&
                           !requires { T{any_base<T>{}}; } && field_count<T>() != 0;

/// Boost.PFR would do this, but stops the compilation at a base or an array.
template <has_plain_fields T, class Visit>
void visit_fields(T const& whole, Visit visit) {
    constexpr std::size_t count = field_count<T>();
    // clang-format off
    if constexpr (count == 1) { auto const& [a] = whole; visit(a); }
    if constexpr (count == 2) { auto const& [a, b] = whole; visit(a, b); }
    if constexpr (count == 3) { auto const& [a, b, c] = whole; visit(a, b, c); }
    if constexpr (count == 4) { auto const& [a, b, c, d] = whole; visit(a, b, c, d); }
    if constexpr (count == 5) { auto const& [a, b, c, d, e] = whole; visit(a, b, c, d, e); }
    if constexpr (count == 6) { auto const& [a, b, c, d, e, f] = whole; visit(a, b, c, d, e, f); }
    if constexpr (count == 7) { auto const& [a, b, c, d, e, f, g] = whole; visit(a, b, c, d, e, f, g); }
    if constexpr (count == 8) { auto const& [a, b, c, d, e, f, g, h] = whole; visit(a, b, c, d, e, f, g, h); }
    // clang-format on
}

template <class T>
void print(std::ostream& out, T const& value, int depth);

template <class... Parts>
void print_parts(std::ostream& out, int depth, Parts const&... parts) {
    [[maybe_unused]] char const* separator = "";
    out << '{';
    ((out << std::exchange(separator, ", "), print(out, parts, depth + 1)), ...);
    out << '}';
}

template <class Range>
void print_range(std::ostream& out, Range const& range, int depth) {
    std::size_t shown = 0;
    out << '[';
    for (auto const& element : range) {
        out << (shown != 0 ? ", " : "");
        if (shown++ == most_elements) {
            out << "...";
            break;
        }
        print(out, element, depth + 1);
    }
    out << ']';
}

template <class T>
void print(std::ostream& out, T const& value, int depth) {
    auto const print_all = [&](auto const&... parts) { print_parts(out, depth, parts...); };

    if (depth > deepest) {
        out << "...";
    } else if constexpr (std::is_same_v<T, std::string>) {
        out << '"' << printable(value) << '"';
    } else if constexpr (std::is_same_v<T, bool>) {
        out << (value ? "true" : "false");
    } else if constexpr (std::is_arithmetic_v<T>) {
        out << +value;
    } else if constexpr (std::is_convertible_v<T, duration>) {
        out << time_text(value);
    } else if constexpr (std::is_base_of_v<any_sender, T>) {
        out << (value ? "port" : "no port");
    } else if constexpr (!std::is_same_v<unwrapped_request<T>, T>) {
        value ? print(out, value.message(), depth) : void(out << "no request");
    } else if constexpr (requires { value ? print(out, *value, depth) : void(); } &&
                         !std::is_pointer_v<T> && !std::is_array_v<T> && !std::is_empty_v<T>) {
        value ? print(out, *value, depth + 1) : void(out << "none");
    } else if constexpr (requires { out << value; } && !std::is_array_v<T> &&
                         !std::is_pointer_v<T>) {
        out << value;
    } else if constexpr (std::is_enum_v<T>) {
        out << +static_cast<std::underlying_type_t<T>>(value);
    } else if constexpr (requires { std::begin(value) != std::end(value); }) {
        print_range(out, value, depth);
    } else if constexpr (requires { value.valueless_by_exception(); }) {
        std::visit([&](auto const& held) { print(out, held, depth); }, value);
    } else if constexpr (requires { std::tuple_size<T>::value; }) {
        std::apply(print_all, value);
    } else if constexpr (has_plain_fields<T>) {
        out << short_name(typeid(T));
        visit_fields(value, print_all);
    } else {
        out << short_name(typeid(T));
    }
}

}  // namespace isolates::detail::printing

namespace isolates::testing {

/// `value` as failures and traces show it: by its `operator<<` if it has one, or else by its parts,
/// as in `pay{42, "EUR"}`. Of an aggregate with a base or more than eight fields, only the name
/// shows.
template <class T>
std::string to_text(T const& value) {
    std::ostringstream text;
    detail::printing::print(text, value, 0);
    return text.str();
}

}  // namespace isolates::testing
