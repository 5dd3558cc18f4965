// The frames of a link, which docs/link-protocol.md specifies: a byte for the kind, three for the
// length, and the body.
#pragma once

#include <isolates/serialization/wire.hpp>
#include <isolates/transport/transport_error.hpp>

#include <boost/endian/conversion.hpp>
#include <boost/system/system_error.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace isolates::detail {

using byte_span = std::span<std::byte const>;

enum class frame_kind : std::uint8_t {
    // These overtake the others.
    hello = 1,
    refusal = 2,
    heartbeat = 3,
    credit = 4,
    want_credit = 5,
    claim = 6,
    claims_done = 7,
    abandon = 8,
    urgent_message = 9,

    // These keep their order.
    piece = 32,  ///< The beginning of the body of the next one that is no piece.
    message = 33,
    message_again = 34,
    reply = 35,
    failure = 36,
    release = 37,
    closed = 38,
    abandon_done = 39,
    goodbye = 40,
};

constexpr bool is_urgent(frame_kind kind) noexcept {
    return kind < frame_kind::piece;
}

inline constexpr std::size_t frame_header_size = 4;
inline constexpr std::size_t largest_frame_body = 65'536 - frame_header_size;

/// Of a node, of a published port and of a type of message.
inline constexpr std::size_t longest_name = 255;

struct frame {
    frame_kind kind;
    byte_span body;
};

[[noreturn]] ISOLATES_COLD void throw_transport_error(transport_error why) {
    throw boost::system::system_error(why);
}

inline void store_length(std::byte* place, std::size_t length) noexcept {
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(place),
                                    static_cast<std::uint32_t>(length));
}

inline std::size_t load_length(std::byte const* place) noexcept {
    return boost::endian::load_little_u32(reinterpret_cast<unsigned char const*>(place));
}

/// @pre `body` is at most `largest_frame_body`.
inline void append_frame(wire::buffer& out, frame_kind kind, byte_span body = {}) {
    BOOST_ASSERT(body.size() <= largest_frame_body);
    store_length(out.extend(frame_header_size), body.size() << 8U | static_cast<std::size_t>(kind));
    out.append(body);
}

/// Appends `values` in a row.
template <class... Values>
void append_values(wire::buffer& out, Values const&... values) {
    [[maybe_unused]] wire::writer writer(out, wire::limits{});
    (writer.write(values), ...);
}

/// Reads values in a row from a frame's body. Anything wrong with them breaks the protocol.
class body_reader {
public:
    explicit body_reader(byte_span body) : reader_(body, wire::limits{}) {}

    template <class T>
    T next() {
        T value{};
        try {
            reader_.read(value);
        } catch (boost::system::system_error const&) {
            throw_transport_error(transport_error::protocol_violated);
        }
        return value;
    }

    bool has_more() const noexcept { return !reader_.rest().empty(); }

private:
    wire::reader reader_;
};

}  // namespace isolates::detail
