#pragma once

// What `encode` puts before a message: "iw", the version of the format, and the message's name.

#include <isolates/serialization/wire/detail/names.hpp>
#include <isolates/serialization/wire/error.hpp>
#include <isolates/serialization/wire/reader.hpp>
#include <isolates/serialization/wire/writer.hpp>

#include <boost/config.hpp>

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

namespace isolates::detail::encoding {

inline constexpr std::byte signature[] = {std::byte{'i'}, std::byte{'w'}, std::byte{1}};

// Inlined, both work on a name of constant length.

BOOST_FORCEINLINE void write_preamble(wire::writer& to, std::string_view name) {
    auto& out = access::as<output>(to);
    std::memcpy(out.extend(sizeof(signature)), signature, sizeof(signature));
    out.put_head(kind::text, name.size());
    std::memcpy(out.extend(name.size()), name.data(), name.size());
}

BOOST_FORCEINLINE void read_preamble(wire::reader& from, std::string_view name) {
    auto& in = access::as<input>(from);

    std::span<std::byte const> const start = in.take(sizeof(signature));
    if (start[0] != signature[0] || start[1] != signature[1])
        fail(wire::error::malformed);
    if (start[2] != signature[2])
        fail(wire::error::unknown_version);

    // A number may be read as any other that can hold it.
    std::string_view const found = in.take_text();
    if (found != name && !(names_a_number(found) && names_a_number(name)))
        fail(wire::error::wrong_name);
}

}  // namespace isolates::detail::encoding
