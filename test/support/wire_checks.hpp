#pragma once

// Writes and reads single values, for the tests of the wire format.

#include <isolates/serialization/wire.hpp>

#include <doctest/doctest.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace wire_checks {

namespace wire = isolates::wire;

using boost::system::error_code;
using bytes = std::vector<std::byte>;

/// Spaces are ignored.
inline bytes from_hex(std::string_view digits) {
    std::string packed(digits);
    std::erase(packed, ' ');

    bytes made;
    for (std::size_t at = 0; at < packed.size(); at += 2)
        made.push_back(static_cast<std::byte>(std::stoi(packed.substr(at, 2), nullptr, 16)));
    return made;
}

template <class T>
bytes written(T const& value, wire::limits const& limits = {}) {
    wire::buffer out;
    wire::writer(out, limits).write(value);
    return {out.data(), out.data() + out.size()};
}

template <class T>
T read_as(bytes const& input, wire::limits const& limits = {}) {
    T value{};
    wire::reader from(input, limits);
    from.read(value);
    REQUIRE(from.rest().empty());
    return value;
}

template <class Action>
error_code failure_of(Action action) {
    try {
        action();
    } catch (boost::system::system_error const& failure) {
        return failure.code();
    }
    return {};
}

template <class T>
error_code read_error(bytes const& input, wire::limits const& limits = {}) {
    return failure_of([&] { read_as<T>(input, limits); });
}

template <class T>
error_code write_error(T const& value, wire::limits const& limits = {}) {
    return failure_of([&] { written(value, limits); });
}

template <class T>
bool is_encoded_as(T const& value, std::string_view hex) {
    return written(value) == from_hex(hex) && read_as<T>(from_hex(hex)) == value;
}

}  // namespace wire_checks
