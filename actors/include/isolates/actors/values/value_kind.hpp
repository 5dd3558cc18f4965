#pragma once

#include <cstddef>
#include <cstdint>

namespace isolates {

/// What a `value`, or a part of one, is.
enum class value_kind : std::uint8_t {
    null,
    boolean,
    integer,
    real,
    string,
    bytes,
    list,
    map,
    port,
    capability,
};

namespace detail::values {

/// How an error names `kind`.
constexpr char const* name_of(value_kind kind) noexcept {
    constexpr char const* names[] = {"null",  "a bool", "an integer", "a double", "a string",
                                     "bytes", "a list", "a map",      "a port",   "a capability"};
    return names[static_cast<std::size_t>(kind)];
}

}  // namespace detail::values
}  // namespace isolates
