#pragma once

#include <isolates/serialization/wire/detail/format.hpp>

#include <climits>
#include <cstddef>
#include <span>

namespace isolates::detail::encoding {

/// A message of Protocol Buffers, as the bytes of its own encoding.
template <class T>
struct protobuf_format {
    using parts = leaf;

    static void write(output& out, T const& message) {
        if (!message.IsInitialized())
            fail(wire::error::not_serializable);

        std::size_t const length = message.ByteSizeLong();
        out.put_head(kind::bytes, length);
        if (!message.SerializePartialToArray(out.extend(length), as_int(length)))
            fail(wire::error::not_serializable);
    }

    static void read(input& in, T& message) {
        std::span<std::byte const> const bytes = in.take(in.expect(kind::bytes));
        if (!message.ParsePartialFromArray(bytes.data(), as_int(bytes.size())) ||
            !message.IsInitialized())
            fail(wire::error::malformed);
    }

private:
    static int as_int(std::size_t length) {
        if (length > INT_MAX)
            fail(wire::error::too_large);
        return static_cast<int>(length);
    }
};

}  // namespace isolates::detail::encoding
