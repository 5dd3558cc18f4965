#pragma once

#include <isolates/serialization/wire/buffer.hpp>
#include <isolates/serialization/wire/detail/preamble.hpp>
#include <isolates/serialization/wire/error.hpp>
#include <isolates/serialization/wire/limits.hpp>
#include <isolates/serialization/wire/reader.hpp>
#include <isolates/serialization/wire/wire_message.hpp>
#include <isolates/serialization/wire/writer.hpp>

#include <boost/system/result.hpp>
#include <boost/system/system_error.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace isolates::detail::encoding {

template <class M>
boost::system::result<M> read_message([[maybe_unused]] wire::reader from) {
    boost::system::result<M> decoded(boost::system::in_place_value);
    if constexpr (wire_message<M>) {
        try {
            read_preamble(from, wire::name_of<M>);
            from.read(*decoded);
            if (!from.rest().empty())
                fail(wire::error::malformed);
        } catch (boost::system::system_error const& failure) {
            decoded = boost::system::result<M>(boost::system::in_place_error, failure.code());
        }
    }
    return decoded;
}

}  // namespace isolates::detail::encoding

namespace isolates::wire {

/// Appends the format's version, the name of `M` and `message` to `out`.
///
/// Throws `boost::system::system_error` with a `wire::error`, and then leaves `out` as it was.
template <class M>
void encode(M const& message, buffer& out, limits const& bounds = {}) {
    detail::require_wire_message<M>();

    if constexpr (wire_message<M>) {
        std::size_t const start = out.size();
        try {
            writer to(out, bounds);
            detail::encoding::write_preamble(to, name_of<M>);
            to.write(message);
        } catch (...) {
            out.truncate(start);
            throw;
        }
    }
}

/// The same bytes in a new vector. Every later release can decode them.
template <class M>
[[nodiscard]] std::vector<std::byte> encode(M const& message, limits const& bounds = {}) {
    buffer out;
    wire::encode(message, out, bounds);
    return {out.data(), out.data() + out.size()};
}

/// Reads what one call of `encode` wrote, or says why it can't. The bytes need not be trusted.
///
/// Fields that a newer program has appended are skipped.
template <class M>
[[nodiscard]] boost::system::result<M> decode(std::span<std::byte const> bytes,
                                              limits const& bounds = {}) {
    detail::require_wire_message<M>();
    return detail::encoding::read_message<M>(reader(bytes, bounds));
}

/// The same for data that will be stored again, which would erase what had been skipped. A field
/// that `M` does not have, at any depth, or a later version of a class is `error::unknown_field`.
template <class M>
[[nodiscard]] boost::system::result<M> decode_strict(std::span<std::byte const> bytes,
                                                     limits const& bounds = {}) {
    detail::require_wire_message<M>();
    reader from(bytes, bounds);
    from.be_strict();
    return detail::encoding::read_message<M>(from);
}

}  // namespace isolates::wire
