// The first byte of each message through the broker, and the header of those that carry a stream.
#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>
#include <isolates/transport/wire/detail/random_id.hpp>

#include <boost/endian/arithmetic.hpp>

#include <cstdint>
#include <cstring>
#include <optional>

namespace isolates::detail {

enum class message_kind : std::uint8_t {
    announcement = 1,

    call = 16,   ///< The first segment of the end that dials. It may have bytes.
    data = 17,   ///< Bytes, or only an acknowledgement.
    end = 18,    ///< No bytes follow.
    probe = 19,  ///< Asks for a reset, if the stream is unknown.
    reset = 20,  ///< The sender has no such stream, or has found a gap in it.
};

struct segment_header {
    /// Empty unless `message` is a segment.
    static std::optional<segment_header> of(byte_span message) noexcept {
        segment_header header;
        if (message.size() < sizeof header) {
            return std::nullopt;
        }
        std::memcpy(&header, message.data(), sizeof header);
        bool const is_known =
            header.kind >= message_kind::call && header.kind <= message_kind::reset;
        return is_known ? std::optional(header) : std::nullopt;
    }

    byte_span bytes() const noexcept { return std::as_bytes(std::span(this, 1)); }

    message_kind kind{};
    random_id sender{};

    /// Chosen by the end that dials, for which it is even. The other end adds one.
    boost::endian::little_uint64_t stream{};

    boost::endian::little_uint64_t position{};  ///< How many bytes the sender has sent before.
    boost::endian::little_uint64_t consumed{};  ///< How many it has read, which makes room.
};

static_assert(sizeof(segment_header) == 41);

}  // namespace isolates::detail
